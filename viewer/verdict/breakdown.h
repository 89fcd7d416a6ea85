/* The training threads' time by operator and by module. */
#pragma once

#include "viewer/verdict/training.h"

struct operator_row {
    uint32_t name; /* a string */
    uint64_t self, total;
    uint64_t in_driver, launches; /* of its own */
    bool is_estimated;            /* of the launches */
};

struct operator_table {
    ARRAY(struct operator_row) rows; /* by self time */
    uint64_t unknown;                /* without native frames, and so in any operator or none */
};

/* The caller deinits the rows. */
struct operator_table operators_of(const struct training *training);

struct module_row {
    uint32_t name, path; /* a string, and the classifier's id */
    int depth;
    uint64_t self, total;
};

struct module_table {
    ARRAY(struct module_row) rows;
};

/* Depth first, and largest first. The same. */
struct module_table modules_as_tree(const struct training *training);
/* A row for each class, wherever it is used, by self time. The same. */
struct module_table modules_by_class(const struct training *training);
