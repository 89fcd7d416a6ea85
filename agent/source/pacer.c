#include "agent/source/pacer.h"

#include "common/clock.h"

#define COSTS_PER_PERIOD 10
#define SAMPLES_PER_DECISION 128
#define LOAD_INTERVAL (500 * MILLISECOND)
/* A new period restarts the timers, which loses part of a tick. So each must last for many. */
#define TICKS_PER_DECISION 32
#define SHARE_MAX 0.5 /* of a core */
#define STEP 1.5
#define STEP_MAX 4.0

struct pacer pacer_start(uint64_t period)
{
    return (struct pacer){
        .wanted = period, .period = period, .for_job = period, .for_agent = period};
}

void pacer_count(struct pacer *pacer, uint64_t cost)
{
    /* A hypervisor can stop the clock's reader for any time; that is not our doing. */
    pacer->cost += cost < 2 * pacer->period ? cost : 2 * pacer->period;
    pacer->costed++;
    pacer->samples++;
}

static uint64_t bounded(const struct pacer *pacer, uint64_t period)
{
    return period < pacer->wanted ? pacer->wanted : period < SECOND ? period : SECOND;
}

static void decide_for_job(struct pacer *pacer)
{
    uint64_t needed = pacer->cost / pacer->costed * COSTS_PER_PERIOD;
    pacer->costed = pacer->cost = 0;
    /* Leave some room either way, so as not to change at every decision. */
    if (needed > pacer->for_job || needed < pacer->for_job / 2)
        pacer->for_job = bounded(pacer, needed + needed / 4);
}

static void decide_for_agent(struct pacer *pacer, struct pacer_load load)
{
    const struct pacer_load *last = &pacer->decided_at;
    double share = (double)(load.cpu - last->cpu) / (double)(load.time - last->time);
    uint64_t missed = load.missed - last->missed;
    if (missed || share > SHARE_MAX) {
        double step = STEP + (double)missed / (double)(pacer->samples + 1);
        pacer->for_agent = (uint64_t)((double)pacer->period * (step < STEP_MAX ? step : STEP_MAX));
    } else if (share < SHARE_MAX / 2) {
        pacer->for_agent = (uint64_t)((double)pacer->for_agent / STEP);
    }
    pacer->for_agent = bounded(pacer, pacer->for_agent);
}

static bool is_due(const struct pacer *pacer, uint64_t now)
{
    uint64_t since = now - pacer->decided_at.time;
    return since >= LOAD_INTERVAL && since >= TICKS_PER_DECISION * pacer->period;
}

bool pacer_decide_at(struct pacer *pacer, struct pacer_load load)
{
    if (pacer->costed >= SAMPLES_PER_DECISION)
        decide_for_job(pacer);
    if (is_due(pacer, load.time)) {
        if (pacer->decided_at.time) /* what came before was start-up */
            decide_for_agent(pacer, load);
        pacer->decided_at = load;
        pacer->samples = 0;
    }
    uint64_t old = pacer->period;
    pacer->period = pacer->for_job > pacer->for_agent ? pacer->for_job : pacer->for_agent;
    return pacer->period != old;
}

bool pacer_decide(struct pacer *pacer, uint64_t missed)
{
    struct pacer_load load = {.time = clock_now(), .missed = missed};
    if (is_due(pacer, load.time)) /* this clock takes a system call */
        load.cpu = clock_read(CLOCK_THREAD_CPUTIME_ID);
    return pacer_decide_at(pacer, load);
}

const char *pacer_reason(const struct pacer *pacer)
{
    return pacer->period == pacer->wanted ? NULL
           : pacer->period == pacer->for_job
               ? "these stacks would cost the job over a tenth of its time"
               : "the agent would fall behind, or take over half a core";
}
