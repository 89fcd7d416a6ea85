#include "agent/python/attributes.h"

#include "agent/os/memory.h"
#include "agent/python/values.h"
#include "common/alloc.h"
#include "common/minmax.h"

#define KEYS_AT_ONCE 64
#define KEY_MAX 128
#define WHOLE UINT64_MAX

/* Keys, and the values that go with them. */
struct table {
    uint64_t keys;
    uint64_t values;         /* zero: each is beside its key */
    uint64_t values_max;     /* how many the array has room for */
    struct python_slot base; /* has the guards that all of its slots share */

    uint64_t entries, count, entry_words; /* an entry is perhaps a hash, then key and value */
};

/* Reads a word, on whose staying the same the table depends. */
static uint64_t follow(const struct python_memory *memory, struct table *table, uint64_t address)
{
    uint64_t word = memory_word(memory->pid, address);
    python_slot_guard(&table->base, address, word, WHOLE);
    return word;
}

/* From 3.13 the array begins with its capacity, and tells whether a dict has taken its place. */
static bool open_values(const struct python_memory *memory, struct table *table, uint64_t values,
                        bool is_inline)
{
    struct python_object_layout at = python_objects(memory);
    table->values = values + at.values_items;
    table->values_max = WHOLE;
    if (!at.values_items)
        return values;
    uint64_t counts = memory_word(memory->pid, values), valid = 0xfful << 8 * at.values_valid;
    table->values_max = counts & 0xff;
    if (is_inline)
        python_slot_guard(&table->base, values, counts, valid);
    return !is_inline || (counts & valid);
}

static bool open_keys(const struct python_memory *memory, struct table *table)
{
    struct python_object_layout at = python_objects(memory);
    uint8_t bytes[40];
    struct span keys = {bytes, at.keys_index};
    if (!table->keys || !memory_read(memory->pid, table->keys, bytes, keys.size))
        return false;
    uint64_t size = span_uint(keys, 8, 8); /* of the hash index, to 3.10 */
    uint64_t index_bytes = at.keys_index_log2 ? 1ul << span_uint(keys, at.keys_index_log2, 1) % 64
                                              : size * (size <= 0xff     ? 1
                                                        : size <= 0xffff ? 2
                                                                         : 4);
    table->entries = table->keys + at.keys_index + index_bytes;
    table->entry_words = at.keys_kind && span_uint(keys, at.keys_kind, 1) ? 2 : 3;
    table->count = span_uint(keys, at.keys_count, 8);
    if (table->values)
        table->count = min_u64(table->count, table->values_max);
    return table->count <= index_bytes;
}

static bool open_dict(const struct python_memory *memory, struct table *table, uint64_t dict)
{
    struct python_object_layout at = python_objects(memory);
    struct python_type type;
    if (!python_type_of(memory, dict, &type) || !(type.flags & PYTHON_TYPE_IS_DICT))
        return false;
    table->keys = follow(memory, table, dict + at.dict_keys);
    uint64_t values = follow(memory, table, dict + at.dict_values);
    return (!values || open_values(memory, table, values, false)) && open_keys(memory, table);
}

static bool open_object(const struct python_memory *memory, struct table *table, uint64_t object)
{
    struct python_object_layout at = python_objects(memory);
    struct python_type type;
    if (!python_type_of(memory, object, &type))
        return false;
    python_slot_guard(&table->base, object + memory->target.python.object_type, type.address,
                      WHOLE);
    if (!at.object_dict || !(type.flags & PYTHON_TYPE_HAS_MANAGED_DICT)) {
        int64_t offset = (int64_t)memory_word(memory->pid, type.address + at.type_dict_offset);
        return offset > 0 && open_dict(memory, table, follow(memory, table, object + offset));
    }
    uint64_t dict = follow(memory, table, object + at.object_dict), values = 0;
    if (dict && !(dict & 1))
        return open_dict(memory, table, dict);
    if (at.object_values)
        values = follow(memory, table, object + at.object_values);
    else if (dict) /* 3.12 has one word for both */
        values = dict + 1;
    else if (at.values_items && (type.flags & PYTHON_TYPE_HAS_INLINE_VALUES))
        values = object + memory_word(memory->pid, type.address + at.type_basic_size);
    table->keys = memory_word(memory->pid, type.address + memory->target.python.heap_type_keys);
    return values && open_values(memory, table, values, true) && open_keys(memory, table);
}

/* Of up to KEYS_AT_ONCE entries from `first`; zero for one that was deleted. Returns how many. */
static size_t read_keys(const struct python_memory *memory, const struct table *table, size_t first,
                        uint64_t *keys)
{
    uint64_t words[3 * KEYS_AT_ONCE], width = table->entry_words;
    size_t count = min_u64(table->count - first, KEYS_AT_ONCE);
    if (!count ||
        !memory_read(memory->pid, table->entries + 8 * width * first, words, 8 * width * count))
        return 0;
    for (size_t i = 0; i < count; i++)
        keys[i] = words[(i + 1) * width - 2];
    return count;
}

static struct python_slot slot_of(const struct table *table, size_t index, uint64_t key)
{
    uint64_t key_at = table->entries + 8 * ((index + 1) * table->entry_words - 2);
    struct python_slot slot = table->base;
    slot.address = table->values ? table->values + 8 * index : key_at + 8;
    python_slot_guard(&slot, key_at, key, WHOLE);
    return slot;
}

static bool is_string(const struct python_memory *memory, uint64_t object, const char *text)
{
    AUTO_FREE char *copy = python_copy_string(memory, object);
    return copy && strcmp(copy, text) == 0 && python_value_of(memory, object).kind == PYTHON_STR;
}

/* Returns the index of `name`, or `count`. It first looks where a str would have the characters. */
static size_t search_keys(const struct python_memory *memory, const uint64_t *keys, size_t count,
                          const char *name)
{
    struct iovec ranges[KEYS_AT_ONCE];
    char texts[KEYS_AT_ONCE * KEY_MAX];
    size_t size = strlen(name) + 1;
    for (size_t i = 0; i < count; i++)
        ranges[i] =
            (struct iovec){(void *)(keys[i] + memory->target.python.string_ascii_data), size};
    for (size_t at = 0; at < count && size <= KEY_MAX; at++) {
        size_t left = count - at;
        size_t read =
            keys[at] ? memory_gather(memory->pid, ranges + at, left, texts, left * size) : 0;
        for (size_t i = 0; i < read / size; i++, at++)
            if (memcmp(texts + i * size, name, size) == 0 && is_string(memory, keys[at], name))
                return at;
    }
    return count;
}

static bool search_table(const struct python_memory *memory, const struct table *table,
                         const char *name, struct python_slot *slot)
{
    uint64_t keys[KEYS_AT_ONCE];
    for (size_t first = 0, count = 1; count && first < PYTHON_DICT_SEARCHED_MAX; first += count) {
        count = read_keys(memory, table, first, keys);
        size_t found = search_keys(memory, keys, count, name);
        if (found < count) {
            *slot = slot_of(table, first + found, keys[found]);
            return true;
        }
    }
    return false;
}

bool python_find_item(const struct python_memory *memory, uint64_t dict, const char *key,
                      struct python_slot *slot)
{
    struct table table = {0};
    return open_dict(memory, &table, dict) && search_table(memory, &table, key, slot);
}

bool python_find_attribute(const struct python_memory *memory, uint64_t object, const char *name,
                           struct python_slot *slot)
{
    struct table table = {0};
    return open_object(memory, &table, object) && search_table(memory, &table, name, slot);
}

uint64_t python_item(const struct python_memory *memory, uint64_t dict, const char *key)
{
    struct python_slot slot;
    return python_find_item(memory, dict, key, &slot) ? python_slot_read(memory, &slot) : 0;
}

uint64_t python_attribute(const struct python_memory *memory, uint64_t object, const char *name)
{
    struct python_slot slot;
    return python_find_attribute(memory, object, name, &slot) ? python_slot_read(memory, &slot) : 0;
}

static struct python_entry *list_table(const struct python_memory *memory,
                                       const struct table *table, size_t max, size_t *count)
{
    ARRAY(struct python_entry) entries = {0};
    uint64_t keys[KEYS_AT_ONCE];
    for (size_t first = 0, read = 1;
         read && entries.count < max && first < PYTHON_DICT_SEARCHED_MAX; first += read) {
        read = read_keys(memory, table, first, keys);
        for (size_t i = 0; i < read && entries.count < max; i++) {
            struct python_entry entry = {keys[i], slot_of(table, first + i, keys[i])};
            if (entry.key)
                array_push(&entries, entry);
        }
    }
    *count = entries.count;
    return entries.items;
}

struct python_entry *python_list_items(const struct python_memory *memory, uint64_t dict,
                                       size_t max, size_t *count, size_t *total)
{
    struct table table = {0};
    bool is_open = open_dict(memory, &table, dict);
    struct python_entry *entries = list_table(memory, &table, is_open ? max : 0, count);
    *total = is_open ? max_u64(*count, python_value_of(memory, dict).length) : 0;
    return entries;
}

struct python_entry *python_list_attributes(const struct python_memory *memory, uint64_t object,
                                            size_t max, size_t *count)
{
    struct table table = {0};
    return list_table(memory, &table, open_object(memory, &table, object) ? max : 0, count);
}
