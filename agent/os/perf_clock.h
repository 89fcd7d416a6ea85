/* Opens a perf event on CPU time, and maps and reads the buffer that the kernel keeps for it. */
#pragma once

#include <linux/perf_event.h>
#include <stdint.h>
#include <string.h>
#include <sys/types.h>

/* Of a thread on any CPU, or of all threads on a CPU: give -1 for the other. `attributes` says what
 * to record. Returns a descriptor, or -1 with errno set. */
int perf_clock_open(struct perf_event_attr attributes, uint64_t period, pid_t tid, int cpu);

/* `size` is a power of two, and whole pages of any size. NULL, with errno set, on failure. */
struct perf_event_mmap_page *perf_clock_map(int fd, size_t size);
void perf_clock_close(int fd, struct perf_event_mmap_page *buffer, size_t size);

/* Acquire pairs with the kernel's publishing of records. */
static inline uint64_t perf_buffer_head(const struct perf_event_mmap_page *buffer)
{
    return __atomic_load_n(&buffer->data_head, __ATOMIC_ACQUIRE);
}

/* Release hands back the room of the records before `tail`, once they have been read. */
static inline void perf_buffer_consume(struct perf_event_mmap_page *buffer, uint64_t tail)
{
    __atomic_store_n(&buffer->data_tail, tail, __ATOMIC_RELEASE);
}

static inline void perf_buffer_copy(const struct perf_event_mmap_page *buffer, uint64_t position,
                                    void *out, size_t size)
{
    const uint8_t *data = (const uint8_t *)buffer + buffer->data_offset;
    size_t at = position % buffer->data_size, to_end = buffer->data_size - at;
    size_t first = size < to_end ? size : to_end;
    memcpy(out, data + at, first);
    memcpy((uint8_t *)out + first, data, size - first);
}
