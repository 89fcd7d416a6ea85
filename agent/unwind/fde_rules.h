/* One function's unwind rules, for libdw to run. It gets a checked copy of them, since it would
 * allocate for whatever register they name, and the file may change while it reads. */
#pragma once

#include "agent/unwind/fde_index.h"

#include <elfutils/libdw.h>

struct fde_rules;

/* NULL if they are malformed or beyond reason. */
struct fde_rules *fde_rules_create(const struct fde *fde);
void fde_rules_destroy(struct fde_rules *rules);

/* The caller frees the frame, before the rules. NULL if they say nothing of that address. */
Dwarf_Frame *fde_rules_frame(const struct fde_rules *rules, uint64_t address);
