#include "common/python_lines.h"

#include "ring_format.h"

/* One stretch of bytecode. */
struct entry {
    uint32_t size;
    int64_t line_step;
    bool has_line;
    struct python_range range; /* its lines count from the entry's own */
};

static int take_signed_byte(struct cursor *table)
{
    return (int)(cursor_uint(table, 1) ^ 0x80) - 0x80;
}

static struct entry take_entry_310(struct cursor *table)
{
    uint32_t size = cursor_uint(table, 1);
    int step = take_signed_byte(table);
    return step == INT8_MIN ? (struct entry){.size = size}
                            : (struct entry){.size = size, .line_step = step, .has_line = true};
}

/* Six bits a byte, lowest first; the seventh says that more follow. */
static uint64_t take_number(struct cursor *table)
{
    uint64_t value = 0, byte = 0x40;
    for (unsigned shift = 0; (byte & 0x40) && shift < 36; shift += 6) {
        byte = cursor_uint(table, 1);
        value |= (byte & 0x3f) << shift;
    }
    return value;
}

static struct entry take_entry_311(struct cursor *table)
{
    enum {
        ONE_LINE = 10,
        NO_COLUMNS = 13,
        LONG_FORM = 14,
        NO_LOCATION = 15
    };
    uint32_t first = cursor_uint(table, 1), form = first >> 3 & 15;
    struct entry entry = {.size = 2 * ((first & 7) + 1), .has_line = form != NO_LOCATION};
    if (form == NO_COLUMNS || form == LONG_FORM) {
        uint64_t number = take_number(table);
        entry.line_step = number & 1 ? -(int64_t)(number >> 1) : (int64_t)(number >> 1);
    } else if (form >= ONE_LINE && form < NO_COLUMNS) {
        entry.line_step = form - ONE_LINE;
    }
    struct cursor columns = *table;
    if (form == LONG_FORM) {
        entry.range.end_line = take_number(&columns);
        uint64_t start = take_number(&columns), end = take_number(&columns);
        entry.range.start = start && end ? start - 1 : 0;
        entry.range.end = start && end ? end - 1 : 0;
    } else if (form < ONE_LINE) {
        uint32_t both = cursor_uint(&columns, 1);
        entry.range.start = form * 8 + (both >> 4);
        entry.range.end = entry.range.start + (both & 15);
    } else if (form < NO_COLUMNS) {
        entry.range.start = cursor_uint(&columns, 1);
        entry.range.end = cursor_uint(&columns, 1);
    }
    /* Only an entry's first byte has its top bit set. */
    for (struct cursor ahead = *table; ahead.left && cursor_uint(&ahead, 1) < 0x80;)
        *table = ahead;
    return entry;
}

bool python_next_range(struct cursor *table, struct python_range *range)
{
    while (table->left) {
        struct entry entry = take_entry_311(table);
        entry.range.line = range->line + entry.line_step;
        entry.range.end_line += entry.range.line;
        *range = entry.range;
        if (range->end > (range->line == range->end_line ? range->start : 0))
            return true;
    }
    return false;
}

/* Pairs of steps: in bytecode, and in the line from there on. */
static uint32_t line_at_38(struct span table, int64_t line, uint64_t offset)
{
    uint64_t start = 0;
    for (struct cursor cursor = cursor_over(table); cursor.left;) {
        start += cursor_uint(&cursor, 1);
        if (start > offset)
            break;
        line += take_signed_byte(&cursor);
    }
    return line > 0 && line <= INT32_MAX ? line : 0;
}

uint32_t python_line_at(uint32_t format, struct span table, uint32_t first_line, uint64_t offset)
{
    if (format == RING_LINES_PYTHON_38)
        return line_at_38(table, first_line, offset);
    if (format != RING_LINES_PYTHON_310 && format != RING_LINES_PYTHON_311)
        return 0;
    int64_t line = first_line;
    uint64_t end = 0;
    for (struct cursor cursor = cursor_over(table); cursor.left;) {
        struct entry entry =
            format == RING_LINES_PYTHON_310 ? take_entry_310(&cursor) : take_entry_311(&cursor);
        line += entry.line_step;
        end += entry.size;
        if (offset < end)
            return entry.has_line && !cursor.failed && line > 0 && line <= INT32_MAX ? line : 0;
    }
    return 0;
}
