#include "common/idmap.h"

#include "common/alloc.h"

void idmap_deinit(struct idmap *map)
{
    free(map->slots);
    *map = (struct idmap){0};
}

void idmap_clear(struct idmap *map)
{
    if (map->count)
        memset(map->slots, 0, map->capacity * sizeof(*map->slots));
    map->count = 0;
}

static void grow(struct idmap *map)
{
    struct idmap old = *map;
    map->capacity = old.capacity ? old.capacity * 2 : 16;
    map->slots = alloc_zeroed(map->capacity * sizeof(*map->slots));
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i].id)
            *idmap_probe(map, old.slots[i].key) = old.slots[i];
    free(old.slots);
}

void idmap_put(struct idmap *map, uint64_t key, uint32_t id)
{
    if (map->count * 3 >= map->capacity * 2)
        grow(map);
    struct idmap_slot *slot = idmap_probe(map, key);
    map->count += !slot->id;
    *slot = (struct idmap_slot){key, id};
}

uint64_t hash_span(uint64_t hash, struct span bytes)
{
    struct cursor cursor = cursor_over(bytes);
    hash = hash_mix(hash_mix(hash, 1), bytes.size);
    while (cursor.left >= 8)
        hash = hash_mix(hash, cursor_uint(&cursor, 8));
    return hash_mix(hash, cursor_uint(&cursor, cursor.left));
}
