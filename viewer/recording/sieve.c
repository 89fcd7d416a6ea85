#include "viewer/recording/sieve.h"

#include "viewer/recording/rewriter.h"

struct thread_notes {
    uint32_t id;                /* the study's */
    uint64_t last_status;       /* the time of its last before the window */
    uint64_t running;           /* how much has been let through */
    bool has_entered, has_left; /* the window, by its reports of running */
};

struct sieve {
    const struct study *study;
    const struct run *run;
    struct window window;               /* all times here are by the profile's clock */
    struct idmap wanted;                /* a number for each thread that the study matches */
    ARRAY(struct thread_notes) threads; /* by those numbers */
    uint64_t unknown_record;
    struct run_tap receiver;

    struct rewriter rewriter;
    ARRAY(uint32_t) chunk_threads; /* the same numbers, or zero, for the current chunk's */
    uint64_t time, latest;
    uint64_t samples_in, samples_out; /* lost ones included */
};

static uint64_t key_of_thread(uint32_t pid, uint32_t serial, uint32_t tid)
{
    return hash_mix(hash_mix(0, key_of_pair(pid, serial)), tid);
}

struct sieve *sieve_create(const struct study *study, const struct run *run, struct window window)
{
    struct sieve *sieve = alloc_zeroed(sizeof(*sieve));
    *sieve = (struct sieve){.study = study, .run = run, .window = window};
    array_push(&sieve->threads, (struct thread_notes){0});
    const struct profile *profile = &study->feed->profile;
    for (uint32_t id = 1; id < study->snapshot.threads.count; id++) {
        const struct profile_thread *thread = &profile->threads.items[id];
        const struct profile_process *process = &profile->processes.items[thread->process];
        if (process->run != run->decoder.run || !study_matches(study, id))
            continue;
        idmap_put(&sieve->wanted, key_of_thread(process->pid, process->serial, thread->tid),
                  sieve->threads.count);
        array_push(&sieve->threads, (struct thread_notes){.id = id});
    }
    return sieve;
}

void sieve_destroy(struct sieve *sieve)
{
    idmap_deinit(&sieve->wanted);
    array_deinit(&sieve->threads);
    rewriter_deinit(&sieve->rewriter);
    array_deinit(&sieve->chunk_threads);
    free(sieve);
}

void sieve_connect(struct sieve *sieve, struct run_tap receiver)
{
    sieve->receiver = receiver;
    rewriter_reset(&sieve->rewriter);
    sieve->latest = sieve->samples_in = sieve->samples_out = 0;
}

bool sieve_wants_any(const struct sieve *sieve)
{
    return sieve->wanted.count;
}

uint64_t sieve_unknown_record(const struct sieve *sieve)
{
    return sieve->unknown_record;
}

static uint32_t identify_thread(struct sieve *sieve, struct cursor fields)
{
    struct cursor process =
        rewriter_recall(&sieve->rewriter, RING_RECORD_PROCESS, cursor_varint(&fields));
    uint64_t pid = cursor_varint(&process);
    cursor_blob(&process); /* its name, command and Python version */
    cursor_blob(&process);
    cursor_varint(&process);
    uint64_t serial = cursor_varint(&process);
    return idmap_get(&sieve->wanted, key_of_thread(pid, serial, cursor_varint(&fields)));
}

/* A loss counts if any of it may lie in the window, whichever threads it befell. */
static void sift_chunk(struct sieve *sieve, struct cursor *fields)
{
    uint64_t written_before = cursor_varint(fields);
    uint64_t lost = excess_of(written_before, sieve->samples_in);
    sieve->samples_in = written_before;
    sieve->time = cursor_varint(fields) + sieve->run->decoder.shift;
    /* A viewer that has been open for long knows time that the ring no longer has. */
    if (!sieve->latest && sieve->time > run_known(sieve->run).from + SECOND)
        sieve->window.from = most_of(sieve->window.from, least_of(sieve->time, sieve->window.to));
    if (lost && sieve->latest < sieve->window.to && sieve->time >= sieve->window.from) {
        sieve->samples_out += lost;
        if (sieve->receiver.take)
            rewriter_open(&sieve->rewriter, sieve->samples_out,
                          sieve->time - sieve->run->decoder.shift);
    }
}

/* For time that was spent in one piece, up to the record's. */
static bool cut_span(const struct sieve *sieve, struct timed_record *record)
{
    struct window own = {excess_of(record->time, record->weight), record->time};
    struct window inside = window_overlap(own, sieve->window);
    if (inside.from == own.from && inside.to == own.to)
        return true;
    record->time = inside.to;
    record->weight = window_length(inside);
    return record->weight;
}

/* Time on a CPU is reported in sums. The study knows how those at the edges divide. */
static bool cut_run(struct sieve *sieve, uint32_t thread, struct timed_record *record)
{
    struct thread_notes *notes = array_reach(&sieve->threads, thread);
    if (record->time <= sieve->window.from || notes->has_left)
        return false;
    notes->has_left = record->time > sieve->window.to;
    if (!notes->has_entered || notes->has_left) {
        record->time = least_of(record->time, sieve->window.to);
        uint64_t so_far = history_running(&sieve->study->feed->profile.history, notes->id,
                                          (struct window){sieve->window.from, record->time});
        record->weight = excess_of(so_far, notes->running);
    }
    notes->has_entered = true;
    notes->running += record->weight;
    return record->weight;
}

/* The last status before the window says where the thread was as the window opened. */
static bool cut_status(struct sieve *sieve, uint32_t thread, struct timed_record *record)
{
    if (record->time >= sieve->window.from)
        return record->time <= sieve->window.to;
    if (record->time < array_reach(&sieve->threads, thread)->last_status)
        return false;
    record->weight += record->flags & RING_STATUS_OPEN ? sieve->window.from - record->time : 0;
    record->time = sieve->window.from;
    return true;
}

/* Returns whether anything of the record is left. */
static bool cut(struct sieve *sieve, uint32_t thread, struct timed_record *record)
{
    if (record->type == RING_RECORD_SAMPLE)
        return cut_span(sieve, record);
    if (record->type > RING_RECORD_STATUS)
        return record->time > sieve->window.from && record->time <= sieve->window.to;
    struct cursor rest = record->rest;
    uint64_t state = cursor_varint(&rest);
    if (sieve->study->choice.mode == &modes[MODE_CPU] && state != RING_THREAD_GONE)
        return false;
    if (record->type == RING_RECORD_STATUS)
        return cut_status(sieve, thread, record);
    return state == RING_THREAD_RUNNING ? cut_run(sieve, thread, record) : cut_span(sieve, record);
}

static void sift_timed(struct sieve *sieve, enum ring_record type, struct cursor *fields)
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
    sieve->latest = most_of(sieve->latest, record.time);
    sieve->samples_in += type == RING_RECORD_SAMPLE;
    uint32_t thread = record.thread ? sieve->chunk_threads.items[record.thread - 1] : 0;
    if (!thread && (record.thread || type != RING_RECORD_COUNTER))
        return;

    if (!sieve->receiver.take) {
        struct thread_notes *notes = array_reach(&sieve->threads, thread);
        if (type == RING_RECORD_STATUS && record.time < sieve->window.from)
            notes->last_status = record.time;
    } else if (cut(sieve, thread, &record)) {
        record.time -= sieve->run->decoder.shift;
        rewriter_open(&sieve->rewriter, sieve->samples_out, record.time);
        rewriter_write(&sieve->rewriter, record);
        sieve->samples_out += type == RING_RECORD_SAMPLE;
    }
}

static void sift(struct sieve *sieve, uint64_t type, struct cursor fields)
{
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

void sieve_take(struct sieve *sieve, const struct run *run, const struct ring_piece *piece)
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
