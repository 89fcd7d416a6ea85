/* Says what a stack is doing: its phase, marks, operator and module. A stack's class is that of its
 * caller, extended by its innermost function, so each function and each node is classified once and
 * then cached. Symbols that are still being read count as missing, until stack_classifier_renew.
 * To start, zero-initialise a classifier with its profile and names, which it borrows. */
#pragma once

#include "viewer/classify/function_class.h"

/* Ids are zero for none. */
struct stack_class {
    bool is_known;
    bool is_guess; /* the phase rests only on a common name */
    uint8_t phase;
    uint8_t step_marks;                  /* enum step_mark, of all its frames */
    uint16_t marks;                      /* enum stack_mark, of all its frames */
    uint32_t user_frame;                 /* the innermost in the user's own code */
    uint32_t python_node, operator_node; /* the innermost of each */
    uint32_t operator_name;              /* a string */
    uint32_t loop_frame;                 /* the line from which it makes its STEP_CALL */
    uint32_t call_frame;                 /* the outermost collective or call of the driver */
    uint32_t module;                     /* the innermost, among the classifier's modules */
};

/* A node of the tree of module classes. A parent's id is lower than its children's. */
struct module_path {
    uint32_t parent, name;
};

struct stack_classifier {
    struct profile *profile;
    struct names *names;
    uint64_t names_stamp;
    ARRAY(struct function_class) functions;
    ARRAY(struct stack_class) stacks;
    ARRAY(uint32_t) pending;
    ARRAY(struct module_path) modules; /* the first is a blank */
    struct idmap module_ids;
};

void stack_classifier_deinit(struct stack_classifier *classifier);
/* Forgets what it has cached if symbols that it lacked have been read since. */
void stack_classifier_renew(struct stack_classifier *classifier);

struct stack_class stack_classify_anew(struct stack_classifier *classifier, uint32_t node);

static inline struct stack_class stack_classify(struct stack_classifier *classifier, uint32_t node)
{
    bool is_known = node < classifier->stacks.count && classifier->stacks.items[node].is_known;
    return is_known ? classifier->stacks.items[node] : stack_classify_anew(classifier, node);
}

/* The frame that is named for a stack: the innermost in the user's own code, else the innermost
 * Python frame, else the innermost outside the system's libraries. */
uint32_t stack_location(struct stack_classifier *classifier, uint32_t node);
