/* Sees through what the kernel's uprobes do to a thread: they replace return addresses, and make it
 * run code on a page of their own. */
#pragma once

#include "agent/unwind/native_stack.h"

/* For the innermost frame's: they become what they would be without the probe. */
void undo_probe_in_progress(const struct unwind_input *input, struct registers *registers);
