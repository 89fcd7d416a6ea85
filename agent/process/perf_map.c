#include "agent/process/perf_map.h"

#include "agent/process/procfs.h"
#include "common/file_map.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define FILE_MAX (8 << 20) /* what follows is not read */
#define PIECE 16384

void perf_map_deinit(struct perf_map *map)
{
    free(map->path);
    array_deinit(&map->entries);
    buffer_deinit(&map->names);
    *map = (struct perf_map){0};
}

/* A line reads: START SIZE NAME, the numbers in hexadecimal. */
static void add_line(struct perf_map *map, const char *line)
{
    char *after_start, *after_size;
    uint64_t start = strtoull(line, &after_start, 16),
             size = strtoull(after_start, &after_size, 16);
    if (after_size == after_start || *after_size != ' ' || size > UINT32_MAX)
        return;
    array_push(&map->entries, (struct perf_map_entry){start, size, map->names.size});
    buffer_add(&map->names, after_size + 1, strlen(after_size + 1) + 1);
}

static void read_new_lines(struct perf_map *map, int fd)
{
    char text[PIECE];
    for (ssize_t size; map->read_up_to < FILE_MAX &&
                       (size = pread(fd, text, PIECE, (off_t)map->read_up_to)) > 0;) {
        char *line = text;
        for (char *end; (end = memchr(line, '\n', text + size - line)); line = end + 1) {
            *end = '\0';
            add_line(map, line);
        }
        if (line == text && size < PIECE)
            return; /* the last line is still being written */
        map->read_up_to += line == text ? PIECE : line - text;
    }
}

static void refresh(struct perf_map *map, pid_t pid)
{
    struct task_status task;
    if (!map->path && procfs_status(pid, &task) && procfs_status(task.process, &task)) {
        map->path = alloc_printf("/proc/%d/root/tmp/perf-%d.map", pid, task.own_number);
        map->owner = task.user;
    }
    /* Anyone can put a file of that name there. */
    AUTO_CLOSE int fd =
        map->path ? file_open_regular(AT_FDCWD, map->path, O_RDONLY | O_NOFOLLOW) : -1;
    struct stat file;
    if (fd < 0 || fstat(fd, &file) < 0 || file.st_uid != map->owner)
        return;
    if ((uint64_t)file.st_size < map->read_up_to) {
        map->read_up_to = map->entries.count = 0;
        buffer_truncate(&map->names, 0);
    }
    read_new_lines(map, fd);
}

struct symbol perf_map_find(struct perf_map *map, pid_t pid, uint64_t address)
{
    refresh(map, pid);
    /* The last entry for an address is of the code that is there now. */
    for (size_t i = map->entries.count; i-- > 0;) {
        const struct perf_map_entry *entry = &map->entries.items[i];
        if (address - entry->start < entry->size)
            return (struct symbol){map->names.data + entry->name, entry->start};
    }
    return (struct symbol){0};
}
