#include "agent/output.h"

#include "common/alloc.h"
#include "common/clock.h"
#include "common/draft.h"
#include "common/text.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#define START_WAIT_MAX (5 * SECOND)
#define START_POLL_MS 5

int output_prepare(struct output *output, const char *path, bool makes_folder, struct error *error)
{
    const struct file_type *named = file_type_of_name(path);
    AUTO_FREE char *self = realpath("/proc/self/exe", NULL);
    int folder_length = self ? (int)(text_basename(self) - self) : 0;
    *output =
        (struct output){.path = path,
                        .type = named ? named : file_type_named("prof"),
                        .viewer = alloc_printf("%.*sprofview", folder_length, self ? self : ""),
                        .in_place = -1,
                        .starting = -1};
    if (access(output->viewer, X_OK) < 0)
        return error_set(error, "-o needs %s, which is not there; keep the two programs together",
                         output->viewer);
    AUTO_DESTINATION struct destination destination = {0};
    if (destination_init(&destination, path, output->type, makes_folder, error) < 0 ||
        destination_check(&destination, error) < 0)
        return -1;
    if (destination.is_in_place) {
        output->in_place = destination_open(&destination, error);
        return output->in_place < 0 ? -1 : 0;
    }
    AUTO_DRAFT struct draft trial = {0};
    return draft_init(&trial, &destination, error);
}

/* Returns zero or an errno. */
static int spawn_viewer(struct output *output, const char *ring_name, const char *path, int out)
{
    /* In a group of its own, so that Ctrl-C ends the run and only then the recording. The signals
     * that we block stay blocked until it is ready for them. */
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, out, STDOUT_FILENO);
    const char *arguments[] = {output->viewer, "--stream", "-f", output->type->name, "-o", path,
                               "--",           ring_name,  NULL};
    signal(SIGCHLD, SIG_DFL);
    int cause = posix_spawn(&output->pid, output->viewer, &actions, &attributes,
                            (char *const *)arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return cause;
}

/* The viewer closes its stdout when the file is in place. */
static int spawn_for_file(struct output *output, const char *ring_name)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return errno;
    int cause = spawn_viewer(output, ring_name, output->path, ends[1]);
    close(ends[1]);
    output->starting = ends[0];
    output->start_due = clock_now() + START_WAIT_MAX;
    return cause;
}

int output_start(struct output *output, const char *ring_name, struct error *error)
{
    int cause = output->in_place < 0 ? spawn_for_file(output, ring_name)
                                     : spawn_viewer(output, ring_name, "-", output->in_place);
    return cause ? error_set(error, "cannot record to %s: %s", output->path, strerror(cause)) : 0;
}

bool output_is_starting(const struct output *output)
{
    return clock_now() < output->start_due &&
           poll(&(struct pollfd){.fd = output->starting}, 1, START_POLL_MS) <= 0;
}

static bool reap(struct output *output, int flags)
{
    int status = 0;
    if (!output->pid || waitpid(output->pid, &status, flags) == 0)
        return false;
    output->pid = 0;
    output->has_failed = status != 0;
    return true;
}

bool output_has_failed(struct output *output)
{
    bool has_ended = reap(output, WNOHANG);
    output->has_failed |= has_ended;
    return has_ended;
}

bool output_finish(struct output *output, bool must_stay)
{
    if (!output->viewer)
        return true;
    /* If its disk never takes the rest, Ctrl-C must still end us. It then goes on by itself. */
    sigset_t none, blocked;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, must_stay ? NULL : &none, &blocked);
    reap(output, 0);
    sigprocmask(SIG_SETMASK, &blocked, NULL);
    close_indirect(&output->in_place);
    close_indirect(&output->starting);
    free(output->viewer);
    return !output->has_failed;
}
