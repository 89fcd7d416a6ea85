#include "agent/unwind/fde_rules.h"

#include <dwarf.h>

#define PROGRAM_MAX (256 << 10)
#define REMEMBERED_MAX 16
#define OPERAND_BITS 0x3f /* of the three opcodes that hold their first operand */

struct cfa_state {
    const struct fde *fde;
    struct cursor program;
    uint64_t location;
    struct fde_rules *rules;
    const struct fde_rules *initial; /* NULL while the CIE's instructions run */
    size_t remembered_count;
    struct fde_rules *remembered;
};

/* Rules for registers that no sample holds are passed over. */
static void set_rule(struct cfa_state *state, uint64_t number, struct register_rule rule)
{
    if (number < REGISTER_COUNT)
        state->rules->of[number] = rule;
}

static void restore_rule(struct cfa_state *state, uint64_t number)
{
    if (number < REGISTER_COUNT)
        state->rules->of[number] =
            state->initial ? state->initial->of[number] : (struct register_rule){0};
}

static int64_t scaled(const struct cfa_state *state, uint64_t factor)
{
    return (int64_t)(factor * (uint64_t)state->fde->data_alignment);
}

static struct register_rule at_offset(int64_t offset)
{
    return (struct register_rule){RECOVER_AT_OFFSET, .number = offset};
}

static struct register_rule by_expression(enum recovery recovery, struct span expression)
{
    return (struct register_rule){recovery, expression.size, .expression = expression.data};
}

/* The rule of an instruction whose first operand, a register, has been read. */
static struct register_rule take_rule(struct cfa_state *state, uint8_t opcode)
{
    struct cursor *program = &state->program;
    switch (opcode) {
    case DW_CFA_same_value:
        return (struct register_rule){0};
    case DW_CFA_undefined:
        return (struct register_rule){.recovery = RECOVER_NEVER};
    case DW_CFA_offset_extended:
        return at_offset(scaled(state, cursor_varint(program)));
    case DW_CFA_offset_extended_sf:
        return at_offset(scaled(state, cursor_signed_varint(program)));
    case DW_CFA_GNU_negative_offset_extended:
        return at_offset(scaled(state, -cursor_varint(program)));
    case DW_CFA_val_offset:
        return (struct register_rule){RECOVER_AS_OFFSET,
                                      .number = scaled(state, cursor_varint(program))};
    case DW_CFA_val_offset_sf:
        return (struct register_rule){RECOVER_AS_OFFSET,
                                      .number = scaled(state, cursor_signed_varint(program))};
    case DW_CFA_register:
        return (struct register_rule){RECOVER_FROM_REGISTER,
                                      .number = (int64_t)cursor_varint(program)};
    case DW_CFA_expression:
        return by_expression(RECOVER_AT_EXPRESSION, cursor_blob(program));
    case DW_CFA_val_expression:
        return by_expression(RECOVER_AS_EXPRESSION, cursor_blob(program));
    default:
        program->failed = true;
        return (struct register_rule){0};
    }
}

static void take_cfa_register(struct cfa_state *state)
{
    state->rules->cfa_register = cursor_varint(&state->program);
    state->rules->cfa_expression = (struct span){0};
}

static void execute(struct cfa_state *state, uint8_t opcode)
{
    struct cursor *program = &state->program;
    struct fde_rules *rules = state->rules;
    switch (opcode) {
    case DW_CFA_advance_loc ... DW_CFA_advance_loc | OPERAND_BITS:
        state->location += (opcode & OPERAND_BITS) * state->fde->code_alignment;
        break;
    case DW_CFA_advance_loc1 ... DW_CFA_advance_loc4:
        state->location += cursor_uint(program, (size_t)1 << (opcode - DW_CFA_advance_loc1)) *
                           state->fde->code_alignment;
        break;
    case DW_CFA_offset ... DW_CFA_offset | OPERAND_BITS:
        set_rule(state, opcode & OPERAND_BITS, take_rule(state, DW_CFA_offset_extended));
        break;
    case DW_CFA_restore ... DW_CFA_restore | OPERAND_BITS:
        restore_rule(state, opcode & OPERAND_BITS);
        break;
    case DW_CFA_restore_extended:
        restore_rule(state, cursor_varint(program));
        break;
    case DW_CFA_remember_state:
        if (state->remembered_count < REMEMBERED_MAX)
            state->remembered[state->remembered_count++] = *rules;
        else
            program->failed = true;
        break;
    case DW_CFA_restore_state:
        if (state->remembered_count)
            *rules = state->remembered[--state->remembered_count];
        else
            program->failed = true;
        break;
    case DW_CFA_def_cfa:
        take_cfa_register(state);
        rules->cfa_offset = (int64_t)cursor_varint(program);
        break;
    case DW_CFA_def_cfa_sf:
        take_cfa_register(state);
        rules->cfa_offset = scaled(state, cursor_signed_varint(program));
        break;
    case DW_CFA_def_cfa_register:
        take_cfa_register(state);
        break;
    case DW_CFA_def_cfa_offset:
        rules->cfa_offset = (int64_t)cursor_varint(program);
        break;
    case DW_CFA_def_cfa_offset_sf:
        rules->cfa_offset = scaled(state, cursor_signed_varint(program));
        break;
    case DW_CFA_def_cfa_expression:
        rules->cfa_expression = cursor_blob(program);
        break;
    case DW_CFA_GNU_args_size:
        cursor_varint(program);
        break;
    case DW_CFA_nop:
    case DW_CFA_GNU_window_save: /* on arm64, it tells whether the return address is signed */
        break;
    default: {
        uint64_t number = cursor_varint(program);
        set_rule(state, number, take_rule(state, opcode));
    }
    }
}

/* Stops at the first instruction that is about what lies past `address`. */
static bool run(struct cfa_state *state, struct cursor program, uint64_t address)
{
    state->program = program;
    bool is_in_first_row = true;
    while (state->program.left && !state->program.failed && state->location <= address) {
        is_in_first_row &= state->location == state->fde->start;
        execute(state, cursor_uint(&state->program, 1));
    }
    state->rules->hold_throughout =
        is_in_first_row && (state->location <= address || state->location >= state->fde->end);
    return !state->program.failed;
}

bool fde_rules_at(const struct fde *fde, uint64_t address, struct fde_rules *rules)
{
    struct fde_rules initial = {.cfa_register = REGISTER_NONE}, remembered[REMEMBERED_MAX];
    struct cfa_state state = {
        .fde = fde, .location = fde->start, .rules = &initial, .remembered = remembered};
    if (fde->cie_program.left > PROGRAM_MAX || fde->program.left > PROGRAM_MAX ||
        !run(&state, fde->cie_program, address))
        return false;
    *rules = initial;
    state.rules = rules;
    state.initial = &initial;
    return run(&state, fde->program, address);
}
