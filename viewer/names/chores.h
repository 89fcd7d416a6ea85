/* Slow work, done on other threads so that the keys never wait for it. Everything here is called
 * from one thread, but for a chore's `work` and chores_are_stopping. */
#pragma once

#include "common/buffer.h"

/* Each does its chores one at a time, in order. Only the first may map files. */
enum chore_lane {
    LANE_FILES,
    LANE_NETWORK,
    LANES
};

struct chore {
    enum chore_lane lane;
    const char *verb, *subject;    /* for people; they must last until it is finished */
    void (*work)(void *context);   /* may touch nothing that the first thread does */
    void (*finish)(void *context); /* on the first thread; also if the work was called off */
    void *context;
};

struct chores;

/* NULL if threads cannot be had. All functions take that to mean: do each chore on the spot. */
struct chores *chores_create(void);
/* Calls off what has not begun, and waits for what has. */
void chores_destroy(struct chores *chores);
bool chores_are_stopping(const struct chores *chores);

void chores_submit(struct chores *chores, struct chore chore);
/* Readable when there is something to collect; negative for no chores. */
int chores_descriptor(const struct chores *chores);
/* Finishes the chores whose work is done. */
void chores_collect(struct chores *chores);
uint64_t chores_finished(const struct chores *chores);
bool chores_are_pending(const struct chores *chores, enum chore_lane lane);

/* "reading symbols of libtorch_cpu.so (3 of 7)", or nothing. */
void chores_add_progress(const struct chores *chores, struct buffer *out);
