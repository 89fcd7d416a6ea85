#include "viewer/names/source_text.h"

#include "common/clock.h"
#include "common/file_open.h"
#include "common/text.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define SOURCE_SIZE_MAX (8 << 20)

struct source_reading {
    char *path;
    bool is_pending, is_abandoned;
    /* The chore's, while it is pending. */
    uint8_t *bytes;
    uint64_t changed_at;
    ARRAY(uint32_t) line_ends; /* just past each */
};

/* A job can name any file as its source, and root may be looking. So one that is closed to others
 * must at least be called like a source, once all links are followed. */
static bool may_be_shown(int handle, const struct stat *status)
{
    static const char *const endings[] = {"py",  "pyx", "pxi", "c",   "cc", "cpp",
                                          "cxx", "cu",  "cuh", "h",   "hh", "hpp",
                                          "inl", "rs",  "go",  "f90", "f",  "s"};
    AUTO_FREE char *link = alloc_printf("/proc/self/fd/%d", handle);
    AUTO_FREE char *path = realpath(link, NULL);
    const char *dot = path ? strrchr(text_basename(path), '.') : NULL;
    for (size_t i = 0; dot && i < COUNT_OF(endings); i++)
        if (strcasecmp(dot + 1, endings[i]) == 0)
            return true;
    return status->st_mode & S_IROTH;
}

static void read_file(void *context)
{
    struct source_reading *reading = context;
    AUTO_CLOSE int handle = open(reading->path, O_PATH | O_CLOEXEC);
    struct stat status;
    if (handle < 0 || fstat(handle, &status) < 0 || !status.st_size ||
        status.st_size > SOURCE_SIZE_MAX || !may_be_shown(handle, &status))
        return;
    AUTO_CLOSE int fd = file_open_handle(handle, O_RDONLY);
    reading->changed_at = timespec_ns(status.st_mtim);
    reading->bytes = alloc_zeroed(status.st_size);
    if (fd < 0 || read(fd, reading->bytes, status.st_size) != status.st_size)
        return;
    for (uint32_t end = 1; end <= status.st_size; end++)
        if (reading->bytes[end - 1] == '\n' || end == status.st_size)
            array_push(&reading->line_ends, end);
}

static void destroy_if_unused(struct source_reading *reading)
{
    if (reading->is_pending || !reading->is_abandoned)
        return;
    array_deinit(&reading->line_ends);
    free(reading->bytes);
    free(reading->path);
    free(reading);
}

static void finish(void *context)
{
    ((struct source_reading *)context)->is_pending = false;
    destroy_if_unused(context);
}

void source_text_deinit(struct source_text *text)
{
    if (text->reading) {
        text->reading->is_abandoned = true;
        destroy_if_unused(text->reading);
    }
    text->reading = NULL;
}

void source_text_open(struct source_text *text, const char *path, struct chores *chores)
{
    if (text->reading && strcmp(text->reading->path, path) == 0)
        return;
    source_text_deinit(text);
    struct source_reading *reading = text->reading = alloc_zeroed(sizeof(*reading));
    *reading = (struct source_reading){.path = alloc_string(path), .is_pending = true};
    chores_submit(chores, (struct chore){LANE_FILES, "reading", text_basename(reading->path),
                                         read_file, finish, reading});
}

bool source_text_is_pending(const struct source_text *text)
{
    return text->reading && text->reading->is_pending;
}

uint32_t source_text_count(const struct source_text *text)
{
    return text->reading && !text->reading->is_pending ? text->reading->line_ends.count : 0;
}

uint64_t source_text_changed_at(const struct source_text *text)
{
    return source_text_count(text) ? text->reading->changed_at : 0;
}

struct span source_text_line(const struct source_text *text, uint32_t line)
{
    if (!line || line > source_text_count(text))
        return (struct span){0};
    const uint32_t *ends = text->reading->line_ends.items;
    uint32_t start = line > 1 ? ends[line - 2] : 0;
    struct span bytes = {text->reading->bytes + start, ends[line - 1] - start};
    bytes.size -= bytes.data[bytes.size - 1] == '\n';
    bytes.size -= bytes.size && bytes.data[bytes.size - 1] == '\r';
    return bytes;
}
