#include "agent/python/values.h"

#include "agent/os/memory.h"
#include "common/alloc.h"

#define LENGTH_MAX (1ul << 44)
#define BASES_MAX 32

struct head {
    uint8_t bytes[PYTHON_OBJECT_HEAD];
    size_t size; /* a small object at the end of its mapping fills only the start */
};

static uint64_t field(const struct head *head, size_t offset, size_t size)
{
    return span_uint((struct span){head->bytes, head->size}, offset, size);
}

/* A freed object's count of references is zero, or has become the allocator's link to the next free
 * block. Without the GIL the count is in two parts, which are both zero then. */
static bool is_alive(const struct python_memory *memory, const struct head *head)
{
    if (memory->target.python.object_type > 8)
        return field(head, 12, 4) || field(head, 16, 8) >> 2;
    /* From 3.14 the top 16 bits are flags. */
    return field(head, 0, 4) && !field(head, 4, python_minor_version(memory) >= 14 ? 2 : 4);
}

/* Returns the object's type, or zero. */
static uint64_t read_head(const struct python_memory *memory, uint64_t object, struct head *head)
{
    head->size = object && object % 8 == 0
                     ? memory_read_some(memory->pid, object, head->bytes, sizeof(head->bytes))
                     : 0;
    return is_alive(memory, head) ? field(head, memory->target.python.object_type, 8) : 0;
}

static bool read_type(const struct python_memory *memory, uint64_t address,
                      struct python_type *type)
{
    struct python_object_layout at = python_objects(memory);
    uint8_t bytes[PYTHON_STRUCT_MAX];
    struct span fields = {bytes, (at.type_flags + 8) % sizeof(bytes)};
    *type = (struct python_type){.address = address};
    if (!address || !memory_read(memory->pid, address, bytes, fields.size))
        return false;
    uint64_t metatype = span_uint(fields, memory->target.python.object_type, 8);
    if (!(memory_word(memory->pid, metatype + at.type_flags) & PYTHON_TYPE_IS_METATYPE))
        return false;
    type->flags = span_uint(fields, at.type_flags, 8);
    memory_read_some(memory->pid, span_uint(fields, at.type_name, 8), type->name,
                     sizeof(type->name) - 1);
    return type->name[0];
}

bool python_type_of(const struct python_memory *memory, uint64_t object, struct python_type *type)
{
    struct head head;
    return read_type(memory, read_head(memory, object, &head), type);
}

bool python_is_instance(const struct python_memory *memory, uint64_t object, const char *class_name)
{
    struct python_type type;
    bool is_type = python_type_of(memory, object, &type);
    for (int i = 0; is_type && i < BASES_MAX; i++) {
        if (strcmp(type.name, class_name) == 0)
            return true;
        uint64_t base = memory_word(memory->pid, type.address + python_objects(memory).type_base);
        is_type = read_type(memory, base, &type);
    }
    return false;
}

static bool decode_int(const struct python_memory *memory, const struct head *head, int64_t *value)
{
    struct python_object_layout at = python_objects(memory);
    uint64_t size = field(head, at.object_length, 8), magnitude = 0;
    /* The count of digits has the number's sign; from 3.12 it follows three bits of flags. */
    bool has_flags = python_minor_version(memory) >= 12;
    bool is_negative = has_flags ? (size & 3) == 2 : (int64_t)size < 0;
    uint64_t count = has_flags ? size >> 3 : is_negative ? -size : size;
    if (count > 3 || at.int_digits + 4 * count > head->size)
        return false;
    while (count--) {
        uint64_t digit = field(head, at.int_digits + 4 * count, 4);
        if (digit >> PYTHON_DIGIT_BITS || magnitude >> (63 - PYTHON_DIGIT_BITS))
            return false;
        magnitude = magnitude << PYTHON_DIGIT_BITS | digit;
    }
    *value = is_negative ? -(int64_t)magnitude : (int64_t)magnitude;
    return true;
}

/* A class that the job has written may have any name. */
static bool is_built_in(const struct python_type *type, const char *name)
{
    return !(type->flags & PYTHON_TYPE_IS_ON_HEAP) && strcmp(type->name, name) == 0;
}

/* Zero if objects of this type have none that we know of. */
static size_t offset_of_length(const struct python_memory *memory, const struct python_type *type)
{
    struct python_object_layout at = python_objects(memory);
    if (is_built_in(type, "set") || is_built_in(type, "frozenset"))
        return at.set_length;
    bool is_sized = type->flags & (PYTHON_TYPE_IS_LIST | PYTHON_TYPE_IS_TUPLE |
                                   PYTHON_TYPE_IS_BYTES | PYTHON_TYPE_IS_STR | PYTHON_TYPE_IS_DICT);
    /* The deque is on the heap from 3.12, but only a type written in C has a dot in its name. */
    return is_sized || is_built_in(type, "bytearray") ||
                   strcmp(type->name, "collections.deque") == 0
               ? at.object_length
               : 0;
}

static enum python_kind decode(const struct python_memory *memory, const struct head *head,
                               struct python_value *value)
{
    const struct python_type *type = &value->type;
    size_t number_at = python_objects(memory).float_value;
    if (is_built_in(type, "NoneType"))
        return PYTHON_NONE;
    if (is_built_in(type, "bool"))
        return decode_int(memory, head, &value->integer) ? PYTHON_BOOL : PYTHON_UNKNOWN;
    if (is_built_in(type, "int"))
        return decode_int(memory, head, &value->integer) ? PYTHON_INT : PYTHON_OTHER;
    /* NumPy's double is a subclass of float. */
    if (is_built_in(type, "float") || is_built_in(type, "numpy.float64")) {
        uint64_t bits = field(head, number_at, 8);
        memcpy(&value->real, &bits, sizeof(bits));
        return number_at + 8 <= head->size ? PYTHON_FLOAT : PYTHON_UNKNOWN;
    }
    size_t length_at = offset_of_length(memory, type);
    if (!length_at)
        return PYTHON_OTHER;
    value->length = field(head, length_at, 8);
    if (length_at + 8 > head->size || value->length > LENGTH_MAX)
        return PYTHON_UNKNOWN;
    return is_built_in(type, "str") ? PYTHON_STR : PYTHON_SIZED;
}

struct python_value python_value_of(const struct python_memory *memory, uint64_t object)
{
    struct python_value value = {0};
    struct head head;
    if (read_type(memory, read_head(memory, object, &head), &value.type))
        value.kind = decode(memory, &head, &value);
    return value;
}

bool python_int(const struct python_memory *memory, uint64_t object, uint64_t *int_type,
                int64_t *value)
{
    struct head head;
    struct python_type type;
    uint64_t address = read_head(memory, object, &head);
    if (!*int_type && read_type(memory, address, &type) && is_built_in(&type, "int"))
        *int_type = address;
    return address && address == *int_type && decode_int(memory, &head, value);
}

uint64_t python_item_at(const struct python_memory *memory, uint64_t sequence, uint64_t index)
{
    struct python_object_layout at = python_objects(memory);
    struct python_value value = python_value_of(memory, sequence);
    if (value.kind != PYTHON_SIZED || index >= value.length)
        return 0;
    uint64_t items = value.type.flags & PYTHON_TYPE_IS_TUPLE ? sequence + at.tuple_items
                     : value.type.flags & PYTHON_TYPE_IS_LIST
                         ? memory_word(memory->pid, sequence + at.list_items)
                         : 0;
    return items ? memory_word(memory->pid, items + 8 * index) : 0;
}
