#include "viewer/thinning/garbage.h"

#define IS_KEPT(entry, table) id_set_has(&kept->table, (entry)-profile->table.items)

static void keep_frames(const struct profile *profile, struct pins *kept)
{
    array_each (node, &profile->nodes)
        id_set_add(&kept->frames, node->frame);
    for (uint32_t id = 1; profile->has_recorded_names && id < profile->frames.count; id++)
        if (profile_frame_was_moved(profile, id))
            id_set_add(&kept->frames, id);
    array_each (frame, &profile->frames) {
        if (!IS_KEPT(frame, frames))
            continue;
        id_set_add(&kept->functions, frame->function);
        id_set_add(&kept->codes, frame->code);
    }
}

/* A file has only so many functions, and a recording names each of them only once. */
static void keep_modules(const struct profile *profile, struct pins *kept)
{
    array_each (function, &profile->functions)
        if (IS_KEPT(function, functions))
            id_set_add(&kept->modules, function->kind == RING_FRAME_NATIVE ? function->place : 0);
    for (uint32_t id = 1; profile->has_recorded_names && id < profile->modules.count; id++)
        id_set_add(&kept->modules, id);
    array_each (function, &profile->functions)
        if (function->kind == RING_FRAME_NATIVE && id_set_has(&kept->modules, function->place) &&
            profile->modules.items[function->place].file_size)
            id_set_add(&kept->functions, function - profile->functions.items);
}

static void keep_strings_of_code(const struct profile *profile, struct pins *kept)
{
    array_each (function, &profile->functions) {
        if (!IS_KEPT(function, functions))
            continue;
        id_set_add(&kept->strings, function->name);
        id_set_add(&kept->strings, function->kind == RING_FRAME_NATIVE ? 0 : function->place);
    }
    array_each (code, &profile->codes) {
        if (!IS_KEPT(code, codes))
            continue;
        id_set_add(&kept->strings, code->lines);
        id_set_add(&kept->strings, code->found_path);
    }
    array_each (module, &profile->modules) {
        if (!IS_KEPT(module, modules))
            continue;
        id_set_add(&kept->strings, module->path);
        id_set_add(&kept->strings, module->build_id);
    }
}

static void keep_strings_of_job(const struct profile *profile, struct id_set *kept)
{
    array_each (run, &profile->runs)
        id_set_add(kept, run->host);
    array_each (process, &profile->processes) {
        id_set_add(kept, process->name);
        id_set_add(kept, process->command);
        id_set_add(kept, process->problem);
    }
    array_each (thread, &profile->threads) {
        id_set_add(kept, thread->name);
        id_set_add(kept, thread->python_name);
        id_set_add(kept, thread->status.activity.system_call);
    }
    array_each (stack, &profile->stacks)
        id_set_add(kept, stack->activity.system_call);
    array_each (tally, &profile->calls.tallies) {
        id_set_add(kept, tally->site.function);
        id_set_add(kept, tally->site.kernel_name);
    }
    array_each (tally, &profile->calls.latencies)
        id_set_add(kept, tally->function);
    array_each (counter, &profile->calls.counters) {
        id_set_add(kept, counter->name);
        id_set_add(kept, counter->label);
    }
}

static void keep_waits(const struct profile *profile, struct pins *kept)
{
    array_each (thread, &profile->threads)
        id_set_add(&kept->waits, thread->status.activity.wait);
    array_each (stack, &profile->stacks)
        id_set_add(&kept->waits, stack->activity.wait);
    array_each (wait, &profile->waits) {
        if (!IS_KEPT(wait, waits))
            continue;
        id_set_add(&kept->strings, wait->path);
        id_set_add(&kept->strings, wait->file_system);
        id_set_add(&kept->strings, wait->peer);
        id_set_add(&kept->strings, wait->name);
    }
}

void garbage_collect(struct profile *profile, struct pins *pins)
{
    keep_frames(profile, pins);
    keep_modules(profile, pins);
    keep_waits(profile, pins);
    keep_strings_of_code(profile, pins);
    keep_strings_of_job(profile, &pins->strings);
    profile_keep_only(profile, pins);
}
