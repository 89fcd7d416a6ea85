/* The `stacks` view: where each thread is now, with threads that are at the same lines and in the
 * same state taken together. Zero-initialise one to start. */
#pragma once

#include "viewer/views/rank_summary.h"

struct stack_group {
    uint64_t key;                /* the same from one moment to the next */
    uint32_t call;               /* in the tree; CALL_ROOT if we have no stack */
    struct thread_summary state; /* of its first thread, with the shortest age of all */
    ARRAY(uint32_t) threads;
    struct process_set processes;
    bool is_parked; /* and folded; these groups come last */
};

enum stack_line_kind {
    LINE_LOCATION,       /* of the summary; its group is that of the location's first thread */
    LINE_MORE_LOCATIONS, /* that are left out of it */
    LINE_ABSENCES,
    LINE_STATE,
    LINE_THREADS,
    LINE_RANKS, /* in place of a line for each process */
    LINE_MORE,
    LINE_FRAME,
    LINE_PARKED, /* all that is shown of such a group */
    LINE_BLANK
};

struct stack_line {
    enum stack_line_kind kind;
    uint32_t group;
    uint32_t item; /* the frame, location or absence, or the first of the group's threads that it
                      names */
};

struct stack_groups {
    struct call_tree tree; /* by line */
    struct rank_summary summary;
    ARRAY(struct stack_group) groups;
    uint64_t opened; /* the key of a group that is to list all its processes, or zero */
    bool shows_all_locations;
    ARRAY(struct stack_line) lines; /* frames come innermost first */
};

void stack_groups_compute(struct stack_groups *groups, struct analysis *analysis);
void stack_groups_deinit(struct stack_groups *groups);
const char *stack_groups_why_empty(const struct analysis *analysis);

void stack_line_add_text(const struct stack_groups *groups, const struct stack_line *line,
                         struct analysis *analysis, struct buffer *out);
