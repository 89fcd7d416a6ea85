#include "agent/process/process_counters.h"

const struct process_meter process_meters[] = {{0}};

void process_counters_write(const struct process_meter *meters, struct process *const *processes,
                            size_t count, struct encoder *encoder, uint64_t *read_at)
{
    uint64_t now = clock_now(), span = *read_at ? now - *read_at : 0;
    if (*read_at && now < *read_at + SECOND)
        return;
    *read_at = now;
    for (const struct process_meter *meter = meters; meter->measure; meter++)
        for (size_t i = 0; i < count; i++) {
            struct stack_counter counter = {meter->type, .device = -1, .time = now, .span = span};
            if (processes[i]->ended_in_round || !meter->measure(processes[i], &counter.value))
                continue;
            const struct stack_process *described = &processes[i]->described;
            counter.thread = process_thread(processes[i], described->pid, described->name, false);
            encoder_write_counter(encoder, &counter);
        }
}
