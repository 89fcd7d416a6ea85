#include "viewer/analysis/health.h"

#include "common/clock.h"

static const char *story_of(const struct feed *feed)
{
    const struct ring_header *header = feed->reader.live;
    if (feed->is_broken)
        return feed->is_recording ? "damaged" : "ring destroyed";
    if (feed->is_cut_short)
        return "cut short";
    switch (feed->state) {
    case RING_LIVE:
        return ring_load(&header->sampling_since) ? "live" : "waiting to start";
    case RING_STALLED:
        return "agent stalled";
    case RING_CRASHED:
        return "agent crashed";
    default:
        if (feed->is_recording && ring_end_of(header) == RING_END_NONE)
            return "job was still running";
        return ring_end_of(header) == RING_END_JOB ? "job ended" : "agent finished";
    }
}

static uint64_t missing_waits(const struct feed *feed)
{
    uint64_t open = feed->has_lost_any ? ring_load(&feed->reader.live->open_waits) : 0, seen = 0;
    for (size_t i = 0; open && i < feed->profile.threads.count; i++)
        seen += feed->profile.threads.items[i].status.is_open;
    /* A live agent has moved on a little since we read. */
    uint64_t slack = ring_state_has_ended(feed->state) ? 0 : 8 + open / 8;
    return open > seen + slack ? open - seen : 0;
}

struct health health_of(const struct feed *feed)
{
    const struct ring_header *header = feed->reader.live;
    uint64_t since = ring_load(&header->sampling_since), until = feed->read_until;
    uint64_t first = feed->has_lost_any && feed->profile.totals.first_time > since
                         ? feed->profile.totals.first_time
                         : since;
    uint64_t slowed = ring_load(&header->slowed_period),
             period = slowed ? slowed : feed->reader.fixed.period;
    return (struct health){
        .state = feed->state,
        .story = story_of(feed),
        .rate = (double)(uint64_t)(100.0 * SECOND / (double)period + 0.5) / 100,
        .elapsed = since && until > since ? until - since : 0,
        .span = since && until > first ? until - first : 0,
        .origin = since,
        .known = {since ? first : until, most_of(first, until)},
        .has_waits = feed->reader.fixed.events & RING_EVENT_WALL,
        .untracked = ring_load(&header->untracked),
        .missing_waits = missing_waits(feed),
        .totals = feed->profile.totals,
        .dropped = ring_load(&header->dropped),
        .overwritten = feed->decoder.overwritten,
        .inconsistent = ring_load(&header->inconsistent),
        .python_only = ring_load(&header->python_only),
        .header = &feed->reader.fixed,
        .bytes_written = feed->reader.position,
        .is_damaged = feed->is_broken || feed->decoder.damaged_chunks,
    };
}

void health_add_summary(const struct health *health, struct buffer *out)
{
    uint64_t samples = health->totals.samples;
    buffer_printf(out, "%s sample%s in ", text_count(samples).text, samples == 1 ? "" : "s");
    if (health->span + SECOND / 2 < health->elapsed)
        buffer_printf(out, "the last %s of ", text_duration(health->span).text);
    buffer_printf(out, "%s at %.0f Hz", text_duration(health->elapsed).text, health->rate);
    AUTO_FREE char *source = HEADER_TEXT(health->header->source);
    if (health->header->limits[0])
        buffer_printf(out, " by %s", source);
    if (samples)
        buffer_printf(out, ", %s complete", text_percent(health_complete(health)).text);
    if (health->inconsistent)
        buffer_printf(out, ", %s inconsistent", text_count(health->inconsistent).text);
    buffer_printf(out, ", %s lost", text_count(health_lost(health)).text);
    if (health->overwritten && !health->dropped)
        buffer_add_string(out, " (overwritten)");
    else if (health->overwritten)
        buffer_printf(out, " (%s overwritten)", text_count(health->overwritten).text);
}
