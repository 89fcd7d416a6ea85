/* Names for what a profile holds, worked out in layers, each only when asked for and then kept:
 * a module's symbol table, a function's raw symbol, its readable name, a frame's line.
 * It borrows the profile. Strings last until it next changes and, but for raw symbols, are safe to
 * show. With work items, an answer that would take long is a guess: what is known so far. */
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
/* NULL, as at first, has every answer waited for. */
void names_use_work_queue(struct names *names, struct work_queue *queue);
struct work_queue *names_work_queue(const struct names *names);
/* How many guesses have been given. What is made from one is good only until the next generation.
 */
uint64_t names_provisional(const struct names *names);
uint64_t names_generation(const struct names *names);

/* Only a frame in code without unwind information needs a lookup for this. */
uint32_t names_function_of(struct names *names, uint32_t frame);

/* Still mangled; NULL if it has none. */
const char *names_symbol(struct names *names, uint32_t function);

/* A Python function's ends with its file and first line. */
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
/* The first place of that, if it has a file; else NULL. */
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
