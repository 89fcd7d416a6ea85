#include "viewer/analysis/process_end.h"

#include <signal.h>
#include <stdio.h>

const struct process_end *process_end_of(const struct analysis *analysis, uint32_t process)
{
    const struct process_end *end = &analysis->feed->profile.processes.items[process].end;
    return end->time && end->time <= analysis->window.to ? end : NULL;
}

/* x86-64 and arm64 number their signals alike. */
struct short_text process_end_signal(const struct process_end *end)
{
#define NAMED(signal) [signal] = #signal
    static const char *const names[] = {
        NAMED(SIGHUP),  NAMED(SIGINT),  NAMED(SIGQUIT), NAMED(SIGILL),  NAMED(SIGTRAP),
        NAMED(SIGABRT), NAMED(SIGBUS),  NAMED(SIGFPE),  NAMED(SIGKILL), NAMED(SIGUSR1),
        NAMED(SIGSEGV), NAMED(SIGUSR2), NAMED(SIGPIPE), NAMED(SIGALRM), NAMED(SIGTERM),
        NAMED(SIGXCPU), NAMED(SIGXFSZ), NAMED(SIGPROF), NAMED(SIGSYS),
    };
    struct short_text name;
    if (end->code < COUNT_OF(names) && names[end->code])
        snprintf(name.text, sizeof(name.text), "%s", names[end->code]);
    else
        snprintf(name.text, sizeof(name.text), "signal %u", end->code);
    return name;
}

void process_end_add_text(const struct process_end *end, struct buffer *out)
{
    if (end->how == RING_ENDED_BY_EXIT)
        buffer_printf(out, " with status %u", end->code);
    else if (end->how == RING_ENDED_BY_SIGNAL)
        buffer_printf(out, " by %s", process_end_signal(end).text);
    else
        buffer_add_string(out, " (status not known)");
    if (end->oom == RING_OOM_YES)
        buffer_add_string(out, ": out of memory");
    else if (end->oom == RING_OOM_SUSPECTED)
        buffer_add_string(out, ", just as its cgroup ran out of memory");
    else if (end->oom == RING_OOM_UNKNOWN && end->how == RING_ENDED_BY_SIGNAL)
        buffer_add_string(out, " (not known whether for memory)");
}

void process_end_add_for_thread(const struct analysis *analysis, uint32_t thread,
                                struct buffer *out)
{
    const struct profile *profile = &analysis->feed->profile;
    const struct process_end *end =
        process_end_of(analysis, profile->threads.items[thread].process);
    if (end && thread_is_main(profile, thread) &&
        analysis->snapshot.threads.items[thread].activity.state == RING_THREAD_GONE)
        process_end_add_text(end, out);
}
