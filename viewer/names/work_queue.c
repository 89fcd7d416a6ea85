#include "viewer/names/work_queue.h"

#include "common/alloc.h"
#include "common/clock.h"
#include "common/text.h"

#include <pthread.h>
#include <signal.h>
#include <sys/eventfd.h>

struct worker {
    struct work_queue *queue;
    pthread_t thread;
    bool has_thread;
    /* Under the lock, but for the main thread's reading of what only it writes. */
    ARRAY(struct work_item) items; /* emptied whenever all of it is finished */
    size_t worked;
    size_t finished;
    uint64_t busy_since;
};

struct work_queue {
    pthread_mutex_t lock;
    pthread_cond_t has_news;
    bool is_stopping;
    int descriptor;
    uint64_t finished;
    struct worker workers[WORK_KINDS];
};

bool work_queue_is_stopping(const struct work_queue *queue)
{
    return queue && __atomic_load_n(&queue->is_stopping, __ATOMIC_RELAXED);
}

static void *run_worker(void *self)
{
    struct worker *worker = self;
    struct work_queue *queue = worker->queue;
    pthread_mutex_lock(&queue->lock);
    while (!work_queue_is_stopping(queue)) {
        if (worker->worked == worker->items.count) {
            pthread_cond_wait(&queue->has_news, &queue->lock);
            continue;
        }
        struct work_item item = worker->items.items[worker->worked];
        pthread_mutex_unlock(&queue->lock);
        item.work(item.context);
        pthread_mutex_lock(&queue->lock);
        worker->worked++;
        eventfd_write(queue->descriptor, 1);
    }
    pthread_mutex_unlock(&queue->lock);
    return NULL;
}

struct work_queue *work_queue_create(void)
{
    struct work_queue *queue = alloc_zeroed(sizeof(*queue));
    pthread_mutex_init(&queue->lock, NULL);
    pthread_cond_init(&queue->has_news, NULL);
    queue->descriptor = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);

    /* The main thread must get the terminal's signals. A mapped file's faults stay with ours. */
    sigset_t blocked, before;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGBUS);
    sigdelset(&blocked, SIGSEGV);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    bool is_ready = queue->descriptor >= 0;
    for (struct worker *worker = queue->workers; is_ready && worker < queue->workers + WORK_KINDS;
         worker++) {
        worker->queue = queue;
        is_ready = worker->has_thread =
            pthread_create(&worker->thread, NULL, run_worker, worker) == 0;
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (is_ready)
        return queue;
    work_queue_destroy(queue);
    return NULL;
}

/* Finishing one may submit another, which moves the queue or starts it afresh. */
static void finish_next(struct work_queue *queue, struct worker *worker)
{
    struct work_item item = worker->items.items[worker->finished++];
    queue->finished++;
    item.finish(item.context);
}

void work_queue_destroy(struct work_queue *queue)
{
    if (!queue)
        return;
    pthread_mutex_lock(&queue->lock);
    __atomic_store_n(&queue->is_stopping, true, __ATOMIC_RELAXED);
    pthread_cond_broadcast(&queue->has_news);
    pthread_mutex_unlock(&queue->lock);
    for (struct worker *worker = queue->workers; worker < queue->workers + WORK_KINDS; worker++) {
        if (worker->has_thread)
            pthread_join(worker->thread, NULL);
        while (worker->finished < worker->items.count)
            finish_next(queue, worker);
        array_deinit(&worker->items);
    }
    close_indirect(&queue->descriptor);
    free(queue);
}

void work_queue_submit(struct work_queue *queue, struct work_item item)
{
    if (!queue)
        item.work(item.context);
    if (!queue || work_queue_is_stopping(queue)) {
        item.finish(item.context);
        return;
    }
    struct worker *worker = &queue->workers[item.kind];
    pthread_mutex_lock(&queue->lock);
    if (worker->finished == worker->items.count) {
        worker->items.count = worker->worked = worker->finished = 0;
        worker->busy_since = clock_now();
    }
    array_push(&worker->items, item);
    pthread_cond_broadcast(&queue->has_news);
    pthread_mutex_unlock(&queue->lock);
}

int work_queue_descriptor(const struct work_queue *queue)
{
    return queue ? queue->descriptor : -1;
}

void work_queue_collect(struct work_queue *queue)
{
    eventfd_t ignored;
    if (!queue || eventfd_read(queue->descriptor, &ignored) < 0)
        return;
    for (struct worker *worker = queue->workers; worker < queue->workers + WORK_KINDS; worker++) {
        for (bool more = true; more;) {
            pthread_mutex_lock(&queue->lock);
            more = worker->finished < worker->worked;
            pthread_mutex_unlock(&queue->lock);
            if (more)
                finish_next(queue, worker);
        }
    }
}

uint64_t work_queue_finished(const struct work_queue *queue)
{
    return queue ? queue->finished : 0;
}

bool work_queue_is_pending(const struct work_queue *queue, enum work_kind kind)
{
    return queue && queue->workers[kind].finished < queue->workers[kind].items.count;
}

void work_queue_add_progress(const struct work_queue *queue, struct buffer *out)
{
    enum work_kind busy = work_queue_is_pending(queue, WORK_FILES) ? WORK_FILES : WORK_NETWORK;
    if (!work_queue_is_pending(queue, busy))
        return;
    const struct worker *worker = &queue->workers[busy];
    const struct work_item *item = &worker->items.items[worker->finished];
    buffer_printf(out, "%s ", item->verb);
    text_add_clean(out, span_of_string(item->subject));
    buffer_printf(out, " (%zu of %zu, %.0fs)", worker->finished + 1, worker->items.count,
                  (double)(clock_now() - worker->busy_since) / SECOND);
}
