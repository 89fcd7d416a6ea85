/* Reads stacks by the rules. Each function is classified once, and each node once, from what its
 * parent means. Zero-initialise one, with its profile and names, to start. */
#pragma once

#include "viewer/classify/function_class.h"

/* What a stack means. Ids are zero for none. */
struct stack_class {
    bool is_known;
    bool is_guess; /* of its phase */
    uint8_t phase;
    uint16_t marks;                      /* of all its frames */
    uint32_t user_frame;                 /* the innermost of the user's own */
    uint32_t python_node, operator_node; /* the innermost */
    uint32_t operator_name;
    uint32_t call_frame; /* the outermost collective or call of the driver */
    uint32_t module;
};

/* Of a tree of module classes. A parent's id is lower than its children's. */
struct module_path {
    uint32_t parent, name;
};

struct stack_classifier {
    struct profile *profile;
    struct names *names;
    uint64_t provisional_in; /* the names' generation, plus one, if it rests on a guess */
    ARRAY(struct function_class) meanings;
    ARRAY(struct stack_class) readings;
    ARRAY(uint32_t) pending;
    ARRAY(struct module_path) modules; /* the first is a blank */
    struct idmap module_ids;
};

void stack_classifier_deinit(struct stack_classifier *classifier);
/* Starts afresh if names that it lacked have come. */
void stack_classifier_renew(struct stack_classifier *classifier);

struct stack_class stack_classify_anew(struct stack_classifier *classifier, uint32_t node);

static inline struct stack_class stack_classify(struct stack_classifier *classifier, uint32_t node)
{
    bool is_known = node < classifier->readings.count && classifier->readings.items[node].is_known;
    return is_known ? classifier->readings.items[node] : stack_classify_anew(classifier, node);
}

/* The frame to name for a stack: the user's own, else Python's, else the innermost outside the
 * system's. */
uint32_t stack_location(struct stack_classifier *classifier, uint32_t node);
