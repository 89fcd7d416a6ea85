#include "agent/os/credentials.h"

#include "agent/os/capabilities.h"
#include "agent/os/procfs.h"
#include "common/file_open.h"
#include "common/sudo.h"
#include "common/text.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define OVER_MODES (CAPABILITY(DAC_OVERRIDE) | CAPABILITY(DAC_READ_SEARCH))
#define DEPTH_MAX 64 /* of folders */
#define LINKS_MAX 40

static void take_groups(struct credentials *credentials, const char *ids)
{
    for (char *end;; ids = end) {
        gid_t id = strtoul(ids, &end, 10);
        if (end == ids)
            return;
        array_push(&credentials->groups, id);
    }
}

/* Of a line's four ids, the last is the one for files. */
static void take_status_line(struct credentials *credentials, const char *line)
{
    const char *last = strrchr(line, '\t');
    if (last && text_starts_with(line, "Uid:"))
        credentials->user = strtoul(last, NULL, 10);
    else if (last && text_starts_with(line, "Gid:"))
        credentials->group = strtoul(last, NULL, 10);
    else if (last && text_starts_with(line, "CapEff:"))
        credentials->capabilities = strtoull(last, NULL, 16) & OVER_MODES;
    else if (last && text_starts_with(line, "Groups:"))
        take_groups(credentials, last);
}

/* Anyone can have all capabilities in a namespace of their own. */
static bool is_in_our_user_namespace(pid_t tid)
{
    AUTO_FREE char *path = alloc_printf("/proc/%d/ns/user", tid);
    struct stat ours, theirs;
    return stat("/proc/self/ns/user", &ours) < 0 ||
           (stat(path, &theirs) == 0 && theirs.st_ino == ours.st_ino);
}

struct credentials credentials_of_thread(pid_t tid)
{
    struct credentials credentials = {.user = CREDENTIALS_NO_ID, .group = CREDENTIALS_NO_ID};
    AUTO_LINES struct line_reader lines = procfs_lines(tid, "status");
    for (const char *line; (line = line_reader_next(&lines));)
        take_status_line(&credentials, line);
    if (credentials.capabilities && !is_in_our_user_namespace(tid))
        credentials.capabilities = 0;
    return credentials;
}

struct credentials credentials_of_reader(void)
{
    struct sudo_user sudo_user = sudo_user_get();
    return sudo_user.user ? (struct credentials){.user = sudo_user.user, .group = sudo_user.group}
                          : (struct credentials){.user = geteuid(),
                                                 .group = getegid(),
                                                 .capabilities = geteuid() ? 0 : OVER_MODES};
}

void credentials_deinit(struct credentials *credentials)
{
    array_deinit(&credentials->groups);
}

/* This thread's own credentials, while it acts with another's. */
struct saved_credentials {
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

static void take_ids(struct saved_credentials *saved, const struct credentials *credentials)
{
    int count = getgroups(0, NULL);
    array_make_room(&saved->groups, count > 0 ? count : 0);
    count = getgroups(count, saved->groups.items);
    saved->groups.count = count > 0 ? count : 0;
    prctl(PR_GET_PDEATHSIG, &saved->death_signal);
    saved->is_dumpable = prctl(PR_GET_DUMPABLE) == 1;
    saved->has_other_groups = set_groups(credentials->groups.count, credentials->groups.items);
    if (!saved->has_other_groups)
        return;
    setfsgid(credentials->group);
    setfsuid(credentials->user);
    saved->is_whole =
        (gid_t)setfsgid(-1) == credentials->group && (uid_t)setfsuid(-1) == credentials->user;
}

static struct saved_credentials assume(const struct credentials *credentials)
{
    struct saved_credentials saved = {.held = capabilities_get(),
                                      .is_whole = credentials->user == geteuid()};
    if (!saved.is_whole)
        take_ids(&saved, credentials);
    struct capabilities fewer = saved.held;
    fewer.effective &= ~OVER_MODES | credentials->capabilities;
    if (saved.is_whole && fewer.effective != saved.held.effective)
        saved.is_whole = saved.has_fewer_capabilities = capabilities_set(fewer);
    else if (saved.has_other_groups)
        capabilities_set(fewer); /* leaving root has taken those that they do have */
    return saved;
}

static void restore(struct saved_credentials *saved)
{
    int cause = errno;
    if (saved->has_other_groups) {
        setfsuid(geteuid());
        setfsgid(getegid());
        set_groups(saved->groups.count, saved->groups.items);
        prctl(PR_SET_PDEATHSIG, (unsigned long)saved->death_signal);
        prctl(PR_SET_DUMPABLE, (unsigned long)saved->is_dumpable);
    }
    if (saved->has_other_groups || saved->has_fewer_capabilities)
        capabilities_set(saved->held);
    array_deinit(&saved->groups);
    errno = cause;
}

#define AUTO_RESTORE __attribute__((cleanup(restore)))

bool credentials_can_be_taken(const struct credentials *credentials)
{
    AUTO_RESTORE struct saved_credentials saved = assume(credentials);
    return saved.is_whole;
}

/* `access` is R_OK or X_OK. Sets errno. */
static bool mode_allows(const struct credentials *credentials, int handle, unsigned access)
{
    struct stat file;
    if (fstat(handle, &file) < 0)
        return false;
    bool is_in_group = file.st_gid == credentials->group;
    array_each (group, &credentials->groups)
        is_in_group |= file.st_gid == *group;
    unsigned shift = file.st_uid == credentials->user ? 6 : is_in_group ? 3 : 0;
    errno = EACCES;
    return credentials->capabilities || (file.st_mode >> shift & access);
}

/* One step down, which follows no link. */
static int find_in_folder(const struct credentials *credentials,
                          const struct saved_credentials *saved, int folder, const char *name)
{
    return saved->is_whole || mode_allows(credentials, folder, X_OK)
               ? openat(folder, name, O_PATH | O_NOFOLLOW | O_CLOEXEC)
               : -1;
}

int credentials_find(const struct credentials *credentials, int root, const char *path)
{
    AUTO_RESTORE struct saved_credentials saved = assume(credentials);
    AUTO_FREE char *names = alloc_string(path);
    int handle = fcntl(root, F_DUPFD_CLOEXEC, 0);
    for (char *rest, *name = strtok_r(names, "/", &rest); name && handle >= 0;
         name = strtok_r(NULL, "/", &rest)) {
        AUTO_CLOSE int folder = handle;
        errno = ENOENT;
        handle = strcmp(name, "..") != 0 ? find_in_folder(credentials, &saved, folder, name) : -1;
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

int credentials_follow(const struct credentials *credentials, int root, const char *path,
                       void (*visit)(void *context, int handle, const struct stat *step),
                       void *context)
{
    AUTO_RESTORE struct saved_credentials saved = assume(credentials);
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
                         ? find_in_folder(credentials, &saved, way.handles[way.count - 1], name)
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

int credentials_open(const struct credentials *credentials, int handle)
{
    AUTO_RESTORE struct saved_credentials saved = assume(credentials);
    return saved.is_whole || mode_allows(credentials, handle, R_OK)
               ? file_open_handle(handle, O_RDONLY)
               : -1;
}
