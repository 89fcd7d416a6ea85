/* Ordinary native jobs. Each says "ready", and runs until it is killed.
 *
 *   native recurse DEPTH          spins at that depth
 *   native periodic NANOSECONDS   spends 30% of each such period in one function, 70% in another
 *   native lopsided NANOSECONDS   the same, with a large stack under the second
 *   native swap LIBRARY...        on each line of input, loads the next in place of the last
 *   native orphan                 its first thread exits, and a second one spins
 *   native probed                 spins inside a call that has a return probe on it
 */
#include <dlfcn.h>
#include <linux/perf_event.h>
#include <poll.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#if __has_attribute(noipa)
#define KEPT static __attribute__((noipa))
#else
#define KEPT static __attribute__((noinline))
#endif

static volatile int keep_going = 1;

static void say(const char *line)
{
    puts(line);
    fflush(stdout);
}

KEPT void *spin(void *unused)
{
    say("ready");
    while (keep_going)
        continue;
    return unused;
}

KEPT void recurse(long depth)
{
    if (depth > 1)
        recurse(depth - 1);
    else
        spin(NULL);
}

static inline __attribute__((always_inline)) void spin_while_phase(long period, long from, long to)
{
    for (long phase = from; phase >= from && phase < to;) {
        struct timespec now;
        clock_gettime(CLOCK_MONOTONIC, &now);
        phase = (now.tv_sec * 1000000000 + now.tv_nsec) % period;
    }
}

KEPT void early_phase(long period)
{
    spin_while_phase(period, 0, period * 3 / 10);
}

KEPT void late_phase(long period)
{
    spin_while_phase(period, period * 3 / 10, period);
}

KEPT void late_phase_on_large_stack(long period)
{
    volatile char room[80 << 10];
    for (size_t at = 0; at < sizeof(room); at += 1024)
        room[at] = 0;
    late_phase(period);
}

static void periodic(long period, void (*late)(long))
{
    say("ready");
    while (keep_going) {
        early_phase(period);
        late(period);
    }
}

/* The caller's name tells which library was loaded at the time. */
#define CALLER(name)                                        \
    KEPT void name(void (*work)(void))                      \
    {                                                       \
        while (!poll(&(struct pollfd){0, POLLIN, 0}, 1, 0)) \
            work();                                         \
    }

CALLER(call_even_library)
CALLER(call_odd_library)

static void swap(char **paths)
{
    char line[8];
    say("ready");
    for (int i = 0; paths[i] && fgets(line, sizeof(line), stdin); i++) {
        void *library = dlopen(paths[i], RTLD_NOW);
        void *work = library ? dlsym(library, "work") : NULL;
        if (!work)
            exit(1);
        printf("%p\n", work);
        fflush(stdout);
        (i % 2 ? call_odd_library : call_even_library)((void (*)(void))work);
        dlclose(library);
    }
}

KEPT void probed(void)
{
    spin(NULL);
}

extern const char __executable_start[]; // NOLINT(bugprone-reserved-identifier): the linker's

static void probe_and_spin(void)
{
    char type[16];
    FILE *file = fopen("/sys/bus/event_source/devices/uprobe/type", "re");
    if (!file || !fgets(type, sizeof(type), file))
        exit(1);
    fclose(file);
    struct perf_event_attr probe = {
        .type = strtoul(type, NULL, 10),
        .size = sizeof(probe),
        .config = 1, /* on return */
        .uprobe_path = (uintptr_t) "/proc/self/exe",
        .probe_offset = (const char *)probed - __executable_start,
    };
    if (syscall(SYS_perf_event_open, &probe, 0, -1, -1, 0) < 0)
        exit(1);
    probed();
}

int main(int argc, char **argv)
{
    const char *job = argc > 1 ? argv[1] : "";
    long number = argc > 2 ? strtol(argv[2], NULL, 10) : 1;
    pthread_t thread;
    if (strcmp(job, "recurse") == 0)
        recurse(number);
    else if (strcmp(job, "periodic") == 0)
        periodic(number, late_phase);
    else if (strcmp(job, "lopsided") == 0)
        periodic(number, late_phase_on_large_stack);
    else if (strcmp(job, "swap") == 0)
        swap(argv + 2);
    else if (strcmp(job, "probed") == 0)
        probe_and_spin();
    else if (strcmp(job, "orphan") == 0 && pthread_create(&thread, NULL, spin, NULL) == 0)
        pthread_exit(NULL);
    else
        return 2;
    return 0;
}
