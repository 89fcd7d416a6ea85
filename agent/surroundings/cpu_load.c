#include "agent/surroundings/cpu_load.h"

#include "agent/surroundings/surroundings_record.h"
#include "common/clock.h"
#include "common/minmax.h"

#include <ctype.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#define TEXT_SIZE_FIRST 4096
#define TEXT_SIZE_MAX (2 << 20)

void cpu_load_init(struct cpu_load *load)
{
    *load = (struct cpu_load){.fd = open("/proc/stat", O_RDONLY | O_CLOEXEC)};
    struct statfs system;
    if (load->fd >= 0 && (fstatfs(load->fd, &system) < 0 || system.f_type != PROC_SUPER_MAGIC)) {
        close(load->fd);
        load->fd = -1;
    }
    array_make_room(&load->text, TEXT_SIZE_FIRST);
}

void cpu_load_deinit(struct cpu_load *load)
{
    close_indirect(&load->fd);
    array_deinit(&load->text);
    array_deinit(&load->times);
}

/* The ticks are: user, nice, system, idle, iowait, irq, softirq, steal. */
static struct cpu_times parse_times(char *fields, uint64_t tick)
{
    uint64_t ticks[8];
    for (size_t i = 0; i < COUNT_OF(ticks); i++)
        ticks[i] = strtoull(fields, &fields, 10);
    return (struct cpu_times){(ticks[0] + ticks[1] + ticks[2] + ticks[5] + ticks[6]) * tick,
                              (ticks[3] + ticks[4]) * tick, ticks[7] * tick};
}

bool cpu_load_parse(struct cpu_load *load, const char *text, const struct cpu_set *cpus,
                    uint64_t now, struct cpu_times *spent)
{
    uint64_t tick = SECOND / sysconf(_SC_CLK_TCK), span = now - load->read_at, whole = 0;
    struct cpu_set were_online = load->online;
    struct cpu_times sum = {0};
    load->online = (struct cpu_set){0};
    load->read_at = now;
    for (const char *line = text; (line = strstr(line, "\ncpu")) && isdigit((unsigned char)line[4]);
         line++) {
        char *fields;
        uint64_t cpu = strtoull(line + 4, &fields, 10);
        if (cpu >= CPU_SET_CPUS)
            break;
        struct cpu_times times = parse_times(fields, tick),
                         *before = array_reach(&load->times, cpu);
        cpu_set_add(&load->online, cpu);
        if (cpu_set_has(cpus, cpu) && cpu_set_has(&were_online, cpu)) {
            sum.busy += sub_sat(times.busy, before->busy);
            sum.idle += sub_sat(times.idle, before->idle);
            sum.stolen += sub_sat(times.stolen, before->stolen);
            whole += span;
        }
        *before = times;
    }
    /* The kernel measures idle and stolen time, but only samples the rest at its ticks. */
    uint64_t idle = min_u64(sum.idle, whole), stolen = min_u64(sum.stolen, whole - idle);
    *spent = (struct cpu_times){whole - idle - stolen, idle, stolen};
    return sum.busy + sum.idle + sum.stolen > whole / 2 && whole;
}

bool cpu_load_read(struct cpu_load *load, const struct cpu_set *cpus, uint64_t now,
                   struct cpu_times *spent)
{
    /* The lines of the CPUs come first, and the rest may be long. */
    while (strlen(reading_text(load->fd, load->text.items, load->text.capacity)) + 1 ==
               load->text.capacity &&
           !strstr(load->text.items, "\nintr ") && load->text.capacity < TEXT_SIZE_MAX)
        array_make_room(&load->text, 2 * load->text.capacity);
    return cpu_load_parse(load, load->text.items, cpus, now, spent);
}
