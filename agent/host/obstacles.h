/* Why the kernel refused something, and what to do about it here: an errno alone says neither.
 * Each function sets the error to "CAUSE; FIX" and returns -1. */
#pragma once

#include "agent/host/capabilities.h"
#include "common/error.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* `code` is the errno of perf_event_open. `whole_machine` is false for events on the user's own
 * threads that exclude the kernel. */
int obstacle_to_perf(int code, bool whole_machine, struct error *error);
/* `code` is the errno of mapping an event's buffer. */
int obstacle_to_perf_buffer(int code, struct error *error);
/* `code` is the errno of loading programs. Returns zero if nothing here stands in their way. */
int obstacle_to_bpf(int code, struct error *error);
/* `code` is the errno of attaching a uprobe. */
int obstacle_to_probes(int code, struct error *error);
/* `code` is the errno of process_vm_readv. */
int obstacle_to_reading(pid_t pid, int code, struct error *error);
/* To a running process of our own user. Returns zero if there is none. */
int obstacle_to_attaching(struct error *error);
/* For want of those of the capabilities that we lack. Returns zero if we have them all. */
int obstacle_of_capabilities(uint64_t wanted, struct error *error);
