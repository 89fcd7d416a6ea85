#include "agent/poll/births.h"

#include "common/clock.h"

#include <fcntl.h>
#include <unistd.h>

#define PAUSE (30 * MILLISECOND)
#define IDS_MAX 256
#define REST_PER_LISTING 200
#define LISTING_LASTS (5 * SECOND) /* in case a birth has slipped through */
#define LISTING_PAUSE_MIN (100 * MILLISECOND)
#define LISTING_PAUSE_MAX (2 * SECOND)

/* Zero where the kernel does not tell. */
static pid_t read_last_id(const struct births *births)
{
    char text[128] = "";
    const char *last =
        pread(births->last_id_file, text, sizeof(text) - 1, 0) > 0 ? strrchr(text, ' ') : NULL;
    return last ? (pid_t)strtol(last, NULL, 10) : 0;
}

void births_init(struct births *births)
{
    *births = (struct births){.last_id_file = open("/proc/loadavg", O_RDONLY | O_CLOEXEC),
                              .needs_listing = true};
    births->last_id = read_last_id(births);
}

void births_deinit(struct births *births)
{
    close_indirect(&births->last_id_file);
    array_deinit(&births->found);
    array_deinit(&births->unseen);
    idmap_deinit(&births->listed);
}

static bool look_up(struct births *births, pid_t id)
{
    struct task_status status;
    if (!procfs_status(id, &status))
        return false;
    struct birth birth = {id,
                          status.process,
                          status.parent,
                          status.group,
                          status.started,
                          status.image,
                          status.is_exiting,
                          ""};
    memcpy(birth.name, status.name, sizeof(birth.name));
    array_push(&births->found, birth);
    return true;
}

struct listing {
    struct births *births;
    struct idmap listed;
};

static void meet_process(void *context, pid_t pid)
{
    struct listing *listing = context;
    if (!idmap_get(&listing->births->listed, pid))
        look_up(listing->births, pid);
    idmap_put(&listing->listed, pid, 1);
}

static void list_all(struct births *births)
{
    uint64_t began = clock_read(CLOCK_THREAD_CPUTIME_ID);
    struct listing listing = {.births = births};
    procfs_each_number("/proc", meet_process, &listing);
    idmap_deinit(&births->listed);
    births->listed = listing.listed;
    uint64_t rest = (clock_read(CLOCK_THREAD_CPUTIME_ID) - began) * REST_PER_LISTING;
    births->listed_at = clock_now();
    births->listing_due = births->listed_at + (rest < LISTING_PAUSE_MIN   ? LISTING_PAUSE_MIN
                                               : rest > LISTING_PAUSE_MAX ? LISTING_PAUSE_MAX
                                                                          : rest);
    births->needs_listing = false;
}

bool births_find(struct births *births, bool is_eager)
{
    uint64_t now = clock_now();
    births->found.count = 0;
    if (now < births->due && !is_eager)
        return false;
    births->due = now + PAUSE;
    array_each (id, &births->unseen)
        look_up(births, *id);
    births->unseen.count = 0;

    pid_t first = births->last_id + 1, last = births->last_id = read_last_id(births);
    bool is_short = last && last >= first - 1 && last - first < IDS_MAX;
    births->needs_listing |= !is_short || now > births->listed_at + LISTING_LASTS;
    if (last && !is_short)
        idmap_clear(&births->listed); /* their numbers may be others' by now */
    for (pid_t id = first; is_short && id <= last; id++)
        if (!look_up(births, id))
            array_push(&births->unseen, id);
    if (!births->needs_listing || now < births->listing_due)
        return false;
    list_all(births);
    return true;
}
