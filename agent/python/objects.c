#include "agent/python/objects.h"

#include "agent/os/memory.h"
#include "common/alloc.h"
#include "common/text.h"

#define STRING_MAX (16 << 10)
#define BYTES_MAX (2 << 20)
#define REPLACEMENT_CHARACTER 0xfffd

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
