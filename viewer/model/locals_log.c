#include "viewer/model/locals_log.h"

#include "common/minmax.h"

#define TRACK_BYTES 128 /* roughly, with its share of the map */

static void drop_first(struct locals_log *log, struct locals_track *track, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        log->bytes -= sizeof(struct locals_note) + track->notes.items[i].frames.size;
        free((void *)track->notes.items[i].frames.data);
    }
    track->notes.count -= count;
    log->dropped += count;
    if (track->notes.count) {
        memmove(track->notes.items, track->notes.items + count,
                track->notes.count * sizeof(struct locals_note));
        array_trim(&track->notes);
    } else {
        array_deinit(&track->notes);
        log->bytes -= TRACK_BYTES;
    }
}

void locals_log_deinit(struct locals_log *log)
{
    array_each (track, &log->tracks)
        drop_first(log, track, track->notes.count);
    array_deinit(&log->tracks);
    idmap_deinit(&log->by_thread);
}

static int latest_first(const void *left, const void *right)
{
    const struct locals_track *a = left, *b = right;
    return COMPARE(b->notes.items[b->notes.count - 1].time,
                   a->notes.items[a->notes.count - 1].time);
}

/* If halving is not enough, the threads that have been silent longest go altogether. */
static void shrink(struct locals_log *log)
{
    array_each (track, &log->tracks)
        drop_first(log, track, track->notes.count / 2);
    array_sort(&log->tracks, latest_first);
    while (log->bytes > LOCALS_BYTES_MAX / 4 * 3) {
        struct locals_track *last = &log->tracks.items[--log->tracks.count];
        drop_first(log, last, last->notes.count);
    }
    idmap_clear(&log->by_thread);
    for (size_t i = 0; i < log->tracks.count; i++)
        idmap_put(&log->by_thread, log->tracks.items[i].thread, i + 1);
}

void locals_log_add(struct locals_log *log, uint64_t thread, struct locals_note note)
{
    if (!idmap_get(&log->by_thread, thread)) {
        array_push(&log->tracks, (struct locals_track){.thread = thread});
        idmap_put(&log->by_thread, thread, log->tracks.count);
        log->bytes += TRACK_BYTES;
    }
    struct locals_track *track = &log->tracks.items[idmap_get(&log->by_thread, thread) - 1];
    if (track->notes.count)
        note.time = max_u64(note.time, track->notes.items[track->notes.count - 1].time);
    note.frames.data = note.frames.size ? alloc_copy(note.frames.data, note.frames.size) : NULL;
    array_push(&track->notes, note);
    log->bytes += sizeof(note) + note.frames.size;
    if (log->bytes > LOCALS_BYTES_MAX)
        shrink(log);
}

const struct locals_note *locals_log_at(const struct locals_log *log, uint64_t thread,
                                        uint64_t time)
{
    uint32_t id = idmap_get(&log->by_thread, thread);
    if (!id)
        return NULL;
    const struct locals_track *track = &log->tracks.items[id - 1];
    size_t count = track->notes.count;
    while (count && track->notes.items[count - 1].time > time)
        count--;
    return count ? &track->notes.items[count - 1] : NULL;
}
