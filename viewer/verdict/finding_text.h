/* Findings in words. Each cause is a row of the table in finding_text.c, with its sentence and its
 * advice. They read only the finding, and the names of what it refers to. */
#pragma once

#include "viewer/verdict/finding_data.h"

/* The caller frees both. The advice follows the word "Try", and is NULL if there is none. */
char *finding_text(const struct finding *finding, const struct profile *profile,
                   struct names *names);
char *finding_advice(const struct finding *finding);

/* Each adds its sentence if there are such ranks: "No data from rank 3 on node1 for the last
 * 12.0s.", and "No data from ranks 8-15." */
void silent_ranks_add_text(const struct absent_ranks *absent, const struct profile *profile,
                           struct buffer *out);
void missing_ranks_add_text(const struct absent_ranks *absent, struct buffer *out);
