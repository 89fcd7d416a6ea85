#include "agent/poll/thread_clock.h"

#include "agent/arch/arch.h"
#include "agent/host/explain_error.h"
#include "agent/os/clock_watchdog.h"
#include "agent/os/perf_clock.h"
#include "common/alloc.h"
#include "common/clock.h"
#include "common/minmax.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define BUFFER_SIZE (256 << 10) /* three samples */
#define TICKS_PER_PERIOD 16
#define PERIODS_PER_TICK_MAX 3

static const uint8_t perf_numbers[] = {PERF_REGISTERS};
_Static_assert(COUNT_OF(perf_numbers) == CAPTURE_REGISTERS, "each register has a number");

static uint64_t register_mask(void)
{
    uint64_t mask = 0;
    for (size_t i = 0; i < CAPTURE_REGISTERS; i++)
        mask |= 1ull << perf_numbers[i];
    return mask;
}

static int open_event(pid_t tid, uint64_t period)
{
    struct perf_event_attr attributes = {
        .sample_type = PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | PERF_SAMPLE_READ |
                       PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
        .sample_regs_user = register_mask(),
        .sample_stack_user = THREAD_CLOCK_STACK_MAX,
        .mmap = 1,
        .wakeup_events = 1,
    };
    int fd = perf_clock_open(attributes, period, tid, -1);
    attributes.exclude_kernel = attributes.exclude_hv = 1;
    return fd >= 0 ? fd : perf_clock_open(attributes, period, tid, -1);
}

bool thread_clock_open(struct thread_clock *clock, pid_t tid, uint64_t period)
{
    int fd = open_event(tid, period);
    struct perf_event_mmap_page *buffer = fd < 0 ? NULL : perf_clock_map(fd, BUFFER_SIZE);
    if (!buffer) {
        int cause = fd >= 0 && errno == EPERM ? ENOMEM : errno;
        close_indirect(&fd);
        errno = cause;
        return false;
    }
    *clock =
        (struct thread_clock){.buffer = buffer, .fd = fd, .period = period, .next_tick = period};
    clock_watchdog_add(fd, buffer, sysconf(_SC_PAGESIZE) + BUFFER_SIZE);
    return true;
}

void thread_clock_close(struct thread_clock *clock)
{
    if (clock->buffer) {
        clock_watchdog_remove(clock->fd);
        perf_clock_close(clock->fd, clock->buffer, BUFFER_SIZE);
    }
    *clock = (struct thread_clock){0};
}

int thread_clock_check(struct error *error)
{
    struct thread_clock clock = {0};
    if (!thread_clock_open(&clock, 0, SECOND))
        return errno == ENOMEM ? explain_perf_buffer_error(EPERM, error)
                               : explain_perf_error(errno, false, error);
    thread_clock_close(&clock);
    return 0;
}

static uint64_t take_word(const struct thread_clock *clock, uint64_t *position)
{
    uint64_t word;
    perf_buffer_copy(clock->buffer, *position, &word, sizeof(word));
    *position += sizeof(word);
    return word;
}

static uint32_t weigh(struct thread_clock *clock, uint64_t tick)
{
    uint64_t weight = sub_sat(tick, clock->last_tick);
    clock->last_tick += weight;
    clock->next_tick = tick + clock->period;
    clock->ticks++;
    uint64_t most = PERIODS_PER_TICK_MAX * clock->period;
    clock->unsampled += sub_sat(weight, most);
    return min_u64(weight, most);
}

static void take_stack(const struct thread_clock *clock, uint64_t at, uint64_t main_top,
                       struct capture_sample *sample, uint8_t *stack)
{
    uint64_t room = take_word(clock, &at), end = at + room;
    uint64_t size = room ? take_word(clock, &end) : 0;
    capture_measure_stack(sample, main_top);
    uint64_t wanted = sub_sat(sample->stack_size, CAPTURE_RED_ZONE);
    if (size < wanted)
        sample->flags &= ~CAPTURE_MAIN_STACK;
    sample->stack_address = sample->registers[CAPTURE_STACK_POINTER];
    sample->stack_size = min_u64(size, wanted);
    perf_buffer_copy(clock->buffer, at, stack, sample->stack_size);
}

static enum tick_kind take_sample(struct thread_clock *clock, uint64_t at, uint64_t main_top,
                                  struct capture_sample *sample, uint8_t *stack)
{
    sample->record.time = take_word(clock, &at);
    clock->cpu = (uint32_t)take_word(clock, &at);
    sample->weight = weigh(clock, take_word(clock, &at));
    clock->due = sample->record.time + clock->period + TICK_IS_LATE;
    if (take_word(clock, &at) != PERF_SAMPLE_REGS_ABI_64)
        return TICK_UNSEEN;
    uint64_t values[CAPTURE_REGISTERS], mask = register_mask();
    perf_buffer_copy(clock->buffer, at, values, sizeof(values));
    for (size_t i = 0; i < CAPTURE_REGISTERS; i++)
        sample->registers[i] = values[__builtin_popcountll(mask & ((1ull << perf_numbers[i]) - 1))];
    take_stack(clock, at + sizeof(values), main_top, sample, stack);
    return TICK_SAMPLE;
}

uint64_t thread_clock_count(const struct thread_clock *clock)
{
    uint64_t count;
    return read(clock->fd, &count, sizeof(count)) == sizeof(count) ? count : clock->counted;
}

bool thread_clock_has_records(const struct thread_clock *clock)
{
    return perf_buffer_head(clock->buffer) != clock->buffer->data_tail;
}

/* We look just after a tick should have come, so that the thread is still where it was then. */
static enum tick_kind find_missing_tick(struct thread_clock *clock, struct capture_sample *sample)
{
    uint64_t now = clock_now();
    if (!clock->due || now < clock->due)
        return TICK_NONE;
    uint64_t count = thread_clock_count(clock);
    bool is_missing =
        count >= clock->next_tick + TICK_IS_LATE / 2 && !thread_clock_has_records(clock);
    if (is_missing) {
        sample->record.time = now;
        sample->weight = weigh(clock, count - (count - clock->next_tick) % clock->period);
    }
    uint64_t left = sub_sat(clock->next_tick, count);
    clock->due = count > clock->counted ? now + left + TICK_IS_LATE : 0;
    clock->counted = count;
    return is_missing ? TICK_UNSEEN : TICK_NONE;
}

enum tick_kind thread_clock_next(struct thread_clock *clock, uint64_t main_top,
                                 struct capture_sample *sample, uint8_t *stack)
{
    enum tick_kind kind = TICK_NONE;
    while (kind == TICK_NONE && thread_clock_has_records(clock)) {
        struct perf_event_header header;
        uint64_t tail = clock->buffer->data_tail, body = tail + sizeof(header);
        perf_buffer_copy(clock->buffer, tail, &header, sizeof(header));
        if (header.type == PERF_RECORD_SAMPLE)
            kind = take_sample(clock, body, main_top, sample, stack);
        else if (header.type == PERF_RECORD_MMAP)
            kind = TICK_NEW_CODE;
        perf_buffer_consume(clock->buffer, tail + header.size);
    }
    return kind == TICK_NONE ? find_missing_tick(clock, sample) : kind;
}

bool thread_clock_vary(struct thread_clock *clock, uint64_t mean_period, unsigned short random[3])
{
    if (clock->ticks < TICKS_PER_PERIOD)
        return false;
    clock->ticks = 0;
    clock->period = (uint64_t)((double)mean_period / (0.8 + 0.4 * erand48(random)));
    ioctl(clock->fd, PERF_EVENT_IOC_PERIOD, &clock->period); /* which restarts the timer */
    clock->next_tick = thread_clock_count(clock) + clock->period;
    clock->due = clock_now() + clock->period + TICK_IS_LATE;
    return true;
}
