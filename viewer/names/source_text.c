#include "viewer/names/source_text.h"

#include "common/clock.h"
#include "common/file_open.h"
#include "common/source_digest.h"
#include "common/text.h"
#include "ring_format.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define LINKING_ENDS_WITHIN (2 * SECOND) /* of the last write, with a chmod or a rename */

struct source_reading {
    struct source_request request; /* with copies of its strings */
    bool is_pending, is_abandoned;
    /* The work item's, while it is pending. */
    enum source_state state;
    uint8_t *bytes;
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

static enum source_state judge_python(const struct source_request *request, struct span text)
{
    return request->digest == RING_SOURCE_UNKNOWN   ? SOURCE_UNVERIFIED
           : request->digest == RING_SOURCE_CHANGED ? SOURCE_CHANGED_SINCE_START
           : request->digest == source_digest(text) ? SOURCE_RIGHT
                                                    : SOURCE_DIFFERENT;
}

/* DWARF has no digest that libdw gives out, so this goes by dates. On another host than the job's
 * they mean something only if the library was built on a file system that both have. */
static enum source_state judge_native(const struct source_request *request,
                                      const struct stat *source)
{
    struct stat library;
    bool was_built_here = stat(request->library, &library) == 0 &&
                          timespec_ns(library.st_mtim) == request->built_at &&
                          timespec_ns(library.st_ctim) < request->built_at + LINKING_ENDS_WITHIN;
    if (!request->is_of_this_host && !was_built_here)
        return SOURCE_UNVERIFIED;
    return timespec_ns(source->st_ctim) > request->built_at ? SOURCE_CHANGED_SINCE_BUILD
                                                            : SOURCE_RIGHT;
}

static enum source_state read_path(struct source_reading *reading, const char *path)
{
    AUTO_CLOSE int handle = open(path, O_PATH | O_CLOEXEC);
    struct stat status;
    if (handle < 0 || fstat(handle, &status) < 0 || !status.st_size ||
        status.st_size > SOURCE_SIZE_MAX || !may_be_shown(handle, &status))
        return SOURCE_UNREADABLE;
    AUTO_CLOSE int fd = file_open_handle(handle, O_RDONLY);
    free(reading->bytes);
    reading->bytes = alloc_zeroed(status.st_size);
    if (fd < 0 || read(fd, reading->bytes, status.st_size) != status.st_size)
        return SOURCE_UNREADABLE;
    enum source_state state =
        reading->request.library
            ? judge_native(&reading->request, &status)
            : judge_python(&reading->request, (struct span){reading->bytes, status.st_size});
    for (uint32_t end = 1; state == SOURCE_RIGHT && end <= status.st_size; end++)
        if (reading->bytes[end - 1] == '\n' || end == status.st_size)
            array_push(&reading->line_ends, end);
    return state;
}

static void read_file(void *context)
{
    struct source_reading *reading = context;
    const struct source_request *request = &reading->request;
    reading->state = read_path(reading, request->path);
    if (reading->state == SOURCE_RIGHT || request->library || !request->is_of_this_host)
        return;
    AUTO_FREE char *contained = alloc_printf("/proc/%u/root/%s", request->pid, request->path);
    if (read_path(reading, contained) == SOURCE_RIGHT)
        reading->state = SOURCE_RIGHT;
}

static void destroy_if_unused(struct source_reading *reading)
{
    if (reading->is_pending || !reading->is_abandoned)
        return;
    array_deinit(&reading->line_ends);
    free(reading->bytes);
    free((char *)reading->request.path);
    free((char *)reading->request.library);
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

void source_text_open(struct source_text *text, const struct source_request *request,
                      struct work_queue *queue)
{
    const struct source_request *held = text->reading ? &text->reading->request : NULL;
    if (held && strcmp(held->path, request->path) == 0 && held->digest == request->digest &&
        held->built_at == request->built_at)
        return;
    source_text_deinit(text);
    struct source_reading *reading = text->reading = alloc_zeroed(sizeof(*reading));
    *reading = (struct source_reading){.request = *request, .is_pending = true};
    reading->request.path = alloc_string(request->path);
    reading->request.library = request->library ? alloc_string(request->library) : NULL;
    work_queue_submit(queue, (struct work_item){WORK_FILES, "reading",
                                                text_basename(reading->request.path), read_file,
                                                finish, reading});
}

enum source_state source_text_state(const struct source_text *text)
{
    return !text->reading || text->reading->is_pending ? SOURCE_PENDING : text->reading->state;
}

uint32_t source_text_count(const struct source_text *text)
{
    return text->reading && !text->reading->is_pending ? text->reading->line_ends.count : 0;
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
