/* Why the kernel refused something, and what to do about it here: an errno alone says neither.
 * Each function sets the error to "CAUSE; FIX" and returns -1. */
#pragma once

#include "agent/os/capabilities.h"
#include "common/error.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* `code` is the errno of perf_event_open. `whole_machine` is false for events on the user's own
 * threads that exclude the kernel. */
int explain_perf_error(int code, bool whole_machine, struct error *error);
/* `code` is the errno of mapping an event's buffer. */
int explain_perf_buffer_error(int code, struct error *error);
/* `code` is the errno of loading programs. Returns zero if nothing here stands in their way. */
int explain_bpf_error(int code, struct error *error);
/* `code` is the errno of attaching a uprobe. */
int explain_uprobe_error(int code, struct error *error);
/* `code` is the errno of process_vm_readv. */
int explain_read_error(pid_t pid, int code, struct error *error);
/* To a running process of our own user. Returns zero if there is none. */
int explain_ptrace_scope(struct error *error);
/* For want of those of the capabilities that we lack. Returns zero if we have them all. */
int explain_missing_capabilities(uint64_t wanted, struct error *error);
