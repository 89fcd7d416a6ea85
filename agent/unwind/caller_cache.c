#include "agent/unwind/caller_cache.h"

#define CALLS_MAX 65536 /* then we start again; a training process has one or two thousand */

enum call_kind {
    CALL_HARD,
    CALL_BY_SP,
    CALL_BY_FP,
    CALL_OF_ROOT,
};

struct known_call {
    uint64_t return_address, bias;
    struct module *module;
    uint32_t into_function;
    int32_t cfa_offset;
    int16_t saved_return, saved_fp;
    /* The call that led to this one last time. Trying it first spares a search, and lets the
     * processor fetch the return addresses of many frames at once. */
    uint32_t last_caller : 24;
    uint32_t kind : 8;
};

void caller_cache_deinit(struct caller_cache *callers)
{
    array_deinit(&callers->calls);
    idmap_deinit(&callers->by_address);
}

static enum call_kind kind_of(const struct position *position)
{
    const struct unwind_rule *rule = &position->rule;
    if (!position->module->elf || rule->is_signal_frame || rule->is_doubtful ||
        position->address - rule->start > UINT32_MAX)
        return CALL_HARD;
    if (rule->kind == RULE_ROOT)
        return CALL_OF_ROOT;
    if (rule->kind != RULE_SIMPLE || rule->saved_return >= 0)
        return CALL_HARD;
    return rule->cfa_register == REGISTER_SP   ? CALL_BY_SP
           : rule->cfa_register == REGISTER_FP ? CALL_BY_FP
                                               : CALL_HARD;
}

static struct known_call describe_call(const struct unwind_input *input, uint64_t return_address)
{
    struct position position;
    if (!position_suppose(input, return_address, 0, &position))
        return (struct known_call){.return_address = return_address};
    return (struct known_call){
        .return_address = return_address,
        .bias = position.bias,
        .module = position.module,
        .into_function = position.address - position.rule.start,
        .cfa_offset = position.rule.cfa_offset,
        .saved_return = position.rule.saved_return,
        .saved_fp = unwind_rule_saved_fp(&position.rule),
        .kind = kind_of(&position),
    };
}

/* An address space gets a new `layout` at each change, so what was kept of it is never found. */
static uint32_t find(struct caller_cache *callers, const struct unwind_input *input,
                     uint64_t return_address)
{
    if (input->probes.count && return_address == input->probes.trampoline)
        return 0;
    uint64_t key = hash_mix(hash_mix(0, input->space->layout), return_address);
    uint32_t id = idmap_get(&callers->by_address, key);
    if (!id) {
        id = callers->calls.count;
        array_push(&callers->calls, describe_call(input, return_address));
        idmap_put(&callers->by_address, key, id);
    }
    return id;
}

bool caller_cache_climb(struct caller_cache *callers, const struct unwind_input *input,
                        const struct position *position, struct native_stack *stack)
{
    if (callers->calls.count - 1 >= CALLS_MAX) {
        idmap_clear(&callers->by_address);
        callers->calls.count = 0;
        array_push(&callers->calls, (struct known_call){0});
    }
    const struct registers *registers = &position->registers;
    uint64_t sp = registers->value[REGISTER_SP], fp = registers->value[REGISTER_FP], address;
    bool has_fp = register_is_known(registers, REGISTER_FP);
    uint32_t id = find(callers, input, registers->value[REGISTER_PC]);
    while (stack->count < NATIVE_FRAMES_MAX) {
        const struct known_call *call = &callers->calls.items[id];
        if (call->kind == CALL_HARD)
            return false;
        uint64_t inside = call->return_address - 1 - call->bias;
        stack->frames[stack->count++] = (struct native_frame){
            NATIVE_FUNCTION, call->module, inside, inside - call->into_function, call->bias, sp};
        if (call->kind == CALL_OF_ROOT)
            return root_can_stand_at(input, sp);

        uint64_t cfa = (call->kind == CALL_BY_FP ? fp : sp) + call->cfa_offset;
        if ((call->kind == CALL_BY_FP && !has_fp) || cfa <= sp ||
            !stack_copy_word(&input->stack, cfa + call->saved_return, &address))
            return false;
        if (call->saved_fp)
            has_fp = stack_copy_word(&input->stack, cfa + call->saved_fp, &fp);
        sp = cfa;
        address = arch_strip_signature(address);
        uint32_t caller = call->last_caller;
        if (callers->calls.items[caller].return_address != address) {
            caller = find(callers, input, address);
            callers->calls.items[id].last_caller = caller;
        }
        id = caller;
    }
    return false;
}
