#include "agent/bpf/change_queue.h"

#include "agent/os/perf_clock.h"
#include "common/clock.h"

#include <limits.h>

#define RECORD_MAX (PATH_MAX + 128)

static void parse(struct change_queue *changes, const struct perf_event_header *header,
                  struct span body)
{
    struct cursor cursor = cursor_over(body);
    struct change change = {.time = span_uint(body, body.size - 8, 8)};
    change.pid = (pid_t)cursor_uint(&cursor, 4);
    pid_t second = (pid_t)cursor_uint(&cursor, 4); /* the parent here; elsewhere the thread */
    if (header->type == PERF_RECORD_EXIT || header->type == PERF_RECORD_FORK) {
        pid_t thread = (pid_t)cursor_uint(&cursor, 4);
        if (header->type == PERF_RECORD_EXIT)
            array_push(&changes->waiting, (struct change){CHANGE_THREAD_EXIT, change.time,
                                                          change.pid, .other = thread});
        else if (thread == change.pid)
            array_push(&changes->waiting,
                       (struct change){CHANGE_FORK, change.time, second, .other = change.pid});
        return;
    }
    if (header->type == PERF_RECORD_MMAP2) {
        change.kind = CHANGE_MAP;
        change.mapping.start = cursor_uint(&cursor, 8);
        change.mapping.end = change.mapping.start + cursor_uint(&cursor, 8);
        change.mapping.offset = cursor_uint(&cursor, 8);
        cursor_take(&cursor, 8); /* the device */
        change.mapping.inode = cursor_uint(&cursor, 8);
        cursor_take(&cursor, 16); /* generation, protection and flags */
    } else if (header->type == PERF_RECORD_COMM && (header->misc & PERF_RECORD_MISC_COMM_EXEC)) {
        change.kind = CHANGE_EXEC;
    } else {
        return;
    }
    const char *path = cursor_string(&cursor);
    if (path) {
        change.mapping.path = alloc_string(path);
        array_push(&changes->waiting, change);
    }
}

/* Returns whether the buffer had room for everything. */
static bool gather_from(struct change_queue *changes, struct perf_event_mmap_page *buffer)
{
    uint64_t head = perf_buffer_head(buffer), tail = buffer->data_tail;
    if (head == tail)
        return true;
    struct perf_event_header header;
    for (uint64_t at = tail; at < head; at += header.size) {
        uint8_t body[RECORD_MAX];
        perf_buffer_copy(buffer, at, &header, sizeof(header));
        size_t size = header.size - sizeof(header);
        if (size <= sizeof(body)) {
            perf_buffer_copy(buffer, at + sizeof(header), body, size);
            parse(changes, &header, (struct span){body, size});
        }
    }
    perf_buffer_consume(buffer, head);
    /* The kernel would report a loss only with its next record, which may never come. */
    return perf_buffer_head(buffer) - tail + RECORD_MAX < buffer->data_size;
}

static int latest_first(const void *left, const void *right)
{
    const struct change *a = left, *b = right;
    return COMPARE(b->time, a->time);
}

static void gather(struct change_queue *changes, const struct cpu_clocks *clocks)
{
    size_t before = changes->waiting.count;
    changes->gathered_until = clock_now();
    array_each (clock, &clocks->each) {
        size_t count = changes->waiting.count;
        if (gather_from(changes, clock->buffer))
            continue;
        /* What is missing comes after the last note that the buffer held. */
        bool held_one = changes->waiting.count > count;
        uint64_t time = held_one ? changes->waiting.items[changes->waiting.count - 1].time + 1
                                 : changes->gathered_until;
        array_push(&changes->waiting, (struct change){.kind = CHANGE_UNKNOWN, .time = time});
    }
    if (changes->waiting.count > before)
        array_sort(&changes->waiting, latest_first);
}

void change_queue_deliver(struct change_queue *changes, const struct cpu_clocks *clocks,
                          uint64_t time, const struct source_sink *sink)
{
    if (time > changes->gathered_until)
        gather(changes, clocks);
    while (changes->waiting.count &&
           changes->waiting.items[changes->waiting.count - 1].time <= time) {
        const struct change *change = &changes->waiting.items[--changes->waiting.count];
        sink->change(sink->context, change);
        free((char *)change->mapping.path);
    }
}

void change_queue_deinit(struct change_queue *changes)
{
    array_each (change, &changes->waiting)
        free((char *)change->mapping.path);
    array_deinit(&changes->waiting);
}
