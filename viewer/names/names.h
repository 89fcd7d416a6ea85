/* Names for a profile's functions and frames. Each layer is worked out only when it is asked for,
 * and then cached: a module's symbol table, a function's raw symbol, its readable name, a frame's
 * line. A function without a symbol is named by its address. Returned strings last until the
 * profile next changes, and all but raw symbols are safe to show. The profile is borrowed.
 *
 * With a work queue, files are read in the background, and meanwhile an answer is provisional: it
 * is what is known so far. Each finished work item starts a new generation, in which such an answer
 * may change. Whoever caches a result that is made from names must stamp it: see names_stamp. */
#pragma once

#include "viewer/model/profile.h"
#include "viewer/names/dwarf_lines.h"
#include "viewer/names/work_queue.h"

struct names;

/* How much of each layer's work has been done. */
struct names_effort {
    uint64_t tables, lookups, formatted, lines;
};

struct names *names_create(struct profile *profile);
void names_destroy(struct names *names);
/* Before and after the profile is thinned. */
void names_pin(const struct names *names, struct pins *pins);
void names_renumber(struct names *names, const struct renumbering *new);
struct names_effort names_effort(const struct names *names);

/* From debuginfod, if the user has configured it. */
void names_allow_downloads(struct names *names);
/* With NULL, which is the default, every answer is waited for. */
void names_use_work_queue(struct names *names, struct work_queue *queue);
struct work_queue *names_work_queue(const struct names *names);
/* How many provisional answers have been given. If a call raises this, its answer was one. */
uint64_t names_provisional(const struct names *names);
uint64_t names_generation(const struct names *names);
/* `before` is names_provisional() from before a cache was filled. If that has risen since, this
 * sets the cache's stamp, which starts as zero. Such a stamp is stale from the next generation on.
 */
void names_stamp(const struct names *names, uint64_t before, uint64_t *stamp);
bool names_stamp_is_stale(const struct names *names, uint64_t stamp);

/* Only a frame in code without unwind information needs a lookup for this. */
uint32_t names_function_of(struct names *names, uint32_t frame);

/* Still mangled; NULL if it has none. */
const char *names_symbol(struct names *names, uint32_t function);

/* The name of a Python function ends with its file and first line. */
const char *names_function(struct names *names, uint32_t function);
/* The same, but with the line that the frame was at. */
const char *names_frame(struct names *names, uint32_t frame);
/* Zero for a frame that is not Python's, or has none. */
uint32_t names_line(struct names *names, uint32_t frame);

/* Whether a function is native, and has DWARF. */
bool names_have_source(struct names *names, uint32_t function);
/* Whether that has turned out to be so for any function that was asked about. */
bool names_have_any_source(const struct names *names);
/* Of such a function's frame; NULL if nothing is known of it. */
const struct source_chain *names_source(struct names *names, uint32_t frame);
/* The first place of that chain, or NULL if its file is not known. */
const struct source_place *names_native_line(struct names *names, uint32_t frame);

/* "python", "native", "kernel" or "marker". */
const char *names_kind(const struct names *names, uint32_t function);

/* The library's or source file's path, or its last part. */
void names_add_place(const struct names *names, uint32_t function, bool in_full,
                     struct buffer *out);
/* The whole name, parameters and all. */
void names_add_full(struct names *names, uint32_t function, struct buffer *out);

/* A module that was looked at and found to be gone or changed, so that it has no names; or NULL. */
const char *names_missing_file(const struct names *names);
