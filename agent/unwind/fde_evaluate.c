#include "agent/unwind/fde_evaluate.h"

#include <dwarf.h>

#define DEPTH_MAX 16

struct evaluation {
    const struct stack_copy *stack;
    const struct registers *registers;
    uint64_t values[DEPTH_MAX];
    size_t depth;
    bool failed;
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
    else if (arch_fixed_register(number, &fixed))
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

/* One of 1, 2, 4 or 8 bytes, unsigned and signed in turn. */
static uint64_t take_constant(struct cursor *code, uint8_t atom)
{
    size_t size = (size_t)1 << (atom - DW_OP_const1u) / 2;
    uint64_t value = cursor_uint(code, size);
    uint64_t sign = (atom - DW_OP_const1u) % 2 ? (uint64_t)1 << (8 * size - 1) : 0;
    return (value ^ sign) - sign;
}

static void execute(struct evaluation *state, struct cursor *code)
{
    uint8_t atom = cursor_uint(code, 1);
    uint64_t word;
    switch (atom) {
    case DW_OP_lit0 ... DW_OP_lit31:
        push(state, atom - DW_OP_lit0);
        break;
    case DW_OP_const1u ... DW_OP_const8s:
        push(state, take_constant(code, atom));
        break;
    case DW_OP_constu:
        push(state, cursor_varint(code));
        break;
    case DW_OP_consts:
        push(state, cursor_signed_varint(code));
        break;
    case DW_OP_breg0 ... DW_OP_breg31:
        push_register(state, atom - DW_OP_breg0, cursor_signed_varint(code));
        break;
    case DW_OP_bregx:
        word = cursor_varint(code);
        push_register(state, word, cursor_signed_varint(code));
        break;
    case DW_OP_plus_uconst:
        push(state, pop(state) + cursor_varint(code));
        break;
    case DW_OP_drop:
        pop(state);
        break;
    case DW_OP_deref:
        state->failed |= !stack_copy_word(state->stack, pop(state), &word);
        push(state, word);
        break;
    default:
        push(state, combine(state, atom));
    }
}

/* Leaves its result on top. */
static void run(struct evaluation *state, struct span expression)
{
    struct cursor code = cursor_over(expression);
    while (code.left && !state->failed)
        execute(state, &code);
    state->failed |= code.failed;
}

static void recover(struct evaluation *state, const struct register_rule *rule, uint64_t cfa,
                    unsigned number, struct registers *caller)
{
    state->depth = 0;
    state->failed = rule->recovery == RECOVER_NEVER;
    push(state, cfa);
    if (rule->recovery == RECOVER_FROM_REGISTER)
        push_register(state, rule->number, 0);
    else if (rule->recovery == RECOVER_AT_OFFSET || rule->recovery == RECOVER_AS_OFFSET)
        push(state, cfa + rule->number);
    else
        run(state, (struct span){rule->expression, rule->size});
    uint64_t result = pop(state);
    if (state->failed)
        register_forget(caller, number);
    else if (rule->recovery == RECOVER_AT_OFFSET || rule->recovery == RECOVER_AT_EXPRESSION)
        register_load(caller, number, state->stack, result);
    else
        register_set(caller, number, result);
}

bool fde_evaluate(const struct fde_rules *rules, uint64_t return_column,
                  const struct stack_copy *stack, const struct registers *callee,
                  struct registers *caller)
{
    struct evaluation state = {.stack = stack, .registers = callee};
    if (rules->cfa_expression.data)
        run(&state, rules->cfa_expression);
    else
        push_register(&state, rules->cfa_register, rules->cfa_offset);
    uint64_t cfa = pop(&state);
    if (state.failed || return_column >= REGISTER_COUNT)
        return false;

    *caller = *callee;
    caller->known &= PRESERVED_MASK | (HAS_LINK_REGISTER ? REGISTER_BIT(return_column) : 0);
    register_set(caller, REGISTER_SP, cfa);
    for (unsigned number = 0; number < REGISTER_COUNT; number++)
        if (rules->of[number].recovery != RECOVER_UNTOUCHED)
            recover(&state, &rules->of[number], cfa, number, caller);
    return register_take_return(caller, return_column);
}
