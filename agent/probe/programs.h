/* Loads the programs in bpf/probes/, and reads their tallies. */
#pragma once

#include "agent/source/source.h"
#include "common/alloc.h"

struct probe_programs {
    struct call_programs *skeleton; /* NULL until loaded */
    volatile struct probe_control *control;
    int on_call, on_return;
    bool has_multi_links; /* one link for many functions, which is also far quicker to close */
};

struct keyed_tally {
    struct probe_key key;
    struct probe_tally tally;
};

struct tally_list {
    ARRAY(struct keyed_tally) all;
};

int probe_programs_load(struct probe_programs *programs, const struct source_maps *maps,
                        struct error *error);
void probe_programs_deinit(struct probe_programs *programs);

/* Has the probes fill the other map. Give them a moment to leave this one before taking from it. */
void probe_programs_turn(struct probe_programs *programs);
/* Adds to the list all that the map at rest holds, and empties that. */
void probe_programs_take(struct probe_programs *programs, struct tally_list *list);
