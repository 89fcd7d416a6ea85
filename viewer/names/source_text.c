#include "viewer/names/source_text.h"

#include "common/clock.h"
#include "common/file_map.h"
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
    ARRAY(struct span) lines;
};

static void read_file(void *context)
{
    struct source_reading *reading = context;
    AUTO_CLOSE int fd = file_open_regular(AT_FDCWD, reading->path, O_RDONLY);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0 || status.st_size > SOURCE_SIZE_MAX)
        return;
    reading->changed_at = timespec_ns(status.st_mtim);
    reading->bytes = alloc_zeroed(status.st_size);
    if (read(fd, reading->bytes, status.st_size) != status.st_size)
        return;
    for (struct cursor rest = cursor_over((struct span){reading->bytes, status.st_size});
         rest.left;) {
        const uint8_t *end = memchr(rest.at, '\n', rest.left);
        struct span line = cursor_take(&rest, end ? (size_t)(end - rest.at) : rest.left);
        line.size -= line.size && line.data[line.size - 1] == '\r';
        array_push(&reading->lines, line);
        cursor_take(&rest, end != NULL);
    }
}

static void destroy_if_unused(struct source_reading *reading)
{
    if (reading->is_pending || !reading->is_abandoned)
        return;
    array_deinit(&reading->lines);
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
    return text->reading && !text->reading->is_pending ? text->reading->lines.count : 0;
}

uint64_t source_text_changed_at(const struct source_text *text)
{
    return source_text_count(text) ? text->reading->changed_at : 0;
}

struct span source_text_line(const struct source_text *text, uint32_t line)
{
    return line && line <= source_text_count(text) ? text->reading->lines.items[line - 1]
                                                   : (struct span){0};
}
