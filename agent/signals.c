#include "agent/signals.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>

static sigset_t set_of(int first, int second, int third)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, first);
    sigaddset(&set, second);
    sigaddset(&set, third);
    return set;
}

#define STOPS set_of(SIGTSTP, SIGTTIN, SIGTTOU)

/* A fault of our own still ends us: the kernel does not let that be ignored. */
static void ignore_all_but(const sigset_t *caught)
{
    for (int number = 1; number <= SIGRTMAX; number++) {
        struct sigaction action;
        if (!sigismember(caught, number) && number != SIGCHLD &&
            sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_DFL)
            signal(number, SIG_IGN);
    }
}

int signals_catch(enum signals_place place, int *fd, struct error *error)
{
    sigset_t signals;
    sigemptyset(&signals);
    if (place != SIGNALS_ABOVE_COMMAND) {
        signals = STOPS;
        sigaddset(&signals, SIGINT);
        struct sigaction hang_up;
        if (sigaction(SIGHUP, NULL, &hang_up) == 0 && hang_up.sa_handler != SIG_IGN) /* nohup */
            sigaddset(&signals, SIGHUP);
    }
    sigaddset(&signals, SIGTERM);
    if (place != SIGNALS_APART)
        ignore_all_but(&signals);
    sigprocmask(SIG_SETMASK, &signals, NULL);
    signal(SIGPIPE, SIG_IGN);
    *fd = signalfd(-1, &signals, SFD_CLOEXEC);
    return *fd >= 0 ? 0 : error_set(error, "cannot catch signals: %s", strerror(errno));
}

int signals_take_ending(void)
{
    sigset_t endings = set_of(SIGINT, SIGTERM, SIGHUP);
    int number = sigtimedwait(&endings, NULL, &(struct timespec){0});
    return number > 0 ? number : 0;
}

bool signals_ask_to_suspend(void)
{
    sigset_t pending, stops = STOPS;
    sigpending(&pending);
    sigandset(&pending, &pending, &stops);
    return !sigisemptyset(&pending);
}

/* The signal has been left pending, so that a SIGCONT which has come since has cancelled it. */
void signals_suspend(void)
{
    sigset_t stops = STOPS;
    sigprocmask(SIG_UNBLOCK, &stops, NULL);
    sigprocmask(SIG_BLOCK, &stops, NULL);
}
