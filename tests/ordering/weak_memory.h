/* Weak memory for one writer and one reader, by C11's rules, which allow every reordering of
 * stores and of loads that arm64 does. Include it before the code that is to be checked.
 *
 * The writer runs first, and each of its stores is logged. Since it loads nothing and the reader
 * stores nothing, that loses no interleaving. A load may then return any store to its place, but
 * none older than one that the reader has seen there or has synchronised with. The reader runs
 * again and again, until every choice has been tried from every state. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* The memory that the two share: any of the header's numbers, and each byte of the data. */
void weak_share(uint8_t *data, size_t size);
/* Runs `reader` in all ways, and returns how many states it had. It must never return. */
size_t weak_explore(void (*reader)(void));
/* Gives the run up if it has been here before. `own` stands for all that the reader remembers. */
void weak_checkpoint(uint64_t own);
_Noreturn void weak_give_up(void);

void weak_store(uint64_t *place, uint64_t value, int order);
uint64_t weak_load(const uint64_t *place, int order);
void weak_fence(int order);
void weak_copy(void *to, const void *from, size_t size);

#ifndef WEAK_MEMORY_ITSELF
// NOLINTBEGIN(bugprone-reserved-identifier)
#define __atomic_store_n weak_store
#define __atomic_load_n weak_load
#define __atomic_thread_fence weak_fence
// NOLINTEND(bugprone-reserved-identifier)
#endif
