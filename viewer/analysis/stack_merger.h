/* Groups stacks that differ only in the instruction of their innermost native function.
 * Most of a long profile's do, so a screen that shows no native lines has far less to add up.
 * Zero-initialise one to start. */
#pragma once

#include "viewer/names/names.h"

struct stack_merger {
    ARRAY(uint32_t) group_of;     /* by the profile's stacks */
    ARRAY(uint32_t) first_stacks; /* by group; it stands for the group */
    struct idmap groups;
    uint64_t names_stamp;
};

/* Catches up with the profile. */
void stack_merger_update(struct stack_merger *merger, const struct profile *profile,
                         struct names *names);
void stack_merger_deinit(struct stack_merger *merger);
