#include "viewer/views/health_text.h"

static void add_source(const struct analysis *analysis, struct buffer *out)
{
    const struct ring_header *header = &analysis->feed->header;
    AUTO_FREE char *command = HEADER_TEXT(header->command);
    AUTO_FREE char *host = HEADER_TEXT(header->host);
    AUTO_FREE char *source = HEADER_TEXT(header->source);
    buffer_printf(out, "%-9s %s (%s)\n", feed_noun(analysis->feed), analysis->feed->label,
                  analysis->health.state_text);
    if (feed_is_merge(analysis->feed)) {
        array_each (note, &analysis->feed->notes)
            buffer_printf(out, "warning   %s\n", *note);
        buffer_printf(out, "job       on %s: %s\n", host, command);
    } else {
        buffer_printf(out, "job       %u on %s: %s\n", header->first_pid, host, command);
    }
    buffer_printf(out, "source    %s, at ", source);
    health_add_rate(&analysis->health, out);
    buffer_printf(out, " for %s\n", text_duration(analysis->health.elapsed).text);
    AUTO_FREE char *limits = HEADER_TEXT(header->limits);
    if (*limits)
        buffer_printf(out, "limits    %s\n", limits);
}

static void add_samples(const struct health *health, struct buffer *out)
{
    buffer_printf(out, "samples   %s, for %s of CPU time\n",
                  text_count(health->totals.samples).text,
                  text_duration(health->totals.weight).text);
    buffer_printf(out, "complete  %s reach their root; %s have a gap\n",
                  text_percent(health_complete(health)).text,
                  text_percent(share_of(health->totals.with_gap, health->totals.samples)).text);
    if (health->header->limits[0])
        buffer_printf(out, "partial   %s have only Python frames; %s changed as they were read\n",
                      text_count(health->python_only).text, text_count(health->inconsistent).text);
    buffer_printf(out,
                  "lost      %s: %s dropped by the agent, %s overwritten before they were read\n",
                  text_count(health_lost(health)).text, text_count(health->dropped).text,
                  text_count(health->overwritten).text);
    if (health->header->thinned)
        buffer_printf(
            out, "thinned   %s ticks, while the agent was behind; other samples carry their time\n",
            text_count(health->header->thinned).text);
}

static void add_memory(const struct analysis *analysis, struct buffer *out)
{
    const struct profile *profile = &analysis->feed->profile;
    buffer_printf(out, "history   %s of %s; ", text_size(history_bytes(&profile->history)).text,
                  text_size(history_bound(&profile->history)).text);
    if (!health_add_coarseness(analysis, out))
        buffer_add_string(out, "nothing has been coarsened");
    buffer_printf(out, "\ntables    %s of %s%s\n", text_size(profile_bytes(profile)).text,
                  text_size(profile_bound(profile)).text,
                  profile_is_full(profile) ? "; full, so new stacks end in [unknown]" : "");
    const struct profile_thinned *thinned = &profile->thinned;
    if (thinned->count)
        buffer_printf(out, "folded    old and light: %s functions, %s threads, %s processes%s\n",
                      text_count(thinned->functions).text, text_count(thinned->threads).text,
                      text_count(thinned->processes).text,
                      thinned->has_cut_stacks ? ", and whole stacks" : "");
}

bool health_add_coarseness(const struct analysis *analysis, struct buffer *out)
{
    struct coarseness coarseness = analysis->feed->profile.history.coarseness;
    if (coarseness.until)
        buffer_printf(out, "steps of %s before %s", text_span(coarseness.step_size).text,
                      text_moment(sub_sat(coarseness.until, analysis->health.origin)).text);
    return coarseness.until;
}

static void add_runs(const struct analysis *analysis, struct buffer *out)
{
    const struct profile *profile = &analysis->feed->profile;
    int width = (int)strlen("HOST");
    array_each (run, &profile->runs)
        width = (int)max_u64(width, profile->strings.items[run->host].size);
    buffer_printf(out, "\n%-*s %8s %8s %5s %11s %7s  SOURCE\n", width, "HOST", "FROM", "TO", "HZ",
                  "SAMPLES", "LOST");
    array_each (each, &analysis->feed->run_table.runs) {
        const struct run *run = *each;
        struct window known = run_known(run);
        AUTO_FREE char *host = HEADER_TEXT(run->header.host);
        text_add_fitted(out, host, width);
        buffer_printf(out, " %8s %8s %5.0f %11s %7s  %s (%s)\n",
                      text_moment(sub_sat(known.from, analysis->health.origin)).text,
                      text_moment(sub_sat(known.to, analysis->health.origin)).text, run_rate(run),
                      text_count(run->decoder.samples).text, text_count(run_lost(run)).text,
                      run->label, run_state_text(run));
    }
}

void health_add_text(const struct analysis *analysis, struct buffer *out)
{
    const struct profile *profile = &analysis->feed->profile;
    add_source(analysis, out);
    add_samples(&analysis->health, out);
    buffer_printf(out, "written   %s, to %s of %s\n",
                  text_size(analysis->health.bytes_written).text,
                  analysis->feed->run_table.runs.count > 1 ? "rings" : "a ring",
                  text_size(analysis->health.ring_size).text);
    add_memory(analysis, out);
    uint64_t processes = profile->thinned.processes;
    for (uint32_t id = 1; id < profile->processes.count; id++)
        processes += !profile->processes.items[id].aggregated;
    buffer_printf(out, "processes %lu\n", processes);
    array_each (process, &profile->processes) {
        AUTO_FREE char *problem = text_clean(profile->strings.items[process->problem]);
        AUTO_FREE char *host = text_clean(profile->strings.items[process->host]);
        if (process->problem && profile_has_hosts(profile))
            buffer_printf(out, "          %s: %s\n", host, problem);
        else if (process->problem)
            buffer_printf(out, "          %s\n", problem);
    }
    if (feed_is_merge(analysis->feed))
        add_runs(analysis, out);
}
