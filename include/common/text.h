/* Text for people: foreign names made harmless, and counts, sizes and times. */
#pragma once

#include "common/buffer.h"

/* Appends `bytes` as valid UTF-8 that is only text: malformed bytes, control characters and
 * marks that reorder or break a line become visible escapes such as \x1b. */
void text_add_clean(struct buffer *out, struct span bytes);
/* The same as a new string. */
char *text_clean(struct span bytes);

void text_add_utf8(struct buffer *out, uint32_t code_point);
/* Takes one character; for a malformed sequence takes one byte and returns TEXT_MALFORMED. */
uint32_t text_take_utf8(struct cursor *cursor);
#define TEXT_MALFORMED UINT32_MAX

/* Of clean text on a terminal, in cells. */
int text_width(const char *text);
/* Padded, or cut and ended with ~, to exactly that many cells. */
void text_add_fitted(struct buffer *out, const char *text, int width);

const char *text_basename(const char *path);
bool text_starts_with(const char *text, const char *prefix);
/* fnmatch on bytes, which is several times faster than in a UTF-8 locale. */
bool text_matches_glob(const char *text, const char *pattern, int flags);
/* The same for several patterns, with | between them. Nothing matches if either is NULL. */
bool text_matches_any_glob(const char *text, const char *patterns);
#define GLOB_MAX 128 /* each of those must be shorter */

/* Returned by value, so that it can be used in place: printf("%s", text_count(n).text). */
struct short_text {
    char text[32];
};

struct short_text text_count(uint64_t count); /* 1,234,567 */
struct short_text text_size(uint64_t bytes);  /* 1.5 MiB */
struct short_text text_duration(uint64_t ns); /* 0.25 s, 3m07s, 2h05m */
struct short_text text_latency(uint64_t ns);  /* 850ns, 4.20us, 51.3ms */
/* 12.3%. Never rounds to 0.0% or 100.0% what is not quite that. */
struct short_text text_percent(double share);
struct short_text text_whole_percent(double share);              /* 71% */
struct short_text text_percent_range(double least, double most); /* 48% to 61%, or 61% */

struct short_text text_change(double share); /* +12.3, in points; empty for none */
struct short_text text_span(uint64_t ns);    /* 500ms, 30s, 5m: as a user would give it */
struct short_text text_moment(uint64_t ns);  /* 0:07.25, 12:30, 1:02:03 */
