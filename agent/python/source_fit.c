#include "agent/python/source_fit.h"

#include "common/python_lines.h"

#include <ctype.h>

static bool is_of_word(uint8_t byte)
{
    return isalnum(byte) || byte == '_' || byte >= 0x80;
}

/* Whether an expression can start at `column`, or end before it. */
static bool is_edge(struct span line, uint64_t column, bool is_end)
{
    if (column > line.size)
        return false;
    /* The pieces of an f-string start and end anywhere. */
    if (memchr(line.data, '"', column) || memchr(line.data, '\'', column))
        return true;
    uint8_t before = column ? line.data[column - 1] : ' ';
    uint8_t after = column < line.size ? line.data[column] : ' ';
    if (before == '}' || after == '{')
        return true;
    return !isspace(is_end ? before : after) && !(is_of_word(before) && is_of_word(after)) &&
           (is_end || after != '#');
}

bool source_fits_columns(const struct stack_code *code, struct span text)
{
    AUTO_ARRAY ARRAY(struct span) lines = {0};
    for (size_t start = 0; start < text.size;) {
        const uint8_t *line = text.data + start, *end = memchr(line, '\n', text.size - start);
        size_t size = end ? (size_t)(end - line) : text.size - start;
        array_push(&lines, ((struct span){line, size}));
        start += size + 1;
    }
    bool fits = false;
    struct python_range range = {.line = code->first_line};
    for (struct cursor table = cursor_over(code->lines); python_next_range(&table, &range);) {
        fits = range.line - 1 < lines.count && range.end_line - 1 < lines.count &&
               is_edge(lines.items[range.line - 1], range.start, false) &&
               is_edge(lines.items[range.end_line - 1], range.end, true);
        if (!fits)
            break;
    }
    return fits;
}

bool source_was_compiled_to(const struct stat *source, struct span compiled)
{
    struct cursor header = cursor_over(compiled);
    bool has_date = cursor_uint(&header, 8) >> 32 == 0; /* the flags, after the version */
    return has_date && cursor_uint(&header, 4) == (uint32_t)source->st_mtime &&
           cursor_uint(&header, 4) == (uint32_t)source->st_size;
}

/* It has each table of lines as a size and the bytes. */
bool source_compiled_has(const struct stack_code *code, struct span compiled)
{
    uint32_t size = code->lines.size;
    AUTO_FREE uint8_t *table = alloc_zeroed(sizeof(size) + size);
    memcpy(table, &size, sizeof(size));
    memcpy(table + sizeof(size), code->lines.data, size);
    return size && memmem(compiled.data, compiled.size, table, sizeof(size) + size);
}
