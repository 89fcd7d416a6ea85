#include "viewer/names/chores.h"

#include "common/alloc.h"
#include "common/clock.h"
#include "common/text.h"

#include <pthread.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <unistd.h>

struct lane {
    struct chores *chores;
    pthread_t thread;
    bool has_thread;
    /* Under the lock, but for the first thread's reading of what only it writes. */
    ARRAY(struct chore) queue; /* emptied whenever all of it is finished */
    size_t worked;
    size_t finished;
    uint64_t busy_since;
};

struct chores {
    pthread_mutex_t lock;
    pthread_cond_t has_news;
    bool is_stopping;
    int descriptor;
    uint64_t finished;
    struct lane lanes[LANES];
};

bool chores_are_stopping(const struct chores *chores)
{
    return chores && __atomic_load_n(&chores->is_stopping, __ATOMIC_RELAXED);
}

static void *run_lane(void *self)
{
    struct lane *lane = self;
    struct chores *chores = lane->chores;
    pthread_mutex_lock(&chores->lock);
    while (!chores_are_stopping(chores)) {
        if (lane->worked == lane->queue.count) {
            pthread_cond_wait(&chores->has_news, &chores->lock);
            continue;
        }
        struct chore chore = lane->queue.items[lane->worked];
        pthread_mutex_unlock(&chores->lock);
        chore.work(chore.context);
        pthread_mutex_lock(&chores->lock);
        lane->worked++;
        eventfd_write(chores->descriptor, 1);
    }
    pthread_mutex_unlock(&chores->lock);
    return NULL;
}

struct chores *chores_create(void)
{
    struct chores *chores = alloc_zeroed(sizeof(*chores));
    pthread_mutex_init(&chores->lock, NULL);
    pthread_cond_init(&chores->has_news, NULL);
    chores->descriptor = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);

    /* The first thread must get the terminal's signals. A mapped file's faults stay with ours. */
    sigset_t blocked, before;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGBUS);
    sigdelset(&blocked, SIGSEGV);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    bool is_ready = chores->descriptor >= 0;
    for (struct lane *lane = chores->lanes; is_ready && lane < chores->lanes + LANES; lane++) {
        lane->chores = chores;
        is_ready = lane->has_thread = pthread_create(&lane->thread, NULL, run_lane, lane) == 0;
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (is_ready)
        return chores;
    chores_destroy(chores);
    return NULL;
}

/* Finishing one may submit another, which moves the queue or starts it afresh. */
static void finish_next(struct chores *chores, struct lane *lane)
{
    struct chore chore = lane->queue.items[lane->finished++];
    chores->finished++;
    chore.finish(chore.context);
}

void chores_destroy(struct chores *chores)
{
    if (!chores)
        return;
    pthread_mutex_lock(&chores->lock);
    __atomic_store_n(&chores->is_stopping, true, __ATOMIC_RELAXED);
    pthread_cond_broadcast(&chores->has_news);
    pthread_mutex_unlock(&chores->lock);
    for (struct lane *lane = chores->lanes; lane < chores->lanes + LANES; lane++) {
        if (lane->has_thread)
            pthread_join(lane->thread, NULL);
        while (lane->finished < lane->queue.count)
            finish_next(chores, lane);
        array_deinit(&lane->queue);
    }
    close_indirect(&chores->descriptor);
    free(chores);
}

void chores_submit(struct chores *chores, struct chore chore)
{
    if (!chores)
        chore.work(chore.context);
    if (!chores || chores_are_stopping(chores)) {
        chore.finish(chore.context);
        return;
    }
    struct lane *lane = &chores->lanes[chore.lane];
    pthread_mutex_lock(&chores->lock);
    if (lane->finished == lane->queue.count) {
        lane->queue.count = lane->worked = lane->finished = 0;
        lane->busy_since = clock_now();
    }
    array_push(&lane->queue, chore);
    pthread_cond_broadcast(&chores->has_news);
    pthread_mutex_unlock(&chores->lock);
}

int chores_descriptor(const struct chores *chores)
{
    return chores ? chores->descriptor : -1;
}

void chores_collect(struct chores *chores)
{
    eventfd_t ignored;
    if (!chores || eventfd_read(chores->descriptor, &ignored) < 0)
        return;
    for (struct lane *lane = chores->lanes; lane < chores->lanes + LANES; lane++) {
        for (bool more = true; more;) {
            pthread_mutex_lock(&chores->lock);
            more = lane->finished < lane->worked;
            pthread_mutex_unlock(&chores->lock);
            if (more)
                finish_next(chores, lane);
        }
    }
}

uint64_t chores_finished(const struct chores *chores)
{
    return chores ? chores->finished : 0;
}

bool chores_are_pending(const struct chores *chores, enum chore_lane lane)
{
    return chores && chores->lanes[lane].finished < chores->lanes[lane].queue.count;
}

void chores_add_progress(const struct chores *chores, struct buffer *out)
{
    enum chore_lane busy = chores_are_pending(chores, LANE_FILES) ? LANE_FILES : LANE_NETWORK;
    if (!chores_are_pending(chores, busy))
        return;
    const struct lane *lane = &chores->lanes[busy];
    const struct chore *chore = &lane->queue.items[lane->finished];
    buffer_printf(out, "%s ", chore->verb);
    text_add_clean(out, span_of_string(chore->subject));
    buffer_printf(out, " (%zu of %zu, %.0fs)", lane->finished + 1, lane->queue.count,
                  (double)(clock_now() - lane->busy_since) / SECOND);
}
