/* What bpf/probes/steps.bpf.c and the agent tell each other. */
#pragma once

#include "capture_calls.h"

#define STEP_NAME_PREFIX 15 /* bytes of a region's name that are compared */

/* The `function` of a probe's cookie. */
enum step_site {
    STEP_SITE_BACKWARD,
    STEP_SITE_OPTIMIZER,
    STEP_SITES
};

struct step_hit {
    __u64 time, stack_pointer;
    union probe_cookie cookie;
    __u64 lost; /* the process's count so far */
};

/* The agent sets the first two members. */
struct step_control {
    __u64 name_prefix[2]; /* of the regions that are an optimizer's steps */
    __u64 trap_cost[STEP_SITES];
    __u64 cost; /* all that the probes have taken from its threads, by that estimate */
    __u64 lost; /* hits for which the buffer had no room */
};
