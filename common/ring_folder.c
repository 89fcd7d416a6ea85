#include "common/ring_folder.h"

#include "common/clock.h"
#include "common/file_lock.h"
#include "common/file_open.h"
#include "common/numbered_name.h"
#include "common/text.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define PREFIX "profagent."
#define SUFFIX ".ring"
#define STALLED_AFTER (3 * SECOND)

const char *ring_folder(void)
{
    const char *folder = getenv("PROF_DIR");
    return folder && *folder ? folder : "/dev/shm";
}

int ring_name_check(const char *name, struct error *error)
{
    size_t length = 0;
    while (isalnum((unsigned char)name[length]) || (name[length] && strchr("._-", name[length])))
        length++;
    if (!length || name[length] || length > RING_NAME_MAX || name[0] == '-')
        return error_set(error,
                         "'%s' cannot name a ring; use up to %d letters, digits, '.', '_' and "
                         "'-', and no '-' first",
                         name, RING_NAME_MAX);
    return 0;
}

char *ring_path(const char *name)
{
    return alloc_printf("%s/" PREFIX "%s" SUFFIX, ring_folder(), name);
}

int ring_header_read(int fd, const char *label, struct ring_header *header, struct error *error)
{
    struct stat status;
    ssize_t size = pread(fd, header, sizeof(*header), 0);
    if (size < 0 || fstat(fd, &status) < 0)
        return error_set(error, "cannot read %s: %s", label, strerror(errno));
    if (size < (ssize_t)sizeof(header->magic) ||
        memcmp(header->magic, RING_MAGIC, sizeof(header->magic)) != 0)
        return error_set(error, "%s is not a ring written by profagent", label);
    if (size < (ssize_t)sizeof(*header))
        return error_set(error, "%s is a ring cut short inside its header", label);
    if (header->version > RING_VERSION)
        return error_set(error,
                         "%s has format version %u, and this program reads up to %d; upgrade it",
                         label, header->version, RING_VERSION);
    if (!header->version || header->header_size < sizeof(*header) || !header->period ||
        header->chunk_count < 2 || header->chunk_size < RING_CHUNK_SIZE_MIN ||
        header->chunk_size > RING_CHUNK_SIZE_MAX)
        return error_set(error, "%s is a ring with a damaged header", label);
    if ((uint64_t)status.st_size < ring_file_size(header))
        return error_set(error, "%s is a ring cut short: %s of %s", label,
                         text_size(status.st_size).text, text_size(ring_file_size(header)).text);
    return 0;
}

enum ring_state ring_state_of(int fd, const struct ring_header *header)
{
    /* The lock first: an agent marks the end before it lets go. */
    bool locked = file_lock_test(fd) > 0;
    if (ring_end_of(header) != RING_END_NONE)
        return RING_FINISHED;
    if (!locked)
        return RING_CRASHED;
    return ring_heartbeat(header) + STALLED_AFTER < clock_now() ? RING_STALLED : RING_LIVE;
}

const char *ring_state_name(enum ring_state state)
{
    static const char *const names[] = {
        [RING_LIVE] = "live",
        [RING_STALLED] = "stalled",
        [RING_FINISHED] = "finished",
        [RING_CRASHED] = "crashed",
    };
    return names[state];
}

bool ring_owner_is_trusted(uid_t owner)
{
    return owner == 0 || owner == geteuid();
}

static bool read_entry(int folder, const char *file_name, struct ring_entry *entry,
                       struct error *damage)
{
    size_t length = strlen(file_name), around = strlen(PREFIX SUFFIX);
    if (length <= around || length - around > RING_NAME_MAX ||
        !text_starts_with(file_name, PREFIX) ||
        strcmp(file_name + length - strlen(SUFFIX), SUFFIX) != 0)
        return false;
    *entry = (struct ring_entry){0};
    memcpy(entry->name, file_name + strlen(PREFIX), length - around);

    AUTO_CLOSE int fd = file_open_regular(folder, file_name, O_RDONLY | O_NOFOLLOW);
    struct stat status;
    struct error ignored;
    if (fd < 0 || fstat(fd, &status) < 0 || !ring_owner_is_trusted(status.st_uid) ||
        ring_name_check(entry->name, &ignored) < 0 ||
        ring_header_read(fd, file_name, &entry->header, damage) < 0)
        return false;
    entry->owner = status.st_uid;
    entry->state = ring_state_of(fd, &entry->header);
    return true;
}

static int newest_first(const void *left, const void *right)
{
    const struct ring_entry *a = left, *b = right;
    return COMPARE(b->header.anchor_realtime, a->header.anchor_realtime);
}

struct ring_list ring_list_read(void)
{
    struct ring_list list = {0};
    DIR *folder = opendir(ring_folder());
    if (!folder)
        return list;
    struct ring_entry entry;
    for (struct dirent *file; (file = readdir(folder));)
        if (read_entry(dirfd(folder), file->d_name, &entry, &list.damage))
            array_push(&list.rings, entry);
    closedir(folder);
    array_sort(&list.rings, newest_first);
    return list;
}

/* Without `aside`, it is removed and not renamed. */
int ring_set_aside(const char *name, char **aside, struct error *error)
{
    if (aside)
        *aside = NULL;
    AUTO_FREE char *path = ring_path(name);
    AUTO_CLOSE int fd = file_open_regular(AT_FDCWD, path, O_RDWR | O_NOFOLLOW);
    if (fd < 0 && errno == ENOENT)
        return 0;
    if (fd < 0 && errno == EINVAL)
        return error_set(error, "%s is a symbolic link, or else not a regular file", path);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return error_set(error, "cannot remove %s: %s", path, strerror(errno));
    if (!ring_owner_is_trusted(status.st_uid))
        return error_set(error, "%s belongs to user %u", path, status.st_uid);

    struct ring_header header;
    if (ring_header_read(fd, path, &header, error) < 0)
        return -1;
    /* Holding the lock keeps two removers from taking turns and removing a successor. */
    if (!file_lock(fd))
        return error_set(error, "ring '%s' is in use by a live agent (PID %u)", name,
                         header.agent_pid);
    struct stat named;
    if (lstat(path, &named) < 0 || named.st_ino != status.st_ino)
        return 0;
    AUTO_CLOSE int folder = open(ring_folder(), O_PATH | O_CLOEXEC);
    const char *file = text_basename(path);
    AUTO_FREE char *numbered = aside ? rename_to_numbered(folder, file, file) : NULL;
    if (numbered)
        *aside = alloc_copy(numbered + strlen(PREFIX), strlen(numbered) - strlen(PREFIX SUFFIX));
    else if (unlink(path) < 0)
        return error_set(error, "cannot remove %s: %s", path, strerror(errno));
    return 0;
}

int ring_remove(const char *name, struct error *error)
{
    return ring_set_aside(name, NULL, error);
}
