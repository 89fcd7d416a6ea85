#include "agent/python/variables.h"

#include "agent/os/memory.h"
#include "agent/python/attributes.h"
#include "agent/python/values.h"
#include "common/minmax.h"

#define OWNED_BY_INTERPRETER 3 /* and above: not a frame of Python code */
#define UNTAGGED (~(uint64_t)PYTHON_REFERENCE_TAGS)

size_t python_list_frames(const struct python_memory *memory, uint64_t state,
                          struct python_frame *frames, size_t max)
{
    const struct python_layout *layout = &memory->target.python;
    pid_t pid = memory->pid;
    uint64_t at =
        memory_word(pid, layout->thread_frame ? state + layout->thread_frame
                                              : memory_word(pid, state + layout->thread_cframe) +
                                                    layout->cframe_frame);
    size_t count = 0;
    for (size_t steps = 0; at && steps <= 2 * max + 1; steps++) {
        uint8_t bytes[PYTHON_FRAME_MAX];
        struct span frame = {bytes, min_u64(layout->frame_size, sizeof(bytes))};
        if (!memory_read(pid, at, bytes, frame.size))
            return 0;
        if (layout->linkage != PYTHON_ENTRY_FRAME ||
            span_uint(frame, layout->frame_owner, 1) < OWNED_BY_INTERPRETER) {
            if (count == max)
                return 0;
            frames[count++] =
                (struct python_frame){at, span_uint(frame, layout->frame_code, 8) & UNTAGGED};
        }
        at = span_uint(frame, layout->frame_previous, 8);
    }
    return at ? 0 : count;
}

uint64_t python_frame_globals(const struct python_memory *memory, struct python_frame frame)
{
    return memory_word(memory->pid, frame.address + python_objects(memory).frame_module);
}

/* The dict that holds the variables of a frame that is not a function's, or zero. */
static uint64_t namespace_of(const struct python_memory *memory, struct python_frame frame)
{
    struct python_object_layout at = python_objects(memory);
    return memory_word(memory->pid, frame.code + at.code_flags) & PYTHON_CODE_IS_FUNCTION
               ? 0
               : memory_word(memory->pid, frame.address + at.frame_namespace);
}

/* A later variable of the same name replaces an empty one: to 3.10 an argument moves to its cell.
 */
static void add_variable(const struct python_memory *memory, struct python_variables *variables,
                         uint64_t name_object, struct python_slot slot)
{
    char *name = python_copy_string(memory, name_object);
    variables->left_out += !name;
    if (!name)
        return;
    array_each (known, &variables->list) {
        if (strcmp(known->name, name) == 0) {
            if (!python_slot_read(memory, &known->slot))
                known->slot = slot;
            free(name);
            return;
        }
    }
    struct python_variable variable = {name, slot};
    array_push(&variables->list, variable);
}

static struct python_slot slot_in_frame(const struct python_memory *memory,
                                        struct python_frame frame, uint64_t index, bool is_cell)
{
    const struct python_layout *layout = &memory->target.python;
    struct python_slot slot = {.address = frame.address + layout->frame_locals + 8 * index};
    python_slot_guard(&slot, frame.address + layout->frame_code, frame.code, UNTAGGED);
    /* An argument is not yet in its cell as the function begins, and the variable of an inlined
     * comprehension borrows a cell's place. */
    uint64_t cell = is_cell ? python_slot_read(memory, &slot) : 0;
    if (cell && python_is_instance(memory, cell, "cell")) {
        python_slot_guard(&slot, slot.address, cell, UNTAGGED);
        slot.address = cell + python_objects(memory).cell_value;
    }
    return slot;
}

/* Adds those in one of the code's tuples of names, whose first has the frame's slot `*index`. */
static void add_named(const struct python_memory *memory, struct python_variables *variables,
                      struct python_frame frame, int16_t names_at, uint64_t *index)
{
    struct python_object_layout at = python_objects(memory);
    uint64_t tuple = names_at ? memory_word(memory->pid, frame.code + names_at) : 0;
    struct python_value value = python_value_of(memory, tuple);
    if (value.kind != PYTHON_SIZED)
        return;
    uint64_t names[PYTHON_VARIABLES_MAX];
    size_t count = min_u64(value.length, PYTHON_VARIABLES_MAX - variables->list.count);
    struct python_data data = {0};
    AUTO_FREE uint8_t *kinds =
        at.code_variable_kinds
            ? python_copy_data(memory,
                               memory_word(memory->pid, frame.code + at.code_variable_kinds), false,
                               &data)
            : NULL;
    if ((at.code_variable_kinds && (!kinds || data.size != value.length)) ||
        !memory_read(memory->pid, tuple + at.tuple_items, names, 8 * count))
        count = 0;
    for (size_t i = 0; i < count; i++) {
        bool is_cell = kinds ? kinds[i] & (PYTHON_VARIABLE_IS_CELL | PYTHON_VARIABLE_IS_FREE)
                             : names_at != at.code_variables;
        add_variable(memory, variables, names[i],
                     slot_in_frame(memory, frame, *index + i, is_cell));
    }
    variables->left_out += value.length - count;
    *index += value.length;
}

struct python_variables python_list_variables(const struct python_memory *memory,
                                              struct python_frame frame)
{
    struct python_object_layout at = python_objects(memory);
    uint64_t dict = namespace_of(memory, frame), index = 0;
    struct python_variables variables = {.are_globals = dict};
    if (dict) {
        size_t count, total;
        AUTO_FREE struct python_entry *entries =
            python_list_items(memory, dict, PYTHON_VARIABLES_MAX, &count, &total);
        for (size_t i = 0; i < count; i++)
            add_variable(memory, &variables, entries[i].key, entries[i].slot);
        variables.left_out += total - count;
    } else {
        add_named(memory, &variables, frame, at.code_variables, &index);
        add_named(memory, &variables, frame, at.code_cells, &index);
        add_named(memory, &variables, frame, at.code_free_variables, &index);
    }
    return variables;
}

void python_variables_deinit(struct python_variables *variables)
{
    array_each (variable, &variables->list)
        free(variable->name);
    array_deinit(&variables->list);
}

bool python_find_variable(const struct python_memory *memory, struct python_frame frame,
                          const char *name, struct python_slot *slot)
{
    uint64_t dict = namespace_of(memory, frame);
    if (dict)
        return python_find_item(memory, dict, name, slot);
    struct python_variables variables = python_list_variables(memory, frame);
    bool is_found = false;
    array_each (variable, &variables.list) {
        if (strcmp(variable->name, name) == 0) {
            *slot = variable->slot;
            is_found = true;
        }
    }
    python_variables_deinit(&variables);
    return is_found;
}

uint64_t python_variable(const struct python_memory *memory, struct python_frame frame,
                         const char *name)
{
    struct python_slot slot;
    return python_find_variable(memory, frame, name, &slot) ? python_slot_read(memory, &slot) : 0;
}
