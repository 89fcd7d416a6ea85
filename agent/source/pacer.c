#include "agent/source/pacer.h"

#include "common/clock.h"

#define COSTS_PER_PERIOD 10
#define SAMPLES_PER_DECISION 128

void pacer_count(struct pacer *pacer, uint64_t cost)
{
    /* A hypervisor can stop the clock's reader for any time; that is not our doing. */
    pacer->cost += cost < 2 * pacer->period ? cost : 2 * pacer->period;
    pacer->samples++;
}

bool pacer_decide(struct pacer *pacer)
{
    if (pacer->samples < SAMPLES_PER_DECISION)
        return false;
    uint64_t needed = pacer->cost / pacer->samples * COSTS_PER_PERIOD, old = pacer->period;
    pacer->samples = pacer->cost = 0;
    /* Leave some room either way, so as not to change at every decision. */
    if (needed > old || needed < old / 2) {
        uint64_t period = needed + needed / 4;
        pacer->period = period < pacer->wanted ? pacer->wanted : period < SECOND ? period : SECOND;
    }
    return pacer->period != old;
}
