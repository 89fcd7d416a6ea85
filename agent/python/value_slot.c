#include "agent/python/value_slot.h"

#include "agent/os/memory.h"
#include "agent/python/values.h"

#define TAG_OF_INT 3 /* from 3.14, a frame may hold a loop's index in place of a pointer */

void python_slot_guard(struct python_slot *slot, uint64_t address, uint64_t value, uint64_t mask)
{
    if (slot->guard_count == PYTHON_SLOT_GUARDS)
        return;
    slot->guards[slot->guard_count].address = address;
    slot->guards[slot->guard_count].value = value;
    slot->guards[slot->guard_count++].mask = mask;
}

uint64_t python_slot_read(const struct python_memory *memory, const struct python_slot *slot)
{
    struct iovec ranges[1 + PYTHON_SLOT_GUARDS] = {{(void *)slot->address, 8}};
    uint64_t words[1 + PYTHON_SLOT_GUARDS];
    size_t count = 1 + slot->guard_count;
    for (size_t i = 1; i < count; i++)
        ranges[i] = (struct iovec){(void *)slot->guards[i - 1].address, 8};
    if (!slot->address || memory_gather(memory->pid, ranges, count, words, 8 * count) != 8 * count)
        return 0;
    for (size_t i = 1; i < count; i++)
        if ((words[i] ^ slot->guards[i - 1].value) & slot->guards[i - 1].mask)
            return 0;
    return (words[0] & TAG_OF_INT) == TAG_OF_INT ? 0 : words[0] & ~(uint64_t)PYTHON_REFERENCE_TAGS;
}

bool python_slot_read_int(const struct python_memory *memory, struct python_slot *slot,
                          int64_t *value)
{
    uint64_t object = python_slot_read(memory, slot);
    return python_int(memory, object, &slot->int_type, value) &&
           python_slot_read(memory, slot) == object;
}
