#include "agent/probe/return_sites.h"

#include "agent/unwind/instructions.h"
#include "agent/unwind/sites.h"
#include "common/clock.h"

#define SITES_MAX 256          /* in a process */
#define FUNCTION_MAX (1 << 20) /* bytes */

/* A breakpoint anywhere but at the start of an instruction would corrupt the job, and other code
 * may have come to lie at the address since a thread had it on its stack. So we read the function
 * from its start, which its unwind information gives. */
static bool follows_call(struct module *module, uint64_t address)
{
    struct site site = site_at(module, address - 1);
    if (site.rule == RULE_NONE || address - site.start > FUNCTION_MAX)
        return false;
    struct instruction last = {0};
    uint64_t at = site.start;
    while (at < address && instruction_at(module, at, &last))
        at += last.length;
    return at == address && last.flow == FLOW_CALL;
}

static uint64_t offset_of(const struct subject *subject, const struct mapping *mapping,
                          uint64_t address)
{
    struct module *module = mapping->module;
    address -= mapping->bias;
    return module->elf && module->file.st_ino && !module->is_rewritten &&
                   follows_call(module, address) &&
                   instruction_can_be_probed(module, address, subject->has_shadow_stack)
               ? elf_file_code_offset(module->elf, address)
               : 0;
}

static bool attach_steady(struct subjects *subjects, struct subject *subject,
                          const struct subject_file *file, struct return_site *site)
{
    struct probe_site probed = {
        site->offset, {.function = site->function, .process = subject - subjects->all.items}};
    return links_open(&site->steady, &subjects->holder, SITE_RETURN,
                      (pid_t)subject->process->described.pid, file->fd, &probed, 1);
}

static struct return_site *find(const struct subject *subject, const struct probe_return_site *key)
{
    array_each (file, &subject->files)
        array_each (site, &file->returns)
            if (site->address == key->address && site->function == key->function)
                return site;
    return NULL;
}

static struct return_site *add(struct subjects *subjects, struct subject *subject,
                               const struct probe_return_site *key)
{
    size_t count = 0;
    array_each (file, &subject->files)
        count += file->returns.count;
    const struct mapping *mapping = address_space_find(&subject->process->space, key->address);
    uint64_t offset = mapping && count < SITES_MAX ? offset_of(subject, mapping, key->address) : 0;
    if (!offset)
        return NULL;
    struct subject_file *file = subject_file_of(subject, mapping);
    struct return_site site = {
        .address = key->address, .offset = offset, .function = key->function};
    bool steady[PROBE_FUNCTIONS];
    subject_choose_steady(subjects, subject, steady);
    /* The kernel refuses some instructions, and one of those would fail a whole window's link. */
    site.is_given_up = !attach_steady(subjects, subject, file, &site);
    if (!steady[site.function])
        links_close(&site.steady, &subjects->holder);
    array_push(&file->returns, site);
    return &file->returns.items[file->returns.count - 1];
}

static void answer(struct subjects *subjects, const struct probe_request *request)
{
    const struct probe_return_site *key = &request->site;
    struct subject *subject = subjects_find(subjects, key->serial);
    if (!subject || subject->process->ended_in_round ||
        key->epoch != subject_control(subjects, subject)->return_epoch)
        return;
    struct return_site *site = find(subject, key);
    if (!site && !request->is_crowded)
        site = add(subjects, subject, key);
    if (site && request->is_crowded) {
        site->is_given_up = true;
        links_close(&site->steady, &subjects->holder);
    }
    if (site && !site->is_given_up)
        probe_programs_confirm_site(&subjects->programs, key, clock_now());
}

void return_sites_answer(struct subjects *subjects)
{
    for (struct probe_request request; probe_programs_next_request(&subjects->programs, &request);)
        answer(subjects, &request);
}

void return_sites_assign(struct subjects *subjects, struct subject *subject, const bool *steady,
                         struct links *closing)
{
    array_each (file, &subject->files) {
        array_each (site, &file->returns) {
            if (!steady[site->function])
                links_move(closing, &site->steady);
            else if (!site->steady.open.count && !site->is_given_up)
                attach_steady(subjects, subject, file, site);
        }
    }
}
