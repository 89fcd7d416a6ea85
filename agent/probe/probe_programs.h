/* Loads the programs in bpf/probes/, and reads the statistics of calls that they keep. */
#pragma once

#include "agent/source/sample_source.h"
#include "common/alloc.h"

/* In the order in which a window attaches them, so that no call begins that could not end. */
enum site_kind {
    SITE_RETURN,
    SITE_COST, /* see bpf/probes/trap_clock.h */
    SITE_ENTRY,
    SITE_KINDS
};

struct probe_programs {
    struct call_programs *skeleton; /* NULL until loaded */
    volatile struct probe_control *control;
    int for_site[SITE_KINDS];
    bool has_multi_links; /* one link for many functions, which is also far quicker to close */
};

struct call_stats {
    struct probe_key key;
    struct probe_stats stats;
};

struct stats_list {
    ARRAY(struct call_stats) all;
};

int probe_programs_load(struct probe_programs *programs, const struct source_maps *maps,
                        struct error *error);
void probe_programs_deinit(struct probe_programs *programs);

/* Returns false if the probes ask for nothing more. */
bool probe_programs_next_request(struct probe_programs *programs, struct probe_request *request);
/* Tells them that the site has had its probe since that time. */
void probe_programs_confirm_site(struct probe_programs *programs,
                                 const struct probe_return_site *site, uint64_t time);

/* Has the probes fill the other map. Give them a moment to leave this one before taking from it. */
void probe_programs_turn(struct probe_programs *programs);
/* Adds to the list all that the map at rest holds, and empties that. */
void probe_programs_take(struct probe_programs *programs, struct stats_list *list);
