#include "agent/unwind/sites.h"

#include "agent/unwind/dwarf_frame.h"
#include "agent/unwind/fde_rules.h"
#include "agent/unwind/instructions.h"
#include "common/idmap.h"

#include <dwarf.h>

#define SITES_MAX 65536 /* then we start again; a training job needs a few thousand */
#define RULES_KEPT 16

static const uint8_t preserved[] = PRESERVED_REGISTERS;

struct recent_rules {
    uint64_t record; /* the address of their FDE */
    struct fde_rules *rules;
};

struct sites {
    struct recent_rules recent[RULES_KEPT];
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
    for (size_t i = 0; i < RULES_KEPT; i++)
        fde_rules_destroy(sites->recent[i].rules);
    fde_index_deinit(&sites->functions);
    idmap_deinit(&sites->by_address);
    array_deinit(&sites->known);
    free(sites);
}

/* Whether the register is untouched, or saved at a small offset from the CFA. */
static bool simple_slot(Dwarf_Frame *frame, int number, int16_t *offset)
{
    Dwarf_Op room[3], *ops;
    size_t count;
    *offset = 0;
    if (dwarf_frame_register(frame, number, room, &ops, &count) != 0)
        return false;
    /* "Undefined" counts as untouched, since libdw's defaults say it of a preserved register. */
    if (!count)
        return true;
    if (count != 2 || ops[0].atom != DW_OP_call_frame_cfa || ops[1].atom != DW_OP_plus_uconst)
        return false;
    *offset = (int16_t)ops[1].number;
    return *offset == (int64_t)ops[1].number;
}

static bool has_no_return_address(Dwarf_Frame *frame)
{
    Dwarf_Op room[3], *ops;
    size_t count;
    return dwarf_frame_register(frame, REGISTER_RETURN, room, &ops, &count) == 0 && !count && ops;
}

static bool simplify(Dwarf_Frame *frame, struct site *site)
{
    Dwarf_Op *ops;
    size_t count;
    if (dwarf_frame_cfa(frame, &ops, &count) != 0 || count != 1 || ops->atom != DW_OP_bregx ||
        ops->number >= REGISTER_COUNT || (int32_t)ops->number2 != (int64_t)ops->number2 ||
        dwarf_frame_info(frame, NULL, NULL, NULL) != REGISTER_RETURN ||
        !simple_slot(frame, REGISTER_RETURN, &site->saved_return) ||
        (!HAS_LINK_REGISTER && !site->saved_return))
        return false;
    site->cfa_register = ops->number;
    site->cfa_offset = (int32_t)ops->number2;
    for (size_t i = 0; i < PRESERVED_COUNT; i++)
        if (!simple_slot(frame, preserved[i], &site->saved[i]))
            return false;
    return true;
}

/* The caller frees it before the next call. NULL if there is none. */
static Dwarf_Frame *frame_at(struct sites *sites, const struct fde *fde, uint64_t address)
{
    struct recent_rules *recent = &sites->recent[hash_mix(0, fde->address) % RULES_KEPT];
    if (recent->record != fde->address) {
        fde_rules_destroy(recent->rules);
        *recent = (struct recent_rules){fde->address, fde_rules_create(fde)};
    }
    return fde_rules_frame(recent->rules, address);
}

static struct site look_up(struct sites *sites, uint64_t address)
{
    struct fde fde;
    if (!fde_index_locate(&sites->functions, address, &fde))
        return (struct site){0};
    uint64_t start = fde.start, end = fde.end;
    if (address >= end)
        return (struct site){.start = end};
    struct site site = {.start = start};
    AUTO_FREE Dwarf_Frame *frame = frame_at(sites, &fde, address);
    if (!frame)
        return site;

    Dwarf_Addr row_start, row_end;
    bool is_signal_frame;
    dwarf_frame_info(frame, &row_start, &row_end, &is_signal_frame);
    site.is_signal_frame = is_signal_frame;
    site.rule = has_no_return_address(frame)                 ? RULE_ROOT
                : !is_signal_frame && simplify(frame, &site) ? RULE_SIMPLE
                                                             : RULE_GENERAL;
    site.is_doubtful = site.rule == RULE_SIMPLE && site.cfa_register == REGISTER_SP &&
                       site.cfa_offset == CALL_PUSHES && address != start && row_start <= start &&
                       row_end >= end;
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

struct site site_at(struct module *module, uint64_t address)
{
    struct sites *sites = sites_of(module);
    uint32_t id = idmap_get(&sites->by_address, address);
    if (id)
        return sites->known.items[id - 1];
    if (sites->known.count == SITES_MAX) {
        idmap_clear(&sites->by_address);
        sites->known.count = 0;
    }
    struct site site = look_up(sites, address);
    if (site.rule == RULE_NONE)
        consider_trampoline(module, address, &site);
    struct instruction call;
    site.ends_call = instruction_call_before(module, address + 1, &call);
    array_push(&sites->known, site);
    idmap_put(&sites->by_address, address, sites->known.count);
    return site;
}

bool site_starts_function(struct module *module, uint64_t address)
{
    uint64_t start, end;
    return fde_index_find(&sites_of(module)->functions, address, &start, &end) && start == address;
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
        struct sites *sites = sites_of(module);
        struct fde fde;
        AUTO_FREE Dwarf_Frame *frame = fde_index_locate(&sites->functions, address, &fde)
                                           ? frame_at(sites, &fde, address)
                                           : NULL;
        return frame && dwarf_frame_apply(frame, stack, callee, caller);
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
