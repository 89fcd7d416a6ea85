/* Loads the program in bpf/pages/, and attaches it to the page faults of one process's threads.
 * Other processes never run it. */
#pragma once

#include "agent/source/sample_source.h"
#include "capture_pages.h"
#include "common/alloc.h"

struct fault_program {
    struct page_programs *skeleton;      /* NULL until loaded */
    struct page_watch_control *controls; /* PAGE_WATCHES of them, shared with the program */
};

struct fault_events {
    ARRAY(int) fds;
};

bool fault_program_load(struct fault_program *program, const struct source_maps *maps);
void fault_program_deinit(struct fault_program *program);

/* Threads that start later are included. Fails if any thread that lives cannot be had. The watchdog
 * of clock_watchdog.h must be running, and ends the events if the agent is stopped. */
bool fault_events_open(struct fault_events *events, const struct fault_program *program, pid_t pid);
void fault_events_close(struct fault_events *events);
