/* Finds the items of a Python dict by their string keys, and the attributes of an object by name.
 * An instance keeps those in a dict, or from 3.11 more often in a bare array of values whose keys
 * its class holds. Only what is stored is found: no property, no `__slots__`, and nothing that an
 * instance inherits from its class. Modules and classes are objects like any other.
 *
 * We do not know the job's hash function, so the keys are searched in order, many to a system call.
 * Find a slot once and keep it: see value_slot.h. */
#pragma once

#include "agent/python/value_slot.h"

#define PYTHON_DICT_SEARCHED_MAX 16384 /* entries */

/* `key` and `name` are in ASCII. */
bool python_find_item(const struct python_memory *memory, uint64_t dict, const char *key,
                      struct python_slot *slot);
bool python_find_attribute(const struct python_memory *memory, uint64_t object, const char *name,
                           struct python_slot *slot);

/* Find and read at once. They give zero for what is not there, and take it too, so they chain. */
uint64_t python_item(const struct python_memory *memory, uint64_t dict, const char *key);
uint64_t python_attribute(const struct python_memory *memory, uint64_t object, const char *name);

struct python_entry {
    uint64_t key; /* an object */
    struct python_slot slot;
};

/* A dict's first entries, at most `max`, for the caller to free. `*total` is how many it has. */
struct python_entry *python_list_items(const struct python_memory *memory, uint64_t dict,
                                       size_t max, size_t *count, size_t *total);
/* The same for an object's attributes. Some may have no value. */
struct python_entry *python_list_attributes(const struct python_memory *memory, uint64_t object,
                                            size_t max, size_t *count);
