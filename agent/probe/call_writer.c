#include "agent/probe/call_writer.h"

#include <math.h>

#define UNDISTURBED_MIN 0.1 /* of a window; below that, the costs are not known well enough */
#define BUCKETS_PER_RECORD 64

/* Rounded at random, so that small counts add up to the right sum. */
static uint64_t scaled(struct call_writer *writer, uint64_t value, double scale)
{
    return scale == 1 ? value
                      : (uint64_t)fmin((double)value * scale + erand48(writer->random), 0x1p62);
}

static char *name_of(const struct call_writer *writer, const struct probe_key *key)
{
    const struct probed_function *function = &writer->subjects->functions[key->function];
    return alloc_copy(function->symbol,
                      strcspn(function->symbol, function->plan.is_driver ? "_" : ""));
}

static void write_calls(struct call_writer *writer, const struct probe_key *key,
                        const struct probe_tally *tally, struct stack_sample *record, double scale)
{
    const struct probe_plan *plan = &writer->subjects->functions[key->function].plan;
    uint64_t calls = scaled(writer, tally->calls, scale);
    const char *kernel = kernel_names_find(&writer->names, key->name);
    const uint64_t numbers[] = {
        calls,
        tally->timed == tally->calls ? calls : scaled(writer, tally->timed, scale),
        scaled(writer, tally->errors, scale),
        scaled(writer, tally->bytes, scale),
        tally->longest,
        key->direction,
        key->stream,
        kernel ? 0 : key->kernel + key->name,
        key->grid[0],
        key->block[0],
        key->grid[1],
        key->block[1],
        key->grid[2],
        key->block[2],
    };
    AUTO_FREE char *name = name_of(writer, key);
    struct stack_tail tail = {name, kernel, numbers,
                              COUNT_OF(numbers) - (plan->kernel.size ? 0 : 6)};
    struct stack_sample whole = *record;
    whole.type = RING_RECORD_CALLS;
    whole.weight = scaled(writer, tally->time, scale);
    whole.flags |= (plan->kernel.size ? RING_CALL_LAUNCHES : 0) |
                   (plan->stream.size ? RING_CALL_HAS_STREAM : 0);
    whole.tail = &tail;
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
    write_calls(writer, &key, &call->tally, stack, scale);
}

/* Returns how many of the tallies went into the record. */
static size_t write_latencies(struct call_writer *writer, const struct keyed_tally *first,
                              size_t left, struct stack_sample record, double scale)
{
    uint64_t numbers[2 * BUCKETS_PER_RECORD];
    size_t count = 0;
    for (; count < left && count < BUCKETS_PER_RECORD && first[count].key.bucket &&
           first[count].key.function == first->key.function;
         count++) {
        numbers[2 * count] = first[count].key.bucket - 1;
        numbers[2 * count + 1] = scaled(writer, first[count].tally.timed, scale);
    }
    AUTO_FREE char *name = name_of(writer, &first->key);
    record.type = RING_RECORD_LATENCIES;
    record.tail = &(struct stack_tail){name, NULL, numbers, 2 * count};
    encoder_write(writer->encoder, &record);
    return count;
}

/* One thread's tallies, either of the window or of the steady probes. */
struct batch {
    const struct keyed_tally *first;
    size_t count;
    double cost, counted_cost; /* the latter leaves out traps from before and after the window */
};

static struct batch batch_at(const struct tally_list *list, size_t first)
{
    struct batch batch = {.first = &list->all.items[first]};
    const struct probe_key *key = &batch.first->key;
    for (; first + batch.count < list->all.count; batch.count++) {
        const struct keyed_tally *each = &batch.first[batch.count];
        if (each->key.serial != key->serial || each->key.tid != key->tid ||
            each->key.is_windowed != key->is_windowed)
            break;
        double cost = each->key.bucket ? 0 : (double)each->tally.cost;
        batch.cost += cost;
        batch.counted_cost += each->tally.calls ? cost : 0;
    }
    return batch;
}

static void write_batch(struct call_writer *writer, const struct batch *batch,
                        const struct tally_span *span)
{
    const struct probe_key *key = &batch->first->key;
    const struct subject *subject = subjects_find(writer->subjects, key->serial);
    if (!subject || (key->is_windowed ? !span->window : span->is_tail))
        return;
    struct process *process = subject->process;
    /* Calls so soon after a late attach mean that there were others before it. */
    bool has_missed = span->has_missed_calls ||
                      subject->joined_late_at + LATE_JOIN_DOUBT / 2 > span->time - span->elapsed;
    /* The thread got less far in the window than it does unprobed. */
    double window = (double)span->window;
    double scale = key->is_windowed
                       ? ((double)span->stands_for - batch->cost) /
                             fmax(window - batch->counted_cost, UNDISTURBED_MIN * window)
                       : 1;
    struct stack_sample record = {
        .thread = process_thread(process, key->tid, process->described.name, false),
        .time = span->time,
    };
    for (size_t i = 0; i < batch->count;) {
        const struct keyed_tally *each = &batch->first[i];
        /* The last steady count of a function says so too: no window may ever see another call. */
        bool is_estimate = key->is_windowed || has_missed ||
                           writer->subjects->programs.control->is_windowed[each->key.function];
        record.flags = is_estimate ? RING_CALL_ESTIMATED : 0;
        if (!each->key.bucket && each->tally.calls)
            write_calls(writer, &each->key, &each->tally, &record, fmax(scale, 0));
        i += each->key.bucket
                 ? write_latencies(writer, each, batch->count - i, record, fmax(scale, 0))
                 : 1;
    }
}

void call_writer_write_tallies(struct call_writer *writer, const struct tally_list *list,
                               const struct tally_span *span, const struct governor_news *news)
{
    for (size_t first = 0; first < list->all.count;) {
        struct batch batch = batch_at(list, first);
        write_batch(writer, &batch, span);
        first += batch.count;
    }
    if (!news)
        return;
    uint64_t overhead = (uint64_t)(RING_COUNTER_WHOLE * news->cost / (double)(span->elapsed + 1));
    encoder_write_counter(writer->encoder, &(struct stack_counter){.name = RING_COUNTER_OVERHEAD,
                                                                   .device = -1,
                                                                   .value = overhead,
                                                                   .time = span->time,
                                                                   .span = span->elapsed});
}
