/* Takes from outside what BPF takes at a tick: a sample, of a thread that is not running. */
#pragma once

#include "agent/process/process.h"
#include "agent/wall/kernel_stack.h"

struct wait_reader;

/* It borrows `kernel`. */
struct wait_reader *wait_reader_create(struct kernel_stacks *kernel);
void wait_reader_destroy(struct wait_reader *reader);

/* The sample lasts until the next call, and is true only if the thread has not run meanwhile.
 * NULL if nothing of the thread can be read. */
const struct capture_sample *wait_reader_read(struct wait_reader *reader, struct process *process,
                                              const struct capture_slot *slot);
