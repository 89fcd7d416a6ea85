/* A *slot* is the word of the job's memory in which a variable, an attribute or an item of a dict
 * keeps its object. To find one takes many reads; to read it again takes one. A slot may move, as
 * when its dict grows, so it comes with *guards*: other words that had certain values when it was
 * found. Once a guard has changed, the slot reads as empty and must be found again.
 *
 * Guards do not prove that a frame or an object is still in use: a dead one may keep its bytes for
 * a long time. The caller knows that by other means, such as meeting the frame in a sample. */
#pragma once

#include "agent/python/objects.h"

#define PYTHON_SLOT_GUARDS 5

struct python_slot {
    uint64_t address; /* zero: none */
    uint64_t int_type;
    size_t guard_count;
    struct {
        uint64_t address, value, mask;
    } guards[PYTHON_SLOT_GUARDS];
};

/* For those who find slots. Only the bits in `mask` must keep their value. */
void python_slot_guard(struct python_slot *slot, uint64_t address, uint64_t value, uint64_t mask);

/* The object, or zero if there is none at present or the slot has moved. One system call. */
uint64_t python_slot_read(const struct python_memory *memory, const struct python_slot *slot);
/* The value of the int in it, in three calls: the last checks that the int was not replaced, and
 * perhaps freed, as we read it. */
bool python_slot_read_int(const struct python_memory *memory, struct python_slot *slot,
                          int64_t *value);
