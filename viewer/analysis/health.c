#include "viewer/analysis/health.h"

#include "common/clock.h"

static const char *story_of(const struct feed *feed)
{
    const struct ring_header *header = feed->reader.live;
    if (feed->is_broken)
        return "ring destroyed";
    switch (feed->state) {
    case RING_LIVE:
        return ring_load(&header->sampling_since) ? "live" : "waiting to start";
    case RING_STALLED:
        return "agent stalled";
    case RING_CRASHED:
        return "agent crashed";
    default:
        return ring_end_of(header) == RING_END_JOB ? "job ended" : "agent finished";
    }
}

struct health health_of(const struct feed *feed)
{
    const struct ring_header *header = feed->reader.live;
    uint64_t since = ring_load(&header->sampling_since), until = ring_load(&header->heartbeat);
    return (struct health){
        .state = feed->state,
        .story = story_of(feed),
        .rate = (double)(uint64_t)(100.0 * SECOND / (double)feed->reader.fixed.period + 0.5) / 100,
        .elapsed = since && until > since ? until - since : 0,
        .totals = feed->profile.totals,
        .dropped = ring_load(&header->dropped),
        .overwritten = feed->decoder.overwritten,
        .bytes_written = feed->reader.position,
        .is_damaged = feed->is_broken || feed->decoder.damaged_chunks,
    };
}

void health_add_summary(const struct health *health, struct buffer *out)
{
    uint64_t samples = health->totals.samples;
    buffer_printf(out, "%s sample%s in %s at %.0f Hz", text_count(samples).text,
                  samples == 1 ? "" : "s", text_duration(health->elapsed).text, health->rate);
    if (samples)
        buffer_printf(out, ", %s complete", text_percent(health_complete(health)).text);
    buffer_printf(out, ", %s lost", text_count(health_lost(health)).text);
    if (health->overwritten && !health->dropped)
        buffer_add_string(out, " (overwritten)");
    else if (health->overwritten)
        buffer_printf(out, " (%s overwritten)", text_count(health->overwritten).text);
}
