#include "agent/surroundings/surroundings_record.h"

#include <unistd.h>

void reading_write(const struct surroundings_reading *reading, enum ring_counter type,
                   struct stack_thread *thread, const char *label, uint64_t value)
{
    encoder_write_counter(reading->encoder, &(struct stack_counter){.type = type,
                                                                    .label = label,
                                                                    .thread = thread,
                                                                    .device = -1,
                                                                    .value = value,
                                                                    .time = reading->time,
                                                                    .span = reading->span});
}

void reading_write_cpus(const struct surroundings_reading *reading, enum ring_counter type,
                        struct stack_thread *thread, const struct cpu_set *cpus)
{
    unsigned count = cpu_set_count(cpus);
    if (count)
        reading_write(reading, type, thread, cpu_set_list(cpus).text, count);
}

char *reading_text(int fd, char *text, size_t size)
{
    ssize_t length = fd < 0 ? 0 : pread(fd, text, size - 1, 0);
    text[length > 0 ? length : 0] = '\0';
    return text;
}

struct stack_thread *reading_thread_of(struct process *process)
{
    struct stack_thread *first = process_known_thread(process, process->described.pid);
    return first || !process->threads.count ? first : &process->threads.items[0].described;
}
