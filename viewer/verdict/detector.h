/* What detectors share. A detector decides whether its kind of finding applies. If so, it fills in
 * the finding's cause and data and returns true; if not, whatever it has filled in is thrown away.
 * It writes no words. Every detector may run at each refresh, so its cheap tests come first. */
#pragma once

#include "viewer/verdict/finding_data.h"
#include "viewer/verdict/rank_table.h"

#define GPU_BUSY_FROM 0.90
#define CHECKPOINT_FROM 0.15 /* of a training thread's time */

/* A sleep in backward, an operator or the driver may be a wait for those who compute. */
#define STALLED                                                                          \
    ((struct criteria){.phases = BIT(PHASE_FORWARD) | BIT(PHASE_OPTIMIZER),              \
                       .states = BIT(RING_THREAD_SLEEPING) | BIT(RING_THREAD_DISK_WAIT), \
                       .no_marks = MARK_OPERATOR | MARK_DRIVER,                          \
                       .no_flags = RING_WAITS_FOR_GIL})

struct detector_input {
    const struct training *training;
    struct analysis *analysis;
    struct stack_classifier *classifier;
    const struct rank_table *ranks;
    double gpu_busy; /* negative if it is not known */
    bool shows_evidence;
};

/* Adds those of a trainer's stacks to the evidence. */
static inline void gather_evidence(const struct detector_input *input, struct finding *finding,
                                   const struct trainer *trainer, struct criteria criteria)
{
    stacks_select(input->classifier, input->shows_evidence ? &trainer->stacks : &trainer->by_line,
                  criteria, &finding->evidence);
}
