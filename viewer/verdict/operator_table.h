/* The training threads' time by operator, such as aten::matmul. */
#pragma once

#include "viewer/verdict/training.h"

struct operator_row {
    uint32_t name; /* a string */
    uint64_t self, total;
    uint64_t in_driver, launches; /* of its own */
    bool is_estimated;            /* of the launches */
    uint64_t counted_in;          /* the number of the last stack that went into its total */
};

struct operator_table {
    ARRAY(struct operator_row) rows; /* by self time */
    uint64_t unknown;                /* without native frames, and so in any operator or none */
};

/* The caller deinits the rows. */
struct operator_table operators_of(const struct training *training);
