/* Reads the slots in which the source keeps each thread's state and time: see capture.h. */
#pragma once

#include "agent/source/sample_source.h"

/* Fails if the slot is being written for longer than it is worth waiting. */
bool slot_copy(const struct capture_slot *live, struct capture_slot *copy);

/* Whether the thread has stayed off the CPUs since the copy, so that all read of it since holds. */
bool slot_has_not_run(const struct source_slots *shared, const struct capture_slot *live,
                      const struct capture_slot *copy);

/* An empty sample of the slot's thread. */
void slot_begin_sample(const struct capture_slot *slot, struct capture_sample *sample);

/* NULL outside a system call. */
const char *activity_system_call(unsigned activity);
