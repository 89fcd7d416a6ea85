#include "agent/probe/return_sites.h"

#include "agent/unwind/instructions.h"

#define SITES_MAX 256          /* in a process */
#define FUNCTION_MAX (1 << 20) /* bytes */

/* A breakpoint anywhere but at the start of an instruction would corrupt the job, and other code
 * may have come to lie at the address since a thread had it on its stack. So we read the function
 * from its start, which its unwind information gives. */
static bool follows_call(struct module *module, uint64_t address)
{
    struct unwind_rule rule = unwind_rule_at(module, address - 1);
    if (rule.kind == RULE_NONE || address - rule.start > FUNCTION_MAX)
        return false;
    struct instruction last = {0};
    uint64_t at = rule.start;
    while (at < address && instruction_at(module, at, &last))
        at += last.length;
    return at == address && last.flow == FLOW_CALL;
}

static uint64_t offset_of(const struct probe_target *target, const struct mapping *mapping,
                          uint64_t address)
{
    struct module *module = mapping->module;
    address -= mapping->bias;
    return module->elf && module->file.st_ino && !module->is_rewritten &&
                   follows_call(module, address) &&
                   instruction_can_be_probed(module, address, target->has_shadow_stack)
               ? elf_file_code_offset(module->elf, address)
               : 0;
}

static bool attach_steady(struct probe_targets *targets, struct probe_target *target,
                          const struct target_file *file, struct return_site *site)
{
    struct probe_site probed = {
        site->offset, {.function = site->function, .process = target - targets->all.items}};
    return links_open(&site->steady, &targets->holder, SITE_RETURN,
                      (pid_t)target->process->described.pid, file->fd, &probed, 1);
}

static struct return_site *find(const struct probe_target *target,
                                const struct probe_return_site *key)
{
    array_each (file, &target->files)
        array_each (site, &file->returns)
            if (site->address == key->address && site->function == key->function)
                return site;
    return NULL;
}

static struct return_site *add(struct probe_targets *targets, struct probe_target *target,
                               const struct probe_return_site *key)
{
    size_t count = 0;
    array_each (file, &target->files)
        count += file->returns.count;
    const struct mapping *mapping = address_space_find(&target->process->space, key->address);
    uint64_t offset = mapping && count < SITES_MAX ? offset_of(target, mapping, key->address) : 0;
    if (!offset)
        return NULL;
    struct target_file *file = target_file_of(target, mapping);
    struct return_site site = {
        .address = key->address, .offset = offset, .function = key->function};
    bool steady[PROBE_FUNCTIONS];
    target_choose_steady(targets, target, steady);
    /* The kernel refuses some instructions, and one of those would fail a whole window's link. */
    site.is_given_up = !attach_steady(targets, target, file, &site);
    if (!steady[site.function])
        links_close(&site.steady, &targets->holder);
    array_push(&file->returns, site);
    return &file->returns.items[file->returns.count - 1];
}

static void answer(struct probe_targets *targets, const struct probe_request *request)
{
    const struct probe_return_site *key = &request->site;
    struct probe_target *target = probe_targets_find(targets, key->serial);
    if (!target || target->process->ended_in_round ||
        key->epoch != target_control(targets, target)->return_epoch)
        return;
    struct return_site *site = find(target, key);
    if (!site && !request->is_crowded)
        site = add(targets, target, key);
    if (site && request->is_crowded) {
        site->is_given_up = true;
        links_close(&site->steady, &targets->holder);
    }
    if (site && !site->is_given_up)
        probe_programs_confirm_site(&targets->programs, key, clock_now());
}

void return_sites_answer(struct probe_targets *targets)
{
    for (struct probe_request request; probe_programs_next_request(&targets->programs, &request);)
        answer(targets, &request);
}

void return_sites_assign(struct probe_targets *targets, struct probe_target *target,
                         const bool *steady, struct links *closing)
{
    array_each (file, &target->files) {
        array_each (site, &file->returns) {
            if (!steady[site->function])
                links_move(closing, &site->steady);
            else if (!site->steady.open.count && !site->is_given_up)
                attach_steady(targets, target, file, site);
        }
    }
}
