/* Bytes or text built piece by piece; the counterpart of the cursor. Zero-initialise one to start.
 * Its contents are always followed by a NUL. */
#pragma once

#include "common/cursor.h"

struct buffer {
    char *data;
    size_t size, capacity;
};

void buffer_deinit(struct buffer *buffer);
#define AUTO_BUFFER __attribute__((cleanup(buffer_deinit)))

void buffer_add(struct buffer *buffer, const void *bytes, size_t size);
void buffer_add_string(struct buffer *buffer, const char *text);
void buffer_printf(struct buffer *buffer, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void buffer_add_varint(struct buffer *buffer, uint64_t value);
void buffer_add_zigzag(struct buffer *buffer, int64_t value);
void buffer_add_blob(struct buffer *buffer, struct span bytes);
void buffer_truncate(struct buffer *buffer, size_t size);

/* Hands the contents to the caller as a string to free, and leaves the buffer empty. */
char *buffer_release(struct buffer *buffer);

static inline const char *buffer_text(const struct buffer *buffer)
{
    return buffer->data ? buffer->data : "";
}

static inline struct span buffer_span(const struct buffer *buffer)
{
    return (struct span){(const uint8_t *)buffer->data, buffer->size};
}
