#include "agent/python/objects.h"

#include "agent/os/memory.h"
#include "common/alloc.h"
#include "common/text.h"

#define STRING_MAX (16 << 10)
#define BYTES_MAX (2 << 20)
#define ATTRIBUTES_MAX 128
#define REPLACEMENT_CHARACTER 0xfffd

/* Counted from the end of an object's header. */
enum {
    DICT_KEYS = 16,
    DICT_VALUES = 24,
    TYPE_BASIC_SIZE = 16,
    TYPE_DICT_OFFSET = 272
};

uint8_t *python_copy_data(const struct python_memory *memory, uint64_t object, bool is_string,
                          struct python_data *data)
{
    const struct python_layout *layout = &memory->target.python;
    struct python_data_head head = {0};
    if (!memory_read(memory->pid, object + python_header_size(layout), &head,
                     is_string ? sizeof(head) : sizeof(head.length)) ||
        head.length > (is_string ? STRING_MAX : BYTES_MAX))
        return NULL;
    *data = python_data_of(layout, object, &head, is_string);
    uint8_t *bytes = alloc_zeroed(data->size);
    if (data->width && memory_read(memory->pid, data->address, bytes, data->size))
        return bytes;
    free(bytes);
    return NULL;
}

static void add_character(struct buffer *text, uint64_t code_point)
{
    /* Python keeps the bytes of a path that is not UTF-8 as surrogates. */
    if (code_point >= 0xdc80 && code_point <= 0xdcff)
        buffer_add(text, &(uint8_t){(uint8_t)code_point}, 1);
    else
        text_add_utf8(text,
                      code_point && code_point <= 0x10ffff ? code_point : REPLACEMENT_CHARACTER);
}

char *python_decode_string(const struct python_data *data, const uint8_t *bytes)
{
    struct buffer text = {0};
    for (struct cursor cursor = cursor_over((struct span){bytes, data->size}); cursor.left;)
        add_character(&text, cursor_uint(&cursor, data->width));
    return buffer_release(&text);
}

char *python_copy_string(const struct python_memory *memory, uint64_t object)
{
    struct python_data data;
    AUTO_FREE uint8_t *bytes = python_copy_data(memory, object, true, &data);
    return bytes ? python_decode_string(&data, bytes) : NULL;
}

/* An instance's attributes are in a dict, or from 3.11 more often in a bare array of values whose
 * keys its class holds. */
struct attributes {
    uint64_t keys;
    uint64_t values; /* zero: they are beside the keys */
};

static struct attributes find_attributes(const struct python_memory *memory, uint64_t object,
                                         unsigned minor)
{
    const struct python_layout *layout = &memory->target.python;
    pid_t pid = memory->pid;
    uint64_t header = python_header_size(layout),
             type = memory_word(pid, object + layout->object_type);
    /* The pointer lies before the collector's own header, which free-threaded builds lack. */
    uint64_t dict =
        memory_word(pid, minor <= 10 ? object + memory_word(pid, type + header + TYPE_DICT_OFFSET)
                                     : object - (header > 16 ? 8 : 24));
    struct attributes found;
    if (dict && !(dict & 1)) {
        found = (struct attributes){memory_word(pid, dict + header + DICT_KEYS),
                                    memory_word(pid, dict + header + DICT_VALUES)};
    } else {
        found.keys = minor <= 10 ? 0 : memory_word(pid, type + layout->heap_type_keys);
        found.values = minor == 11   ? memory_word(pid, object - 32)
                       : minor == 12 ? dict + 1
                                     : object + memory_word(pid, type + header + TYPE_BASIC_SIZE);
    }
    if (found.values && minor >= 13)
        found.values += 8; /* some counts come first */
    return found;
}

uint64_t python_attribute(const struct python_memory *memory, uint64_t object, const char *name)
{
    unsigned minor = memory->version >> 16 & 0xff;
    struct attributes attributes = find_attributes(memory, object, minor);
    uint8_t bytes[40];
    if (!memory_read(memory->pid, attributes.keys, bytes, sizeof(bytes)))
        return 0;
    /* After a header and the hash index come the entries: perhaps a hash, then key and value. */
    struct span keys = {bytes, sizeof(bytes)};
    uint64_t slots = span_uint(keys, 8, 8), count = span_uint(keys, minor <= 10 ? 32 : 24, 8);
    uint64_t entries = minor <= 10 ? 40 + slots * (slots <= 0xff ? 1 : 2)
                                   : 32 + (1ul << span_uint(keys, 9, 1) % 32);
    uint64_t entry_size = minor <= 10 || span_uint(keys, 10, 1) == 0 ? 24 : 16;
    for (uint64_t i = 0; i < count && i < ATTRIBUTES_MAX; i++) {
        uint64_t value_at = attributes.keys + entries + (i + 1) * entry_size - 8;
        AUTO_FREE char *key = python_copy_string(memory, memory_word(memory->pid, value_at - 8));
        if (key && strcmp(key, name) == 0)
            return memory_word(memory->pid,
                               attributes.values ? attributes.values + 8 * i : value_at);
    }
    return 0;
}
