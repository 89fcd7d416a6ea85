#include "agent/code/address_space.h"

static uint64_t new_layout(void)
{
    static uint64_t layouts;
    return ++layouts;
}

void address_space_clear(struct address_space *space)
{
    space->layout = new_layout();
    array_each (mapping, &space->mappings)
        module_release(mapping->module);
    array_deinit(&space->mappings);
    perf_map_deinit(&space->perf_map);
    space->removals++;
}

void address_space_inherit(struct address_space *child, const struct address_space *parent)
{
    child->layout = parent->layout;
    array_each (mapping, &parent->mappings) {
        struct mapping copy = {.start = mapping->start, .end = mapping->end, .bias = mapping->bias};
        copy.module = module_inherit(mapping->module, child->pid);
        module_name_from(copy.module, &child->perf_map);
        array_push(&child->mappings, copy);
    }
}

/* Leaves the mapping without a module. The caller then takes it out of the array. */
static void release(struct address_space *space, struct mapping *mapping)
{
    space->layout = new_layout();
    space->removals++; /* even if others hold the module, for they may let go of it at any time */
    module_release(mapping->module);
    mapping->module = NULL;
}

static size_t first_ending_after(const struct address_space *space, uint64_t address)
{
    size_t low = 0, high = space->mappings.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (space->mappings.items[middle].end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static struct mapping part_of(const struct mapping *whole, uint64_t start, uint64_t end)
{
    return (struct mapping){
        .start = start, .end = end, .bias = whole->bias, .module = module_retain(whole->module)};
}

const struct mapping *address_space_map(struct address_space *space, struct module_set *modules,
                                        struct mapper *mapper, const struct code_mapping *mapping)
{
    struct mapping added = {.start = mapping->start, .end = mapping->end};
    added.module = module_open(modules, mapper, mapping, &added.bias);
    module_name_from(added.module, &space->perf_map);

    space->layout = new_layout();
    array_make_room(&space->mappings, space->mappings.count + 2);
    struct mapping *all = space->mappings.items;
    size_t first = first_ending_after(space, added.start), end = first;
    while (end < space->mappings.count && all[end].start < added.end)
        end++;

    /* The overlapped ones give way to what sticks out before, the new one, and the same after. */
    struct mapping parts[3];
    size_t count = 0;
    if (first < end && all[first].start < added.start)
        parts[count++] = part_of(&all[first], all[first].start, added.start);
    size_t place = first + count;
    parts[count++] = added;
    if (first < end && all[end - 1].end > added.end)
        parts[count++] = part_of(&all[end - 1], added.end, all[end - 1].end);

    for (size_t i = first; i < end; i++)
        release(space, &all[i]);
    memmove(all + first + count, all + end, (space->mappings.count - end) * sizeof(*all));
    memcpy(all + first, parts, count * sizeof(*all));
    space->mappings.count += count - (end - first);
    return &all[place];
}

static bool holds(const struct address_space *space, size_t index, uint64_t address)
{
    return index < space->mappings.count && space->mappings.items[index].start <= address &&
           address < space->mappings.items[index].end;
}

const struct mapping *address_space_find(struct address_space *space, uint64_t address)
{
    if (!holds(space, space->last_found, address)) {
        size_t index = first_ending_after(space, address);
        if (!holds(space, index, address))
            return NULL;
        space->last_found = index;
    }
    return &space->mappings.items[space->last_found];
}

/* Closes the gaps that were left in place of mappings. */
static void close_gaps(struct address_space *space)
{
    size_t count = 0;
    array_each (mapping, &space->mappings)
        if (mapping->module)
            space->mappings.items[count++] = *mapping;
    space->mappings.count = count;
}

bool address_space_unmap(struct address_space *space, const struct code_mapping *range)
{
    size_t before = space->mappings.count;
    array_each (mapping, &space->mappings)
        if (mapping->start < range->end && range->start < mapping->end)
            release(space, mapping);
    close_gaps(space);
    return space->mappings.count < before;
}

/* /proc has this range next, and both lists are in order. So those of ours from `*next` on that end
 * before it are missing. Returns how many it overlaps. */
static size_t compare_up_to(struct address_space *space, size_t *next, uint64_t start, uint64_t end)
{
    size_t present = 0;
    for (; *next < space->mappings.count && space->mappings.items[*next].start < end; ++*next) {
        struct mapping *ours = &space->mappings.items[*next];
        bool is_missing = ours->end <= start;
        if (is_missing && ours->was_missing)
            release(space, ours);
        ours->was_missing = is_missing;
        present += !is_missing;
    }
    return present;
}

size_t address_space_prune(struct address_space *space)
{
    size_t next = 0, present = 0;
    bool has_any = false;
    AUTO_LINES struct line_reader maps = procfs_lines(space->pid, "maps");
    for (struct code_mapping mapping; procfs_next_mapping(&maps, &mapping); has_any = true)
        present += compare_up_to(space, &next, mapping.start, mapping.end);
    /* If it shows none, it is closed to us or ending, and all are taken to be there. */
    present += compare_up_to(space, &next, has_any ? UINT64_MAX : 0, UINT64_MAX);
    close_gaps(space);
    return present;
}
