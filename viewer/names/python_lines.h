/* CPython's line tables, as its `lnotab_notes.txt` and `locations.md` describe them. */
#pragma once

#include "common/cursor.h"

/* The line of the instruction at a byte offset. Zero if it has none, or the table does not say. */
uint32_t python_line_at(uint32_t format, struct span table, uint32_t first_line, uint64_t offset);
