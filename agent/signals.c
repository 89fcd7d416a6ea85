#include "agent/signals.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

int signals_catch(int *fd, struct error *error)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGTSTP);
    sigaddset(&signals, SIGTTIN);
    sigaddset(&signals, SIGTTOU);
    struct sigaction hang_up;
    if (sigaction(SIGHUP, NULL, &hang_up) == 0 && hang_up.sa_handler != SIG_IGN) /* as by nohup */
        sigaddset(&signals, SIGHUP);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    signal(SIGPIPE, SIG_IGN);
    *fd = signalfd(-1, &signals, SFD_CLOEXEC);
    return *fd >= 0 ? 0 : error_set(error, "cannot catch signals: %s", strerror(errno));
}

int signals_take(int fd)
{
    struct signalfd_siginfo received;
    return read(fd, &received, sizeof(received)) == sizeof(received) ? (int)received.ssi_signo : 0;
}

bool signals_ask_to_end(void)
{
    sigset_t pending;
    sigpending(&pending);
    return sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM);
}

bool signal_suspends(int number)
{
    return number == SIGTSTP || number == SIGTTIN || number == SIGTTOU;
}

void signals_suspend(int number)
{
    sigset_t stop;
    sigemptyset(&stop);
    sigaddset(&stop, number);
    raise(number);
    sigprocmask(SIG_UNBLOCK, &stop, NULL);
    sigprocmask(SIG_BLOCK, &stop, NULL);
}

void signals_ignore_user_defined(void)
{
    signal(SIGUSR1, SIG_IGN);
    signal(SIGUSR2, SIG_IGN);
}
