/* Jobs that wait. Each says "ready", and runs until it is killed.
 *
 *   waits phases MICROSECONDS   in each such period computes 30%, sleeps 50%, and waits 20% on a
 *                               pipe; answers SIGUSR1 with the seconds that each has taken
 *   waits naps MICROSECONDS     sleeps that long in one function, and a quarter of it in another;
 *                               answers SIGUSR1 likewise
 *   waits crowd COUNT           computes beside that many idle threads
 *   waits deadlock              sleeps, beside an idle thread and one that is stuck on a mutex
 *   waits vfork                 is in uninterruptible sleep, for a child that never ends
 *   waits switches              two threads wake each other; for each line of input, a count of
 *                               switches, it prints the seconds that they took
 */
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#if __has_attribute(noipa)
#define KEPT static __attribute__((noipa))
#else
#define KEPT static __attribute__((noinline))
#endif

static int request[2], reply[2];
static volatile sig_atomic_t report_is_wanted;

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void ready(void)
{
    puts("ready");
    fflush(stdout);
}

static void start_thread(void *(*work)(void *))
{
    pthread_t thread;
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 64 << 10);
    if (pthread_create(&thread, &small, work, NULL) != 0)
        exit(1);
}

KEPT void compute(long microseconds)
{
    for (double end = now() + (double)microseconds / 1e6; now() < end;)
        for (volatile int i = 0; i < 1000; i++)
            continue;
}

KEPT void nap(long microseconds)
{
    usleep(microseconds);
}

KEPT void doze(long microseconds)
{
    usleep(microseconds);
}

KEPT void wait_on_pipe(long microseconds)
{
    if (write(request[1], &microseconds, sizeof(long)) < 0 || read(reply[0], &microseconds, 1) < 0)
        exit(1);
}

static void *answer(void *unused)
{
    for (long delay; read(request[0], &delay, sizeof(delay)) > 0;)
        if ((delay && usleep(delay) < 0) || write(reply[1], "", 1) < 0)
            break;
    return unused;
}

static void want_report(int number)
{
    (void)number;
    report_is_wanted = 1;
}

static void report_if_wanted(const double taken[3])
{
    if (!report_is_wanted)
        return;
    report_is_wanted = 0;
    printf("%f %f %f\n", taken[0], taken[1], taken[2]);
    fflush(stdout);
}

static void phases(long period)
{
    static void (*const steps[])(long) = {compute, nap, wait_on_pipe};
    static const long tenths[] = {3, 5, 2};
    double taken[3] = {0};
    signal(SIGUSR1, want_report);
    ready();
    for (double last = now();;) {
        for (int i = 0; i < 3; i++) {
            steps[i](period * tenths[i] / 10);
            double next = now();
            taken[i] += next - last;
            last = next;
        }
        report_if_wanted(taken);
    }
}

static void naps(long microseconds)
{
    double taken[3] = {0};
    signal(SIGUSR1, want_report);
    for (ready();; report_if_wanted(taken)) {
        double start = now();
        nap(microseconds);
        double between = now();
        doze(microseconds / 4);
        taken[0] += between - start;
        taken[1] += now() - between;
    }
}

static void *idle(void *unused)
{
    pause();
    return unused;
}

static void crowd(long count)
{
    while (count-- > 0)
        start_thread(idle);
    for (ready();;)
        compute(1000);
}

static void *lock_twice(void *unused)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    while (pthread_mutex_lock(&mutex) == 0)
        continue;
    return unused;
}

static void deadlock(void)
{
    start_thread(idle);
    start_thread(lock_twice);
    ready();
    pause();
}

static void switches(void)
{
    char line[32];
    for (ready(); fgets(line, sizeof(line), stdin); fflush(stdout)) {
        double start = now();
        for (long left = strtol(line, NULL, 10); left > 0; left -= 2)
            wait_on_pipe(0);
        printf("%f\n", now() - start);
    }
}

KEPT void wait_for_child(void)
{
    ready();
    if (vfork() == 0) // NOLINT(clang-analyzer-security.insecureAPI.vfork)
        pause();      // NOLINT(clang-analyzer-unix.Vfork)
    _exit(1);
}

int main(int argc, char **argv)
{
    const char *job = argc > 1 ? argv[1] : "";
    long number = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    if (pipe(request) < 0 || pipe(reply) < 0)
        return 1;
    if (strcmp(job, "phases") == 0 || strcmp(job, "switches") == 0)
        start_thread(answer);
    if (strcmp(job, "phases") == 0)
        phases(number);
    else if (strcmp(job, "naps") == 0)
        naps(number);
    else if (strcmp(job, "crowd") == 0)
        crowd(number);
    else if (strcmp(job, "deadlock") == 0)
        deadlock();
    else if (strcmp(job, "vfork") == 0)
        wait_for_child();
    else if (strcmp(job, "switches") == 0)
        switches();
    return 2;
}
