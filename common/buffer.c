#include "common/buffer.h"

#include "common/alloc.h"

#include <stdarg.h>
#include <stdio.h>

void buffer_deinit(struct buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct buffer){0};
}

/* Returns where `size` more bytes, and a NUL after them, may be written. */
static char *make_room(struct buffer *buffer, size_t size)
{
    if (buffer->size + size >= buffer->capacity)
        buffer->data = array_reserve(buffer->data, &buffer->capacity, buffer->size + size + 1, 1);
    return buffer->data + buffer->size;
}

void buffer_truncate(struct buffer *buffer, size_t size)
{
    buffer->size = size;
    if (buffer->data)
        buffer->data[size] = '\0';
}

void buffer_add(struct buffer *buffer, const void *bytes, size_t size)
{
    if (!size)
        return;
    memcpy(make_room(buffer, size), bytes, size);
    buffer_truncate(buffer, buffer->size + size);
}

void buffer_add_string(struct buffer *buffer, const char *text)
{
    buffer_add(buffer, text, strlen(text));
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    if (length <= 0)
        return;
    va_start(arguments, format);
    vsnprintf(make_room(buffer, length), (size_t)length + 1, format, arguments);
    va_end(arguments);
    buffer->size += length;
}

void buffer_add_varint(struct buffer *buffer, uint64_t value)
{
    uint8_t *out = (uint8_t *)make_room(buffer, 10);
    size_t size = 0;
    for (; value >= 0x80; value >>= 7)
        out[size++] = (uint8_t)(value | 0x80);
    out[size++] = (uint8_t)value;
    buffer_truncate(buffer, buffer->size + size);
}

void buffer_add_zigzag(struct buffer *buffer, int64_t value)
{
    buffer_add_varint(buffer, ((uint64_t)value << 1) ^ (uint64_t)(value >> 63));
}

void buffer_add_blob(struct buffer *buffer, struct span bytes)
{
    buffer_add_varint(buffer, bytes.size);
    buffer_add(buffer, bytes.data, bytes.size);
}

char *buffer_release(struct buffer *buffer)
{
    char *text = buffer->data ? buffer->data : alloc_string("");
    *buffer = (struct buffer){0};
    return text;
}
