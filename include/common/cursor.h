/* The one way to read foreign bytes. A read past the end gives zero and sets `failed`, which
 * stays set, so a parser checks once when it has read all it needs. A cursor owns nothing. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct span {
    const uint8_t *data;
    size_t size;
};

struct cursor {
    const uint8_t *at;
    size_t left;
    bool failed;
};

static inline struct span span_of_string(const char *text)
{
    return (struct span){(const uint8_t *)text, text ? strlen(text) : 0};
}

static inline struct cursor cursor_over(struct span bytes)
{
    return (struct cursor){bytes.data, bytes.size, false};
}

static inline struct span cursor_take(struct cursor *cursor, uint64_t size)
{
    if (size > cursor->left) {
        cursor->failed = true;
        cursor->left = 0;
        return (struct span){0};
    }
    struct span taken = {cursor->at, size};
    if (size) {
        cursor->at += size;
        cursor->left -= size;
    }
    return taken;
}

static inline struct cursor cursor_at(struct span bytes, uint64_t offset)
{
    struct cursor cursor = cursor_over(bytes);
    cursor_take(&cursor, offset);
    return cursor;
}

/* A little-endian integer of 1 to 8 bytes. */
static inline uint64_t cursor_uint(struct cursor *cursor, size_t size)
{
    uint64_t value = 0;
    struct span bytes = cursor_take(cursor, size);
    if (bytes.size)
        memcpy(&value, bytes.data, size);
    return value;
}

/* The same at a fixed place; zero when that lies outside. */
static inline uint64_t span_uint(struct span bytes, uint64_t offset, size_t size)
{
    struct cursor cursor = cursor_at(bytes, offset);
    return cursor_uint(&cursor, size);
}

/* Unsigned LEB128. */
static inline uint64_t cursor_varint(struct cursor *cursor)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint64_t byte = cursor_uint(cursor, 1);
        value |= (byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    cursor->failed = true;
    return 0;
}

/* As cursor_varint, but without a loop for the short numbers that nearly all are. */
static inline __attribute__((always_inline)) uint64_t cursor_varint_inline(struct cursor *cursor)
{
    const uint8_t *at = cursor->at;
    uint64_t value = 0;
#pragma GCC unroll 3
    for (size_t i = 0; i < 3; i++) {
        if (i == cursor->left)
            break;
        value |= (uint64_t)(at[i] & 0x7f) << 7 * i;
        if (at[i] < 0x80) {
            cursor->at += i + 1;
            cursor->left -= i + 1;
            return value;
        }
    }
    struct cursor rest = *cursor; /* a copy, so that the caller's can stay in registers */
    value = cursor_varint(&rest);
    *cursor = rest;
    return value;
}

/* Signed LEB128. */
static inline int64_t cursor_signed_varint(struct cursor *cursor)
{
    size_t left = cursor->left;
    uint64_t value = cursor_varint(cursor), bits = 7 * (left - cursor->left);
    bool is_negative = bits && bits < 64 && value >> (bits - 1);
    return (int64_t)(is_negative ? value | UINT64_MAX << bits : value);
}

/* A varint length, then that many bytes. */
static inline struct span cursor_blob(struct cursor *cursor)
{
    return cursor_take(cursor, cursor_varint(cursor));
}

/* A NUL-terminated string, or NULL if the bytes end first. */
static inline const char *cursor_string(struct cursor *cursor)
{
    size_t length = cursor->left ? strnlen((const char *)cursor->at, cursor->left) : 0;
    return (const char *)cursor_take(cursor, length + 1).data;
}
