#include "viewer/ring/feed.h"

#include "common/file_map.h"
#include "common/text.h"
#include "recording_format.h"
#include "viewer/recording/playback.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define OVERTAKINGS_MAX 1000

static bool ring_shows_process(const struct ring_entry *ring, uint64_t pid)
{
    if (ring->header.first_pid == pid)
        return true;
    AUTO_FREE char *path = ring_path(ring->name);
    struct error ignored;
    struct feed *feed = feed_open(path, &ignored);
    if (!feed)
        return false;
    feed_poll(feed);
    bool found = false;
    array_each (process, &feed->profile.processes)
        found |= process->pid == pid;
    feed_destroy(feed);
    return found;
}

/* The newest ring; with a PID, the newest of that process. The caller frees the name. */
static char *newest_ring(uint64_t pid)
{
    struct ring_list list;
    ring_list_init(&list);
    char *name = NULL;
    array_each (ring, &list.rings)
        if (!name && (!pid || ring_shows_process(ring, pid)))
            name = alloc_string(ring->name);
    ring_list_deinit(&list);
    return name;
}

static bool ring_exists(const char *name)
{
    struct error ignored;
    struct stat status;
    AUTO_FREE char *path = ring_path(name);
    return ring_name_check(name, &ignored) == 0 && (lstat(path, &status) == 0 || errno == EACCES);
}

/* NULL if `source` is not a ring in the folder. */
static char *name_in_folder(const char *source)
{
    uint64_t pid = 0;
    struct error ignored;
    if (source && ring_exists(source))
        return alloc_string(source);
    return !source || text_parse_number(source, 1, INT32_MAX, &pid, &ignored) == 0
               ? newest_ring(pid)
               : NULL;
}

static int explain_open_failure(const char *path, struct error *error)
{
    if (errno == EINVAL)
        return error_set(error, "%s is not a regular file, so not a ring; see profview --list",
                         path);
    return error_set(error, "cannot open %s: %s; %s", path, strerror(errno),
                     errno == EACCES ? "only the user who started its agent may read it"
                                     : "see profview --list");
}

static int open_in_folder(const char *name, struct error *error)
{
    AUTO_FREE char *path = ring_path(name);
    int fd = file_open_regular(AT_FDCWD, path, O_RDONLY | O_NOFOLLOW);
    struct stat status;
    if (fd < 0)
        return explain_open_failure(path, error);
    if (fstat(fd, &status) < 0 || ring_owner_is_trusted(status.st_uid))
        return fd;
    close(fd);
    return error_set(error,
                     "ring '%s' belongs to user %u; to open it all the same, give its path: %s",
                     name, status.st_uid, path);
}

static int open_as_path(const char *source, struct error *error)
{
    if (!source)
        return error_set(error, "there are no rings in %s; start one with profagent -p PID",
                         ring_folder());
    int fd = file_open_regular(AT_FDCWD, source, O_RDONLY);
    if (fd < 0 && errno == ENOENT && !strchr(source, '/'))
        return error_set(
            error,
            "there is no ring '%s' in %s; see profview --list, or start one with profagent -p PID",
            source, ring_folder());
    return fd >= 0 ? fd : explain_open_failure(source, error);
}

/* Leaves the keyboard in its place, for the screen to read. */
static int open_standard_input(struct error *error)
{
    if (isatty(STDIN_FILENO))
        return error_set(error, "the source - reads a recording from stdin, which is a terminal; "
                                "try ssh HOST profview --stream | profview -");
    int fd = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (fd < 0)
        return error_set(error, "cannot read stdin: %s", strerror(errno));
    AUTO_CLOSE int keyboard = isatty(STDOUT_FILENO) ? open("/dev/tty", O_RDWR | O_CLOEXEC) : -1;
    if (keyboard >= 0)
        dup2(keyboard, STDIN_FILENO);
    return fd;
}

static bool starts_with(int fd, const char magic[static 8])
{
    char found[8];
    return pread(fd, found, sizeof(found), 0) == sizeof(found) &&
           memcmp(found, magic, sizeof(found)) == 0;
}

/* Takes over `fd`, also when it fails. `path` is what errors call the file. */
static struct feed *feed_create(int fd, const char *label, const char *path, struct error *error)
{
    struct ring_reader reader = {.fd = fd};
    bool is_pipe = lseek(fd, 0, SEEK_CUR) < 0;
    bool is_recording = is_pipe || starts_with(fd, RECORDING_MAGIC);
    if (!is_recording && !starts_with(fd, RING_MAGIC)) {
        error_format(error, "%s is not a ring or a recording; see profview --list", path);
        close(fd);
        return NULL;
    }
    if (!is_recording && ring_reader_init(&reader, fd, path, error) < 0) {
        error_format(error, "%s; profview --list shows the rings that can be read", error->text);
        return NULL;
    }
    struct feed *feed = alloc_zeroed(sizeof(*feed));
    feed->label = text_clean(span_of_string(text_basename(label)));
    feed->reader = reader;
    feed->is_recording = is_recording;
    profile_init(&feed->profile);
    feed->decoder.profile = &feed->profile;
    if (!is_recording || playback_start(feed, path, error) == 0) {
        const char *host = feed->reader.fixed.host;
        feed->decoder.run = profile_add_run(
            &feed->profile,
            (struct span){(const uint8_t *)host, strnlen(host, sizeof(feed->reader.fixed.host))});
        return feed;
    }
    feed_destroy(feed);
    return NULL;
}

struct feed *feed_open(const char *source, struct error *error)
{
    if (source && strcmp(source, "-") == 0) {
        int fd = open_standard_input(error);
        return fd < 0 ? NULL : feed_create(fd, "stdin", "stdin", error);
    }
    AUTO_FREE char *name = name_in_folder(source);
    AUTO_FREE char *path = name ? ring_path(name) : NULL;
    int fd = name ? open_in_folder(name, error) : open_as_path(source, error);
    return fd < 0 ? NULL : feed_create(fd, name ? name : source, name ? path : source, error);
}

struct feed *feed_reopen(const struct feed *feed, struct error *error)
{
    if (feed->is_recording && playback_reads_pipe(feed->playback)) {
        error_format(error, "a pipe cannot be read twice; keep its recording with tee FILE.prof");
        return NULL;
    }
    int fd = fcntl(feed->reader.fd, F_DUPFD_CLOEXEC, 0);
    if (fd >= 0)
        return feed_create(fd, feed->label, feed->label, error);
    error_format(error, "cannot read %s again: %s", feed->label, strerror(errno));
    return NULL;
}

void feed_destroy(struct feed *feed)
{
    if (!feed)
        return;
    playback_destroy(feed->playback);
    decoder_deinit(&feed->decoder);
    profile_deinit(&feed->profile);
    ring_reader_deinit(&feed->reader);
    free(feed->label);
    free(feed);
}

void feed_take(struct feed *feed, const struct ring_piece *piece)
{
    feed->has_lost_any |= piece->follows_loss;
    if (feed->tap.take)
        feed->tap.take(feed->tap.context, piece);
    else
        decoder_feed(&feed->decoder, piece);
}

static void poll_ring(struct feed *feed)
{
    struct ring_reader *reader = &feed->reader;
    /* The state first: if the agent had ended by now, what follows reads all it ever wrote. */
    feed->state = ring_state_of(reader->fd, reader->live);
    feed->read_until = feed->is_broken ? feed->read_until : ring_heartbeat(reader->live);
    uint64_t goal = ring_head(reader->live); /* a fast writer must not keep us here */
    int overtakings = 0;
    for (bool more = !feed->is_broken; more;) {
        struct ring_piece piece;
        enum ring_read result = ring_reader_next(reader, &piece);
        if (result == RING_READ_PIECE)
            feed_take(feed, &piece);
        bool never_ends = result == RING_READ_OVERTAKEN && ring_state_has_ended(feed->state);
        feed->is_broken = result == RING_READ_DAMAGED || never_ends;
        more = result == RING_READ_PIECE ? reader->position < goal
                                         : result == RING_READ_OVERTAKEN && !never_ends &&
                                               ++overtakings < OVERTAKINGS_MAX;
    }
}

void feed_poll(struct feed *feed)
{
    (feed->is_recording ? playback_poll : poll_ring)(feed);
}

void feed_drain(struct feed *feed)
{
    if (feed->is_recording && playback_reads_pipe(feed->playback))
        playback_drain(feed);
}

const char *feed_note(const struct feed *feed)
{
    return feed->is_recording ? playback_note(feed->playback) : NULL;
}
