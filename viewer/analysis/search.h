/* Which functions' names match what the user has typed, and how much time lies under them. Naming
 * every function takes a while, so it is done in slices. Zero-initialise one to start. */
#pragma once

#include "viewer/analysis/analysis.h"

struct search {
    struct pattern pattern;
    ARRAY(uint8_t) of_function; /* enum cached_bool */
    bool is_provisional;        /* some answers were made from provisional names */
    uint64_t generation;
    bool is_complete; /* and so the rest is up to date */
    uint64_t revision;
    ARRAY(struct weighed_id) matches; /* outermost calls of the analysis's tree, largest first */
    uint64_t total;
};

void search_set(struct search *search, const char *text);
/* After the ids of functions have changed. */
void search_forget(struct search *search);
void search_deinit(struct search *search);

bool search_matches(struct search *search, struct names *names, uint32_t function);
/* Goes on until it is complete, or the clock has passed `deadline`. */
void search_advance(struct search *search, struct analysis *analysis, uint64_t deadline);
