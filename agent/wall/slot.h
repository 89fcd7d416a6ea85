/* Reading the slots that the scheduler's hooks write. */
#pragma once

#include "capture.h"

#include <stdbool.h>

/* Fails if the slot is being written for longer than it is worth waiting. */
bool slot_copy(const struct capture_slot *live, struct capture_slot *copy);

/* Whether the thread has stayed off the CPUs since the copy, so that all read of it since holds. */
bool slot_has_not_run(const struct capture_slot *live, const struct capture_slot *copy);

/* NULL outside a system call. */
const char *activity_system_call(unsigned activity);
