#include "agent/os/memory_cache.h"

#include "agent/os/memory.h"
#include "common/alloc.h"
#include "common/idmap.h"

#define BLOCKS_MAX 512 /* then we start again */
#define AT_ONCE_MAX 256

struct memory_cache {
    pid_t pid;
    unsigned shift, calls;
    struct idmap places; /* block number -> place in `bytes`, plus one */
    size_t held;
    uint8_t *bytes;
    size_t expected_count;
    uint64_t expected[AT_ONCE_MAX]; /* rising */
};

struct memory_cache *memory_cache_create(size_t block_size)
{
    struct memory_cache *cache = alloc_zeroed(sizeof(*cache));
    cache->shift = __builtin_ctzl(block_size);
    cache->bytes = alloc_zeroed(BLOCKS_MAX * block_size);
    return cache;
}

void memory_cache_destroy(struct memory_cache *cache)
{
    idmap_deinit(&cache->places);
    free(cache->bytes);
    free(cache);
}

static void forget(struct memory_cache *cache)
{
    idmap_clear(&cache->places);
    cache->held = 0;
}

void memory_cache_begin(struct memory_cache *cache, pid_t pid)
{
    forget(cache);
    cache->pid = pid;
    cache->calls = cache->expected_count = 0;
}

static void expect(struct memory_cache *cache, uint64_t block)
{
    size_t place = cache->expected_count;
    while (place && cache->expected[place - 1] > block)
        place--;
    if (cache->expected_count == AT_ONCE_MAX || (place && cache->expected[place - 1] == block))
        return;
    memmove(&cache->expected[place + 1], &cache->expected[place],
            (cache->expected_count++ - place) * sizeof(block));
    cache->expected[place] = block;
}

void memory_cache_expect(struct memory_cache *cache, const struct read_plan *plan)
{
    for (size_t i = 0; i < plan->count; i++)
        expect(cache, plan->blocks[i]);
}

/* The kernel stops at the first block that is not there. */
static void fetch_expected(struct memory_cache *cache)
{
    struct iovec ranges[AT_ONCE_MAX];
    size_t count = 0, size = 1ul << cache->shift;
    for (size_t i = 0; i < cache->expected_count; i++) {
        if (i && cache->expected[i] == cache->expected[i - 1] + 1)
            ranges[count - 1].iov_len += size;
        else
            ranges[count++] = (struct iovec){(void *)(cache->expected[i] << cache->shift), size};
    }
    if (cache->held + cache->expected_count > BLOCKS_MAX)
        forget(cache);
    size_t fetched = memory_gather(cache->pid, ranges, count, cache->bytes + cache->held * size,
                                   cache->expected_count * size);
    for (size_t i = 0; i < fetched / size; i++)
        idmap_put(&cache->places, cache->expected[i], ++cache->held);
    cache->expected_count = 0;
    cache->calls++;
}

static const uint8_t *block_at(struct memory_cache *cache, uint64_t block)
{
    if (cache->expected_count)
        fetch_expected(cache);
    uint32_t place = idmap_get(&cache->places, block);
    if (!place && block) {
        expect(cache, block);
        fetch_expected(cache);
        place = idmap_get(&cache->places, block);
    }
    return place ? cache->bytes + ((size_t)(place - 1) << cache->shift) : NULL;
}

static void plan_add(struct read_plan *plan, uint64_t block)
{
    for (size_t i = plan->count; i-- > 0;)
        if (plan->blocks[i] == block)
            return;
    if (plan->count < READ_PLAN_MAX)
        plan->blocks[plan->count++] = block;
}

bool memory_cache_read(struct memory_cache *cache, uint64_t address, void *out, size_t size,
                       struct read_plan *plan)
{
    size_t block_size = 1ul << cache->shift;
    for (size_t done = 0; done < size;) {
        const uint8_t *block = block_at(cache, (address + done) >> cache->shift);
        if (!block)
            return false;
        plan_add(plan, (address + done) >> cache->shift);
        size_t skew = (address + done) & (block_size - 1);
        size_t part = size - done < block_size - skew ? size - done : block_size - skew;
        memcpy((uint8_t *)out + done, block + skew, part);
        done += part;
    }
    return true;
}

unsigned memory_cache_calls(const struct memory_cache *cache)
{
    return cache->calls;
}
