#include "agent/python/collections.h"

#include "agent/os/memory.h"
#include "common/minmax.h"

/* The statistics end where the `collecting` flag begins. tests/jobs/python_headers.c.in checks all
 * of this against each version's headers. */
#define WORDS_OF_GENERATION 3 /* the count is the first */

/* From 3.15 a pointer leads to a ring of each generation's last collections, and an index. */
#define FIRST_WITH_RINGS 0x030f
#define WORDS_OF_ENTRY 8
#define COUNT_IN_ENTRY 2
#define YOUNG_ENTRIES 11
#define OLD_ENTRIES 3

static bool read_rings(pid_t pid, uint64_t address, uint64_t counts[PYTHON_GENERATIONS])
{
    uint64_t words[(YOUNG_ENTRIES + 2 * OLD_ENTRIES) * WORDS_OF_ENTRY + PYTHON_GENERATIONS];
    if (!memory_read(pid, address, words, sizeof(words)))
        return false;
    const uint64_t *entry = words;
    for (size_t generation = 0; generation < PYTHON_GENERATIONS; generation++, entry++) {
        counts[generation] = 0;
        for (int i = 0; i < (generation ? OLD_ENTRIES : YOUNG_ENTRIES);
             i++, entry += WORDS_OF_ENTRY)
            counts[generation] = max_u64(counts[generation], entry[COUNT_IN_ENTRY]);
    }
    return true;
}

bool python_collections_read(const struct python_memory *memory,
                             uint64_t counts[PYTHON_GENERATIONS])
{
    uint64_t flag = capture_collecting_flag(&memory->target, 0);
    if (!flag || !memory->target.python_main)
        return false;
    if (memory->version >> 16 >= FIRST_WITH_RINGS)
        return read_rings(memory->pid, memory_word(memory->pid, flag - 8), counts);
    uint64_t words[PYTHON_GENERATIONS][WORDS_OF_GENERATION];
    if (!memory_read(memory->pid, flag - sizeof(words), words, sizeof(words)))
        return false;
    for (size_t generation = 0; generation < PYTHON_GENERATIONS; generation++)
        counts[generation] = words[generation][0];
    return true;
}
