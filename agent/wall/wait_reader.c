#include "agent/wall/wait_reader.h"

#include "agent/python/walker.h"
#include "common/clock.h"

struct wait_reader {
    struct python_walker *walker;
    struct kernel_stacks *kernel;
    struct capture_sample sample;
    uint8_t stack[CAPTURE_STACK_MAX];
};

struct wait_reader *wait_reader_create(struct kernel_stacks *kernel)
{
    struct wait_reader *reader = alloc_zeroed(sizeof(*reader));
    reader->walker = python_walker_create();
    reader->kernel = kernel;
    return reader;
}

void wait_reader_destroy(struct wait_reader *reader)
{
    python_walker_destroy(reader->walker);
    free(reader);
}

static bool read_user(struct wait_reader *reader, struct process *process,
                      const struct capture_slot *slot)
{
    struct capture_sample *sample = &reader->sample;
    memcpy(sample->registers, slot->registers, sizeof(sample->registers));
    sample->thread_pointer = slot->thread_pointer;
    sample->probes = slot->probes;
    capture_measure_stack(sample, slot->main_top);
    size_t size = memory_read_some((pid_t)slot->tid, sample->stack_address, reader->stack,
                                   sample->stack_size);
    if (size < sample->stack_size)
        sample->flags &= ~CAPTURE_MAIN_STACK;
    sample->stack_offset =
        offsetof(struct wait_reader, stack) - offsetof(struct wait_reader, sample);
    sample->stack_size = size;
    if (size)
        python_walker_capture(reader->walker, &process->interpreter, sample);
    return size;
}

const struct capture_sample *wait_reader_read(struct wait_reader *reader, struct process *process,
                                              const struct capture_slot *slot)
{
    struct capture_sample *sample = &reader->sample;
    memset(sample, 0, offsetof(struct capture_sample, registers));
    sample->record = (struct capture_record){clock_now(), CAPTURE_SAMPLE, slot->pid};
    sample->tid = slot->tid;
    memcpy(sample->thread_name, slot->name, sizeof(sample->thread_name));
    if (!slot->main_top)
        sample->flags = CAPTURE_NO_USER_STACK;
    else if (!read_user(reader, process, slot))
        return NULL;
    /* Those of a thread that waits for a CPU are of the interrupt that took it off. */
    if (ACTIVITY_STATE(slot->activity) != CAPTURE_RUNNABLE)
        kernel_stack_read(reader->kernel, sample);
    return slot->main_top || sample->kernel_count ? sample : NULL;
}
