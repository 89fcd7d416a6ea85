#include "agent/output.h"

#include "agent/ring/reader_access.h"
#include "common/alloc.h"
#include "common/destination.h"
#include "common/text.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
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

static int open_file(struct output *output, struct error *error)
{
    const char *path = output->path;
    bool is_stdout = strcmp(path, "-") == 0;
    output->file = is_stdout ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)
                             : open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    output->has_made_file = !is_stdout && output->file >= 0;
    if (output->file < 0 && errno == EEXIST) {
        AUTO_CLOSE int handle = -1;
        if (destination_find(path, false, &handle, error) < 0)
            return -1;
        AUTO_FREE char *found = alloc_printf("/proc/self/fd/%d", handle);
        output->file = open(found, O_WRONLY | O_CLOEXEC);
    }
    if (output->file < 0)
        return error_set(error, "cannot write %s: %s; choose another file for -o", path,
                         strerror(errno));
    /* Ours until the viewer takes it, which holds it for as long as it writes. */
    if (fcntl(output->file, F_SETLK, &(struct flock){.l_type = F_WRLCK}) < 0 &&
        (errno == EAGAIN || errno == EACCES)) {
        output->has_made_file = false;
        return error_set(error, "%s is still being recorded; choose another file for -o", path);
    }
    return isatty(output->file)
               ? error_set(error, "a recording is not for a terminal; give -o a file")
               : 0;
}

static void remove_file(struct output *output)
{
    unlink(output->path);
    close(output->file);
    output->file = -1;
    output->has_made_file = false;
}

/* The agents of other nodes may be doing the same. */
static int make_folder(const char *path, struct error *error)
{
    AUTO_FREE char *copy = alloc_string(path);
    const char *folder = dirname(copy);
    if (mkdir(folder, 0700) < 0)
        return errno == EEXIST
                   ? 0
                   : error_set(error, "cannot make the folder %s: %s; choose another for -o",
                               folder, strerror(errno));
    AUTO_CLOSE int fd = open(folder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (fd >= 0)
        reader_access_give(fd);
    return 0;
}

int output_prepare(struct output *output, const char *path, bool makes_folder, struct error *error)
{
    *output = (struct output){.path = path, .viewer = viewer_beside_us(), .file = -1};
    if (access(output->viewer, X_OK) < 0)
        return error_set(error, "-o needs %s, which is not there; keep the two programs together",
                         output->viewer);
    if ((makes_folder && make_folder(path, error) < 0) || open_file(output, error) < 0)
        return -1;
    if (output->has_made_file) /* or a kill before the start would leave it empty */
        remove_file(output);
    return 0;
}

static bool hand_file_over(const struct output *output)
{
    struct stat status;
    fcntl(output->file, F_SETLK, &(struct flock){.l_type = F_UNLCK});
    if (strcmp(output->path, "-") == 0 || fstat(output->file, &status) < 0 ||
        !S_ISREG(status.st_mode))
        return true;
    fchmod(output->file, 0600);
    if (output->has_made_file)
        reader_access_give(output->file);
    return ftruncate(output->file, 0) == 0;
}

int output_start(struct output *output, const char *ring_name, struct error *error)
{
    if (output->file < 0 && open_file(output, error) < 0)
        return -1;
    /* In a group of its own, so that Ctrl-C ends the run and only then the recording. The signals
     * that we block stay blocked until it is ready for them. */
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output->file, STDOUT_FILENO);
    char *arguments[] = {output->viewer, "--stream", "--", (char *)ring_name, NULL};
    signal(SIGCHLD, SIG_DFL);
    int cause = hand_file_over(output) ? posix_spawn(&output->pid, output->viewer, &actions,
                                                     &attributes, arguments, environ)
                                       : errno;
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return cause ? error_set(error, "cannot record to %s: %s", output->path, strerror(cause)) : 0;
}

static bool reap(struct output *output, int flags)
{
    int status = 0;
    if (!output->pid || waitpid(output->pid, &status, flags) == 0)
        return false;
    output->pid = 0;
    output->has_failed = status != 0;
    if (output->has_made_file && lseek(output->file, 0, SEEK_END) == 0)
        remove_file(output);
    return true;
}

bool output_has_failed(struct output *output)
{
    bool has_ended = reap(output, WNOHANG);
    output->has_failed |= has_ended;
    return has_ended;
}

bool output_finish(struct output *output, bool run_has_failed, bool must_stay)
{
    if (!output->viewer)
        return true;
    if (run_has_failed && output->has_made_file)
        remove_file(output);
    /* If its disk never takes the rest, Ctrl-C must still end us. It then goes on by itself. */
    sigset_t none, blocked;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, must_stay ? NULL : &none, &blocked);
    reap(output, 0);
    sigprocmask(SIG_SETMASK, &blocked, NULL);
    close_indirect(&output->file);
    free(output->viewer);
    return !output->has_failed;
}
