#include "agent/unwind/dwarf_frame.h"

#include <dwarf.h>

#define DEPTH_MAX 16

struct evaluation {
    const struct stack_copy *stack;
    const struct registers *registers;
    uint64_t cfa;
    uint64_t values[DEPTH_MAX];
    size_t depth;
    bool failed;
    bool is_value; /* the result is the register's value, not where it was saved */
};

static void push(struct evaluation *state, uint64_t value)
{
    if (state->depth < DEPTH_MAX)
        state->values[state->depth++] = value;
    else
        state->failed = true;
}

static uint64_t pop(struct evaluation *state)
{
    state->failed |= !state->depth;
    return state->depth ? state->values[--state->depth] : 0;
}

static void push_register(struct evaluation *state, uint64_t number, uint64_t offset)
{
    uint64_t fixed;
    if (register_is_known(state->registers, number))
        push(state, state->registers->value[number] + offset);
    else if (machine_fixed_register(number, &fixed))
        push(state, fixed + offset);
    else
        state->failed = true;
}

static uint64_t combine(struct evaluation *state, uint8_t atom)
{
    uint64_t right = pop(state), left = pop(state);
    switch (atom) {
    case DW_OP_plus:
        return left + right;
    case DW_OP_minus:
        return left - right;
    case DW_OP_mul:
        return left * right;
    case DW_OP_and:
        return left & right;
    case DW_OP_or:
        return left | right;
    case DW_OP_shl:
        return right < 64 ? left << right : 0;
    case DW_OP_shr:
        return right < 64 ? left >> right : 0;
    case DW_OP_ge:
        return (int64_t)left >= (int64_t)right;
    case DW_OP_lt:
        return (int64_t)left < (int64_t)right;
    default:
        state->failed = true;
        return 0;
    }
}

static void execute(struct evaluation *state, const Dwarf_Op *op)
{
    uint64_t word;
    switch (op->atom) {
    case DW_OP_lit0 ... DW_OP_lit31:
        push(state, op->atom - DW_OP_lit0);
        break;
    case DW_OP_const1u ... DW_OP_consts:
        push(state, op->number);
        break;
    case DW_OP_breg0 ... DW_OP_breg31:
        push_register(state, op->atom - DW_OP_breg0, op->number);
        break;
    case DW_OP_bregx:
        push_register(state, op->number, op->number2);
        break;
    case DW_OP_regx:
        push_register(state, op->number, 0);
        state->is_value = true;
        break;
    case DW_OP_call_frame_cfa:
        push(state, state->cfa);
        break;
    case DW_OP_plus_uconst:
        push(state, pop(state) + op->number);
        break;
    case DW_OP_drop:
        pop(state);
        break;
    case DW_OP_deref:
        state->failed |= !stack_copy_word(state->stack, pop(state), &word);
        push(state, word);
        break;
    case DW_OP_stack_value:
        state->is_value = true;
        break;
    default:
        push(state, combine(state, op->atom));
    }
}

static bool evaluate(struct evaluation *state, const Dwarf_Op *ops, size_t count, uint64_t *result)
{
    state->depth = 0;
    state->failed = state->is_value = false;
    for (size_t i = 0; i < count && !state->failed; i++)
        execute(state, &ops[i]);
    *result = pop(state);
    return !state->failed;
}

bool dwarf_frame_apply(Dwarf_Frame *frame, const struct stack_copy *stack,
                       const struct registers *callee, struct registers *caller)
{
    struct evaluation state = {.stack = stack, .registers = callee};
    Dwarf_Op room[3], *ops;
    size_t count;
    uint64_t result;
    if (dwarf_frame_cfa(frame, &ops, &count) != 0 || !evaluate(&state, ops, count, &result))
        return false;
    state.cfa = result;

    int return_column = dwarf_frame_info(frame, NULL, NULL, NULL);
    if (return_column < 0 || return_column >= REGISTER_COUNT)
        return false;
    *caller = *callee;
    caller->known &= PRESERVED_MASK | (HAS_LINK_REGISTER ? REGISTER_BIT(return_column) : 0);
    register_set(caller, REGISTER_SP, state.cfa);
    for (int number = 0; number < REGISTER_COUNT; number++) {
        if (dwarf_frame_register(frame, number, room, &ops, &count) != 0 || !count)
            continue;
        if (!evaluate(&state, ops, count, &result))
            register_forget(caller, number);
        else if (state.is_value)
            register_set(caller, number, result);
        else
            register_load(caller, number, stack, result);
    }
    return register_take_return(caller, return_column);
}
