/* Reads and writes a record by a description of its fields. The descriptions themselves are in
 * ring_records.h and recording_entries.h.
 *
 * A description is a list of rows, `FIELD(name, encoding, options...)`, in the order of the bytes.
 * The options are members of `struct field`. Each list is expanded twice: into a struct with one
 * member for each row, and into a *layout*, which is a table of the rows. Every member takes the
 * room of one `union field_value`, so the functions here can treat any such struct as an array.
 *
 * Reading never goes past a record's bytes. It makes the cursor fail if they end too soon or an id
 * is not defined, and leaves the bytes of any fields that a newer writer has added. */
#pragma once

#include "common/buffer.h"

/* With a constant layout, a function so marked compiles to what one would write by hand. */
#define ALWAYS_INLINE static inline __attribute__((always_inline))

enum field_encoding {
    FIELD_NUMBER,     /* unsigned LEB128 */
    FIELD_SIGNED,     /* the same, after zigzag encoding */
    FIELD_BLOB,       /* a length, and that many bytes */
    FIELD_ID,         /* the number of an earlier definition, counted from one */
    FIELD_ID_OR_ZERO, /* the same, or zero for none */
    FIELD_REST,       /* all bytes to the end of the record */
};

struct field {
    const char *name;
    enum field_encoding encoding;
    uint8_t of;       /* an id's type of definition */
    uint16_t cut_at;  /* longer text is cut to this many bytes, and then ends in dots */
    bool is_later;    /* a record may end before this field; it and all after it then read as 0 */
    bool selects;     /* its value decides the two conditions below, for the fields after it */
    uint8_t if_equal; /* the field is there only if that value is this */
    uint8_t if_flag;  /* the field is there only if that value has this bit */
};

struct record_layout {
    const struct field *fields;
    size_t count;
    bool is_timed; /* it begins with TIMED_FIELDS */
};

struct field_id {
    uint64_t id;
    const char *text; /* the agent names a symbol by this, and the encoder finds its id */
};

union __attribute__((may_alias)) field_value {
    uint64_t number;
    struct span bytes;
    struct field_id reference;
};

#define MEMBER_NUMBER uint64_t
#define MEMBER_SIGNED int64_t
#define MEMBER_BLOB struct span
#define MEMBER_ID struct field_id
#define MEMBER_ID_OR_ZERO struct field_id
#define MEMBER_REST struct span
#define AS_MEMBER(name, encoding, ...) _Alignas(sizeof(union field_value)) MEMBER_##encoding name;
#define AS_ROW(member, kind, ...) {.name = #member, .encoding = FIELD_##kind, __VA_ARGS__},

/* The expansions of a list of `RECORD(constant, number, struct's name, fields, options...)`. */
// clang-format off
#define AS_CONSTANT(type, number, ...) type = (number),
#define AS_STRUCT(type, number, name, FIELDS, ...) struct name { FIELDS(AS_MEMBER) };
#define AS_LAYOUT(type, number, name, FIELDS, ...) \
    [number] = {(const struct field[]){FIELDS(AS_ROW)}, .count = FIELD_COUNT(name), __VA_ARGS__},
// clang-format on
#define FIELD_COUNT(name) (sizeof(struct name) / sizeof(union field_value))

/* What the ids of one type of definition stand for: `items[0]` for id 1, and so on. */
struct id_table {
    uint32_t *items;
    size_t count, capacity;
};

ALWAYS_INLINE uint32_t id_table_get(const struct id_table *table, uint64_t id, struct cursor *from)
{
    from->failed |= id - 1 >= table->count;
    return from->failed ? 0 : table->items[id - 1];
}

ALWAYS_INLINE bool field_is_present(const struct field *field, uint64_t selector)
{
    return (!field->if_equal || selector == field->if_equal) &&
           (!field->if_flag || (selector & field->if_flag));
}

ALWAYS_INLINE void field_read(const struct field *field, struct cursor *from, union field_value *to)
{
    if (field->encoding == FIELD_BLOB)
        to->bytes = cursor_blob(from);
    else if (field->encoding == FIELD_REST)
        to->bytes = cursor_take(from, from->left);
    else
        to->number = cursor_varint_inline(from);
    if (field->encoding == FIELD_SIGNED)
        to->number = (to->number >> 1) ^ -(to->number & 1);
}

/* Fills the layout's struct. Given `ids`, with one table for each type of definition, it checks
 * each id and replaces it by what it stands for. Returns how many fields precede any damage. */
ALWAYS_INLINE size_t record_read(struct record_layout layout, struct cursor *from,
                                 const struct id_table *ids, void *record)
{
    uint64_t selector = 0;
    size_t sound = 0;
    bool has_ended = false;
#ifdef __clang_analyzer__ /* which does not see that the loop sets every member */
    memset(record, 0, layout.count * sizeof(union field_value));
#endif
#pragma GCC unroll 32
    for (size_t i = 0; i < layout.count; i++) {
        const struct field *field = &layout.fields[i];
        union field_value *value = (union field_value *)record + i;
        value->bytes = (struct span){0};
        has_ended |= field->is_later && !from->left;
        if (has_ended || !field_is_present(field, selector))
            continue;
        field_read(field, from, value);
        selector = field->selects ? value->number : selector;
        if (ids && field->of && (value->number || field->encoding == FIELD_ID))
            value->number = id_table_get(&ids[field->of], value->number, from);
        sound = from->failed ? sound : i + 1;
    }
    return sound;
}

static inline void field_write_cut(struct span text, size_t most, struct buffer *out)
{
    size_t dots = strlen("..."), size = most - dots;
    while (size && (text.data[size] & 0xc0) == 0x80) /* the dots follow a whole character */
        size--;
    buffer_add_varint(out, size + dots);
    buffer_add(out, text.data, size);
    buffer_add_string(out, "...");
}

// NOLINTBEGIN(clang-analyzer-core.*): it does not see that a layout matches its struct
/* Appends the fields of the layout's struct, without a type or a length before them. */
ALWAYS_INLINE void record_write(struct record_layout layout, const void *record, struct buffer *out)
{
    uint64_t selector = 0;
#pragma GCC unroll 12
    for (size_t i = 0; i < layout.count; i++) {
        const struct field *field = &layout.fields[i];
        const union field_value *value = (const union field_value *)record + i;
        if (!field_is_present(field, selector))
            continue;
        selector = field->selects ? value->number : selector;
        if (field->cut_at && value->bytes.size > field->cut_at)
            field_write_cut(value->bytes, field->cut_at, out);
        else if (field->encoding == FIELD_BLOB)
            buffer_add_blob(out, value->bytes);
        else if (field->encoding == FIELD_REST)
            buffer_add(out, value->bytes.data, value->bytes.size);
        else if (field->encoding == FIELD_SIGNED)
            buffer_add_zigzag(out, (int64_t)value->number);
        else
            buffer_add_varint(out, value->number);
    }
}
// NOLINTEND(clang-analyzer-core.*)
