/* Slow work, done on other threads so that the keys never wait for it. Everything here is called
 * from one thread, but for a work item's `work` and work_queue_is_stopping. */
#pragma once

#include "common/buffer.h"

/* Each does its work items one at a time, in order. Only the first may map files. */
enum work_kind {
    WORK_FILES,
    WORK_NETWORK,
    WORK_KINDS
};

struct work_item {
    enum work_kind kind;
    const char *verb, *subject;    /* for people; they must last until it is finished */
    void (*work)(void *context);   /* may touch nothing that the first thread does */
    void (*finish)(void *context); /* on the first thread; also if the work was called off */
    void *context;
};

struct work_queue;

/* NULL if threads cannot be had. All functions take that to mean: do each work item on the spot. */
struct work_queue *work_queue_create(void);
/* Calls off what has not begun, and waits for what has. */
void work_queue_destroy(struct work_queue *queue);
bool work_queue_is_stopping(const struct work_queue *queue);

void work_queue_submit(struct work_queue *queue, struct work_item item);
/* Readable when there is something to collect; negative for no work items. */
int work_queue_descriptor(const struct work_queue *queue);
/* Finishes the work items whose work is done. */
void work_queue_collect(struct work_queue *queue);
uint64_t work_queue_finished(const struct work_queue *queue);
bool work_queue_is_pending(const struct work_queue *queue, enum work_kind kind);

/* "reading symbols of libtorch_cpu.so (3 of 7)", or nothing. */
void work_queue_add_progress(const struct work_queue *queue, struct buffer *out);
