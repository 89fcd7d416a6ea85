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

int signals_catch(int *fd, struct error *error)
{
    sigset_t signals = STOPS;
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    struct sigaction hang_up;
    if (sigaction(SIGHUP, NULL, &hang_up) == 0 && hang_up.sa_handler != SIG_IGN) /* as by nohup */
        sigaddset(&signals, SIGHUP);
    sigprocmask(SIG_BLOCK, &signals, NULL);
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

bool signals_ask_to_end(void)
{
    sigset_t pending;
    sigpending(&pending);
    return sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM);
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

void signals_ignore_user_defined(void)
{
    signal(SIGUSR1, SIG_IGN);
    signal(SIGUSR2, SIG_IGN);
}
