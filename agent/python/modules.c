#include "agent/python/modules.h"

#include "agent/os/memory.h"
#include "agent/python/attributes.h"
#include "common/alloc.h"

#define VARIABLES_MAX 2048
#define TEXT_MAX 64 /* a longer name or value is passed over */

uint64_t python_module(const struct python_memory *memory, const char *name)
{
    uint64_t modules = memory_word(memory->pid, memory->target.python_main +
                                                    memory->target.python.interpreter_modules);
    return python_item(memory, modules, name);
}

/* Its names and values are bytes objects. */
static bool read_text(const struct python_memory *memory, uint64_t object, char text[TEXT_MAX])
{
    const struct python_layout *layout = &memory->target.python;
    struct python_data_head head = {
        .length = memory_word(memory->pid, object + python_header_size(layout))};
    struct python_data data = python_data_of(layout, object, &head, false);
    if (!object || data.size >= TEXT_MAX ||
        !memory_read(memory->pid, data.address, text, data.size))
        return false;
    text[data.size] = '\0';
    return true;
}

void python_environment_each(const struct python_memory *memory,
                             void (*visit)(void *context, const char *name, const char *value),
                             void *context)
{
    uint64_t environment = python_attribute(memory, python_module(memory, "os"), "environ");
    size_t count, total;
    AUTO_FREE struct python_entry *entries = python_list_items(
        memory, python_attribute(memory, environment, "_data"), VARIABLES_MAX, &count, &total);
    for (size_t i = 0; i < count; i++) {
        char name[TEXT_MAX], value[TEXT_MAX];
        if (read_text(memory, entries[i].key, name) &&
            read_text(memory, python_slot_read(memory, &entries[i].slot), value))
            visit(context, name, value);
    }
}
