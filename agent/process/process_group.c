#include "agent/process/process_group.h"

#include "agent/os/memory.h"
#include "agent/python/attributes.h"
#include "agent/python/modules.h"
#include "agent/python/values.h"
#include "agent/python/variables.h"
#include "common/clock.h"
#include "common/minmax.h"
#include "common/text.h"

#define LOOK_INTERVAL (400 * MILLISECOND)
#define LOOK_PAUSE_MAX (5 * SECOND)
#define SEARCH_PAUSE_MAX (4 * SECOND)
#define LOCAL_RANK_TRIES 8 /* Ray Train sets it some time after the group is made */
#define GROUPS_MAX 1024
#define NATIVE_WORDS 6
#define LOWEST_POINTER 65536

static const struct framework_row *find_framework(const struct address_space *space)
{
    for (const struct framework_row *row = framework_rows[ROW_PROCESS_GROUP]; row; row = row->next)
        array_each (mapping, &space->mappings)
            if (strcmp(text_basename(mapping->module->described.path), row->file) == 0)
                return row;
    return NULL;
}

/* The framework may still be being imported, and then a search costs the most. */
static void find_slot(struct process_group *group, const struct python_memory *memory, uint64_t now)
{
    if (now < group->search_due)
        return;
    group->search_pause = min_u64(2 * group->search_pause + LOOK_INTERVAL, SEARCH_PAUSE_MAX);
    group->search_due = now + group->search_pause;
    if (!group->module)
        group->module = python_module(memory, group->row->process_group.module);
    uint64_t world = python_attribute(memory, group->module, group->row->process_group.world);
    python_find_attribute(memory, world, group->row->process_group.default_group, &group->slot);
}

/* Python keeps each group's members, but not which of them this process is. */
static uint64_t count_members(const struct process_group *group, const struct python_memory *memory,
                              uint64_t object)
{
    uint64_t table = python_attribute(memory, group->module, group->row->process_group.members);
    size_t count, total;
    AUTO_FREE struct python_entry *entries =
        python_list_items(memory, table, GROUPS_MAX, &count, &total);
    for (size_t i = 0; i < count; i++) {
        if (entries[i].key != object)
            continue;
        struct python_value members =
            python_value_of(memory, python_slot_read(memory, &entries[i].slot));
        return members.kind == PYTHON_SIZED ? members.length : 0;
    }
    return 0;
}

/* The Python object points at a c10d::ProcessGroup. That has a virtual table, one or two words of
 * reference counts, a pointer to its store, and then its rank and size as two ints. We take them
 * only if exactly one word looks so, and its size is the one that Python knows. */
static struct rank read_group(const struct process_group *group, const struct python_memory *memory,
                              uint64_t object)
{
    uint64_t size = count_members(group, memory, object), words[NATIVE_WORDS];
    uint64_t native = memory_word(memory->pid, object + python_header_size(&memory->target.python));
    struct rank rank = RANK_NONE;
    size_t matches = 0;
    if (!size || size > INT32_MAX || !memory_read(memory->pid, native, words, sizeof(words)))
        return rank;
    for (size_t i = 3; i < NATIVE_WORDS; i++) {
        if (words[i] >> 32 == size && (uint32_t)words[i] < size && words[i - 1] >= LOWEST_POINTER &&
            words[i - 1] % 8 == 0) {
            rank.global = (int32_t)words[i];
            matches++;
        }
    }
    rank.count = matches == 1 ? size : 0;
    return rank;
}

static int64_t number_in(const struct python_memory *memory, struct python_frame frame,
                         const char *name)
{
    struct python_slot slot;
    int64_t number;
    return python_find_variable(memory, frame, name, &slot) &&
                   python_slot_read_int(memory, &slot, &number)
               ? number
               : -1;
}

/* From the arguments of the function in which the thread waits for the other ranks. Without those,
 * that function takes the variables of os.environ. */
static struct rank read_joining(const struct process_group *group, struct interpreter *interpreter)
{
    const struct python_memory *memory = &interpreter->memory;
    struct python_frame frames[CAPTURE_PYTHON_FRAMES];
    uint64_t state = thread_states_find(&interpreter->states, memory, group->joining_thread);
    size_t count = state ? python_list_frames(memory, state, frames, COUNT_OF(frames)) : 0;
    for (size_t i = 0; i < count; i++) {
        AUTO_FREE char *name = python_copy_string(
            memory, memory_word(memory->pid, frames[i].code + memory->target.python.code_name));
        if (!name || strcmp(name, group->row->function) != 0)
            continue;
        int64_t number = number_in(memory, frames[i], group->row->process_group.rank_argument);
        int64_t size = number_in(memory, frames[i], group->row->process_group.size_argument);
        if (number < 0)
            return rank_read_live(memory);
        if (number < size && size <= INT32_MAX)
            return (struct rank){.global = (int32_t)number, .local = -1, .count = size};
    }
    return RANK_NONE;
}

static bool update(struct process_group *group, struct interpreter *interpreter, uint64_t now)
{
    const struct python_memory *memory = &interpreter->memory;
    uint64_t object = python_slot_read(memory, &group->slot);
    if (!object) {
        find_slot(group, memory, now);
        object = python_slot_read(memory, &group->slot);
    }
    if (!object || object == group->object)
        return false;
    struct rank rank = RANK_NONE;
    if (object != group->no_group && python_value_of(memory, object).kind == PYTHON_NONE)
        group->no_group = object;
    if (object != group->no_group)
        rank = read_group(group, memory, object);
    else if (group->joining_thread && !group->rank.count)
        rank = read_joining(group, interpreter);
    if (!rank.count)
        return false;
    group->rank = rank;
    group->object = object == group->no_group ? 0 : object;
    group->local_rank_tries = rank.count > 1 ? LOCAL_RANK_TRIES : 0;
    return true;
}

bool process_group_look(struct process_group *group, const struct address_space *space,
                        struct interpreter *interpreter)
{
    uint64_t now = clock_now();
    /* Most jobs never make a group, and the others keep theirs, so the looks grow rare. */
    if (group->joining_thread || !group->row || (group->local_rank_tries && group->rank.local < 0))
        group->look_pause = 0;
    if (now < group->looked_at + LOOK_INTERVAL + group->look_pause || !interpreter->is_confirmed)
        return false;
    group->looked_at = now;
    group->look_pause = min_u64(group->look_pause * 3 / 2 + LOOK_INTERVAL / 2, LOOK_PAUSE_MAX);
    group->row = group->row ? group->row : find_framework(space);
    if (!group->row)
        return false;
    bool has_changed = update(group, interpreter, now);
    if (group->slot.address) /* a thread that waits is not seen again, so keep it until then */
        group->joining_thread = 0;
    if (group->local_rank_tries && group->rank.local < 0) {
        group->local_rank_tries--;
        group->rank.local = rank_read_live_local(&interpreter->memory, group->rank.global);
        has_changed |= group->rank.local >= 0;
    }
    return has_changed;
}
