/* How the run is going, and how far its numbers can be trusted. */
#include "viewer/views/health_text.h"
#include "viewer/views/view.h"

static void describe_sources(const struct analysis *analysis, json_object *into)
{
    const struct profile *profile = &analysis->feed->profile;
    json_object *runs = json_add_array(into, "runs");
    array_each (each, &analysis->feed->run_table.runs) {
        const struct run *run = *each;
        json_object *row = json_add_row(runs);
        json_add_string(row, "host", profile, profile->runs.items[run->decoder.run].host);
        json_add_text(row, "name", run->label);
        json_add_text(row, "state", ring_state_name(run->state));
        json_add_seconds(row, "from", sub_sat(run_known(run).from, analysis->health.origin));
        json_add_seconds(row, "to", sub_sat(run_known(run).to, analysis->health.origin));
        json_add_number(row, "rate", run_rate(run));
        json_add_count(row, "samples", run->decoder.samples);
        json_add_count(row, "lost", run_lost(run));
        json_add_flag(row, "cut_short", run->is_cut_short);
        json_add_flag(row, "damaged", run_is_damaged(run));
    }
    json_object *notes = json_add_array(into, "notes");
    array_each (note, &analysis->feed->notes)
        json_object_array_add(notes, json_object_new_string(*note));
}

static void write_json(struct view_context *context, json_object *into)
{
    struct analysis *analysis = context->analysis;
    const struct health *health = &analysis->health;
    const struct ring_header *header = &analysis->feed->header;
    AUTO_FREE char *source = HEADER_TEXT(header->source);
    AUTO_FREE char *limits = HEADER_TEXT(header->limits);
    json_add_text(into, "source", source);
    json_add_text(into, "limits", limits);
    json_add_text(into, "state", ring_state_name(health->state));
    json_add_count(into, "pid", header->first_pid);
    json_add_number(into, "rate", health->rate);
    if (health->lowered_from > 0)
        json_add_number(into, "rate_lowered_from", health->lowered_from);
    else
        json_object_object_add(into, "rate_lowered_from", NULL);
    json_add_seconds(into, "elapsed", health->elapsed);
    json_add_seconds(into, "span", health->span);
    json_add_count(into, "samples", health->totals.samples);
    json_add_count(into, "lost", health_lost(health));
    json_add_count(into, "dropped", health->dropped);
    json_add_count(into, "thinned_ticks", header->thinned);
    json_add_count(into, "overwritten", health->overwritten);
    json_add_number(into, "complete", health_complete(health));
    json_add_number(into, "with_gap", share_of(health->totals.with_gap, health->totals.samples));
    json_add_count(into, "inconsistent", health->inconsistent);
    json_add_count(into, "python_only", health->python_only);
    json_add_count(into, "bytes_written", health->bytes_written);
    json_add_count(into, "ring_size", health->ring_size);
    json_add_flag(into, "cut_short", analysis->feed->is_cut_short);
    json_add_flag(into, "damaged", health->is_damaged);
    json_add_count(into, "untracked", health->untracked);
    if (feed_is_merge(analysis->feed))
        describe_sources(analysis, into);

    const struct profile *profile = &analysis->feed->profile;
    struct coarseness coarseness = profile->history.coarseness;
    json_add_seconds(into, "coarse_until", sub_sat(coarseness.until, health->origin));
    json_add_seconds(into, "coarse_step", coarseness.step_size);
    json_add_flag(into, "tables_full", profile_is_full(profile));
    json_add_count(into, "thinnings", profile->thinned.count);
    json_add_count(into, "folded_functions", profile->thinned.functions);
    json_add_count(into, "folded_threads", profile->thinned.threads);
    json_add_count(into, "folded_processes", profile->thinned.processes);
    json_add_flag(into, "stacks_cut", profile->thinned.has_cut_stacks);
    json_object *processes = json_add_array(into, "processes");
    for (uint32_t id = 1; id < profile->processes.count; id++) {
        json_object *row = json_add_row(processes);
        json_add_process(row, profile, id);
        json_add_count(row, "parent", profile->processes.items[id].parent);
        json_add_string(row, "command", profile, profile->processes.items[id].command);
        json_add_string(row, "problem", profile, profile->processes.items[id].problem);
    }
}

static void write_text(struct view_context *context, struct lines *lines)
{
    AUTO_BUFFER struct buffer text = {0};
    health_add_text(context->analysis, &text);
    lines_add_text(lines, buffer_text(&text));
    lines->is_live = lines->repeats_cut_line = true;
}

const struct view health_view = {
    .name = "health",
    .key = '8',
    .traits = VIEW_WITHOUT_HEADING,
    .write_text = write_text,
    .write_json = write_json,
};
