/* Picks the few names that are nearest to one that was not found. It borrows all of them.
 * Zero-initialise one, with the wanted name, to start. */
#pragma once

#define NEAR_NAMES_MAX 3

struct near_names {
    const char *wanted;
    struct near_name {
        const char *name;
        unsigned distance;
    } best[NEAR_NAMES_MAX];
};

void near_names_offer(struct near_names *near, const char *name);
/* "did you mean A, B or C?", or else `otherwise`. The caller frees it. */
char *near_names_advice(const struct near_names *near, const char *otherwise);
