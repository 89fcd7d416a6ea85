#include "viewer/names/debuginfod.h"

#include "common/alloc.h"
#include "common/error.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define CLIENT "libdebuginfod.so.1"
#define EXIT_NO_CLIENT 3
#define STOP_CHECK_MS 20

static bool is_missing;

bool debuginfod_is_configured(void)
{
    const char *servers = getenv("DEBUGINFOD_URLS");
    return servers && *servers;
}

bool debuginfod_is_missing(void)
{
    return __atomic_load_n(&is_missing, __ATOMIC_RELAXED);
}

/* The functions are as <elfutils/debuginfod.h> declares them. Returns an exit status. */
static int fetch_and_tell(struct span build_id, int out)
{
    void *library = dlopen(CLIENT, RTLD_NOW);
    void *(*begin)(void) = library ? dlsym(library, "debuginfod_begin") : NULL;
    int (*find)(void *client, const unsigned char *build_id, int size, char **path) =
        library ? dlsym(library, "debuginfod_find_debuginfo") : NULL;
    if (!begin || !find)
        return EXIT_NO_CLIENT;
    void *client = begin();
    char *path = NULL;
    bool is_found = client && find(client, build_id.data, (int)build_id.size, &path) >= 0;
    return is_found && write(out, path, strlen(path)) > 0 ? EXIT_DONE : EXIT_FAILED;
}

/* In a process of its own, which can be ended at once. If the client is asked to give up instead,
 * it takes a second to, and then notes in the user's cache that the server has no such file. */
char *debuginfod_fetch(struct span build_id, const struct work_queue *queue)
{
    int ends[2];
    if (debuginfod_is_missing() || pipe2(ends, O_CLOEXEC) < 0)
        return NULL;
    AUTO_CLOSE int answer = ends[0];
    pid_t child = fork();
    if (child == 0)
        _exit(prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 ? EXIT_FAILED
                                                   : fetch_and_tell(build_id, ends[1]));
    close(ends[1]);
    if (child < 0)
        return NULL;
    while (poll(&(struct pollfd){answer, POLLIN, 0}, 1, STOP_CHECK_MS) <= 0)
        if (work_queue_is_stopping(queue))
            kill(child, SIGKILL);
    char path[PATH_MAX];
    ssize_t size = read(answer, path, sizeof(path));
    int status = 0;
    waitpid(child, &status, 0);
    if (WIFEXITED(status) && WEXITSTATUS(status) == EXIT_NO_CLIENT)
        __atomic_store_n(&is_missing, true, __ATOMIC_RELAXED);
    return size > 0 ? alloc_copy(path, size) : NULL;
}
