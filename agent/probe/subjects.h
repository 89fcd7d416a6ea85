/* The processes that have something to probe, and the links to each. Probes are bound to a process,
 * so that others on the machine with the same library pay nothing. */
#pragma once

#include "agent/probe/cuda_calls.h"
#include "agent/probe/links.h"
#include "agent/probe/user_probe.h"

struct subject_file {
    struct module *module;
    int fd;
    ARRAY(struct probe_site) sites;
    struct links steady;
};

struct subject {
    struct process *process; /* NULL for a free one */
    bool returns_are_safe;
    uint16_t generation; /* of its steady links */
    unsigned drains_since_end;
    uint64_t joined_late_at; /* when it was last probed after its calls could have begun; or zero */
    struct links windows[PROBE_GROUPS];
    ARRAY(struct subject_file) files;
};

struct subjects {
    struct job *job;
    struct probe_programs programs; /* loaded when the first process needs them */
    struct links calibration;
    struct error failure; /* why they could not be */
    struct probed_function functions[PROBE_FUNCTIONS];
    size_t driver_functions; /* the user's follow */
    ARRAY(struct user_probe) user_probes;
    bool counts_everything;
    bool has_seen_driver;

    ARRAY(struct subject) all; /* by their index in the control, of which zero is not used */
    bool has_started;          /* the processes that were there at first have been probed */
    uint64_t last_late_join, cleaned_at;
};

void subjects_deinit(struct subjects *subjects);

/* Follows the job's processes and their libraries. Returns whether any is probed. */
bool subjects_update(struct subjects *subjects);
/* After the tallies have been taken: lets go of processes that can have left no more. */
void subjects_forget_ended(struct subjects *subjects);
/* NULL if it is gone. */
struct subject *subjects_find(const struct subjects *subjects, uint32_t serial);
/* Takes every probe off, until the next update. */
void subjects_detach(struct subjects *subjects);

/* Loads the programs, unless that has been tried. */
bool subjects_load(struct subjects *subjects);

volatile struct probe_process *subject_control(const struct subjects *subjects,
                                               const struct subject *subject);
/* Attaches the file's sites whose function is `chosen`. `window` is zero for steady links. */
void subject_attach(struct subjects *subjects, struct subject *subject, struct subject_file *file,
                    const bool *chosen, uint16_t window, struct links *links);
void subject_choose_steady(const struct subjects *subjects, const struct subject *subject,
                           bool *chosen);
