/* Applies the rows of frameworks/ to one function of a profile. Nothing is cached or demangled, and
 * a symbol is looked up only in a library that some row of the kind is about. A function whose
 * symbol is missing, or not read yet, matches only the rows that ask for none. */
#pragma once

#include "frameworks/rows.h"
#include "viewer/names/names.h"

/* The first row of that kind that matches the function; NULL if none does, or an exception. */
const struct framework_row *function_row(const struct profile *profile, struct names *names,
                                         uint32_t function, enum framework_row_kind kind);

/* What its row of kind ROW_PHASE says. */
struct function_class {
    bool is_known, is_user_code;
    uint8_t phase;
    uint8_t step_marks; /* enum step_mark, by its row of kind ROW_STEP_MARK */
    uint16_t marks;     /* enum stack_mark */
    uint32_t name;      /* a string: the operator, or the module's class */
};

struct function_class function_classify(struct profile *profile, struct names *names,
                                        uint32_t function);
