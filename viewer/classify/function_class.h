/* What one function means, by the rules. */
#pragma once

#include "viewer/classify/rules.h"
#include "viewer/names/names.h"

struct function_class {
    bool is_known, is_own;
    uint8_t phase;
    uint16_t marks;
    uint32_t name; /* a string: the operator, or the module's class */
};

/* Looks a symbol up only in a library that some rule is about, and demangles nothing. */
struct function_class function_classify(struct profile *profile, struct names *names,
                                        uint32_t function);

/* How much of the name of one of PyTorch's operator structs is the operator's, not its overload's.
 */
size_t length_without_overload(struct span name);
