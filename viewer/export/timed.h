/* What the two formats with a time axis share: JSON text, and an analysis's intervals as stacks of
 * functions, thread by thread. */
#pragma once

#include "viewer/analysis/intervals.h"

#include <stdio.h>

struct timed_export {
    struct analysis *analysis;
    FILE *out;
    struct call_tree tree;
    uint32_t thread;       /* the current one */
    ARRAY(uint32_t) stack; /* the current interval's functions, outermost first */
};

struct timed_steps {
    void (*begin_thread)(void *context);
    void (*add)(void *context, const struct interval *interval);
    void (*end_thread)(void *context);
};

void timed_export_init(struct timed_export *timed, struct analysis *analysis, FILE *out);
void timed_export_deinit(struct timed_export *timed);
void timed_export_walk(struct timed_export *timed, const struct timed_steps *steps, void *context);

/* Writes `before` as it is, and then `text` as a JSON string. These files can be far too large to
 * build in memory, so the library is left only the quoting. */
void timed_export_text(const struct timed_export *timed, const char *before, const char *text);
