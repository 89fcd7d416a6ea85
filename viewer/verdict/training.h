/* Which threads train, one to a process, and what their time goes to. Zero-initialise one to start.
 */
#pragma once

#include "viewer/analysis/study.h"
#include "viewer/verdict/reader.h"

struct trainer {
    uint32_t thread, process;
    int32_t rank; /* negative for none */
    /* While it sleeps in backward, the stacks of the autograd threads stand in for its own. */
    struct stack_list stacks;
    uint64_t total, by_phase[PHASES];
    uint64_t step; /* see trainer_step_time */
    bool knows_step;
};

struct training {
    struct study *study;
    uint64_t revision; /* of the study */
    struct stack_reader *reader;
    ARRAY(struct trainer) trainers; /* by rank */
    uint64_t total, by_phase[PHASES];
};

/* Honours the study's filter, mode and pattern. Does nothing if the study has not changed. */
void training_compute(struct training *training, struct study *study);
void training_deinit(struct training *training);

/* By process, the thread that trains, or zero. Without `needs_proof`, every rank has one. The
 * caller frees them. */
uint32_t *training_threads(struct study *study, const struct snapshot *snapshot, bool needs_proof);

/* Which of the stacks count. All members that are set must hold. */
struct criteria {
    unsigned phases, states; /* bits */
    unsigned any_marks, no_marks;
    unsigned all_flags, no_flags; /* enum ring_thread_flag */
    uint32_t function;            /* of the stack's place */
    uint32_t operator_name, module;
};

#define BIT(number) (1u << (number))

/* Returns their weight, and adds them to `into` unless that is NULL. */
uint64_t stacks_select(struct stack_reader *reader, const struct stack_list *stacks,
                       struct criteria criteria, struct stack_list *into);

/* The function in which these stacks spend most, by their places, and its heaviest line. */
struct hot_spot {
    uint32_t frame, function;
    uint64_t weight;
};

struct hot_spot stacks_hot_spot(struct stack_reader *reader, const struct stack_list *stacks);

/* "rank 1", or the process's label. The caller frees it. */
char *trainer_label(const struct training *training, const struct trainer *trainer);
