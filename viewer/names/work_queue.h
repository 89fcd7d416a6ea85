/* Runs slow work on other threads, so that the screen never waits for it. Each kind of work has one
 * thread, which runs its items in order. An item's `work` runs there, and its `finish` later runs
 * on the main thread, exactly once. All functions here but work_queue_is_stopping are for the main
 * thread only. A NULL queue is valid, and runs each item at once. */
#pragma once

#include "common/buffer.h"

/* Only WORK_FILES may map files. */
enum work_kind {
    WORK_FILES,
    WORK_NETWORK,
    WORK_KINDS
};

struct work_item {
    enum work_kind kind;
    const char *verb, *subject;    /* for people; they must last until it is finished */
    void (*work)(void *context);   /* may touch nothing that the main thread does */
    void (*finish)(void *context); /* on the main thread; also if the work was cancelled */
    void *context;
};

struct work_queue;

/* NULL if its threads cannot be started. */
struct work_queue *work_queue_create(void);
/* Cancels the items that have not begun, and waits for the others. */
void work_queue_destroy(struct work_queue *queue);
bool work_queue_is_stopping(const struct work_queue *queue);

void work_queue_submit(struct work_queue *queue, struct work_item item);
/* Readable when there is something to collect; negative for a NULL queue. */
int work_queue_descriptor(const struct work_queue *queue);
/* Finishes the work items whose work is done. */
void work_queue_collect(struct work_queue *queue);
uint64_t work_queue_finished(const struct work_queue *queue);
bool work_queue_is_pending(const struct work_queue *queue, enum work_kind kind);

/* "reading symbols of libtorch_cpu.so (3 of 7)", or nothing. */
void work_queue_add_progress(const struct work_queue *queue, struct buffer *out);
