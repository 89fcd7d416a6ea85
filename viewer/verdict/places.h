/* Where ranks are at the window's end: those at one line of the user's own, and in one collective
 * or driver call, are taken together. Zero-initialise the places to start. */
#pragma once

#include "viewer/analysis/analysis.h"
#include "viewer/names/process_set.h"

/* A source that is less behind than this is merely late, as those on a shared file system are. */
#define SILENT_FROM (5 * SECOND)

struct place {
    uint32_t thread;             /* the first */
    struct thread_summary where; /* of that one, with the shortest age of all */
    bool is_mixed;               /* their states differ */
    bool is_silent;
    struct process_set ranks;
};

struct places {
    ARRAY(struct place) all;
    struct idmap ids;
};

void places_deinit(struct places *places);
/* The thread has been there for `age`. */
void places_add(struct places *places, struct analysis *analysis, uint32_t thread, uint64_t age);
/* The first of those with the most ranks, or NULL. */
const struct place *places_largest(const struct places *places);

/* How long before the window's end a living thread's source stops; zero if it is merely late. */
uint64_t thread_silence(const struct analysis *analysis, uint32_t thread);

/* The ranks that pass the filter, and whose sources have all fallen silent. */
struct silent_ranks {
    struct process_set ranks;
    uint64_t silence; /* the shortest */
};

/* The caller deinits the ranks. */
struct silent_ranks silent_ranks_of(const struct analysis *analysis);
/* Each adds its sentence if there are such ranks: "No data from rank 3 on node1 for the last
 * 12.0s.", and "No data from ranks 8-15." */
void silent_ranks_add_text(const struct analysis *analysis, struct buffer *out);
void missing_ranks_add_text(const struct analysis *analysis, struct buffer *out);
/* Both. Returns whether there are any. */
bool absences_add_text(const struct analysis *analysis, struct buffer *out);
