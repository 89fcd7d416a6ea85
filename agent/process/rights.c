#include "agent/process/rights.h"

#include "agent/host/capabilities.h"
#include "agent/host/invoker.h"
#include "agent/process/procfs.h"
#include "common/file_open.h"
#include "common/text.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define OVER_MODES (CAPABILITY(DAC_OVERRIDE) | CAPABILITY(DAC_READ_SEARCH))
#define DEPTH_MAX 64 /* of folders */
#define LINKS_MAX 40

static void take_groups(struct rights *rights, const char *ids)
{
    for (char *end;; ids = end) {
        gid_t id = strtoul(ids, &end, 10);
        if (end == ids)
            return;
        array_push(&rights->groups, id);
    }
}

/* Of a line's four ids, the last is the one for files. */
static void take_status_line(void *context, char *line)
{
    struct rights *rights = context;
    const char *last = strrchr(line, '\t');
    if (last && text_starts_with(line, "Uid:"))
        rights->user = strtoul(last, NULL, 10);
    else if (last && text_starts_with(line, "Gid:"))
        rights->group = strtoul(last, NULL, 10);
    else if (last && text_starts_with(line, "CapEff:"))
        rights->capabilities = strtoull(last, NULL, 16) & OVER_MODES;
    else if (last && text_starts_with(line, "Groups:"))
        take_groups(rights, last);
}

/* Anyone can have all capabilities in a namespace of their own. */
static bool is_in_our_user_namespace(pid_t tid)
{
    AUTO_FREE char *path = alloc_printf("/proc/%d/ns/user", tid);
    struct stat ours, theirs;
    return stat("/proc/self/ns/user", &ours) < 0 ||
           (stat(path, &theirs) == 0 && theirs.st_ino == ours.st_ino);
}

struct rights rights_of_thread(pid_t tid)
{
    struct rights rights = {.user = RIGHTS_NO_ID, .group = RIGHTS_NO_ID};
    AUTO_FREE char *path = alloc_printf("/proc/%d/status", tid);
    procfs_each_piece(path, '\n', take_status_line, &rights);
    if (rights.capabilities && !is_in_our_user_namespace(tid))
        rights.capabilities = 0;
    return rights;
}

struct rights rights_of_reader(void)
{
    struct invoker invoker = invoker_get();
    return invoker.user ? (struct rights){.user = invoker.user, .group = invoker.group}
                        : (struct rights){.user = geteuid(),
                                          .group = getegid(),
                                          .capabilities = geteuid() ? 0 : OVER_MODES};
}

void rights_deinit(struct rights *rights)
{
    array_deinit(&rights->groups);
}

/* What this thread has put aside while it acts for another. */
struct disguise {
    bool is_whole; /* else we may not take that user's ids, and must judge by modes ourselves */
    bool has_other_groups, has_fewer_capabilities;
    struct capabilities held;
    ARRAY(gid_t) groups;
    int death_signal, is_dumpable; /* a change of ids resets both */
};

/* The C library's would stop all our threads, to change theirs too. */
static bool set_groups(size_t count, const gid_t *groups)
{
    return syscall(SYS_setgroups, count, groups) == 0;
}

static void take_ids(struct disguise *disguise, const struct rights *rights)
{
    int count = getgroups(0, NULL);
    array_make_room(&disguise->groups, count > 0 ? count : 0);
    count = getgroups(count, disguise->groups.items);
    disguise->groups.count = count > 0 ? count : 0;
    prctl(PR_GET_PDEATHSIG, &disguise->death_signal);
    disguise->is_dumpable = prctl(PR_GET_DUMPABLE) == 1;
    disguise->has_other_groups = set_groups(rights->groups.count, rights->groups.items);
    if (!disguise->has_other_groups)
        return;
    setfsgid(rights->group);
    setfsuid(rights->user);
    disguise->is_whole =
        (gid_t)setfsgid(-1) == rights->group && (uid_t)setfsuid(-1) == rights->user;
}

static struct disguise put_on(const struct rights *rights)
{
    struct disguise disguise = {.held = capabilities_get(), .is_whole = rights->user == geteuid()};
    if (!disguise.is_whole)
        take_ids(&disguise, rights);
    struct capabilities fewer = disguise.held;
    fewer.effective &= ~OVER_MODES | rights->capabilities;
    if (disguise.is_whole && fewer.effective != disguise.held.effective)
        disguise.is_whole = disguise.has_fewer_capabilities = capabilities_set(fewer);
    else if (disguise.has_other_groups)
        capabilities_set(fewer); /* leaving root has taken those that they do have */
    return disguise;
}

static void take_off(struct disguise *disguise)
{
    int cause = errno;
    if (disguise->has_other_groups) {
        setfsuid(geteuid());
        setfsgid(getegid());
        set_groups(disguise->groups.count, disguise->groups.items);
        prctl(PR_SET_PDEATHSIG, (unsigned long)disguise->death_signal);
        prctl(PR_SET_DUMPABLE, (unsigned long)disguise->is_dumpable);
    }
    if (disguise->has_other_groups || disguise->has_fewer_capabilities)
        capabilities_set(disguise->held);
    array_deinit(&disguise->groups);
    errno = cause;
}

#define AUTO_DISGUISE __attribute__((cleanup(take_off)))

bool rights_can_be_taken(const struct rights *rights)
{
    AUTO_DISGUISE struct disguise disguise = put_on(rights);
    return disguise.is_whole;
}

/* `access` is R_OK or X_OK. Sets errno. */
static bool mode_allows(const struct rights *rights, int handle, unsigned access)
{
    struct stat file;
    if (fstat(handle, &file) < 0)
        return false;
    bool is_in_group = file.st_gid == rights->group;
    array_each (group, &rights->groups)
        is_in_group |= file.st_gid == *group;
    unsigned shift = file.st_uid == rights->user ? 6 : is_in_group ? 3 : 0;
    errno = EACCES;
    return rights->capabilities || (file.st_mode >> shift & access);
}

/* One step down, which follows no link. */
static int find_in_folder(const struct rights *rights, const struct disguise *disguise, int folder,
                          const char *name)
{
    return disguise->is_whole || mode_allows(rights, folder, X_OK)
               ? openat(folder, name, O_PATH | O_NOFOLLOW | O_CLOEXEC)
               : -1;
}

int rights_find(const struct rights *rights, int root, const char *path)
{
    AUTO_DISGUISE struct disguise disguise = put_on(rights);
    AUTO_FREE char *names = alloc_string(path);
    int handle = fcntl(root, F_DUPFD_CLOEXEC, 0);
    for (char *rest, *name = strtok_r(names, "/", &rest); name && handle >= 0;
         name = strtok_r(NULL, "/", &rest)) {
        AUTO_CLOSE int folder = handle;
        errno = ENOENT;
        handle = strcmp(name, "..") != 0 ? find_in_folder(rights, &disguise, folder, name) : -1;
    }
    return handle;
}

/* The handles from the root down. ".." closes the last, so it can never climb above the root. */
struct way {
    int handles[DEPTH_MAX];
    size_t count;
};

static void way_shorten(struct way *way, size_t count)
{
    int cause = errno;
    while (way->count > count)
        close(way->handles[--way->count]);
    errno = cause;
}

int rights_follow(const struct rights *rights, int root, const char *path,
                  void (*visit)(void *context, int handle, const struct stat *step), void *context)
{
    AUTO_DISGUISE struct disguise disguise = put_on(rights);
    AUTO_FREE char *names = alloc_string(path);
    struct way way = {{fcntl(root, F_DUPFD_CLOEXEC, 0)}, 1};
    int links = 0;
    for (char *rest = names, *name; way.count && (name = strsep(&rest, "/"));) {
        if (strcmp(name, "..") == 0 && way.count > 1)
            way_shorten(&way, way.count - 1);
        if (!*name || strcmp(name, ".") == 0 || strcmp(name, "..") == 0)
            continue;
        errno = ELOOP;
        int handle = way.count < DEPTH_MAX && links <= LINKS_MAX
                         ? find_in_folder(rights, &disguise, way.handles[way.count - 1], name)
                         : -1;
        if (handle >= 0)
            way.handles[way.count++] = handle;
        struct stat step;
        char target[PATH_MAX] = "";
        if (handle < 0 || fstat(handle, &step) < 0 ||
            (S_ISLNK(step.st_mode) && readlinkat(handle, "", target, sizeof(target) - 1) <= 0)) {
            way_shorten(&way, 0);
            break;
        }
        if (visit)
            visit(context, handle, &step);
        if (*target) {
            way_shorten(&way, *target == '/' ? 1 : way.count - 1);
            rest = alloc_printf("%s/%s", target, rest ? rest : "");
            free(names);
            names = rest;
            links++;
        }
    }
    int found = way.count ? way.handles[--way.count] : -1;
    way_shorten(&way, 0);
    return found;
}

int rights_open(const struct rights *rights, int handle)
{
    AUTO_DISGUISE struct disguise disguise = put_on(rights);
    return disguise.is_whole || mode_allows(rights, handle, R_OK)
               ? file_open_handle(handle, O_RDONLY)
               : -1;
}
