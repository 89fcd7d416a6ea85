#include "viewer/names/debuginfod.h"

#include "common/alloc.h"

#include <dlfcn.h>
#include <pthread.h>

/* As <elfutils/debuginfod.h> declares them. */
static struct {
    void *(*begin)(void);
    void (*end)(void *client);
    int (*find_debuginfo)(void *client, const unsigned char *build_id, int size, char **path);
    void (*set_progressfn)(void *client, int (*progress)(void *client, long done, long all));
    void (*set_user_data)(void *client, const void *data);
    const void *(*get_user_data)(void *client);
    bool is_missing;
} library;

static void load(void)
{
    void *handle = dlopen("libdebuginfod.so.1", RTLD_NOW);
#define FIND(name) (library.name = dlsym(handle, "debuginfod_" #name))
    bool is_whole = handle && FIND(begin) && FIND(end) && FIND(find_debuginfo) &&
                    FIND(set_progressfn) && FIND(set_user_data) && FIND(get_user_data);
    __atomic_store_n(&library.is_missing, !is_whole, __ATOMIC_RELAXED);
}

bool debuginfod_is_configured(void)
{
    const char *servers = getenv("DEBUGINFOD_URLS");
    return servers && *servers;
}

bool debuginfod_is_missing(void)
{
    return __atomic_load_n(&library.is_missing, __ATOMIC_RELAXED);
}

static int should_give_up(void *client, long done, long all)
{
    (void)done, (void)all;
    return chores_are_stopping(library.get_user_data(client));
}

char *debuginfod_fetch(struct span build_id, const struct chores *chores)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    void *client = debuginfod_is_missing() ? NULL : library.begin();
    if (!client)
        return NULL;
    library.set_user_data(client, chores);
    library.set_progressfn(client, should_give_up);
    char *path = NULL;
    AUTO_CLOSE int fd = library.find_debuginfo(client, build_id.data, (int)build_id.size, &path);
    library.end(client);
    return fd >= 0 ? path : NULL;
}
