/* One module's symbols and source lines. Each is read by a work item when it is first asked for,
 * and read again from debuginfod's file if the local files lack it. Until then, answers are
 * provisional. */
#pragma once

#include "common/symbols.h"
#include "viewer/names/dwarf_lines.h"
#include "viewer/names/symbol_file.h"
#include "viewer/names/work_queue.h"

struct library_options {
    struct work_queue *queue; /* destroy it before the library */
    bool may_download;
};

struct library;

/* It borrows the options. */
struct library *library_create(struct module_identity identity,
                               const struct library_options *options);
void library_destroy(struct library *library);

/* NULL if it has none. They last as long as the library only if `*is_final` comes back true. */
const struct symbols *library_symbols(struct library *library, bool *is_final);
bool library_has_lines(struct library *library, bool *is_final);
/* Whether lines have been read already. It starts no work. */
bool library_has_read_lines(const struct library *library);
/* For a library with lines. NULL while it is being looked up. */
const struct source_chain *library_source(struct library *library, uint64_t address);
