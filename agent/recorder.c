#include "agent/recorder.h"

#include "agent/ring/reader_access.h"
#include "common/alloc.h"
#include "common/text.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static char *viewer_beside_us(void)
{
    AUTO_FREE char *self = realpath("/proc/self/exe", NULL);
    return self ? alloc_printf("%.*sprofview", (int)(text_basename(self) - self), self)
                : alloc_string("profview");
}

static int open_file(struct recorder *recorder)
{
    if (strcmp(recorder->path, "-") == 0)
        return fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    int fd = open(recorder->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    recorder->has_made_file = fd >= 0;
    return fd >= 0 || errno != EEXIST ? fd : open(recorder->path, O_WRONLY | O_CLOEXEC);
}

int recorder_prepare(struct recorder *recorder, const char *path, struct error *error)
{
    *recorder = (struct recorder){.path = path, .viewer = viewer_beside_us(), .file = -1};
    if (access(recorder->viewer, X_OK) < 0)
        return error_set(error, "-o needs %s, which is not there; keep the two programs together",
                         recorder->viewer);
    recorder->file = open_file(recorder);
    if (recorder->file < 0)
        return error_set(error, "cannot write %s: %s; choose another file for -o", path,
                         strerror(errno));
    return isatty(recorder->file)
               ? error_set(error, "a recording is not for a terminal; give -o a file")
               : 0;
}

static bool make_private_and_empty(const struct recorder *recorder)
{
    struct stat status;
    if (strcmp(recorder->path, "-") == 0 || fstat(recorder->file, &status) < 0 ||
        !S_ISREG(status.st_mode))
        return true;
    fchmod(recorder->file, 0600);
    if (recorder->has_made_file)
        reader_access_give(recorder->file);
    return ftruncate(recorder->file, 0) == 0;
}

int recorder_start(struct recorder *recorder, const char *ring_path, struct error *error)
{
    /* In a group of its own, so that Ctrl-C ends the run and only then the recording. */
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, recorder->file, STDOUT_FILENO);
    char *arguments[] = {recorder->viewer, "--stream", "--", (char *)ring_path, NULL};
    signal(SIGCHLD, SIG_DFL);
    int cause = make_private_and_empty(recorder)
                    ? posix_spawn(&recorder->pid, recorder->viewer, &actions, &attributes,
                                  arguments, environ)
                    : errno;
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return cause ? error_set(error, "cannot record to %s: %s", recorder->path, strerror(cause)) : 0;
}

static bool reap(struct recorder *recorder, int flags)
{
    int status = 0;
    if (!recorder->pid || waitpid(recorder->pid, &status, flags) == 0)
        return false;
    recorder->pid = 0;
    recorder->has_failed = status != 0;
    return true;
}

bool recorder_has_failed(struct recorder *recorder)
{
    bool has_ended = reap(recorder, WNOHANG);
    recorder->has_failed |= has_ended;
    return has_ended;
}

bool recorder_finish(struct recorder *recorder, bool run_has_failed)
{
    if (!recorder->viewer)
        return true;
    if (run_has_failed && recorder->has_made_file)
        unlink(recorder->path);
    reap(recorder, 0);
    close_indirect(&recorder->file);
    free(recorder->viewer);
    return !recorder->has_failed;
}
