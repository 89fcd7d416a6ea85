#include "agent/unwind/unwind_rule.h"

#include "agent/unwind/fde_evaluate.h"
#include "agent/unwind/instructions.h"

#define RULES_MAX 65536 /* then we start again; a training job needs a few thousand */

static const uint8_t preserved[] = PRESERVED_REGISTERS;

/* Whether the register is untouched, or saved at a small offset from the CFA. */
static bool simple_slot(const struct register_rule *of_register, int16_t *offset)
{
    *offset = (int16_t)of_register->number;
    return of_register->recovery == RECOVER_UNTOUCHED ||
           (of_register->recovery == RECOVER_AT_OFFSET && *offset &&
            *offset == of_register->number);
}

static bool simplify(const struct fde *fde, const struct fde_rules *rules, struct unwind_rule *rule)
{
    if (fde->is_signal_frame || fde->return_column != REGISTER_RETURN ||
        rules->cfa_expression.data || rules->cfa_register >= REGISTER_COUNT ||
        (int32_t)rules->cfa_offset != rules->cfa_offset ||
        !simple_slot(&rules->of[REGISTER_RETURN], &rule->saved_return) ||
        (!HAS_LINK_REGISTER && !rule->saved_return))
        return false;
    rule->cfa_register = rules->cfa_register;
    rule->cfa_offset = (int32_t)rules->cfa_offset;
    for (size_t i = 0; i < PRESERVED_COUNT; i++)
        if (!simple_slot(&rules->of[preserved[i]], &rule->saved[i]))
            return false;
    return true;
}

static struct unwind_rule look_up(const struct unwind_cache *cache, uint64_t address)
{
    struct fde fde;
    if (!fde_index_find(&cache->functions, address, &fde))
        return (struct unwind_rule){0};
    if (address >= fde.end)
        return (struct unwind_rule){.start = fde.end};
    struct unwind_rule rule = {.start = fde.start};
    struct fde_rules rules;
    if (!fde_rules_at(&fde, address, &rules))
        return rule;
    rule.is_signal_frame = fde.is_signal_frame;
    rule.kind = rules.of[REGISTER_RETURN].recovery == RECOVER_NEVER ? RULE_ROOT
                : simplify(&fde, &rules, &rule)                     ? RULE_SIMPLE
                                                                    : RULE_GENERAL;
    rule.is_doubtful = rule.kind == RULE_SIMPLE && rule.cfa_register == REGISTER_SP &&
                       rule.cfa_offset == CALL_PUSHES && address != fde.start &&
                       rules.hold_throughout;
    return rule;
}

/* A handler returns to the trampoline's first instruction, which is looked up a byte early. */
static void consider_trampoline(struct module *module, uint64_t address, struct unwind_rule *rule)
{
    size_t offset = instruction_signal_frame(module, address + 1);
    offset = offset ? offset : instruction_signal_frame(module, address);
    if (offset)
        *rule = (struct unwind_rule){
            .kind = RULE_SIGNAL, .cfa_offset = (int32_t)offset, .is_signal_frame = true};
}

static struct unwind_rule *find(struct module *module, uint64_t address)
{
    struct unwind_cache *cache = module_unwind_cache(module);
    uint32_t id = idmap_get(&cache->rule_at, address);
    if (id)
        return &cache->rules.items[id - 1];
    if (cache->rules.count == RULES_MAX) {
        idmap_clear(&cache->rule_at);
        cache->rules.count = 0;
    }
    struct unwind_rule rule = look_up(cache, address);
    if (rule.kind == RULE_NONE)
        consider_trampoline(module, address, &rule);
    array_push(&cache->rules, rule);
    idmap_put(&cache->rule_at, address, cache->rules.count);
    return &cache->rules.items[cache->rules.count - 1];
}

struct unwind_rule unwind_rule_at(struct module *module, uint64_t address)
{
    return *find(module, address);
}

bool address_ends_call(struct module *module, uint64_t address)
{
    struct unwind_rule *rule = find(module, address);
    struct instruction call;
    if (!rule->is_decoded)
        rule->ends_call = instruction_call_before(module, address + 1, &call);
    rule->is_decoded = true;
    return rule->ends_call;
}

bool address_starts_function(struct module *module, uint64_t address)
{
    struct fde fde;
    return fde_index_find(&module_unwind_cache(module)->functions, address, &fde) &&
           fde.start == address;
}

int16_t unwind_rule_saved_fp(const struct unwind_rule *rule)
{
    size_t index = 0;
    while (preserved[index] != REGISTER_FP)
        index++;
    return rule->saved[index];
}

bool unwind_rule_has_frame_record(const struct unwind_rule *rule)
{
    return rule->kind == RULE_SIMPLE && unwind_rule_saved_fp(rule) == rule->saved_return - WORD;
}

bool unwind_rule_apply(const struct unwind_rule *rule, struct module *module, uint64_t address,
                       const struct stack_copy *stack, const struct registers *callee,
                       struct registers *caller)
{
    if (rule->kind == RULE_GENERAL) {
        struct fde fde;
        struct fde_rules rules;
        return fde_index_find(&module_unwind_cache(module)->functions, address, &fde) &&
               fde_rules_at(&fde, address, &rules) &&
               fde_evaluate(&rules, fde.return_column, stack, callee, caller);
    }
    if (rule->kind == RULE_SIGNAL) {
        uint64_t row = callee->value[REGISTER_SP] + rule->cfa_offset;
        *caller = (struct registers){0};
        for (unsigned number = 0; number < REGISTER_COUNT; number++)
            register_load(caller, number, stack, row + (uint64_t)number * WORD);
        return true;
    }
    if (rule->kind != RULE_SIMPLE || !register_is_known(callee, rule->cfa_register))
        return false;
    uint64_t cfa = callee->value[rule->cfa_register] + rule->cfa_offset;
    *caller = *callee;
    caller->known &= PRESERVED_MASK | REGISTER_BIT(REGISTER_RETURN);
    /* glibc's resolver of lazy bindings leaves out of its rules what the PLT has pushed. */
    register_set(caller, REGISTER_SP,
                 cfa + (rule->saved_return > 0 ? rule->saved_return + WORD : 0));
    if (rule->saved_return)
        register_load(caller, REGISTER_RETURN, stack, cfa + rule->saved_return);
    for (size_t i = 0; i < PRESERVED_COUNT; i++)
        if (rule->saved[i])
            register_load(caller, preserved[i], stack, cfa + rule->saved[i]);
    return register_take_return(caller, REGISTER_RETURN);
}
