/* Many small reads of another process's memory in few system calls. A call costs far more than the
 * bytes it brings, so what one pass touched is kept as a plan, and fetched at once for the next. */
#pragma once

#include "common/cursor.h"

#include <sys/types.h>

#define READ_PLAN_MAX 63

/* Only a hint: a wrong one costs time. */
struct read_plan {
    size_t count;
    uint64_t blocks[READ_PLAN_MAX];
};

struct memory_cache;

/* `block_size` is a power of two, and at most a page. */
struct memory_cache *memory_cache_create(size_t block_size);
void memory_cache_destroy(struct memory_cache *cache);

/* Forgets all that it holds. */
void memory_cache_begin(struct memory_cache *cache, pid_t pid);
/* These blocks will come with the next read. */
void memory_cache_expect(struct memory_cache *cache, const struct read_plan *plan);
/* Adds the blocks that it uses to `plan`. */
bool memory_cache_read(struct memory_cache *cache, uint64_t address, void *out, size_t size,
                       struct read_plan *plan);
/* How many system calls it has made since it began. */
unsigned memory_cache_calls(const struct memory_cache *cache);
