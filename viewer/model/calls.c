#include "viewer/model/calls.h"

void calls_deinit(struct calls *calls)
{
    array_deinit(&calls->tallies);
    array_deinit(&calls->latencies);
    array_deinit(&calls->counters);
    idmap_deinit(&calls->ids);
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
    sum->untimed += part->untimed;
    sum->excess += part->excess;
    sum->variance += part->variance;
    sum->longest = max_u64(sum->longest, part->longest);
}

static void apply(struct calls *calls, const struct call_entry *entry)
{
    if (entry->kind == ENTRY_TALLY) {
        call_amounts_add(&array_reach(&calls->tallies, entry->index)->amounts, &entry->amounts);
    } else if (entry->kind == ENTRY_LATENCY) {
        array_reach(&calls->latencies, entry->index)->count += entry->amounts.calls;
    } else {
        struct counter *counter = array_reach(&calls->counters, entry->index);
        counter->last = entry->reading.last;
        counter->span += entry->reading.span;
        counter->integral += entry->reading.integral;
    }
}

struct call_entry calls_add(struct calls *calls, const struct call_tally *tally)
{
    struct call_entry entry = {.kind = ENTRY_TALLY, .amounts = tally->amounts};
    entry.index = index_of(calls, tally, sizeof(tally->site), calls->tallies.count);
    array_reach(&calls->tallies, entry.index)->site = tally->site;
    apply(calls, &entry);
    return entry;
}

struct call_entry calls_add_latency(struct calls *calls, struct latency_tally tally)
{
    struct call_entry entry = {.kind = ENTRY_LATENCY, .amounts.calls = tally.count};
    entry.index = index_of(calls, &tally, 3 * sizeof(uint32_t), calls->latencies.count);
    tally.count = 0;
    if (entry.index == calls->latencies.count)
        array_push(&calls->latencies, tally);
    apply(calls, &entry);
    return entry;
}

struct call_entry calls_add_reading(struct calls *calls, struct counter reading)
{
    struct call_entry entry = {
        .kind = ENTRY_READING,
        .reading = {reading.last, reading.span, (double)reading.last * (double)reading.span}};
    entry.index = index_of(calls, &reading, offsetof(struct counter, last), calls->counters.count);
    reading.span = 0;
    if (entry.index == calls->counters.count)
        array_push(&calls->counters, reading);
    apply(calls, &entry);
    return entry;
}

void calls_merge_alike(struct calls *calls, struct call_log *log)
{
    struct calls old = *calls;
    *calls = (struct calls){0};
    ARRAY(uint32_t) places[ENTRY_KINDS] = {0};
    array_each (tally, &old.tallies)
        array_push(&places[ENTRY_TALLY], calls_add(calls, tally).index);
    array_each (tally, &old.latencies)
        array_push(&places[ENTRY_LATENCY], calls_add_latency(calls, *tally).index);
    array_each (counter, &old.counters) {
        struct counter blank = *counter;
        blank.integral = (double)(blank.span = 0);
        struct call_entry entry = calls_add_reading(calls, blank);
        entry.reading.span = counter->span;
        entry.reading.integral = counter->integral;
        apply(calls, &entry);
        array_push(&places[ENTRY_READING], entry.index);
    }
    array_each (entry, &log->entries)
        entry->index = *array_reach(&places[entry->kind], entry->index);
    for (size_t kind = 0; kind < ENTRY_KINDS; kind++)
        array_deinit(&places[kind]);
    calls_deinit(&old);
}

static void drop_unreported(struct calls *calls, const bool *was_read)
{
    size_t kept = 0;
    array_each (tally, &calls->tallies)
        if (memcmp(&tally->amounts, &(struct call_amounts){0}, sizeof(tally->amounts)) != 0 ||
            tally->site.node) /* an earlier stack still says what launches a kernel */
            calls->tallies.items[kept++] = *tally;
    calls->tallies.count = kept;
    kept = 0;
    array_each (counter, &calls->counters)
        if (was_read[counter - calls->counters.items])
            calls->counters.items[kept++] = *counter;
    calls->counters.count = kept;
}

void calls_copy_within(struct calls *copy, const struct calls *calls, const struct call_log *log,
                       struct window window)
{
    copy->tallies.count = copy->latencies.count = copy->counters.count = 0;
    array_append(&copy->tallies, &calls->tallies);
    array_append(&copy->latencies, &calls->latencies);
    array_append(&copy->counters, &calls->counters);
    if (window_is_all(window))
        return;
    array_each (tally, &copy->tallies)
        tally->amounts = (struct call_amounts){0};
    array_each (tally, &copy->latencies)
        tally->count = 0;
    array_each (counter, &copy->counters)
        counter->integral = (double)(counter->span = 0);
    AUTO_FREE bool *was_read = alloc_zeroed(copy->counters.count * sizeof(*was_read));
    array_each (entry, &log->entries) {
        if (entry->time > window.from && entry->time <= window.to)
            apply(copy, entry);
        /* A reading holds until the next. */
        if (entry->kind == ENTRY_READING && entry->time <= window.to) {
            array_reach(&copy->counters, entry->index)->last = entry->reading.last;
            was_read[entry->index] = true;
        }
    }
    drop_unreported(copy, was_read);
}

static void merge(struct call_entry *sum, const struct call_entry *later)
{
    if (sum->kind != ENTRY_READING) {
        call_amounts_add(&sum->amounts, &later->amounts);
        return;
    }
    sum->reading.last = later->reading.last;
    sum->reading.span += later->reading.span;
    sum->reading.integral += later->reading.integral;
}

size_t call_log_coarsen(struct call_log *log, struct coarseness coarseness)
{
    AUTO_IDMAP struct idmap places = {0};
    size_t kept = 0;
    array_each (entry, &log->entries) {
        if (entry->time <= coarseness.until) {
            entry->time = coarseness_step(coarseness, entry->time).to;
            uint64_t key =
                hash_mix(hash_mix(0, entry->time), key_of_pair(entry->kind, entry->index));
            uint32_t place = idmap_get(&places, key);
            if (place) {
                merge(&log->entries.items[place - 1], entry);
                continue;
            }
            idmap_put(&places, key, kept + 1);
        }
        log->entries.items[kept++] = *entry;
    }
    log->entries.count = kept;
    array_trim(&log->entries);
    return places.count;
}
