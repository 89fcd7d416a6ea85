#include "viewer/report/report.h"

void health_print(struct study *study, FILE *out)
{
    const struct health *health = &study->health;
    const struct ring_header *header = &study->feed->reader.fixed;
    AUTO_FREE char *command = HEADER_TEXT(header->command);
    AUTO_FREE char *host = HEADER_TEXT(header->host);
    AUTO_FREE char *source = HEADER_TEXT(header->source);
    fprintf(out, "ring      %s (%s)\n", study->feed->label, health->story);
    fprintf(out, "job       %u on %s: %s\n", header->first_pid, host, command);
    fprintf(out, "source    %s, at %.0f Hz for %s\n", source, health->rate,
            text_duration(health->elapsed).text);
    fprintf(out, "samples   %s, for %s of CPU time\n", text_count(health->totals.samples).text,
            text_duration(health->totals.weight).text);
    fprintf(out, "complete  %s reach their root; %s have a gap\n",
            text_percent(health_complete(health)).text,
            text_percent(share_of(health->totals.with_gap, health->totals.samples)).text);
    fprintf(out, "lost      %s: %s dropped by the agent, %s overwritten before they were read\n",
            text_count(health_lost(health)).text, text_count(health->dropped).text,
            text_count(health->overwritten).text);
    fprintf(out, "written   %s, to a ring of %s\n", text_size(health->bytes_written).text,
            text_size(ring_file_size(header)).text);

    const struct profile *profile = &study->feed->profile;
    fprintf(out, "processes %zu\n", profile->processes.count - 1);
    array_each (process, &profile->processes) {
        AUTO_FREE char *problem = text_clean(profile->strings.items[process->problem]);
        if (process->problem)
            fprintf(out, "          %s\n", problem);
    }
}

void health_describe(struct study *study, json_object *into)
{
    const struct health *health = &study->health;
    const struct ring_header *header = &study->feed->reader.fixed;
    AUTO_FREE char *source = HEADER_TEXT(header->source);
    json_add_text(into, "source", source);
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
    json_add_count(into, "bytes_written", health->bytes_written);
    json_add_count(into, "ring_size", ring_file_size(header));
    json_add_flag(into, "damaged", health->is_damaged);
    json_add_count(into, "untracked", health->untracked);

    const struct profile *profile = &study->feed->profile;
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
