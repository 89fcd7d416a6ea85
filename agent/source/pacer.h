/* Lengthens the sampling period while samples would take more than a tenth of the job's time, as
 * very deep stacks at a very high rate do, and while the agent cannot keep up with them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct pacer {
    uint64_t wanted, period;
    uint64_t for_job, for_agent; /* the period that each needs */
    uint64_t costed, cost;       /* since the last decision for the job */
    uint64_t samples;            /* the same for the agent */
    struct pacer_load {
        uint64_t time, cpu; /* of the agent */
        uint64_t missed;    /* ticks so far for which it had no room */
    } decided_at;
};

struct pacer pacer_start(uint64_t period);
/* `cost` is the time that the sample took from the job. */
void pacer_count(struct pacer *pacer, uint64_t cost);
/* Call it often. Returns whether the period has changed. */
bool pacer_decide(struct pacer *pacer, uint64_t missed);
/* The same, with the clocks read by the caller. */
bool pacer_decide_at(struct pacer *pacer, struct pacer_load load);
/* Completes "for as long as". NULL at the rate that was asked for. */
const char *pacer_reason(const struct pacer *pacer);
