#include "viewer/model/calls.h"

void calls_deinit(struct calls *calls)
{
    array_deinit(&calls->tallies);
    array_deinit(&calls->latencies);
    array_deinit(&calls->counters);
    idmap_deinit(&calls->ids);
}

void calls_copy(struct calls *copy, const struct calls *calls)
{
    copy->tallies.count = copy->latencies.count = copy->counters.count = 0;
    array_each (tally, &calls->tallies)
        array_push(&copy->tallies, *tally);
    array_each (tally, &calls->latencies)
        array_push(&copy->latencies, *tally);
    array_each (counter, &calls->counters)
        array_push(&copy->counters, *counter);
}

/* The index of the entry that begins with these bytes; `count` if it is new. */
static size_t index_of(struct calls *calls, const void *entry, size_t identity_size, size_t count)
{
    uint64_t key = hash_span(identity_size, (struct span){entry, identity_size});
    if (!idmap_get(&calls->ids, key))
        idmap_put(&calls->ids, key, count + 1);
    return idmap_get(&calls->ids, key) - 1;
}

void call_amounts_add(struct call_amounts *sum, const struct call_amounts *part)
{
    sum->calls += part->calls;
    sum->timed += part->timed;
    sum->errors += part->errors;
    sum->bytes += part->bytes;
    sum->time += part->time;
    sum->longest = part->longest > sum->longest ? part->longest : sum->longest;
}

void calls_add(struct calls *calls, const struct call_tally *tally)
{
    size_t index = index_of(calls, tally, sizeof(tally->site), calls->tallies.count);
    struct call_tally *sum = array_reach(&calls->tallies, index);
    sum->site = tally->site;
    call_amounts_add(&sum->amounts, &tally->amounts);
}

void calls_add_latency(struct calls *calls, struct latency_tally tally)
{
    size_t index = index_of(calls, &tally, 3 * sizeof(uint32_t), calls->latencies.count);
    struct latency_tally *sum = array_reach(&calls->latencies, index);
    tally.count += sum->count;
    *sum = tally;
}

void calls_add_reading(struct calls *calls, struct counter reading)
{
    size_t index = index_of(calls, &reading, offsetof(struct counter, last), calls->counters.count);
    struct counter *counter = array_reach(&calls->counters, index);
    reading.integral = counter->integral + (double)reading.last * (double)reading.span;
    reading.span += counter->span;
    *counter = reading;
}
