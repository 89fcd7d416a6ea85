/* Lengthens the sampling period while samples would take more than a tenth of the job's time, as
 * very deep stacks at a very high rate do, and while the agent cannot keep up with them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct throttle {
    uint64_t wanted, period;
    uint64_t for_job, for_agent; /* the period that each needs */
    uint64_t costed, cost;       /* since the last decision for the job */
    uint64_t samples;            /* the same for the agent */
    struct throttle_load {
        uint64_t time, cpu; /* of the agent */
        uint64_t missed;    /* ticks so far for which it had no room */
    } decided_at;
};

struct throttle throttle_start(uint64_t period);
/* `cost` is the time that the sample took from the job. */
void throttle_count(struct throttle *throttle, uint64_t cost);
/* Call it often. Returns whether the period has changed. */
bool throttle_decide(struct throttle *throttle, uint64_t missed);
/* The same, with the clocks read by the caller. */
bool throttle_decide_at(struct throttle *throttle, struct throttle_load load);
/* Completes "for as long as". NULL at the rate that was asked for. */
const char *throttle_reason(const struct throttle *throttle);
