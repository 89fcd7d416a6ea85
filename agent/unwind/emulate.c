#include "agent/unwind/emulate.h"

#define STORES_MAX 128
#define FRAME_MAX (16 << 20)
/* Stands for what a preserved register held at entry; no pointer or count looks like it. */
#define ON_ENTRY(number) (0xa5e17c0de0000000 + ((uint64_t)(number) << 20))

static const uint8_t preserved[] = PRESERVED_REGISTERS;

struct store {
    uint64_t address, value;
    bool is_known;
};

struct emulation {
    const struct stack_copy *stack;
    struct registers registers;
    uint64_t highest_call; /* the stack pointer at calls that keep to the ABI */
    size_t store_count;
    struct store stores[STORES_MAX];
};

static struct store *find_store(struct emulation *state, uint64_t address)
{
    for (size_t i = 0; i < state->store_count; i++)
        if (state->stores[i].address == address)
            return &state->stores[i];
    return NULL;
}

static bool play_store(struct emulation *state, const struct effect *effect)
{
    const struct registers *registers = &state->registers;
    if (!register_is_known(registers, effect->to))
        return true;
    uint64_t address = registers->value[effect->to] + effect->value;
    if (address - (state->stack->address - FRAME_MAX) > 2 * (uint64_t)FRAME_MAX)
        return true; /* not the stack */
    struct store *store = find_store(state, address);
    if (!store && state->store_count == STORES_MAX)
        return false;
    if (!store)
        store = &state->stores[state->store_count++];
    bool is_known = register_is_known(registers, effect->from);
    *store = (struct store){address, is_known ? registers->value[effect->from] : 0, is_known};
    return true;
}

static bool compute(struct emulation *state, const struct effect *effect, uint64_t *result)
{
    const struct registers *registers = &state->registers;
    uint64_t value = *result = (int64_t)effect->value;
    if (!register_is_known(registers, effect->from))
        return effect->kind == EFFECT_CONSTANT;
    uint64_t from = registers->value[effect->from];
    switch (effect->kind) {
    case EFFECT_SET:
        *result = from + value;
        return true;
    case EFFECT_MASK:
        *result = from & value;
        return true;
    case EFFECT_ADD:
        *result = registers->value[effect->to] + from * value;
        return register_is_known(registers, effect->to);
    default: {
        const struct store *store = find_store(state, from + value);
        if (!store)
            return stack_copy_word(state->stack, from + value, result);
        *result = store->value;
        return store->is_known;
    }
    }
}

static void note_call(struct emulation *state)
{
    uint64_t sp = state->registers.value[REGISTER_SP];
    if (register_is_known(&state->registers, REGISTER_SP) && sp % CALL_ALIGNMENT == 0 &&
        sp > state->highest_call)
        state->highest_call = sp;
    state->registers.known &= PRESERVED_MASK | REGISTER_BIT(REGISTER_SP);
}

static bool play(struct emulation *state, struct path path)
{
    for (uint32_t at = path.first; at != PATH_END; at = path.steps[at].next) {
        const struct effect *effect = &path.steps[at].effect;
        uint64_t result;
        if (effect->kind == EFFECT_FORGET) {
            state->registers.known &= ~(uint64_t)(uint32_t)effect->value;
        } else if (effect->kind == EFFECT_CALL) {
            note_call(state);
        } else if (effect->kind == EFFECT_STORE) {
            if (!play_store(state, effect))
                return false;
        } else if (effect->to != REGISTER_NONE && compute(state, effect, &result)) {
            register_set(&state->registers, effect->to, result);
        } else {
            register_forget(&state->registers, effect->to);
        }
    }
    return true;
}

static void begin(struct emulation *state, const struct stack_copy *stack,
                  const struct registers *registers)
{
    state->stack = stack;
    state->registers = *registers;
    state->highest_call = 0;
    state->store_count = 0;
}

bool emulate_return(struct path path, const struct stack_copy *stack,
                    const struct registers *callee, struct registers *caller)
{
    struct emulation state;
    begin(&state, stack, callee);
    if (callee->after_call)
        note_call(&state);
    if (!play(&state, path))
        return false;
    *caller = state.registers;
    caller->known &= PRESERVED_MASK | REGISTER_BIT(REGISTER_SP) | REGISTER_BIT(REGISTER_PC);
    /* A return address cannot lie where the stack pointer stood at a call. If it seems to, that
     * call never returns, and the path ran on through the next function. */
    return caller->value[REGISTER_SP] - CALL_PUSHES > state.highest_call;
}

/* The stack pointer, and each register that the path left pointing into the frame, must be as the
 * callee has them. At least one of them must be there to compare. */
static bool arrives_at(const struct registers *played, const struct registers *callee,
                       uint64_t entry_sp)
{
    bool compared = false;
    for (unsigned number = 0; number < REGISTER_PC; number++) {
        bool counts =
            number == REGISTER_SP || ((PRESERVED_MASK >> number & 1) &&
                                      entry_sp + CALL_PUSHES - played->value[number] < FRAME_MAX);
        if (!counts || !register_is_known(played, number) || !register_is_known(callee, number))
            continue;
        if (played->value[number] != callee->value[number])
            return false;
        compared = true;
    }
    return compared;
}

static bool play_from_entry(struct emulation *state, struct path path,
                            const struct stack_copy *stack, uint64_t sp)
{
    struct registers entry = {0};
    register_set(&entry, REGISTER_SP, sp);
    register_set(&entry, REGISTER_RETURN, ON_ENTRY(REGISTER_RETURN));
    for (size_t i = 0; i < PRESERVED_COUNT; i++)
        register_set(&entry, preserved[i], ON_ENTRY(preserved[i]));
    begin(state, stack, &entry);
    return play(state, path);
}

static bool is_untouched(const struct emulation *state, unsigned number)
{
    return register_is_known(&state->registers, number) &&
           state->registers.value[number] == ON_ENTRY(number);
}

/* Where the path last saved what a register held at entry, or NULL. */
static const struct store *find_saved(const struct emulation *state, unsigned number)
{
    for (size_t i = state->store_count; i-- > 0;)
        if (state->stores[i].is_known && state->stores[i].value == ON_ENTRY(number))
            return &state->stores[i];
    return NULL;
}

/* With a link register, only the prologue tells where in its frame a function keeps the return
 * address. So we play it once on trial. */
static bool find_entry_sp(struct path path, const struct stack_copy *stack, uint64_t slot,
                          uint64_t sp, uint64_t *entry_sp)
{
    *entry_sp = slot;
    if (!HAS_LINK_REGISTER)
        return true;
    struct emulation state;
    uint64_t trial = sp + 1; /* it stays odd unless the function realigns it */
    if (!play_from_entry(&state, path, stack, trial))
        return false;
    const struct store *saved = find_saved(&state, REGISTER_RETURN);
    if (saved) {
        *entry_sp = slot + (trial - saved->address);
        return slot != SLOT_IN_REGISTER && saved->address % 2;
    }
    uint64_t played = state.registers.value[REGISTER_SP];
    *entry_sp = sp + (trial - played);
    return slot == SLOT_IN_REGISTER && is_untouched(&state, REGISTER_RETURN) &&
           register_is_known(&state.registers, REGISTER_SP) && played % 2;
}

bool emulate_entry(struct path path, const struct stack_copy *stack, uint64_t slot,
                   const struct registers *callee, struct registers *caller)
{
    struct emulation state;
    uint64_t entry_sp;
    if (!find_entry_sp(path, stack, slot, callee->value[REGISTER_SP], &entry_sp) ||
        !play_from_entry(&state, path, stack, entry_sp) ||
        !arrives_at(&state.registers, callee, entry_sp))
        return false;

    *caller = *callee;
    caller->known &= PRESERVED_MASK | REGISTER_BIT(REGISTER_RETURN);
    register_set(caller, REGISTER_SP, entry_sp + CALL_PUSHES);
    if (slot != SLOT_IN_REGISTER)
        register_load(caller, REGISTER_RETURN, stack, slot);
    for (size_t i = 0; i < PRESERVED_COUNT; i++) {
        const struct store *saved = find_saved(&state, preserved[i]);
        if (saved)
            register_load(caller, preserved[i], stack, saved->address);
        else if (!is_untouched(&state, preserved[i]))
            register_forget(caller, preserved[i]);
    }
    return register_take_return(caller, REGISTER_RETURN);
}
