#include "agent/python/qualified_name.h"

#include "agent/os/memory.h"
#include "common/idmap.h"
#include "common/text.h"

/* The objects of Python 3.8 to 3.10, as indexes of their words. */
enum {
    OBJECT_TYPE = 1,
    OBJECT_LENGTH = 2,
    OBJECT_WORDS = 14,
    TUPLE_ITEMS = 3,
    DICT_KEYS = 4,
    KEYS_SIZE = 1,
    KEYS_USED = 4,
    KEYS_INDICES = 5,
    ENTRY_WORDS = 3,
    ENTRY_VALUE = 2,
    TYPE_NAME = 3,
    TYPE_FLAGS = 21,
    TYPE_DICT = 33,
    CODE_CONSTANTS = 7,
    WRAPPED = 2, /* of a cell, staticmethod or classmethod; a property's getter */
    PROPERTY_SETTER = 3,
};

static const struct function_words {
    uint8_t code, globals, closure, dict, qualified_name;
} function_to_39 = {2, 3, 6, 9, 13}, function_310 = {6, 2, 9, 11, 5};

#define TYPE_IS_HEAP_TYPE (1ul << 9)
#define TYPE_IS_METATYPE (1ul << 31)
#define CODE_FLAGS_OFFSET 36
#define CODE_IS_NESTED 0x10
#define OBJECTS_MAX 4000
#define ITEMS_MAX 2048

enum kind {
    KIND_OTHER = 1,
    KIND_CLASS,
    KIND_FUNCTION,
    KIND_CODE,
    KIND_WRAPPER,
    KIND_PROPERTY,
};

struct search {
    const struct python_memory *memory;
    uint64_t code, globals;
    bool may_be_inner;     /* the code may be a constant of another function's */
    ARRAY(uint64_t) queue; /* breadth first: most functions lie one or two steps away */
    struct idmap queued, kinds;
    uint64_t name; /* the answer, as a string object */
};

static uint64_t word_of(const struct search *search, uint64_t object, uint64_t index)
{
    return memory_word(search->memory->pid, object + 8 * index);
}

static void enqueue(struct search *search, uint64_t object)
{
    if (object && search->queue.count < OBJECTS_MAX && !idmap_get(&search->queued, object)) {
        idmap_put(&search->queued, object, 1);
        array_push(&search->queue, object);
    }
}

static enum kind look_up_kind(const struct search *search, uint64_t type)
{
    static const struct {
        const char *name;
        enum kind kind;
    } kinds[] = {
        {"function", KIND_FUNCTION},    {"code", KIND_CODE},           {"cell", KIND_WRAPPER},
        {"staticmethod", KIND_WRAPPER}, {"classmethod", KIND_WRAPPER}, {"property", KIND_PROPERTY},
    };
    uint64_t flags = word_of(search, type, TYPE_FLAGS);
    if (flags & TYPE_IS_METATYPE)
        return KIND_CLASS;
    char name[16] = {0};
    if (!(flags & TYPE_IS_HEAP_TYPE))
        memory_read(search->memory->pid, word_of(search, type, TYPE_NAME), name, sizeof(name) - 1);
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (strcmp(name, kinds[i].name) == 0)
            return kinds[i].kind;
    return KIND_OTHER;
}

static enum kind kind_of_type(struct search *search, uint64_t type)
{
    if (!idmap_get(&search->kinds, type))
        idmap_put(&search->kinds, type, look_up_kind(search, type));
    return idmap_get(&search->kinds, type);
}

/* Returns `*count` items of `width` words each, for the caller to free. */
static uint64_t *read_items(const struct search *search, uint64_t address, size_t *count,
                            size_t width)
{
    *count = *count < ITEMS_MAX ? *count : ITEMS_MAX;
    uint64_t *items = alloc_zeroed(*count * width * 8);
    if (!memory_read(search->memory->pid, address, items, *count * width * 8))
        *count = 0;
    return items;
}

static void enqueue_values(struct search *search, uint64_t dict)
{
    uint64_t keys = word_of(search, dict, DICT_KEYS), size = word_of(search, keys, KEYS_SIZE);
    uint64_t index_width = size <= 0xff ? 1 : size <= 0xffff ? 2 : 4;
    size_t count = word_of(search, keys, KEYS_USED);
    AUTO_FREE uint64_t *entries = read_items(
        search, keys + 8 * (uint64_t)KEYS_INDICES + size * index_width, &count, ENTRY_WORDS);
    for (size_t i = 0; i < count; i++)
        enqueue(search, entries[i * ENTRY_WORDS + ENTRY_VALUE]);
}

/* Among a function's constants, an inner function's qualified name follows its code. */
static void search_tuple(struct search *search, uint64_t tuple)
{
    size_t count = word_of(search, tuple, OBJECT_LENGTH);
    AUTO_FREE uint64_t *items = read_items(search, tuple + 8 * (uint64_t)TUPLE_ITEMS, &count, 1);
    for (size_t i = 0; i < count; i++) {
        if (items[i] == search->code && i + 1 < count)
            search->name = items[i + 1];
        enqueue(search, items[i]);
    }
}

static void search_function(struct search *search, const uint64_t *words)
{
    const struct function_words *at =
        search->memory->version >> 16 >= 0x030a ? &function_310 : &function_to_39;
    /* functools.wraps gives a function another's name, and an attribute that tells of that. */
    if (words[at->code] == search->code &&
        !(words[at->dict] && word_of(search, words[at->dict], OBJECT_LENGTH)))
        search->name = words[at->qualified_name];
    if (search->may_be_inner && words[at->globals] == search->globals)
        enqueue(search, words[at->code]);
    if (words[at->closure]) /* a decorator keeps the original here */
        search_tuple(search, words[at->closure]);
}

static void search_object(struct search *search, uint64_t object)
{
    uint64_t words[OBJECT_WORDS] = {0};
    /* A short object at the end of its mapping fills only the start. */
    memory_read(search->memory->pid, object, words, sizeof(words));
    switch (kind_of_type(search, words[OBJECT_TYPE])) {
    case KIND_CLASS:
        if (word_of(search, object, TYPE_FLAGS) & TYPE_IS_HEAP_TYPE)
            enqueue_values(search, word_of(search, object, TYPE_DICT));
        break;
    case KIND_FUNCTION:
        search_function(search, words);
        break;
    case KIND_CODE:
        search_tuple(search, words[CODE_CONSTANTS]);
        break;
    case KIND_PROPERTY:
        enqueue(search, words[WRAPPED]);
        enqueue(search, words[PROPERTY_SETTER]);
        break;
    case KIND_WRAPPER:
        enqueue(search, words[WRAPPED]);
        break;
    case KIND_OTHER:
        break;
    }
}

static bool qualifies(const char *qualified, const char *name)
{
    const char *dot = strrchr(qualified, '.');
    return dot && strcmp(dot + 1, name) == 0;
}

void python_qualify_name(const struct python_memory *memory,
                         const struct capture_python_frame *frame, struct stack_code *code)
{
    /* Generated code can be the same in all that the fingerprint covers, yet of another class. */
    bool is_generated = code->file[0] == '<' && !text_starts_with(code->file, "<frozen ");
    if (is_generated || strcmp(code->name, "<module>") == 0)
        return;
    struct search search = {
        .memory = memory,
        .code = frame->code,
        .globals = frame->globals,
        .may_be_inner = memory_word(memory->pid, frame->code + CODE_FLAGS_OFFSET) & CODE_IS_NESTED,
    };
    enqueue_values(&search, search.globals);
    for (size_t i = 0; i < search.queue.count && !search.name; i++)
        search_object(&search, search.queue.items[i]);
    array_deinit(&search.queue);
    idmap_deinit(&search.queued);
    idmap_deinit(&search.kinds);

    char *name = search.name ? python_copy_string(memory, search.name) : NULL;
    if (name && qualifies(name, code->name)) {
        free(code->name);
        code->name = name;
    } else {
        free(name);
    }
}
