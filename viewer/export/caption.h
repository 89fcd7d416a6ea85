/* What an export says of itself, for someone who is sent the file and nothing else. */
#pragma once

#include "viewer/analysis/analysis.h"

/* All safe to show. */
struct caption {
    char *title;   /* the job's command and host */
    char *summary; /* which time is shown, and how much of the run was seen */
    char *warning; /* or NULL */
};

/* Call it last: the warning of a missing library comes only once its names have been asked for. */
struct caption caption_of(const struct analysis *analysis);
void caption_deinit(struct caption *caption);
#define AUTO_CAPTION __attribute__((cleanup(caption_deinit)))

/* Nanoseconds since 1970, for a time of the profile's. */
uint64_t caption_date(const struct analysis *analysis, uint64_t time);
