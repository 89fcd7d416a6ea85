#include "agent/os/cgroup.h"

#include "agent/os/mounts.h"
#include "common/text.h"

#include <ctype.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#define LEVELS_MAX 32
#define USUAL_ROOT "/sys/fs/cgroup"

static bool list_has(const char *list, const char *word)
{
    size_t length = strlen(word);
    for (const char *at = list; (at = strstr(at, word)); at++)
        if ((at == list || at[-1] == ',') && (!at[length] || at[length] == ','))
            return true;
    return false;
}

/* A line reads NUMBER:CONTROLLERS:PATH. Version 2 has whichever controllers no line names. */
static char *read_path(pid_t pid, const char *controller, int *version)
{
    char *path = NULL;
    AUTO_LINES struct line_reader lines =
        pid ? procfs_lines(pid, "cgroup") : line_reader_open("/proc/self/cgroup", '\n');
    for (char *line; *version != 1 && (line = line_reader_next(&lines));) {
        strsep(&line, ":");
        const char *controllers = strsep(&line, ":");
        if (!line || *line != '/' || (*controllers && !list_has(controllers, controller)))
            continue;
        *version = *controllers ? 1 : 2;
        free(path);
        path = alloc_string(line);
    }
    return path;
}

/* The rest of the path below `root`: empty, or beginning with a slash. NULL if it is outside. */
static const char *path_below(const char *path, const char *root)
{
    const char *rest = path + (strcmp(root, "/") == 0 ? 0 : strnlen(root, strlen(path)));
    if (!text_starts_with(path, root) || (*rest && *rest != '/') || strcmp(rest, "/..") == 0 ||
        text_starts_with(rest, "/../"))
        return NULL;
    return strcmp(rest, "/") == 0 ? rest + 1 : rest;
}

/* Takes the levels that a mount shows, if they are more than we have and are not covered up. */
static void try_mount(struct cgroup *cgroup, const char *path, const char *root, const char *point)
{
    const char *rest = path_below(path, root);
    if (!rest)
        return;
    struct cgroup seen = {.version = cgroup->version};
    for (const char *end = rest + strlen(rest); end && seen.levels.count < LEVELS_MAX;
         end = memrchr(rest, '/', end - rest))
        array_push(&seen.levels,
                   (struct cgroup_level){alloc_printf("%s%.*s", point, (int)(end - rest), rest),
                                         alloc_copy(path, end > path ? end - path : 1)});
    bool is_better =
        seen.levels.count > cgroup->levels.count && access(seen.levels.items->folder, X_OK) == 0;
    cgroup_deinit(is_better ? cgroup : &seen);
    if (is_better)
        *cgroup = seen;
}

struct cgroup cgroup_of(pid_t pid, const char *controller)
{
    struct cgroup cgroup = {0};
    AUTO_FREE char *path = read_path(pid, controller, &cgroup.version);
    if (!path)
        return cgroup;
    bool is_unified = cgroup.version == 2;
    AUTO_LINES struct line_reader mountinfo = line_reader_open("/proc/self/mountinfo", '\n');
    for (struct mount_line mount; mounts_next(&mountinfo, &mount);)
        if (strcmp(mount.type, is_unified ? "cgroup2" : "cgroup") == 0 &&
            (is_unified || list_has(mount.options, controller)))
            try_mount(&cgroup, path, mount.root, mount.point);
    /* A sandbox may offer the files at their usual place, on another kind of file system. */
    AUTO_FREE char *usual =
        is_unified ? alloc_string(USUAL_ROOT) : alloc_printf(USUAL_ROOT "/%s", controller);
    if (!cgroup.levels.count)
        try_mount(&cgroup, path, "/", usual);
    return cgroup;
}

void cgroup_deinit(struct cgroup *cgroup)
{
    array_each (level, &cgroup->levels) {
        free(level->folder);
        free(level->path);
    }
    array_deinit(&cgroup->levels);
}

int cgroup_open(const char *folder, const char *file)
{
    AUTO_FREE char *path = alloc_printf("%s/%s", folder, file);
    return open(path, O_RDONLY | O_CLOEXEC);
}

uint64_t cgroup_number(const char *folder, const char *file, const char *key, uint64_t otherwise)
{
    AUTO_FREE char *path = alloc_printf("%s/%s", folder, file);
    AUTO_LINES struct line_reader lines = line_reader_open(path, '\n');
    for (const char *line; (line = line_reader_next(&lines));)
        if (text_starts_with(line, key) && isdigit((unsigned char)line[strlen(key)]))
            return strtoull(line + strlen(key), NULL, 10);
    return otherwise;
}
