#include "agent/poll/deferred_samples.h"

#include "common/clock.h"

#define CODES_MAX 16384 /* then we start again */
#define WELL_KNOWN 8    /* readings: a few templates may take turns at one address */
#define HELD_BYTES_MAX (64 << 10)
/* All that a sample without registers has, besides its frames. */
#define HEAD_SIZE offsetof(struct capture_sample, registers)

void known_codes_deinit(struct known_codes *codes)
{
    idmap_deinit(&codes->by_address);
    array_deinit(&codes->all);
}

void deferred_deinit(struct deferred_samples *deferred)
{
    buffer_deinit(&deferred->samples);
    *deferred = (struct deferred_samples){0};
}

static struct known_code *find(const struct known_codes *codes, uint64_t address)
{
    uint32_t id = idmap_get(&codes->by_address, address);
    return id ? &codes->all.items[id - 1] : NULL;
}

static const struct known_code *learn(struct known_codes *codes,
                                      const struct capture_python_frame *frame)
{
    if (!find(codes, frame->code)) {
        array_push(&codes->all, (struct known_code){.fingerprint = frame->fingerprint});
        idmap_put(&codes->by_address, frame->code, codes->all.count);
    }
    struct known_code *known = find(codes, frame->code);
    known->is_reused |= known->fingerprint != frame->fingerprint;
    known->matches += known->reading != codes->readings && known->matches < WELL_KNOWN;
    known->reading = codes->readings;
    return known;
}

void known_codes_learn(struct known_codes *codes, struct python_walker *walker,
                       struct capture_sample *sample)
{
    if (codes->all.count > CODES_MAX)
        known_codes_deinit(codes);
    codes->readings++;
    size_t unconfirmed = SIZE_MAX;
    for (size_t i = 0; i < sample->python_count; i++) {
        const struct known_code *known = learn(codes, &sample->python[i]);
        if (!known->is_reused && known->matches > 1)
            continue;
        if (unconfirmed == SIZE_MAX)
            unconfirmed = sample->python_count - python_walker_count_unchanged(walker, sample);
        /* A callee that has changed shows that its caller may be another call. */
        if (unconfirmed && (i < unconfirmed || known->is_reused)) {
            sample->python[i].code = 0;
            sample->flags |= CAPTURE_PYTHON_DOUBTED;
        }
    }
}

bool deferred_hold(struct deferred_samples *deferred, const struct known_codes *codes,
                   const struct capture_sample *sample)
{
    if (deferred->samples.size > HELD_BYTES_MAX)
        return false;
    for (size_t i = 0; i < sample->python_count; i++) {
        const struct known_code *known = find(codes, sample->python[i].code);
        if (!known || known->is_reused || known->matches < WELL_KNOWN)
            return false;
    }
    buffer_add(&deferred->samples, sample, HEAD_SIZE);
    buffer_add(&deferred->samples, sample->python,
               sample->python_count * sizeof(sample->python[0]));
    deferred->since = deferred->since ? deferred->since : sample->record.time;
    return true;
}

static void read_codes(struct known_codes *codes, struct python_walker *walker,
                       const struct python_memory *memory, struct capture_sample *list)
{
    while (list->python_count) {
        size_t listed = list->python_count;
        list->record.time = clock_now();
        python_walker_identify(walker, memory, list);
        for (size_t i = 0; i < list->python_count; i++) {
            struct known_code *known = find(codes, list->python[i].code);
            known->has_held = known->fingerprint == list->python[i].fingerprint;
            known->is_reused |= !known->has_held;
        }
        /* It stops at one that is no longer code. */
        size_t done = list->python_count + (list->python_count < listed);
        if (list->python_count < listed)
            find(codes, list->python[list->python_count].code)->is_reused = true;
        list->python_count = listed - done;
        memmove(list->python, list->python + done, list->python_count * sizeof(list->python[0]));
    }
}

void deferred_verify(const struct deferred_samples *deferred, struct known_codes *codes,
                     struct python_walker *walker, const struct python_memory *memory,
                     struct capture_sample *scratch)
{
    codes->readings++;
    scratch->python_count = 0;
    for (size_t at = 0; at < deferred->samples.size;) {
        uint32_t count;
        memcpy(&count, deferred->samples.data + at + offsetof(struct capture_sample, python_count),
               sizeof(count));
        for (at += HEAD_SIZE; count-- > 0; at += sizeof(struct capture_python_frame)) {
            struct capture_python_frame frame;
            memcpy(&frame, deferred->samples.data + at, sizeof(frame));
            struct known_code *known = find(codes, frame.code);
            if (!known || known->reading == codes->readings)
                continue;
            known->reading = codes->readings;
            known->has_held = false;
            scratch->python[scratch->python_count++] = frame;
            if (scratch->python_count == CAPTURE_PYTHON_FRAMES)
                read_codes(codes, walker, memory, scratch);
        }
    }
    read_codes(codes, walker, memory, scratch);
}

bool deferred_next(struct deferred_samples *deferred, const struct known_codes *codes,
                   size_t *offset, struct capture_sample *sample)
{
    if (*offset == deferred->samples.size) {
        buffer_truncate(&deferred->samples, 0);
        deferred->since = 0;
        return false;
    }
    memcpy(sample, deferred->samples.data + *offset, HEAD_SIZE);
    size_t size = sample->python_count * sizeof(sample->python[0]);
    memcpy(sample->python, deferred->samples.data + *offset + HEAD_SIZE, size);
    *offset += HEAD_SIZE + size;
    for (struct capture_python_frame *frame = sample->python;
         frame < sample->python + sample->python_count; frame++) {
        const struct known_code *known = find(codes, frame->code);
        if (known && known->has_held)
            frame->fingerprint = known->fingerprint;
        else
            frame->code = 0;
    }
    return true;
}
