#include "viewer/recording/record_filter.h"

#include "common/text.h"
#include "viewer/recording/rewriter.h"

#include <inttypes.h>

#define NOTES_MAX (1u << 22) /* of a run's threads, and of its processes */

/* What the analysis no longer knows of a thread that it has folded, and the records must tell. */
struct folded_notes {
    uint32_t pid, serial, tid, thread_serial;
    bool is_gone;
    struct window life;

    /* In the second reading, since it last reported its running. */
    bool is_running;
    uint64_t run_since;
    uint64_t sampled, sampled_inside;
};

struct thread_notes {
    uint32_t id; /* the analysis's; zero if any of it was folded */
    bool is_wanted, is_seen;
    bool has_entered, has_left; /* the window, by its reports of running */
    uint64_t last_status;       /* the time of its last before the window */
    uint64_t running;           /* how much has been let through */
    struct folded_notes folded;
};

struct record_filter {
    const struct analysis *analysis;
    const struct run *run;
    struct window window;               /* all times here are by the profile's clock */
    struct idmap numbers;               /* one for each thread that may be wanted */
    ARRAY(struct thread_notes) threads; /* by those numbers */
    struct idmap ranks;                 /* each process's latest, plus two */
    bool has_folded;                    /* some of the run's threads, so that any may be wanted */
    bool wants_any, is_settled, is_overrun;
    uint64_t unknown_record;
    struct run_tap receiver;

    struct rewriter rewriter;
    ARRAY(uint32_t) chunk_threads; /* the same numbers, or zero, for the current chunk's */
    uint64_t time, latest;
    uint64_t samples_in, samples_out; /* lost ones included */
};

static uint64_t key_of_thread(const struct folded_notes *thread)
{
    return hash_mix(hash_mix(0, key_of_pair(thread->pid, thread->serial)),
                    key_of_pair(thread->tid, thread->thread_serial));
}

static uint32_t add_thread(struct record_filter *sieve, struct thread_notes notes)
{
    idmap_put(&sieve->numbers, key_of_thread(&notes.folded), sieve->threads.count);
    array_push(&sieve->threads, notes);
    return sieve->threads.count - 1;
}

struct record_filter *record_filter_create(const struct analysis *analysis, const struct run *run,
                                           struct window window)
{
    struct record_filter *sieve = alloc_zeroed(sizeof(*sieve));
    *sieve = (struct record_filter){.analysis = analysis, .run = run, .window = window};
    array_push(&sieve->threads, (struct thread_notes){0});
    const struct profile *profile = &analysis->feed->profile;
    for (uint32_t id = 1; id < analysis->snapshot.threads.count; id++) {
        const struct profile_thread *thread = &profile->threads.items[id];
        const struct profile_process *process = &profile->processes.items[thread->process];
        if (process->run != run->decoder.run)
            continue;
        bool is_wanted = analysis_matches(analysis, id);
        sieve->wants_any |= is_wanted;
        sieve->has_folded |= thread->aggregated != 0;
        if (!thread->aggregated)
            add_thread(sieve, (struct thread_notes){id, is_wanted,
                                                    .folded = {.pid = process->pid,
                                                               .serial = process->serial,
                                                               .tid = thread->tid,
                                                               .thread_serial = thread->serial}});
    }
    return sieve;
}

void record_filter_destroy(struct record_filter *sieve)
{
    idmap_deinit(&sieve->numbers);
    idmap_deinit(&sieve->ranks);
    array_deinit(&sieve->threads);
    rewriter_deinit(&sieve->rewriter);
    array_deinit(&sieve->chunk_threads);
    free(sieve);
}

/* As the analysis would have judged it. */
static bool wants_folded(const struct record_filter *sieve, const struct folded_notes *thread)
{
    const struct profile *profile = &sieve->analysis->feed->profile;
    const struct profile_run *run = &profile->runs.items[sieve->run->decoder.run];
    uint32_t rank = idmap_get(&sieve->ranks, key_of_pair(thread->pid, thread->serial)) - 2;
    bool is_absent = thread->life.from > sieve->window.to || run->known.to <= sieve->window.from ||
                     (thread->is_gone && thread->life.to < sieve->window.from);
    return !is_absent &&
           filter_admits(&sieve->analysis->query.filter,
                         (struct filter_subject){profile_text(profile, run->host), (int32_t)rank,
                                                 thread->pid, thread->tid});
}

int record_filter_settle(struct record_filter *sieve, struct error *error)
{
    const char *label = sieve->analysis->feed->label;
    if (sieve->unknown_record)
        return error_set(error,
                         "cannot filter %s into a recording: it has records of type %" PRIu64
                         ", which this program does not know; upgrade it, or keep everything",
                         label, sieve->unknown_record);
    if (sieve->is_overrun)
        return error_set(error,
                         "cannot filter %s into a recording: it has over %s threads or "
                         "processes; export another format, or keep everything",
                         label, text_count(NOTES_MAX).text);
    array_each (notes, &sieve->threads) {
        if (notes->is_seen && !notes->id)
            notes->is_wanted = wants_folded(sieve, &notes->folded);
        sieve->wants_any |= notes->is_wanted;
    }
    sieve->is_settled = true;
    return 0;
}

void record_filter_connect(struct record_filter *sieve, struct run_tap receiver)
{
    sieve->receiver = receiver;
    rewriter_reset(&sieve->rewriter);
    sieve->latest = sieve->samples_in = sieve->samples_out = 0;
}

bool record_filter_wants_any(const struct record_filter *sieve)
{
    return sieve->wants_any || (sieve->has_folded && !sieve->is_settled);
}

static void learn_rank(struct record_filter *sieve, struct cursor fields)
{
    struct profile_process process = decoder_take_process(&fields).process;
    sieve->is_overrun |= sieve->ranks.count > NOTES_MAX;
    if (!fields.failed && !sieve->is_overrun)
        idmap_put(&sieve->ranks, key_of_pair(process.pid, process.serial),
                  process.rank >= 0 ? (uint32_t)process.rank + 2 : 1);
}

static uint32_t identify_thread(struct record_filter *sieve, struct cursor fields)
{
    struct cursor defined =
        rewriter_recall(&sieve->rewriter, RING_RECORD_PROCESS, cursor_varint(&fields));
    struct profile_process process = decoder_take_process(&defined).process;
    struct folded_notes thread = {
        .pid = process.pid, .serial = process.serial, .tid = cursor_varint(&fields)};
    cursor_blob(&fields); /* its two names */
    cursor_blob(&fields);
    thread.thread_serial = fields.left ? cursor_varint(&fields) : 0;
    uint32_t number = idmap_get(&sieve->numbers, key_of_thread(&thread));
    if (number || !sieve->has_folded || sieve->is_settled)
        return number;
    sieve->is_overrun |= sieve->threads.count > NOTES_MAX;
    return sieve->is_overrun ? 0 : add_thread(sieve, (struct thread_notes){.folded = thread});
}

static uint64_t state_of(const struct timed_record *record)
{
    struct cursor rest = record->rest;
    return cursor_varint(&rest);
}

static void learn(const struct record_filter *sieve, struct thread_notes *notes,
                  const struct timed_record *record)
{
    bool is_status = record->type == RING_RECORD_STATUS;
    if (is_status && record->time < sieve->window.from)
        notes->last_status = record->time;
    if (!sieve->has_folded)
        return;
    /* The analysis counts from zero for a thread that comes back after it was folded. */
    if (!notes->is_seen &&
        record->time < sieve->analysis->feed->profile.threads.items[notes->id].first_time)
        notes->id = 0;
    struct folded_notes *thread = &notes->folded;
    uint64_t began = sub_sat(record->time, record->type < RING_RECORD_STATUS ? record->weight : 0);
    thread->life.from = notes->is_seen ? min_u64(thread->life.from, began) : began;
    thread->life.to = max_u64(thread->life.to, record->time);
    thread->is_gone = is_status ? state_of(record) == RING_THREAD_GONE : thread->is_gone;
    notes->is_seen = true;
}

/* A loss counts if any of it may lie in the window, whichever threads it befell. */
static void sift_chunk(struct record_filter *sieve, struct cursor *fields)
{
    uint64_t written_before = cursor_varint(fields);
    uint64_t lost = sub_sat(written_before, sieve->samples_in);
    sieve->samples_in = written_before;
    sieve->time = cursor_varint(fields) + sieve->run->decoder.shift;
    /* A viewer that has been open for long knows time that the ring no longer has. */
    if (!sieve->latest && sieve->time > run_known(sieve->run).from + SECOND)
        sieve->window.from = max_u64(sieve->window.from, min_u64(sieve->time, sieve->window.to));
    if (lost && sieve->latest < sieve->window.to && sieve->time >= sieve->window.from) {
        sieve->samples_out += lost;
        if (sieve->receiver.take)
            rewriter_open(&sieve->rewriter, sieve->samples_out,
                          sieve->time - sieve->run->decoder.shift);
    }
}

/* For time that was spent in one piece, up to the record's. */
static bool cut_span(const struct record_filter *sieve, struct timed_record *record)
{
    struct window own = {sub_sat(record->time, record->weight), record->time};
    struct window inside = window_overlap(own, sieve->window);
    if (inside.from == own.from && inside.to == own.to)
        return true;
    record->time = inside.to;
    record->weight = window_length(inside);
    return record->weight;
}

static void follow_folded(const struct record_filter *sieve, struct folded_notes *thread,
                          const struct timed_record *record)
{
    if (record->type == RING_RECORD_SAMPLE) {
        struct window own = {sub_sat(record->time, record->weight), record->time};
        thread->sampled += window_length(own);
        thread->sampled_inside += window_length(window_overlap(own, sieve->window));
    } else if (record->type == RING_RECORD_STATUS) {
        thread->run_since = thread->is_running ? thread->run_since : record->time;
        thread->is_running = !(record->flags & RING_STATUS_OPEN);
    }
}

static bool cut_folded_run(const struct record_filter *sieve, struct folded_notes *thread,
                           struct timed_record *record)
{
    struct window own = {sub_sat(record->time, record->weight), record->time};
    own.from = thread->run_since ? min_u64(own.from, thread->run_since) : own.from;
    uint64_t inside = window_length(window_overlap(own, sieve->window));
    record->weight = history_divide_cpu(
        record->weight, part_of(record->weight, share_of(inside, window_length(own))),
        thread->sampled_inside, thread->sampled);
    record->time = min_u64(record->time, sieve->window.to);
    thread->run_since = own.to;
    thread->sampled = thread->sampled_inside = 0;
    return record->weight;
}

/* Time on a CPU is reported in sums. The analysis knows how those at the edges divide. */
static bool cut_run(const struct record_filter *sieve, struct thread_notes *notes,
                    struct timed_record *record)
{
    if (!notes->id)
        return cut_folded_run(sieve, &notes->folded, record);
    if (record->time <= sieve->window.from || notes->has_left)
        return false;
    notes->has_left = record->time > sieve->window.to;
    if (!notes->has_entered || notes->has_left) {
        record->time = min_u64(record->time, sieve->window.to);
        uint64_t so_far = history_running(&sieve->analysis->feed->profile.history, notes->id,
                                          (struct window){sieve->window.from, record->time});
        record->weight = sub_sat(so_far, notes->running);
    }
    notes->has_entered = true;
    notes->running += record->weight;
    return record->weight;
}

/* The last status before the window says where the thread was as the window opened. */
static bool cut_status(const struct record_filter *sieve, const struct thread_notes *notes,
                       struct timed_record *record)
{
    if (record->time >= sieve->window.from)
        return record->time <= sieve->window.to;
    if (record->time < notes->last_status)
        return false;
    record->weight += record->flags & RING_STATUS_OPEN ? sieve->window.from - record->time : 0;
    record->time = sieve->window.from;
    return true;
}

/* Returns whether anything of the record is left. */
static bool cut(const struct record_filter *sieve, struct thread_notes *notes,
                struct timed_record *record)
{
    if (!notes->id)
        follow_folded(sieve, &notes->folded, record);
    if (record->type == RING_RECORD_SAMPLE)
        return cut_span(sieve, record);
    if (record->type > RING_RECORD_STATUS)
        return record->time > sieve->window.from && record->time <= sieve->window.to;
    uint64_t state = state_of(record);
    if (sieve->analysis->query.mode == &modes[MODE_CPU] && state != RING_THREAD_GONE)
        return false;
    if (record->type == RING_RECORD_STATUS)
        return cut_status(sieve, notes, record);
    return state == RING_THREAD_RUNNING ? cut_run(sieve, notes, record) : cut_span(sieve, record);
}

static void sift_timed(struct record_filter *sieve, enum ring_record type, struct cursor *fields)
{
    struct timed_record record = {.type = type, .thread = cursor_varint(fields)};
    record.node = cursor_varint(fields);
    record.time = sieve->time += cursor_zigzag(fields);
    record.weight = cursor_varint(fields);
    record.flags = cursor_varint(fields);
    record.rest = *fields;
    fields->failed |= record.thread > sieve->chunk_threads.count;
    if (fields->failed)
        return;
    sieve->latest = max_u64(sieve->latest, record.time);
    sieve->samples_in += type == RING_RECORD_SAMPLE;
    uint32_t thread = record.thread ? sieve->chunk_threads.items[record.thread - 1] : 0;
    struct thread_notes *notes = array_reach(&sieve->threads, thread);
    bool is_of_device = !record.thread && type == RING_RECORD_COUNTER;
    if (!sieve->receiver.take) {
        if (thread)
            learn(sieve, notes, &record);
    } else if ((notes->is_wanted || is_of_device) && cut(sieve, notes, &record)) {
        record.time -= sieve->run->decoder.shift;
        rewriter_open(&sieve->rewriter, sieve->samples_out, record.time);
        rewriter_write(&sieve->rewriter, record);
        sieve->samples_out += type == RING_RECORD_SAMPLE;
    }
}

static void sift(struct record_filter *sieve, uint64_t type, struct cursor fields)
{
    if (type == RING_RECORD_PROCESS && sieve->has_folded && !sieve->is_settled)
        learn_rank(sieve, fields);
    if (type == RING_RECORD_THREAD) {
        uint32_t thread = identify_thread(sieve, fields);
        array_push(&sieve->chunk_threads, thread);
    }
    if (type == RING_RECORD_CHUNK)
        sift_chunk(sieve, &fields);
    else if (type <= RING_RECORD_NODES)
        rewriter_define(&sieve->rewriter, type, fields);
    else if (type <= RING_RECORD_COUNTER)
        sift_timed(sieve, type, &fields);
    else
        sieve->unknown_record = type;
    sieve->rewriter.has_failed |= fields.failed;
}

void record_filter_take(struct record_filter *sieve, const struct run *run,
                        const struct ring_piece *piece)
{
    struct rewriter *rewriter = &sieve->rewriter;
    bool follows_loss =
        (piece->follows_loss || rewriter->has_failed) && sieve->latest < sieve->window.to;
    if (piece->starts_chunk) {
        rewriter_reset(rewriter);
        sieve->chunk_threads.count = 0;
    }
    bool was_open = rewriter->is_open;
    for (struct cursor records = cursor_over(piece->records);
         records.left && !rewriter->has_failed;) {
        uint64_t type = cursor_varint(&records);
        if (type == RING_RECORD_END_OF_CHUNK)
            break;
        struct span fields = cursor_blob(&records);
        rewriter->has_failed = records.failed;
        if (!records.failed)
            sift(sieve, type, cursor_over(fields));
    }
    struct ring_piece sifted = {buffer_span(&rewriter->out), rewriter->is_open && !was_open,
                                follows_loss};
    if (sieve->receiver.take && (sifted.records.size || follows_loss))
        sieve->receiver.take(sieve->receiver.context, run, &sifted);
    buffer_truncate(&rewriter->out, 0);
}
