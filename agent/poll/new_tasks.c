#include "agent/poll/new_tasks.h"

#include "common/clock.h"
#include "common/minmax.h"

#include <fcntl.h>
#include <unistd.h>

#define PAUSE (30 * MILLISECOND)
#define IDS_MAX 256
#define REST_PER_LISTING 200
#define LISTING_LASTS (5 * SECOND) /* in case a task has slipped through */
#define LISTING_PAUSE_MIN (100 * MILLISECOND)
#define LISTING_PAUSE_MAX (2 * SECOND)

/* Zero where the kernel does not tell. */
static pid_t read_last_id(const struct new_tasks *new_tasks)
{
    char text[128] = "";
    const char *last =
        pread(new_tasks->last_id_file, text, sizeof(text) - 1, 0) > 0 ? strrchr(text, ' ') : NULL;
    return last ? (pid_t)strtol(last, NULL, 10) : 0;
}

void new_tasks_init(struct new_tasks *new_tasks)
{
    *new_tasks = (struct new_tasks){.last_id_file = open("/proc/loadavg", O_RDONLY | O_CLOEXEC),
                                    .needs_listing = true};
    new_tasks->last_id = read_last_id(new_tasks);
}

void new_tasks_deinit(struct new_tasks *new_tasks)
{
    close_indirect(&new_tasks->last_id_file);
    array_deinit(&new_tasks->found);
    array_deinit(&new_tasks->unseen);
    idmap_deinit(&new_tasks->listed);
}

static bool look_up(struct new_tasks *new_tasks, pid_t id)
{
    struct task_status status;
    if (!procfs_status(id, &status))
        return false;
    array_push(&new_tasks->found, status);
    return true;
}

static void list_all(struct new_tasks *new_tasks)
{
    uint64_t began = clock_read(CLOCK_THREAD_CPUTIME_ID);
    struct idmap listed = {0};
    AUTO_FOLDER DIR *processes = opendir("/proc");
    for (pid_t pid; (pid = procfs_next_number(processes));) {
        if (!idmap_get(&new_tasks->listed, pid))
            look_up(new_tasks, pid);
        idmap_put(&listed, pid, 1);
    }
    idmap_deinit(&new_tasks->listed);
    new_tasks->listed = listed;
    uint64_t rest = (clock_read(CLOCK_THREAD_CPUTIME_ID) - began) * REST_PER_LISTING;
    new_tasks->listed_at = clock_now();
    new_tasks->listing_due =
        new_tasks->listed_at + min_u64(max_u64(rest, LISTING_PAUSE_MIN), LISTING_PAUSE_MAX);
    new_tasks->needs_listing = false;
}

bool new_tasks_find(struct new_tasks *new_tasks, bool is_eager)
{
    uint64_t now = clock_now();
    new_tasks->found.count = 0;
    if (now < new_tasks->due && !is_eager)
        return false;
    new_tasks->due = now + PAUSE;
    array_each (id, &new_tasks->unseen)
        look_up(new_tasks, *id);
    new_tasks->unseen.count = 0;

    pid_t first = new_tasks->last_id + 1, last = new_tasks->last_id = read_last_id(new_tasks);
    bool is_short = last && last >= first - 1 && last - first < IDS_MAX;
    new_tasks->needs_listing |= !is_short || now > new_tasks->listed_at + LISTING_LASTS;
    if (last && !is_short)
        idmap_clear(&new_tasks->listed); /* their numbers may be others' by now */
    for (pid_t id = first; is_short && id <= last; id++)
        if (!look_up(new_tasks, id))
            array_push(&new_tasks->unseen, id);
    if (!new_tasks->needs_listing || now < new_tasks->listing_due)
        return false;
    list_all(new_tasks);
    return true;
}
