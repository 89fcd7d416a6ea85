#include "viewer/analysis/health_text.h"

static void add_source(const struct study *study, struct buffer *out)
{
    const struct ring_header *header = &study->feed->reader.fixed;
    AUTO_FREE char *command = HEADER_TEXT(header->command);
    AUTO_FREE char *host = HEADER_TEXT(header->host);
    AUTO_FREE char *source = HEADER_TEXT(header->source);
    buffer_printf(out, "%-9s %s (%s)\n", feed_noun(study->feed), study->feed->label,
                  study->health.story);
    buffer_printf(out, "job       %u on %s: %s\n", header->first_pid, host, command);
    buffer_printf(out, "source    %s, at %.0f Hz for %s\n", source, study->health.rate,
                  text_duration(study->health.elapsed).text);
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
}

static void add_memory(const struct study *study, struct buffer *out)
{
    const struct profile *profile = &study->feed->profile;
    buffer_printf(out, "history   %s of %s; ", text_size(history_bytes(&profile->history)).text,
                  text_size(HISTORY_BYTES_MAX).text);
    if (!health_add_coarseness(study, out))
        buffer_add_string(out, "nothing has been coarsened");
    buffer_printf(out, "\ntables    %s of %s%s\n", text_size(profile->bytes).text,
                  text_size(profile->bytes_max).text,
                  profile_is_full(profile) ? "; full, so new stacks end in [unknown]" : "");
}

bool health_add_coarseness(const struct study *study, struct buffer *out)
{
    struct coarseness coarseness = study->feed->profile.history.coarseness;
    if (coarseness.until)
        buffer_printf(out, "steps of %s before %s", text_span(coarseness.grain).text,
                      text_moment(excess_of(coarseness.until, study->health.origin)).text);
    return coarseness.until;
}

void health_add_text(const struct study *study, struct buffer *out)
{
    const struct profile *profile = &study->feed->profile;
    add_source(study, out);
    add_samples(&study->health, out);
    buffer_printf(out, "written   %s, to a ring of %s\n",
                  text_size(study->health.bytes_written).text,
                  text_size(ring_file_size(&study->feed->reader.fixed)).text);
    add_memory(study, out);
    buffer_printf(out, "processes %zu\n", profile->processes.count - 1);
    array_each (process, &profile->processes) {
        AUTO_FREE char *problem = text_clean(profile->strings.items[process->problem]);
        if (process->problem)
            buffer_printf(out, "          %s\n", problem);
    }
}
