/* A child process that opens and holds every probe's link, so that the probes can come off without
 * the agent.
 *
 * A probe stays for as long as its link is open, and only the agent keeps it within the budget. An
 * agent that is stopped, in a debugger or stuck on a file system could close nothing. So the holder
 * closes all links and exits when the agent ends, and when the agent is silent while the probes
 * cost too much. If the holder is stopped too, a timer of the kernel's kills it. The agent notices
 * that it has gone, and starts another. */
#pragma once

#include "agent/probe/probe_programs.h"
#include "agent/probe/uprobe_link.h"

#define LINK_SITES_MAX (6 * PROBE_FUNCTIONS) /* two cost sites for each spelling of a function */

/* Zero-initialise one, with its first group of members, to start. */
struct link_holder {
    const struct probe_programs *programs;
    double budget; /* a share of a thread's time */
    /* Where the programs add up their cost to each of PROBE_PROCESSES, and the bytes between. */
    const volatile __u64 *first_cost;
    size_t cost_stride;
    uint64_t watch_interval;

    pid_t pid;
    int socket;
    struct holder_status *status; /* shared with it; NULL while there is no holder */
};

int link_holder_start(struct link_holder *holder, struct error *error);
/* Has it close all links, and waits a moment for that. What is slow to close is left to it. */
void link_holder_stop(struct link_holder *holder);
/* Tells it that the agent is at work. Returns false if it has given up, and the links with it. */
bool link_holder_beat(struct link_holder *holder);

/* Returns the link's number, or -1 with errno set. Without multi-links it takes one site. */
int link_holder_open(struct link_holder *holder, enum site_kind kind, pid_t pid, int file,
                     const struct probe_site *sites, size_t count);
/* Returns at once: closing a link waits for the kernel's grace periods. */
void link_holder_close(struct link_holder *holder, int link);
bool link_holder_is_closing(const struct link_holder *holder);
