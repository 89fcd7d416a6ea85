/* CPython's line tables, as its `lnotab_notes.txt` and `locations.md` describe them. */
#pragma once

#include "common/cursor.h"

/* The line of the instruction at a byte offset. Zero if it has none, or the table does not say. */
uint32_t python_line_at(uint32_t format, struct span table, uint32_t first_line, uint64_t offset);

/* The text that some bytecode was made from. Columns count bytes from zero; `end` is past it. */
struct python_range {
    uint64_t line, start, end_line, end;
};

/* For a table of Python 3.11 or later; skips empty ranges. At first, `line` is the code's first. */
bool python_next_range(struct cursor *table, struct python_range *range);
