/* The processes that have something to probe, and the links to each. Probes are bound to a process,
 * so that others on the machine with the same library pay nothing. */
#pragma once

#include "agent/probe/overhead_limiter.h"
#include "agent/probe/target_file.h"
#include "agent/probe/user_probe.h"

struct probe_target {
    struct process *process; /* NULL for a free one */
    bool has_shadow_stack;
    uint16_t generation; /* of its steady links */
    unsigned drains_since_end;
    uint64_t joined_late_at; /* when it was last probed after its calls could have begun; or zero */
    uint64_t windowed_at, cost_before_window;
    struct links windows[PROBE_GROUPS];
    ARRAY(struct target_file) files;
};

struct probe_targets {
    struct job *job;
    struct probe_programs programs; /* loaded when the first process needs them */
    struct link_holder holder;
    struct links calibration;
    struct error failure; /* why they could not be */
    struct probed_function functions[PROBE_FUNCTIONS];
    size_t driver_functions; /* the user's follow */
    ARRAY(struct user_probe) user_probes;
    bool counts_everything;
    bool has_seen_driver;

    ARRAY(struct probe_target) all; /* by their index in the control, of which zero is not used */
    bool has_started;               /* the processes that were there at first have been probed */
    uint64_t last_late_join, cleaned_at;
};

void probe_targets_deinit(struct probe_targets *targets);

/* Follows the job's processes and their libraries. Returns whether any is probed. */
bool probe_targets_update(struct probe_targets *targets);
/* Call it after taking the statistics. It lets go of ended processes that can have left no more. */
void probe_targets_forget_ended(struct probe_targets *targets);
/* NULL if it is gone. */
struct probe_target *probe_targets_find(const struct probe_targets *targets, uint32_t serial);
/* Takes every probe off, until the next update. */
void probe_targets_detach(struct probe_targets *targets);

/* Loads the programs and starts the holder of their links, unless that has been done or failed. */
bool probe_targets_load(struct probe_targets *targets);

volatile struct process_control *target_control(const struct probe_targets *targets,
                                                const struct probe_target *target);
/* Adds the mapping's file, if it is new. The result lasts until another is added. */
struct target_file *target_file_of(struct probe_target *target, const struct mapping *mapping);
/* Attaches the file's sites of that kind whose function is `chosen`. `window` is zero for steady
 * links. */
void target_attach(struct probe_targets *targets, struct probe_target *target,
                   struct target_file *file, enum site_kind kind, const bool *chosen,
                   uint16_t window, struct links *links);
void target_choose_steady(const struct probe_targets *targets, const struct probe_target *target,
                          bool *chosen);
