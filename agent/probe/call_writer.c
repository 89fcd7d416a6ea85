#include "agent/probe/call_writer.h"

#include <math.h>

#define UNSEEN_BURST 3 /* times the calls that were counted before a function went into windows */
#define BUCKETS_PER_RECORD 64

/* How the counted calls are made to stand for those that were not seen. */
struct scaling {
    double factor;
    double least;     /* the factor if the traps only took time that the thread would have waited */
    double variance;  /* of the estimate, for each of its calls */
    uint64_t untimed; /* calls that a window which times them saw begin, but not end */
};

/* Rounded at random, so that small counts add up to the right sum. */
static uint64_t scaled(struct call_writer *writer, uint64_t value, double scale)
{
    return scale == 1 ? value
                      : (uint64_t)fmin((double)value * scale + erand48(writer->random), 0x1p62);
}

static char *name_of(const struct call_writer *writer, const struct probe_key *key)
{
    const struct probed_function *function = &writer->targets->functions[key->function];
    return alloc_copy(function->symbol,
                      strcspn(function->symbol, function->plan.is_driver ? "_" : ""));
}

static void write_calls(struct call_writer *writer, const struct probe_key *key,
                        const struct probe_stats *stats, struct stack_sample *record,
                        struct scaling scaling)
{
    double scale = scaling.factor;
    const struct probe_plan *plan = &writer->targets->functions[key->function].plan;
    uint64_t calls = scaled(writer, stats->calls, scale);
    uint64_t timed = stats->timed == stats->calls ? calls : scaled(writer, stats->timed, scale);
    uint64_t name_number = key->name & ~PROBE_NAME_UNCONFIRMED;
    const char *kernel = gpu_kernel_names_find(&writer->names, name_number);
    AUTO_FREE char *name = name_of(writer, key);
    struct calls_record fields = {
        .function.text = name,
        .kernel_name.text = kernel,
        .calls = calls,
        .timed = timed,
        .errors = stats->errors == stats->timed ? timed : scaled(writer, stats->errors, scale),
        .bytes = scaled(writer, stats->bytes, scale),
        .longest = stats->longest,
        .direction = key->direction,
        .stream = key->stream,
        .kernel = kernel ? 0 : key->kernel + name_number,
        .grid_x = key->grid[0],
        .grid_y = key->grid[1],
        .grid_z = key->grid[2],
        .block_x = key->block[0],
        .block_y = key->block[1],
        .block_z = key->block[2],
    };
    struct stack_sample whole = *record;
    whole.omits_later_fields = !(record->flags & RING_CALL_FROM_WINDOW) && !scaling.variance;
    if (!whole.omits_later_fields) {
        fields.excess = (uint64_t)((double)calls * (1 - scaling.least / scale));
        fields.variance = scaled(writer, calls, scaling.variance);
        fields.untimed = scaled(writer, scaling.untimed, scale);
    }
    whole.type = RING_RECORD_CALLS;
    whole.weight = scaled(writer, stats->time, scale);
    whole.flags |= (plan->kernel.size ? RING_CALL_LAUNCHES : 0) |
                   (plan->stream.size ? RING_CALL_HAS_STREAM : 0) |
                   (kernel && name_number != key->name ? RING_CALL_NAME_UNCONFIRMED : 0);
    whole.fields = &fields;
    encoder_write(writer->encoder, &whole);
}

void call_writer_write_stack(struct call_writer *writer, const struct probe_call *call,
                             struct stack_sample *stack, double scale)
{
    /* The totals have the rest, and here it would only keep like stacks apart. */
    struct probe_key key = {
        .function = call->key.function, .name = call->key.name, .kernel = call->key.kernel};
    scale = (double)call->weight * (call->key.is_windowed ? scale : 1);
    stack->flags = scale > 1 ? RING_CALL_ESTIMATED : 0;
    write_calls(writer, &key, &call->stats, stack, (struct scaling){.factor = scale});
}

/* Returns how many of the entries went into the record. */
static size_t write_latencies(struct call_writer *writer, const struct call_stats *first,
                              size_t left, struct stack_sample record, double scale)
{
    AUTO_BUFFER struct buffer pairs = {0};
    size_t count = 0;
    for (; count < left && count < BUCKETS_PER_RECORD && first[count].key.bucket &&
           first[count].key.function == first->key.function;
         count++) {
        buffer_add_varint(&pairs, first[count].key.bucket - 1);
        buffer_add_varint(&pairs, scaled(writer, first[count].stats.timed, scale));
    }
    AUTO_FREE char *name = name_of(writer, &first->key);
    record.type = RING_RECORD_LATENCIES;
    record.fields =
        &(struct latencies_record){.function.text = name, .buckets = buffer_span(&pairs)};
    encoder_write(writer->encoder, &record);
    return count;
}

/* One thread's entries, either of the window or of the steady probes. */
struct batch {
    const struct call_stats *first;
    size_t count;
    double cost, counted_cost;
};

static struct batch batch_at(const struct call_stats *first, size_t left)
{
    struct batch batch = {.first = first};
    const struct probe_key *key = &first->key;
    for (; batch.count < left; batch.count++) {
        const struct call_stats *each = &first[batch.count];
        if (each->key.serial != key->serial || each->key.tid != key->tid ||
            each->key.is_windowed != key->is_windowed)
            break;
        batch.cost += call_stats_cost(each);
        batch.counted_cost += call_stats_counted_cost(each);
    }
    return batch;
}

/* Of the time that a window stands for, some may have been counted exactly. */
static struct scaling scaling_of(const struct call_writer *writer,
                                 const struct probe_target *target, const struct batch *batch,
                                 size_t function, const struct stats_span *span,
                                 const double *rates)
{
    if (!batch->first->key.is_windowed)
        return (struct scaling){.factor = 1, .least = 1};
    double from = fmax(fmax((double)span->stands_from, (double)target->windowed_at),
                       (double)writer->targets->programs.control->changed_at[function]);
    double length = fmax((double)span->stands_to - from - batch->cost, 1);
    /* Windows that all see the same rate leave no doubt, and one that sees a burst alone leaves as
     * much as it counts. We start from the latter. */
    const struct rate_sums *sums = &writer->rate_sums[function];
    double evenness =
        sums->squares ? sums->rates * sums->rates / sums->squares / (sums->windows + 1) : 0;
    return (struct scaling){.factor = length / (double)span->window,
                            .least = length / ((double)span->window + batch->counted_cost),
                            .variance = (1 - evenness) * rates[function] * length};
}

/* Returns the part of an entry that is to be written, and notes its doubts in `scaling`. A window
 * that times calls adds none to their count, and only one kind of window adds to their bytes. */
static struct probe_stats estimate(struct call_writer *writer, const struct call_stats *entry,
                                   enum window_kind kind, bool is_last_steady,
                                   struct scaling *scaling)
{
    struct probe_stats stats = entry->stats;
    if (is_last_steady) /* the rest of its burst may pass before any window opens */
        scaling->variance = UNSEEN_BURST * UNSEEN_BURST * (double)stats.calls;
    bool *has_failed = &writer->has_failed[entry->key.function];
    *has_failed |= stats.errors > 0;
    if (entry->key.is_windowed && kind == WINDOW_TIMES) {
        scaling->untimed = stats.calls > stats.timed ? stats.calls - stats.timed : 0;
        stats.calls = 0;
    }
    if (entry->key.is_windowed && *has_failed != (kind == WINDOW_TIMES))
        stats.bytes = 0;
    return stats;
}

static void write_batch(struct call_writer *writer, const struct batch *batch,
                        const struct stats_span *span, const double *rates)
{
    const struct probe_key *key = &batch->first->key;
    const struct probe_target *target = probe_targets_find(writer->targets, key->serial);
    if (!target || (key->is_windowed ? !span->window : span->is_tail))
        return;
    struct process *process = target->process;
    /* Calls so soon after a late attach mean that there were others before it. */
    bool has_missed = span->has_missed_calls ||
                      (!span->is_tail &&
                       target->joined_late_at + LATE_JOIN_DOUBT / 2 > span->time - span->elapsed);
    struct stack_sample record = {
        .thread = process_thread(process, key->tid, process->described.name, false),
        .time = span->time,
    };
    for (size_t i = 0; i < batch->count;) {
        const struct call_stats *each = &batch->first[i];
        bool is_last_steady =
            !key->is_windowed && writer->targets->programs.control->is_windowed[each->key.function];
        bool is_estimate = key->is_windowed || has_missed || is_last_steady;
        record.flags = (is_estimate ? RING_CALL_ESTIMATED : 0) |
                       (has_missed ? RING_CALL_MISSED : 0) |
                       (key->is_windowed ? RING_CALL_FROM_WINDOW : 0);
        struct scaling scaling = scaling_of(writer, target, batch, each->key.function, span, rates);
        struct probe_stats stats = estimate(writer, each, span->kind, is_last_steady, &scaling);
        if (!each->key.bucket && (each->stats.calls || stats.timed))
            write_calls(writer, &each->key, &stats, &record, scaling);
        i += each->key.bucket
                 ? write_latencies(writer, each, batch->count - i, record, scaling.factor)
                 : 1;
    }
}

/* Sets each function's calls for each nanosecond of the window, over all threads. */
static void measure_rates(struct call_writer *writer, const struct stats_list *list,
                          const struct stats_span *span, double *rates)
{
    if (!span->window || span->kind != WINDOW_COUNTS)
        return;
    array_each (each, &list->all)
        if (each->key.is_windowed && !each->key.bucket)
            rates[each->key.function] += (double)each->stats.calls / (double)span->window;
    for (size_t i = 0; !span->is_tail && i < PROBE_FUNCTIONS; i++) {
        struct rate_sums *sums = &writer->rate_sums[i];
        *sums = writer->targets->programs.control->is_windowed[i]
                    ? (struct rate_sums){sums->windows + 1, sums->rates + rates[i],
                                         sums->squares + rates[i] * rates[i]}
                    : (struct rate_sums){0};
    }
}

void call_writer_write_stats(struct call_writer *writer, const struct stats_list *list,
                             const struct stats_span *span, const struct probe_costs *costs)
{
    double rates[PROBE_FUNCTIONS] = {0};
    measure_rates(writer, list, span, rates);
    for (size_t first = 0; list->all.items && first < list->all.count;) {
        struct batch batch = batch_at(&list->all.items[first], list->all.count - first);
        write_batch(writer, &batch, span, rates);
        first += batch.count;
    }
    if (!costs)
        return;
    uint64_t overhead = (uint64_t)(RING_COUNTER_WHOLE * costs->cost / (double)(span->elapsed + 1));
    encoder_write_counter(writer->encoder, &(struct stack_counter){.type = RING_COUNTER_OVERHEAD,
                                                                   .device = -1,
                                                                   .value = overhead,
                                                                   .time = span->time,
                                                                   .span = span->elapsed});
}

void call_writer_write_gap(struct call_writer *writer, uint64_t length)
{
    encoder_write_counter(writer->encoder, &(struct stack_counter){.type = RING_COUNTER_PROBES_OFF,
                                                                   .device = -1,
                                                                   .value = RING_COUNTER_WHOLE,
                                                                   .time = clock_now(),
                                                                   .span = length});
}
