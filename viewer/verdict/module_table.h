/* The training threads' time by module of the model. The caller deinits a table's rows. */
#pragma once

#include "viewer/verdict/training.h"

struct module_row {
    uint32_t name, path; /* a string, and the classifier's id */
    int depth;
    uint64_t self, total;
};

struct module_table {
    ARRAY(struct module_row) rows;
};

/* Depth first, and largest first. */
struct module_table modules_as_tree(const struct training *training);
/* A row for each class, wherever it is used, by self time. */
struct module_table modules_by_class(const struct training *training);
