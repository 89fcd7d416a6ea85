/* A library for jobs to load. It is built twice, alike but for the name that SPIN stands for. */
#include <stdint.h>
#include <time.h>
#include <unistd.h>

#define GAP_MIN_NS 1000

void work(void);
void *work_forever(void *unused);
void call_back(void (*function)(int), int argument);
void *call_back_after_input(void *function);
int64_t time_lost(int64_t duration);

static __attribute__((noinline)) void SPIN(void)
{
    for (volatile int i = 0; i < 1000000; i++)
        continue;
}

void work(void)
{
    SPIN();
}

void *work_forever(void *unused)
{
    for (;;)
        work();
    return unused;
}

void call_back(void (*function)(int), int argument)
{
    function(argument);
}

/* For a native thread: it waits for input, and then sleeps and calls back by turns. */
void *call_back_after_input(void *function)
{
    char byte;
    if (read(STDIN_FILENO, &byte, 1) == 1)
        while (usleep(10000) == 0)
            call_back(function, 0);
    return NULL;
}

static int64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

/* Reads the clock for that many nanoseconds, and returns how many of them it was not running. */
int64_t time_lost(int64_t duration)
{
    int64_t lost = 0;
    for (int64_t last = now(), end = last + duration; last < end;) {
        int64_t next = now();
        lost += next - last > GAP_MIN_NS ? next - last : 0;
        last = next;
    }
    return lost;
}
