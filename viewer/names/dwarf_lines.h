/* Source lines and inlined calls by address, from a file's DWARF. */
#pragma once

#include "common/alloc.h"

#include <stdint.h>

/* Raw text. */
struct source_place {
    char *inlined; /* the symbol or name of the inlined function that it lies in */
    char *file;    /* NULL if it is not known */
    uint32_t line;
};

/* The first place lies in the function itself, and each later one in the call that the one before
 * makes. Empty where nothing is known. */
struct source_chain {
    ARRAY(struct source_place) places;
};

void source_chain_deinit(struct source_chain *chain);

struct dwarf_lines;

/* Takes over `fd`, which may be negative. NULL if there is no DWARF to be read. */
struct dwarf_lines *dwarf_lines_create(int fd);
void dwarf_lines_destroy(struct dwarf_lines *lines);

struct source_chain dwarf_lines_find(struct dwarf_lines *lines, uint64_t address);
