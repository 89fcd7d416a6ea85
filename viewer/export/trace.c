/* Chrome's trace event JSON. Perfetto ignores its sample events, so each run of intervals that
 * share a frame becomes one complete ("X") slice. */
#include "viewer/export/caption.h"
#include "viewer/export/flame_chart.h"
#include "viewer/export/format.h"
#include "viewer/names/labels.h"

#include <inttypes.h>

/* Whole ones: with fractions, a reader's rounding could push a slice out of its parent. */
#define MICROSECOND 1000
#define FIRST_SPARE_ID (1u << 22) /* above every PID */

struct slice {
    uint32_t function; /* zero for the slice under a stack that says what it waited for */
    struct activity activity;
    uint64_t start, end;
};

struct trace {
    struct flame_chart chart;
    bool has_events;
    struct idmap pids, tids; /* which of the profile's each number went to */

    /* The current thread. */
    uint32_t pid, tid;
    uint64_t time;              /* where its last interval ended */
    ARRAY(struct slice) slices; /* callers first, which is how readers order those that tie */
    ARRAY(size_t) open;         /* of those, the current stack */
};

static void begin_event(struct trace *trace, char phase)
{
    fprintf(trace->chart.out, "%s\n{\"ph\":\"%c\",\"pid\":%u,\"tid\":%u",
            trace->has_events ? "," : "", phase, trace->pid, trace->tid);
    trace->has_events = true;
}

static void write_label(struct trace *trace, const char *key, const char *label)
{
    begin_event(trace, 'M');
    flame_chart_text(&trace->chart, ",\"name\":", key);
    flame_chart_text(&trace->chart, ",\"args\":{\"name\":", label);
    fputs("}}", trace->chart.out);
}

/* After an exec, or when a number is used again, the newcomer needs a row of its own. */
static uint32_t unique_number(struct idmap *owners, uint32_t number, uint32_t id)
{
    if (!idmap_get(owners, number))
        idmap_put(owners, number, id);
    return idmap_get(owners, number) == id ? number : FIRST_SPARE_ID + id;
}

static void begin_thread(struct trace *trace)
{
    const struct profile *profile = trace->chart.tree.profile;
    const struct profile_thread *thread = &profile->threads.items[trace->chart.intervals.thread];
    AUTO_FREE char *process_label = label_of_process(profile, thread->process);
    AUTO_FREE char *thread_label = label_of_thread(profile, trace->chart.intervals.thread);
    trace->pid =
        unique_number(&trace->pids, profile->processes.items[thread->process].pid, thread->process);
    trace->tid = unique_number(&trace->tids, thread->tid, trace->chart.intervals.thread);
    trace->time = 0;
    write_label(trace, "process_name", process_label);
    write_label(trace, "thread_name", thread_label);
}

static uint64_t timestamp(const struct trace *trace, uint64_t time)
{
    return sub_sat(time, trace->chart.analysis->health.origin) / MICROSECOND;
}

static void write_slice(struct trace *trace, const struct slice *slice)
{
    struct flame_chart *chart = &trace->chart;
    struct names *names = chart->analysis->names;
    uint64_t start = timestamp(trace, slice->start), end = timestamp(trace, slice->end);
    if (end <= start)
        return;
    AUTO_BUFFER struct buffer wait = {0};
    if (!slice->function) {
        buffer_add_string(&wait, "[");
        label_add_activity(chart->tree.profile, slice->activity, &wait);
        buffer_add_string(&wait, "]");
    }
    begin_event(trace, 'X');
    fprintf(chart->out, ",\"ts\":%" PRIu64 ",\"dur\":%" PRIu64 ",\"cat\":\"%s\"", start,
            end - start, slice->function ? names_kind(names, slice->function) : "waiting");
    flame_chart_text(
        chart, ",\"name\":", slice->function ? names_function(names, slice->function) : wait.data);
    fputs("}", chart->out);
}

static void close_slices(struct trace *trace, size_t depth)
{
    while (trace->open.count > depth)
        trace->slices.items[trace->open.items[--trace->open.count]].end = trace->time;
    if (depth)
        return;
    array_each (slice, &trace->slices)
        write_slice(trace, slice);
    trace->slices.count = 0;
}

/* Continues the open slice at that depth if it is the same, and else starts this one there. */
static void continue_with(struct trace *trace, size_t depth, struct slice next)
{
    if (depth < trace->open.count) {
        const struct slice *slice = &trace->slices.items[trace->open.items[depth]];
        if (slice->function == next.function &&
            activity_key_without_wait(slice->activity) == activity_key_without_wait(next.activity))
            return;
        close_slices(trace, depth);
    }
    next.start = trace->time;
    array_push(&trace->open, trace->slices.count);
    array_push(&trace->slices, next);
}

static void add_interval(struct trace *trace, const struct interval *interval)
{
    const struct analysis *analysis = trace->chart.analysis;
    /* Samples come at jittered times. Moving one back by less than a period or two closes the gap
     * to the last, and unlike stretching it adds no time. */
    if (!trace->open.count ||
        sub_sat(interval->start, trace->time) / 2 > analysis->feed->header.period) {
        close_slices(trace, 0);
        trace->time = max_u64(interval->start, analysis->health.origin);
    }
    size_t depth = 0;
    flame_chart_find_stack(&trace->chart, interval->node);
    for (size_t i = trace->chart.stack.count; i-- > 0;)
        continue_with(trace, depth++, (struct slice){.function = trace->chart.stack.items[i]});
    if (interval->activity.state != RING_THREAD_RUNNING)
        continue_with(trace, depth++, (struct slice){.activity = interval->activity});
    close_slices(trace, depth);
    trace->time += interval->duration;
}

static void write_trace(struct analysis *analysis, FILE *out)
{
    struct trace trace = {0};
    flame_chart_init(&trace.chart, analysis, out);
    fputs("{\"traceEvents\":[", out);
    while (intervals_next_thread(&trace.chart.intervals)) {
        begin_thread(&trace);
        array_each (interval, &trace.chart.intervals.list)
            add_interval(&trace, interval);
        close_slices(&trace, 0);
    }

    AUTO_CAPTION struct caption caption = caption_of(analysis);
    flame_chart_text(&trace.chart, "\n],\n\"otherData\":{\"job\":", caption.title);
    flame_chart_text(&trace.chart, ",\"summary\":", caption.summary);
    if (caption.warning)
        flame_chart_text(&trace.chart, ",\"warning\":", caption.warning);
    fprintf(out, ",\"zeroUnixMicroseconds\":%" PRIu64 "}}\n",
            caption_date(analysis, analysis->health.origin) / MICROSECOND);

    flame_chart_deinit(&trace.chart);
    idmap_deinit(&trace.pids);
    idmap_deinit(&trace.tids);
    array_deinit(&trace.slices);
    array_deinit(&trace.open);
}

const struct format trace_format = {"trace", .write = write_trace};
