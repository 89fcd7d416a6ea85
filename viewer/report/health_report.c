#include "viewer/analysis/health_text.h"
#include "viewer/report/report.h"

void health_print(struct study *study, FILE *out)
{
    AUTO_BUFFER struct buffer text = {0};
    health_add_text(study, &text);
    fputs(buffer_text(&text), out);
}

void health_describe(struct study *study, json_object *into)
{
    const struct health *health = &study->health;
    const struct ring_header *header = &study->feed->reader.fixed;
    AUTO_FREE char *source = HEADER_TEXT(header->source);
    AUTO_FREE char *limits = HEADER_TEXT(header->limits);
    json_add_text(into, "source", source);
    json_add_text(into, "limits", limits);
    json_add_text(into, "state", ring_state_name(health->state));
    json_add_count(into, "pid", header->first_pid);
    json_add_number(into, "rate", health->rate);
    json_add_seconds(into, "elapsed", health->elapsed);
    json_add_seconds(into, "span", health->span);
    json_add_count(into, "samples", health->totals.samples);
    json_add_count(into, "lost", health_lost(health));
    json_add_count(into, "dropped", health->dropped);
    json_add_count(into, "overwritten", health->overwritten);
    json_add_number(into, "complete", health_complete(health));
    json_add_number(into, "with_gap", share_of(health->totals.with_gap, health->totals.samples));
    json_add_count(into, "inconsistent", health->inconsistent);
    json_add_count(into, "python_only", health->python_only);
    json_add_count(into, "bytes_written", health->bytes_written);
    json_add_count(into, "ring_size", ring_file_size(header));
    json_add_flag(into, "cut_short", study->feed->is_cut_short);
    json_add_flag(into, "damaged", health->is_damaged);
    json_add_count(into, "untracked", health->untracked);

    const struct profile *profile = &study->feed->profile;
    struct coarseness coarseness = profile->history.coarseness;
    json_add_seconds(into, "coarse_until", excess_of(coarseness.until, health->origin));
    json_add_seconds(into, "coarse_step", coarseness.grain);
    json_add_flag(into, "tables_full", profile_is_full(profile));
    json_object *processes = json_add_array(into, "processes");
    for (uint32_t id = 1; id < profile->processes.count; id++) {
        json_object *row = json_object_new_object();
        json_add_process(row, profile, id);
        json_add_count(row, "parent", profile->processes.items[id].parent);
        json_add_string(row, "command", profile, profile->processes.items[id].command);
        json_add_string(row, "problem", profile, profile->processes.items[id].problem);
        json_object_array_add(processes, row);
    }
}
