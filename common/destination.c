#include "common/destination.h"

#include "common/alloc.h"
#include "common/file_lock.h"
#include "common/file_open.h"
#include "common/reader_access.h"
#include "common/sudo.h"
#include "common/text.h"

#include <limits.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#define LINKS_MAX 40
#define HANDLE (O_PATH | O_CLOEXEC)
#define ADVICE "choose another file for -o"

int destination_explain(const struct destination *destination, struct error *error)
{
    return error_set(error, "cannot write %s: %s", destination->path, strerror(errno));
}

static bool is_trusted(uid_t owner)
{
    return owner == 0 || owner == geteuid() || owner == sudo_user_get().user;
}

/* Such as /dev/stdout leads to. Only the kernel can follow these, and no user can plant one. */
static bool is_in_proc(int fd)
{
    struct statfs system;
    return fstatfs(fd, &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
}

/* The kernel's rule for fs.protected_symlinks. A link on the way to a shared project's folder
 * often belongs to a colleague, so the stricter rule for the file itself would not do. */
static bool anyone_could_plant(int folder, uid_t owner)
{
    struct stat status;
    return fstat(folder, &status) < 0 || ((status.st_mode & S_IWOTH) && status.st_uid != owner);
}

/* Takes over `fd` and `path`. */
static void enter(struct destination *destination, int fd, char *path)
{
    close_indirect(&destination->folder);
    free(destination->folder_path);
    destination->folder = fd;
    destination->folder_path = path;
}

/* Only the file's own. The agents of other nodes may be doing the same. */
static int make_folder(const struct destination *destination, const char *rest, struct error *error)
{
    if (strchr(rest, '/'))
        return error_set(error,
                         "cannot make the folder of %s: %s%s is missing too; make that first",
                         destination->path, destination->folder_path, destination->name);
    if (mkdirat(destination->folder, destination->name, 0700) < 0)
        return errno == EEXIST
                   ? 0
                   : error_set(error, "cannot make the folder %s%s: %s; choose another for -o",
                               destination->folder_path, destination->name, strerror(errno));
    AUTO_CLOSE int fd = openat(destination->folder, destination->name,
                               O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (fd >= 0)
        reader_access_give(fd);
    return 0;
}

/* The path that is left once a link is replaced by its target. `rest` is what follows the link, or
 * NULL. The caller frees the result, which is NULL on failure. */
static char *follow(const struct destination *destination, int link, uid_t owner, const char *rest,
                    struct error *error)
{
    char target[PATH_MAX] = "";
    if (!is_trusted(owner) && (!rest || anyone_could_plant(destination->folder, owner)))
        error_format(error,
                     "%s%s is a symbolic link that belongs to user %u; remove it, or " ADVICE,
                     destination->folder_path, destination->name, owner);
    else if (readlinkat(link, "", target, sizeof(target) - 1) <= 0)
        destination_explain(destination, error);
    return *target ? alloc_printf("%s%s%s", target, rest ? "/" : "", rest ? rest : "") : NULL;
}

/* Sets the folder and the name, one component at a time. */
static int walk(struct destination *destination, const char *path, bool makes_folder, int links,
                struct error *error)
{
    if (*path == '/')
        enter(destination, open("/", HANDLE), alloc_string("/"));
    AUTO_FREE char *copy = alloc_string(path);
    for (char *rest = copy; rest;) {
        rest += strspn(rest, "/");
        const char *name = *rest ? strsep(&rest, "/") : (rest = NULL, ".");
        free(destination->name);
        destination->name = alloc_string(name);
        int folder = destination->folder;
        AUTO_CLOSE int link = openat(folder, name, HANDLE | O_NOFOLLOW);
        struct stat status;
        bool is_link = link >= 0 && fstat(link, &status) == 0 && S_ISLNK(status.st_mode);
        destination->is_descriptor = is_link && is_in_proc(link);
        if (is_link && !destination->is_descriptor) {
            errno = ELOOP;
            if (links == LINKS_MAX)
                return destination_explain(destination, error);
            AUTO_FREE char *left = follow(destination, link, status.st_uid, rest, error);
            return left ? walk(destination, left, makes_folder, links + 1, error) : -1;
        }
        if (link < 0 && errno != ENOENT)
            return destination_explain(destination, error);
        if (!rest)
            break;
        if (link < 0 && makes_folder && make_folder(destination, rest, error) < 0)
            return -1;
        int fd = openat(folder, name, HANDLE | O_DIRECTORY | (is_link ? 0 : O_NOFOLLOW));
        if (fd < 0)
            return destination_explain(destination, error);
        enter(destination, fd, alloc_printf("%s%s/", destination->folder_path, name));
    }
    return 0;
}

void destination_refresh(struct destination *destination)
{
    close_indirect(&destination->file);
    destination->file = destination->folder < 0
                            ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)
                            : openat(destination->folder, destination->name,
                                     HANDLE | (destination->is_descriptor ? 0 : O_NOFOLLOW));
    destination->status = (struct stat){0};
    fstat(destination->file, &destination->status);
}

static bool name_is_fixed(const struct destination *destination)
{
    struct statx status = {0};
    statx(destination->file, "", AT_EMPTY_PATH, 0, &status);
    return (status.stx_attributes & STATX_ATTR_MOUNT_ROOT) ||
           faccessat(destination->folder, ".", W_OK, 0) < 0;
}

int destination_init(struct destination *destination, const char *path,
                     const struct file_type *type, bool makes_folder, struct error *error)
{
    bool is_stdout = strcmp(path, "-") == 0;
    *destination = (struct destination){.path = alloc_string(is_stdout ? "the output" : path),
                                        .type = type,
                                        .folder = is_stdout ? -1 : open(".", HANDLE),
                                        .folder_path = alloc_string(""),
                                        .file = -1,
                                        .is_descriptor = is_stdout};
    if (!is_stdout && walk(destination, path, makes_folder, 0, error) < 0)
        return -1;
    destination_refresh(destination);
    if (S_ISDIR(destination->status.st_mode))
        return error_set(error, "cannot write %s: it is a folder; name a file in it", path);
    destination->is_in_place = destination->is_descriptor ||
                               (destination->file >= 0 && (!S_ISREG(destination->status.st_mode) ||
                                                           name_is_fixed(destination)));
    return 0;
}

void destination_deinit(struct destination *destination)
{
    if (!destination->path)
        return;
    enter(destination, -1, NULL);
    close_indirect(&destination->file);
    free(destination->path);
    free(destination->name);
    *destination = (struct destination){0};
}

static enum destination_plan check_content(const struct destination *destination,
                                           struct error *error)
{
    const char *path = destination->path;
    AUTO_CLOSE int fd = file_open_handle(destination->file, O_RDONLY);
    if (fd < 0)
        return error_set(error, "cannot tell what %s holds: %s; remove it, or " ADVICE, path,
                         strerror(errno));
    if (file_lock_test(fd) > 0) {
        error_format(error, "%s is still being recorded; " ADVICE, path);
        return DESTINATION_BUSY;
    }
    if (!destination->status.st_size)
        return destination->is_in_place ? DESTINATION_FREE : DESTINATION_REPLACES;
    if (destination->is_in_place)
        return error_set(error, "%s is not empty, and cannot be renamed; empty it, or " ADVICE,
                         path);
    const struct file_type *type = destination->type;
    if (file_type_is_content(file_type_named("prof"), fd))
        return DESTINATION_NUMBERS;
    if (file_type_is_recording(type))
        return error_set(error, "%s exists, and is no recording; " ADVICE, path);
    if (file_type_owns_name(type, destination->name) || file_type_is_content(type, fd))
        return destination->keeps_export ? DESTINATION_NUMBERS : DESTINATION_REPLACES;
    return error_set(error, "%s exists, and is no earlier export as %s; remove it, or " ADVICE,
                     path, type->name);
}

enum destination_plan destination_check(const struct destination *destination, struct error *error)
{
    const struct stat *status = &destination->status;
    bool is_file = S_ISREG(status->st_mode);
    if (destination->is_descriptor) /* whoever started us has chosen it */
        return is_file && status->st_size && file_type_is_recording(destination->type)
                   ? error_set(error,
                               "%s goes to a file that is not empty, and a recording cannot be "
                               "added to one; give -o the file's name",
                               destination->path)
                   : DESTINATION_FREE;
    if ((is_file || S_ISFIFO(status->st_mode)) && !is_trusted(status->st_uid))
        return error_set(error, "%s belongs to user %u; remove it, or " ADVICE, destination->path,
                         status->st_uid);
    if (is_file)
        return check_content(destination, error);
    return destination->file < 0 || destination->is_in_place
               ? DESTINATION_FREE
               : error_set(error, "%s is no longer a regular file", destination->path);
}

/* Stdout may be a socket, which cannot be opened by its name. */
static bool is_stdout(const struct destination *destination)
{
    struct stat output;
    return fstat(STDOUT_FILENO, &output) == 0 && output.st_dev == destination->status.st_dev &&
           output.st_ino == destination->status.st_ino;
}

int destination_open(const struct destination *destination, struct error *error)
{
    AUTO_FREE char *link = alloc_printf("/proc/self/fd/%d", destination->file);
    int fd = destination->is_descriptor && is_stdout(destination)
                 ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)
                 : open(link, O_WRONLY | O_APPEND | O_NOCTTY | O_CLOEXEC);
    if (fd < 0)
        return destination_explain(destination, error);
    if (!destination->type->is_binary || !isatty(fd))
        return fd;
    close(fd);
    const char *extension = destination->type->extension;
    return error_set(error,
                     "a %s file is not text, so not for a terminal; name a file, as in -o job%s",
                     extension, extension);
}
