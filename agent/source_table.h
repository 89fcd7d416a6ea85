/* The sources that --source can name, and the choice of the best one that works here. */
#pragma once

#include "agent/source/sample_source.h"
#include "common/cli.h"

struct source_choice {
    const char *name;
    const struct source_type *type; /* NULL: the first that works */
};

extern const struct choices source_choices;

/* `wanted` may be NULL, as for "auto". */
int source_init(struct source *source, const struct source_type *wanted,
                struct source_options options, struct error *error);
void source_deinit(struct source *source);
