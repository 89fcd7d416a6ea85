#include "agent/ring/ring_file.h"

#include "agent/host/memory_limit.h"
#include "common/clock.h"
#include "common/file_lock.h"
#include "common/file_map.h"
#include "common/idmap.h"
#include "common/minmax.h"
#include "common/numbered_name.h"
#include "common/reader_access.h"
#include "common/ring_folder.h"
#include "common/text.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define ENDED_RINGS_KEPT 3
#define FREE_SPACE_SHARE 8 /* DataLoader workers need the same space, and die without it */
#define CHUNK_SIZE_GOOD (512 << 10)
#define CHUNKS_MIN 4
#define CHUNKS_MAX 16

static uint64_t free_space(void)
{
    struct statvfs space;
    if (statvfs(ring_folder(), &space) < 0 || !space.f_blocks)
        return UINT64_MAX; /* no limit that we can see */
    return (uint64_t)space.f_bavail * space.f_frsize;
}

static bool is_ours_and_ended(const struct ring_entry *ring)
{
    return ring->owner == geteuid() && ring_state_has_ended(ring->state);
}

/* What there would be if all our ended rings went. */
static uint64_t space_within_reach(const struct ring_list *list)
{
    uint64_t space = free_space();
    array_each (ring, &list->rings)
        if (space != UINT64_MAX && is_ours_and_ended(ring))
            space += ring_file_size(&ring->header);
    return space;
}

/* A size that was asked for may take half of the free space, and the default an eighth. */
static uint64_t space_needed(const struct ring_plan *plan, uint64_t size)
{
    return size * (plan->size ? 2 : FREE_SPACE_SHARE);
}

static int choose_size(const struct ring_plan *plan, uint64_t space, uint64_t *size,
                       struct error *error)
{
    *size = plan->size ? plan->size : RING_SIZE_DEFAULT;
    uint64_t share = min_u64(space, memory_limit_room()) / FREE_SPACE_SHARE;
    if (!plan->size && *size > share)
        *size = max_u64(share, RING_SIZE_MIN);
    if (space_needed(plan, *size) <= space)
        return 0;
    return error_set(error,
                     "%s has only %s free, too little to hold a ring of %s and leave the job "
                     "room; %s, or set PROF_DIR to another folder",
                     ring_folder(), text_size(space).text, text_size(*size).text,
                     plan->size ? "choose a smaller --ring-size" : "free some");
}

/* Removes our ended rings of other names, oldest first, down to a few, and further while space is
 * short. */
static void make_room(const struct ring_list *list, const char *name, uint64_t needed)
{
    size_t ended = 0;
    array_each (ring, &list->rings)
        ended += is_ours_and_ended(ring) && strcmp(ring->name, name) != 0;
    for (size_t i = list->rings.count; i-- > 0;) {
        struct error ignored;
        if (is_ours_and_ended(&list->rings.items[i]) &&
            strcmp(list->rings.items[i].name, name) != 0 &&
            (ended-- > ENDED_RINGS_KEPT || free_space() < needed))
            ring_remove(list->rings.items[i].name, &ignored);
    }
}

static int free_the_name(struct ring_file *ring, const char *name, struct error *error)
{
    if (ring_set_aside(name, &ring->predecessor, error) < 0)
        return error_set(error, "%s; choose another name with -n", error->text);
    return 0;
}

void ring_file_remove_predecessor(struct ring_file *ring)
{
    struct error ignored;
    if (ring->predecessor)
        ring_remove(ring->predecessor, &ignored);
    free(ring->predecessor);
    ring->predecessor = NULL;
}

static int prepare_folder(struct ring_file *ring, const struct ring_plan *plan, uint64_t *size,
                          struct error *error)
{
    if (mkdir(ring_folder(), 0755) < 0 && errno != EEXIST)
        return error_set(error, "cannot create the folder %s: %s; set PROF_DIR to another",
                         ring_folder(), strerror(errno));
    AUTO_ARRAY struct ring_list list = ring_list_read();
    bool failed = choose_size(plan, space_within_reach(&list), size, error) < 0 ||
                  free_the_name(ring, plan->name, error) < 0;
    if (!failed && free_space() < space_needed(plan, *size))
        ring_file_remove_predecessor(ring);
    if (!failed)
        make_room(&list, plan->name, space_needed(plan, *size));
    return failed ? -1 : choose_size(plan, free_space(), size, error);
}

int ring_file_check(const struct ring_plan *plan, uint64_t *size, struct error *error)
{
    AUTO_FREE char *copy = alloc_string(ring_folder());
    AUTO_FREE char *inside =
        alloc_printf("%s/.", access(copy, F_OK) < 0 && errno == ENOENT ? dirname(copy) : copy);
    if (access(inside, W_OK) < 0)
        return error_set(error, "cannot write in %s: %s; set PROF_DIR to another folder",
                         ring_folder(), strerror(errno));
    AUTO_ARRAY struct ring_list list = ring_list_read();
    return choose_size(plan, space_within_reach(&list), size, error);
}

static void describe(struct ring_header *header, const struct ring_plan *plan, uint64_t size)
{
    uint64_t chunks = min_u64(max_u64(size / CHUNK_SIZE_GOOD, CHUNKS_MIN), CHUNKS_MAX);
    *header = (struct ring_header){
        .version = RING_VERSION,
        .header_size = RING_HEADER_SIZE,
        .chunk_size = (size - RING_HEADER_SIZE) / chunks,
        .chunk_count = chunks,
        .anchor_monotonic = clock_now(),
        .anchor_realtime = clock_read(CLOCK_REALTIME),
        .period = plan->period,
        .events = plan->events,
        .agent_pid = getpid(),
        .first_pid = plan->first_pid,
        .commands = plan->keeps_arguments ? RING_COMMANDS_WHOLE : RING_COMMANDS_NAMED,
        .heartbeat = clock_now(),
    };
    memcpy(header->magic, RING_MAGIC, sizeof(header->magic));
    gethostname(header->host, sizeof(header->host) - 1);
    snprintf(header->source, sizeof(header->source), "%s", plan->source);
    snprintf(header->limits, sizeof(header->limits), "%s", plan->limits ? plan->limits : "");
    snprintf(header->command, sizeof(header->command), "%s", plan->command);
    header->run_id = hash_span(hash_mix(header->anchor_realtime, header->agent_pid),
                               span_of_string(header->host));
}

/* Reserving every page now means that neither we nor the job can run out of them later. */
static bool fill(struct ring_file *ring, const struct ring_plan *plan, uint64_t size)
{
    struct ring_header header;
    describe(&header, plan, size);
    errno = posix_fallocate(ring->fd, 0, (off_t)ring_file_size(&header));
    if (errno || fchmod(ring->fd, 0600) < 0 || !file_lock(ring->fd))
        return false;
    ring->header = (struct ring_header *)file_map_writable(ring->fd, ring_file_size(&header)).data;
    if (!ring->header)
        return false;
    /* A child that had the mapping would keep the lock, and with it the ring alive. */
    madvise(ring->header, ring_file_size(&header), MADV_DONTFORK);
    *ring->header = ring->fixed = header;
    ring->is_root_only = !reader_access_grant(ring->fd);
    return true;
}

/* The file has no name until it is whole. A link never replaces or follows what is in its way. */
static bool create(struct ring_file *ring, const struct ring_plan *plan, uint64_t size)
{
    ring->fd = open(ring_folder(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    if (ring->fd >= 0) {
        AUTO_FREE char *nameless = alloc_printf("/proc/self/fd/%d", ring->fd);
        return fill(ring, plan, size) &&
               linkat(AT_FDCWD, nameless, AT_FDCWD, ring->path, AT_SYMLINK_FOLLOW) == 0;
    }
    AUTO_FREE char *draft = alloc_printf("%s/.profagent.XXXXXX", ring_folder());
    ring->fd = mkostemp(draft, O_CLOEXEC);
    if (ring->fd < 0)
        return false;
    bool done = fill(ring, plan, size) && link(draft, ring->path) == 0;
    int cause = errno;
    unlink(draft);
    errno = cause;
    return done;
}

static void restore_predecessor(const struct ring_file *ring)
{
    AUTO_FREE char *aside = ring->predecessor ? ring_path(ring->predecessor) : NULL;
    if (aside)
        rename_if_free(AT_FDCWD, aside, ring->path);
}

int ring_file_init(struct ring_file *ring, const struct ring_plan *plan, struct error *error)
{
    *ring = (struct ring_file){.fd = -1, .path = ring_path(plan->name)};
    uint64_t size;
    bool has_room = prepare_folder(ring, plan, &size, error) == 0;
    if (has_room && create(ring, plan, size))
        return 0;
    if (has_room)
        error_format(error, "cannot create %s: %s; %s", ring->path, strerror(errno),
                     errno == EEXIST ? "choose another name with -n"
                                     : "set PROF_DIR to another folder");
    restore_predecessor(ring);
    ring_file_deinit(ring);
    return -1;
}

enum ring_fate ring_file_fate(const struct ring_file *ring)
{
    struct stat status;
    if (fstat(ring->fd, &status) < 0)
        return RING_FILE_REMOVED; /* as by another host of a network's file system */
    if ((uint64_t)status.st_size < ring_file_size(&ring->fixed))
        return RING_FILE_TRUNCATED;
    if (memcmp(ring->header, &ring->fixed, offsetof(struct ring_header, head)) != 0)
        return RING_FILE_OVERWRITTEN;
    return status.st_nlink ? RING_FILE_WHOLE : RING_FILE_REMOVED;
}

void ring_file_deinit(struct ring_file *ring)
{
    if (ring->header)
        file_unmap((struct span){(const uint8_t *)ring->header, ring_file_size(&ring->fixed)});
    if (ring->path)
        close_indirect(&ring->fd);
    free(ring->path);
    free(ring->predecessor);
    *ring = (struct ring_file){0};
}

void ring_file_discard(struct ring_file *ring)
{
    if (ring->path && ring_file_fate(ring) != RING_FILE_REMOVED) /* else it may be another's now */
        unlink(ring->path);
    restore_predecessor(ring);
    ring_file_deinit(ring);
}
