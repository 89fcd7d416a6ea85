#include "viewer/views/driver_text.h"

#include "viewer/analysis/counters.h"
#include "viewer/names/demangle.h"
#include "viewer/names/labels.h"

#include <inttypes.h>

#define CALL_COLUMN 22

const char *const driver_table_titles[] = {
    " SHARE     TIME      CALLS     P50     P99     MAX      BYTES  CALL",
    " SHARE     TIME   LAUNCHES    MEAN  KERNEL",
    " SHARE     TIME      CALLS    MEAN  CALL                  LINE",
};

static void add_use(const struct analysis *analysis, const struct counter *memory,
                    struct buffer *out)
{
    const struct counter *busy =
        counter_find(analysis, RING_COUNTER_GPU_BUSY, memory, memory->process);
    if (busy)
        buffer_printf(out, "%.0f%% busy, ", 100 * counter_mean(busy) / RING_COUNTER_WHOLE);
    buffer_add_string(out, text_size(memory->last).text);
}

static void add_device(const struct analysis *analysis, const struct counter *capacity,
                       struct buffer *out)
{
    const struct profile *profile = &analysis->feed->profile;
    const struct counter *memory = counter_find(analysis, RING_COUNTER_GPU_MEMORY, capacity, 0);
    if (!memory)
        return;
    buffer_printf(out, "GPU %d", capacity->device);
    if (profile_has_hosts(profile)) {
        buffer_add_string(out, " of ");
        text_add_clean(out, profile->strings.items[profile->runs.items[capacity->run].host]);
    }
    buffer_add_string(out, ", ");
    text_add_clean(out, profile->strings.items[capacity->label]);
    buffer_add_string(out, ": ");
    add_use(analysis, memory, out);
    buffer_printf(out, " of %s", text_size(capacity->last).text);
    array_each (own, &analysis->calls.counters) {
        if (!own->process || own->run != memory->run || own->device != memory->device ||
            own->name != memory->name || !own->last)
            continue;
        AUTO_FREE char *label = label_of_process(profile, own->process);
        buffer_printf(out, "; %s: ", label);
        add_use(analysis, own, out);
    }
    buffer_add_string(out, "\n");
}

void driver_add_preface(const struct analysis *analysis, struct buffer *out)
{
    buffer_add_string(out, "Times are the host's, not the GPU's. ~ marks an estimate.");
    if (driver_overhead(analysis) >= 0)
        buffer_printf(out, " Probes cost %s.", text_percent(driver_overhead(analysis)).text);
    buffer_add_string(out, "\n");
    array_each (counter, &analysis->calls.counters)
        if (counter == counter_find(analysis, RING_COUNTER_GPU_CAPACITY, counter, 0))
            add_device(analysis, counter, out);
}

const char *driver_why_empty(const struct analysis *analysis, enum driver_grouping grouping)
{
    if (analysis->feed->header.limits[0])
        return "Calls were not counted: that takes the bpf source; see profagent --check.";
    if (!(analysis->feed->header.events & RING_EVENT_CUDA))
        return "Calls were not counted: run profagent without -e, or with -e cuda.";
    return grouping == DRIVER_BY_KERNEL ? "No kernel launch was seen."
                                        : "No call of the CUDA driver was seen.";
}

static void add_kernel(const struct driver_subject *subject, struct analysis *analysis,
                       struct buffer *out)
{
    if (subject->kernel_name) {
        AUTO_FREE char *name =
            demangle_short(profile_text(&analysis->feed->profile, subject->kernel_name));
        text_add_clean(out, span_of_string(name));
    } else if (subject->frame) {
        buffer_printf(out, "launched by %s", names_frame(analysis->names, subject->frame));
    } else {
        buffer_add_string(out, "[unknown]");
    }
}

void driver_row_add_name(const struct driver_row *row, struct analysis *analysis,
                         enum driver_grouping grouping, struct buffer *out)
{
    const struct driver_subject *subject = &row->subject;
    if (grouping == DRIVER_BY_CALL)
        text_add_clean(out, analysis->feed->profile.strings.items[subject->call]);
    else if (grouping == DRIVER_BY_KERNEL)
        add_kernel(subject, analysis, out);
    else
        buffer_add_string(out, subject->frame ? names_frame(analysis->names, subject->frame)
                               : subject->operation
                                   ? names_function(analysis->names, subject->operation)
                                   : "[unknown]");
}

void driver_row_add_title(const struct driver_row *row, struct analysis *analysis,
                          enum driver_grouping grouping, struct buffer *out)
{
    driver_row_add_name(row, analysis, grouping, out);
    if (row->subject.frame && row->subject.operation)
        buffer_printf(out, " > %s", names_function(analysis->names, row->subject.operation));
}

static void add_cell(struct buffer *out, int width, bool is_known, bool is_estimate,
                     struct short_text value)
{
    AUTO_FREE char *text = alloc_printf("%s%s", is_estimate ? "~" : "", value.text);
    buffer_printf(out, " %*s", width - 1, is_known ? text : "-");
}

/* Samples also see the probes themselves, so a little more says nothing. */
static bool has_unfinished_call(const struct driver_row *row)
{
    return !driver_row_has_untimed(row) && row->sampled > SECOND + 2 * row->amounts.time;
}

static void add_remarks(const struct driver_row *row, struct buffer *out)
{
    const struct call_amounts *amounts = &row->amounts;
    struct driver_range calls, time;
    if (driver_row_ranges(row, &calls, &time) && calls.most == UINT64_MAX)
        buffer_printf(out, "  (at least %s calls)", text_count(calls.least).text);
    else if (driver_row_ranges(row, &calls, &time))
        buffer_printf(out, "  (%s to %s calls)", text_count(calls.least).text,
                      text_count(calls.most).text);
    uint64_t untimed = amounts->excess ? amounts->untimed : sub_sat(amounts->calls, amounts->timed);
    if (amounts->timed && untimed)
        buffer_printf(out, "  (%s%s not timed)", row->is_estimated ? "~" : "",
                      text_count(untimed).text);
    if (row->has_unconfirmed_name)
        buffer_add_string(out, "  (name not confirmed)");
    uint64_t errors = amounts->errors;
    if (errors)
        buffer_printf(out, "  %s%s error%s", row->is_estimated ? "~" : "", text_count(errors).text,
                      errors == 1 ? "" : "s");
    if (has_unfinished_call(row))
        buffer_printf(out, "  (%s by samples)", text_duration(row->sampled).text);
}

void driver_row_add_text(const struct driver_row *row, struct analysis *analysis,
                         enum driver_grouping grouping, struct buffer *out)
{
    const struct call_amounts *amounts = &row->amounts;
    buffer_printf(out, "%6s", text_percent(driver_row_share(row, analysis)).text);
    add_cell(out, 9, amounts->timed || row->sampled,
             row->is_estimated || driver_row_has_untimed(row), text_latency(driver_row_time(row)));
    add_cell(out, 11, amounts->calls, row->is_estimated, text_count(amounts->calls));
    if (grouping == DRIVER_BY_CALL) {
        add_cell(out, 8, amounts->timed, row->is_estimated,
                 text_latency(driver_row_quantile(row, analysis, 0.5)));
        add_cell(out, 8, amounts->timed, row->is_estimated,
                 text_latency(driver_row_quantile(row, analysis, 0.99)));
        add_cell(out, 8, amounts->timed, row->is_estimated, text_latency(amounts->longest));
        add_cell(out, 11, amounts->bytes, row->is_estimated, text_size(amounts->bytes));
    } else {
        add_cell(out, 8, amounts->timed, row->is_estimated,
                 text_latency(amounts->timed ? amounts->time / amounts->timed : 0));
    }
    buffer_add_string(out, "  ");
    if (grouping == DRIVER_BY_LINE) {
        AUTO_FREE char *call = text_clean(analysis->feed->profile.strings.items[row->subject.call]);
        buffer_printf(out, "%-*s ", CALL_COLUMN - 1, call);
    }
    driver_row_add_title(row, analysis, grouping, out);
    add_remarks(row, out);
}

static void add_calls(uint64_t calls, bool is_estimated, struct buffer *out)
{
    buffer_printf(out, "%s%s call%s", is_estimated ? "~" : "", text_count(calls).text,
                  calls == 1 ? "" : "s");
}

void driver_row_add_amounts(const struct driver_row *row, struct buffer *out)
{
    if (row->amounts.calls)
        add_calls(row->amounts.calls, row->is_estimated, out);
    else
        buffer_add_string(out, "no counted call");
    if (driver_row_time(row))
        buffer_printf(out, ", %s%s", row->is_estimated || driver_row_has_untimed(row) ? "~" : "",
                      text_latency(driver_row_time(row)).text);
    add_remarks(row, out);
}

const char *direction_name(uint32_t direction)
{
    static const char *const names[] = {
        [RING_HOST_TO_HOST] = "host_to_host",     [RING_HOST_TO_DEVICE] = "host_to_device",
        [RING_DEVICE_TO_HOST] = "device_to_host", [RING_DEVICE_TO_DEVICE] = "device_to_device",
        [RING_DIRECTION_UNIFIED] = "unified",
    };
    return direction < COUNT_OF(names) ? names[direction] : NULL;
}

void driver_variant_add_text(const struct call_tally *variant, bool is_estimated,
                             struct buffer *out)
{
    const struct call_site *site = &variant->site;
    add_calls(variant->amounts.calls, is_estimated, out);
    if (variant->amounts.bytes)
        buffer_printf(out, ", %s", text_size(variant->amounts.bytes).text);
    if (direction_name(site->direction))
        buffer_add_string(out, ", ");
    for (const char *at = direction_name(site->direction); at && *at; at++)
        buffer_add(out, *at == '_' ? " " : at, 1);
    if (site->flags & RING_CALL_LAUNCHES)
        buffer_printf(out, ", grid %ux%ux%u, block %ux%ux%u", site->grid[0], site->grid[1],
                      site->grid[2], site->block[0], site->block[1], site->block[2]);
    if ((site->flags & RING_CALL_HAS_STREAM) && site->stream)
        buffer_printf(out, ", stream 0x%" PRIx64, site->stream);
    else if (site->flags & RING_CALL_HAS_STREAM)
        buffer_add_string(out, ", default stream");
}
