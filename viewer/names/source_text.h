/* The lines of one source file, read as a chore. Zero-initialise one to start. */
#pragma once

#include "common/alloc.h"
#include "viewer/names/chores.h"

struct source_reading;

struct source_text {
    struct source_reading *reading;
};

/* Does nothing if that is the file it holds. */
void source_text_open(struct source_text *text, const char *path, struct chores *chores);
void source_text_deinit(struct source_text *text);

bool source_text_is_pending(const struct source_text *text);
/* Zero for a file that could not be read. */
uint32_t source_text_count(const struct source_text *text);
/* Nanoseconds since the epoch. */
uint64_t source_text_changed_at(const struct source_text *text);
/* Raw bytes, without the line's end; empty if there is no such line. The first line is 1. */
struct span source_text_line(const struct source_text *text, uint32_t line);
