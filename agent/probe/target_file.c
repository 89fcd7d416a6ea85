#include "agent/probe/target_file.h"

#include "agent/unwind/instructions.h"

#include <unistd.h>

void target_file_drop_returns(struct target_file *file, struct links *closing)
{
    array_each (site, &file->returns)
        links_move(closing, &site->steady);
    array_deinit(&file->returns);
}

void target_file_deinit(struct target_file *file, struct links *closing)
{
    links_move(closing, &file->steady);
    array_deinit(&file->entries.all);
    array_deinit(&file->cost_sites.all);
    target_file_drop_returns(file, closing);
    close_indirect(&file->fd);
    module_release(file->module);
}

/* The next emulated instruction after the one at `address`, or zero. Of a branch we follow only the
 * way past it. */
static uint64_t cost_site_after(struct module *module, uint64_t address, bool has_shadow_stack)
{
    struct instruction here;
    if (!instruction_at(module, address, &here))
        return 0;
    bool leaves = here.flow == FLOW_JUMP || here.flow == FLOW_CALL || here.flow == FLOW_RETURN ||
                  here.flow == FLOW_STOP;
    if (leaves && here.target_kind != TARGET_DIRECT)
        return 0;
    uint64_t cost_site =
        instruction_first_emulated(module, leaves ? here.target : address + here.length);
    return cost_site && instruction_can_be_probed(module, cost_site, has_shadow_stack) ? cost_site
                                                                                       : 0;
}

static bool is_entry(const struct target_file *file, uint64_t offset)
{
    array_each (site, &file->entries.all)
        if (site->offset == offset)
            return true;
    return false;
}

void target_file_add_entry(struct target_file *file, uint64_t offset, size_t function)
{
    if (offset && !is_entry(file, offset))
        array_push(&file->entries.all, (struct probe_site){offset, {.function = function}});
}

/* Gives `site`, which lies at `address`, a cost site. Returns that one's address, or zero. */
static uint64_t add_cost_site(struct target_file *file, struct probe_site *site, uint64_t address,
                              bool has_shadow_stack)
{
    uint64_t cost_site = cost_site_after(file->module, address, has_shadow_stack);
    struct probe_site next = {cost_site ? elf_file_code_offset(file->module->elf, cost_site) : 0,
                              {.function = site->cookie.function}};
    if (!next.offset || is_entry(file, next.offset))
        return 0;
    site->cookie.cost_site = COST_SITE_OF(next.offset);
    array_push(&file->cost_sites.all, next);
    return cost_site;
}

void target_file_add_cost_sites(struct target_file *file, bool has_shadow_stack)
{
    array_each (site, &file->entries.all) {
        uint64_t within = site->offset % (uint64_t)getpagesize(), entry;
        if (!elf_file_code_address(file->module->elf, site->offset - within, &entry))
            continue;
        entry += within;
        uint64_t first = add_cost_site(file, site, entry, has_shadow_stack);
        /* After a step, it takes a second one to time an emulated trap. */
        if (first && instruction_first_emulated(file->module, entry) != entry)
            add_cost_site(file, &file->cost_sites.all.items[file->cost_sites.all.count - 1], first,
                          has_shadow_stack);
    }
}

struct probe_sites target_file_sites(const struct target_file *file, enum site_kind kind,
                                     const bool *chosen)
{
    struct probe_sites sites = {0};
    if (kind == SITE_RETURN) {
        array_each (site, &file->returns)
            if (!site->is_given_up && (!chosen || chosen[site->function]))
                array_push(&sites.all,
                           (struct probe_site){site->offset, {.function = site->function}});
        return sites;
    }
    const struct probe_sites *known = kind == SITE_ENTRY ? &file->entries : &file->cost_sites;
    array_each (site, &known->all)
        if (!chosen || chosen[site->cookie.function])
            array_push(&sites.all, *site);
    return sites;
}
