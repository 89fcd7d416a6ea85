/* What a Python object is: its type, and its value or its length if it is of a simple kind. Nothing
 * inside a container is followed, so any object, however large or broken, costs a few small reads.
 *
 * The object may be freed while we read. One that does not look alive is unknown, but only the
 * caller can tell that it is still the object that it meant: see value_slot.h. */
#pragma once

#include "agent/python/objects.h"

#define PYTHON_TYPE_NAME_MAX 64
#define PYTHON_OBJECT_HEAD 64 /* bytes: enough for the value of a number */

enum python_kind {
    PYTHON_UNKNOWN,
    PYTHON_NONE,
    PYTHON_BOOL,
    PYTHON_INT, /* one that fits in 64 bits; a larger one is PYTHON_OTHER */
    PYTHON_FLOAT,
    PYTHON_STR,   /* python_copy_string gives its text */
    PYTHON_SIZED, /* list, tuple, dict, set, bytes and the like, and their subclasses */
    PYTHON_OTHER,
};

struct python_type {
    uint64_t address, flags;
    char name[PYTHON_TYPE_NAME_MAX]; /* "Trainer"; with its module if written in C. Not clean. */
};

struct python_value {
    enum python_kind kind;
    struct python_type type;
    union {
        int64_t integer; /* also of a bool */
        double real;
        uint64_t length;
    };
};

/* Fails if there is no live object at that address. */
bool python_type_of(const struct python_memory *memory, uint64_t object, struct python_type *type);
/* Whether the object's class, or one in its line of first bases, has that name. */
bool python_is_instance(const struct python_memory *memory, uint64_t object,
                        const char *class_name);

struct python_value python_value_of(const struct python_memory *memory, uint64_t object);

/* The value of an int, in one read once `*int_type` is known. Start that at zero and keep it. */
bool python_int(const struct python_memory *memory, uint64_t object, uint64_t *int_type,
                int64_t *value);

/* An item of a list or a tuple, or zero. */
uint64_t python_item_at(const struct python_memory *memory, uint64_t sequence, uint64_t index);
