/* Holds that many sleeping children: `crowd COUNT`. It says "ready", waits for a line, makes them,
 * and says "ready" again. They share its memory, which makes them cheap, and end with it. */
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#define STACK_SIZE 8192

static int stay(void *unused)
{
    (void)unused;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    return pause();
}

static void say_ready_and_wait(void)
{
    puts("ready");
    fflush(stdout);
    getchar();
}

int main(int count, char **arguments)
{
    size_t wanted = count > 1 ? strtoul(arguments[1], NULL, 10) : 0;
    char *stacks = calloc(wanted + 1, STACK_SIZE);
    say_ready_and_wait();
    for (size_t i = 1; stacks && i <= wanted; i++)
        if (clone(stay, stacks + i * STACK_SIZE, CLONE_VM | SIGCHLD, NULL) < 0)
            exit(EXIT_FAILURE);
    say_ready_and_wait();
    exit(EXIT_SUCCESS);
}
