/* Selects stacks by their class and state, and finds the line at which they spend most. */
#pragma once

#include "viewer/classify/stack_classifier.h"

/* Which of the stacks count. All members that are set must hold. */
struct criteria {
    unsigned phases, states; /* bits */
    unsigned any_marks, no_marks;
    unsigned all_flags, no_flags; /* enum ring_thread_flag */
    uint32_t function;            /* of the stack's location */
    uint32_t operator_name, module;
};

#define BIT(number) (1u << (number))

/* Returns their weight, and adds them to `into` unless that is NULL. */
uint64_t stacks_select(struct stack_classifier *classifier, const struct stack_list *stacks,
                       struct criteria criteria, struct stack_list *into);

/* The function in which these stacks spend most, by their locations, and its heaviest line. */
struct hot_spot {
    uint32_t frame, function;
    uint64_t weight;
};

struct hot_spot stacks_hot_spot(struct stack_classifier *classifier,
                                const struct stack_list *stacks);
