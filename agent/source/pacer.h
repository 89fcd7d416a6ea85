/* Lengthens the sampling period while samples would take more than a tenth of the job's time, as
 * very deep stacks at a very high rate do. Start one with both periods set. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct pacer {
    uint64_t wanted, period;
    uint64_t samples, cost; /* since the last decision */
};

void pacer_count(struct pacer *pacer, uint64_t cost);
/* Returns whether the period has changed. */
bool pacer_decide(struct pacer *pacer);
