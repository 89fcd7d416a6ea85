#include "agent/unwind/sites.h"

#include "agent/unwind/evaluate.h"
#include "agent/unwind/instructions.h"
#include "common/idmap.h"

#define SITES_MAX 65536 /* then we start again; a training job needs a few thousand */

static const uint8_t preserved[] = PRESERVED_REGISTERS;

struct sites {
    struct fde_index functions;
    struct idmap by_address;
    ARRAY(struct site) known;
};

static struct sites *sites_of(struct module *module)
{
    if (!module->sites) {
        module->sites = alloc_zeroed(sizeof(*module->sites));
        if (module->elf)
            fde_index_init(&module->sites->functions, module->elf);
    }
    return module->sites;
}

void sites_destroy(struct sites *sites)
{
    if (!sites)
        return;
    fde_index_deinit(&sites->functions);
    idmap_deinit(&sites->by_address);
    array_deinit(&sites->known);
    free(sites);
}

/* Whether the register is untouched, or saved at a small offset from the CFA. */
static bool simple_slot(const struct register_rule *rule, int16_t *offset)
{
    *offset = (int16_t)rule->number;
    return rule->recovery == RECOVER_UNTOUCHED ||
           (rule->recovery == RECOVER_AT_OFFSET && *offset && *offset == rule->number);
}

static bool simplify(const struct fde *fde, const struct fde_rules *rules, struct site *site)
{
    if (fde->is_signal_frame || fde->return_column != REGISTER_RETURN ||
        rules->cfa_expression.data || rules->cfa_register >= REGISTER_COUNT ||
        (int32_t)rules->cfa_offset != rules->cfa_offset ||
        !simple_slot(&rules->of[REGISTER_RETURN], &site->saved_return) ||
        (!HAS_LINK_REGISTER && !site->saved_return))
        return false;
    site->cfa_register = rules->cfa_register;
    site->cfa_offset = (int32_t)rules->cfa_offset;
    for (size_t i = 0; i < PRESERVED_COUNT; i++)
        if (!simple_slot(&rules->of[preserved[i]], &site->saved[i]))
            return false;
    return true;
}

static struct site look_up(const struct sites *sites, uint64_t address)
{
    struct fde fde;
    if (!fde_index_find(&sites->functions, address, &fde))
        return (struct site){0};
    if (address >= fde.end)
        return (struct site){.start = fde.end};
    struct site site = {.start = fde.start};
    struct fde_rules rules;
    if (!fde_rules_at(&fde, address, &rules))
        return site;
    site.is_signal_frame = fde.is_signal_frame;
    site.rule = rules.of[REGISTER_RETURN].recovery == RECOVER_NEVER ? RULE_ROOT
                : simplify(&fde, &rules, &site)                     ? RULE_SIMPLE
                                                                    : RULE_GENERAL;
    site.is_doubtful = site.rule == RULE_SIMPLE && site.cfa_register == REGISTER_SP &&
                       site.cfa_offset == CALL_PUSHES && address != fde.start &&
                       rules.hold_throughout;
    return site;
}

/* A handler returns to the trampoline's first instruction, which is looked up a byte early. */
static void consider_trampoline(struct module *module, uint64_t address, struct site *site)
{
    size_t offset = instruction_signal_frame(module, address + 1);
    offset = offset ? offset : instruction_signal_frame(module, address);
    if (offset)
        *site = (struct site){
            .rule = RULE_SIGNAL, .cfa_offset = (int32_t)offset, .is_signal_frame = true};
}

static struct site *find(struct module *module, uint64_t address)
{
    struct sites *sites = sites_of(module);
    uint32_t id = idmap_get(&sites->by_address, address);
    if (id)
        return &sites->known.items[id - 1];
    if (sites->known.count == SITES_MAX) {
        idmap_clear(&sites->by_address);
        sites->known.count = 0;
    }
    struct site site = look_up(sites, address);
    if (site.rule == RULE_NONE)
        consider_trampoline(module, address, &site);
    array_push(&sites->known, site);
    idmap_put(&sites->by_address, address, sites->known.count);
    return &sites->known.items[sites->known.count - 1];
}

struct site site_at(struct module *module, uint64_t address)
{
    return *find(module, address);
}

bool site_ends_call(struct module *module, uint64_t address)
{
    struct site *site = find(module, address);
    struct instruction call;
    if (!site->is_decoded)
        site->ends_call = instruction_call_before(module, address + 1, &call);
    site->is_decoded = true;
    return site->ends_call;
}

bool site_starts_function(struct module *module, uint64_t address)
{
    struct fde fde;
    return fde_index_find(&sites_of(module)->functions, address, &fde) && fde.start == address;
}

int16_t site_saved_frame_pointer(const struct site *site)
{
    size_t index = 0;
    while (preserved[index] != REGISTER_FP)
        index++;
    return site->saved[index];
}

bool site_has_frame_record(const struct site *site)
{
    return site->rule == RULE_SIMPLE && site_saved_frame_pointer(site) == site->saved_return - WORD;
}

bool site_unwind(const struct site *site, struct module *module, uint64_t address,
                 const struct stack_copy *stack, const struct registers *callee,
                 struct registers *caller)
{
    if (site->rule == RULE_GENERAL) {
        struct fde fde;
        struct fde_rules rules;
        return fde_index_find(&sites_of(module)->functions, address, &fde) &&
               fde_rules_at(&fde, address, &rules) &&
               evaluate_rules(&rules, fde.return_column, stack, callee, caller);
    }
    if (site->rule == RULE_SIGNAL) {
        uint64_t row = callee->value[REGISTER_SP] + site->cfa_offset;
        *caller = (struct registers){0};
        for (unsigned number = 0; number < REGISTER_COUNT; number++)
            register_load(caller, number, stack, row + (uint64_t)number * WORD);
        return true;
    }
    if (site->rule != RULE_SIMPLE || !register_is_known(callee, site->cfa_register))
        return false;
    uint64_t cfa = callee->value[site->cfa_register] + site->cfa_offset;
    *caller = *callee;
    caller->known &= PRESERVED_MASK | REGISTER_BIT(REGISTER_RETURN);
    /* glibc's resolver of lazy bindings leaves out of its rules what the PLT has pushed. */
    register_set(caller, REGISTER_SP,
                 cfa + (site->saved_return > 0 ? site->saved_return + WORD : 0));
    if (site->saved_return)
        register_load(caller, REGISTER_RETURN, stack, cfa + site->saved_return);
    for (size_t i = 0; i < PRESERVED_COUNT; i++)
        if (site->saved[i])
            register_load(caller, preserved[i], stack, cfa + site->saved[i]);
    return register_take_return(caller, REGISTER_RETURN);
}
