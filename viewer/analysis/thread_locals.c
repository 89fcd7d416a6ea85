#include "viewer/analysis/thread_locals.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

struct node_list {
    uint32_t *items;
    size_t count, capacity;
};

void thread_locals_deinit(struct thread_locals *locals)
{
    array_each (frame, &locals->frames)
        array_deinit(&frame->variables);
    array_deinit(&locals->frames);
}

static uint32_t function_at(const struct profile *profile, uint32_t node)
{
    return profile->frames.items[profile->nodes.items[node].frame].function;
}

/* Innermost first. */
static struct node_list list_user_frames(const struct profile *profile, uint32_t node)
{
    struct node_list nodes = {0};
    for (; node; node = profile->nodes.items[node].parent) {
        uint32_t function = function_at(profile, node);
        if (profile->functions.items[function].kind == RING_FRAME_PYTHON &&
            profile_python_path(profile, function).origin == PYTHON_USER)
            array_push(&nodes, node);
    }
    return nodes;
}

static const struct locals_note *find_note(const struct analysis *analysis, uint32_t thread)
{
    const struct profile *profile = &analysis->feed->profile;
    const struct thread_summary *state = &analysis->snapshot.threads.items[thread];
    const struct locals_note *note =
        locals_log_at(&profile->locals, profile_thread_key(profile, thread), analysis->window.to);
    uint64_t moment = min_u64(min_u64(analysis->window.to, analysis->feed->read_until),
                              profile_run_of(profile, thread)->known.to);
    bool holds = note && (note->are_still ? state->activity.state > RING_THREAD_RUNNABLE &&
                                                note->time + state->age >= moment
                                          : note->read_at + LOCALS_OF_MOVING_LAST >= moment);
    return holds ? note : NULL;
}

static bool runs_function(const struct profile *profile, uint32_t node,
                          const struct frame_entry *entry)
{
    const struct profile_function *function = &profile->functions.items[function_at(profile, node)];
    struct span name = profile->strings.items[function->name];
    return function->start == entry->first_line && name.size && name.size == entry->function.size &&
           memcmp(name.data, entry->function.data, name.size) == 0;
}

static void take_frames(struct thread_locals *locals, const struct profile *profile,
                        const struct node_list *nodes, struct span bytes)
{
    struct cursor entries = cursor_over(bytes);
    struct frame_entry entry;
    size_t next_depth = 0;
    while (entries.left && locals_entry_read(LOCALS_FRAME, &entries, &entry) &&
           entry.depth >= next_depth && entry.depth < nodes->count) {
        struct frame_locals frame = {.node = nodes->items[nodes->count - entry.depth - 1],
                                     .left_out = entry.left_out};
        if (!runs_function(profile, frame.node, &entry))
            break;
        struct variable_entry variable;
        while (entry.variables-- && locals_entry_read(LOCALS_VARIABLE, &entries, &variable))
            array_push(&frame.variables, variable);
        array_push(&locals->frames, frame);
        next_depth = entry.depth + 1;
        locals->digest =
            hash_span(locals->is_still, (struct span){bytes.data, bytes.size - entries.left});
    }
}

struct thread_locals thread_locals_of(const struct analysis *analysis, uint32_t thread)
{
    const struct profile *profile = &analysis->feed->profile;
    struct thread_locals locals = {0};
    if (!(analysis->feed->header.events & RING_EVENT_LOCALS))
        return locals;
    uint32_t innermost = analysis->snapshot.threads.items[thread].node;
    AUTO_ARRAY struct node_list nodes = list_user_frames(profile, innermost);
    const struct locals_note *note = find_note(analysis, thread);
    /* Depths are counted from the root, so a stack that lacks it must have all the frames. */
    if (note && (!(profile->nodes.items[innermost].traits & STACK_TRUNCATED) ||
                 nodes.count == note->user_frames)) {
        locals.is_still = note->are_still;
        take_frames(&locals, profile, &nodes, note->frames);
    }
    locals.frames_unknown = nodes.count - locals.frames.count;
    return locals;
}

double variable_float(const struct variable_entry *variable)
{
    double number;
    memcpy(&number, &variable->number, sizeof(number));
    return number;
}

/* With the fewest digits that give the same number, as Python does. */
static void add_float(double number, struct buffer *out)
{
    char text[32] = "nan";
    for (int digits = 15; digits <= 17 && !isnan(number); digits++) {
        snprintf(text, sizeof(text), "%.*g", digits, number);
        if (strtod(text, NULL) == number)
            break;
    }
    buffer_printf(out, "%s%s", text, strpbrk(text, ".en") ? "" : ".0");
}

static void add_known_value(const struct variable_entry *variable, struct buffer *out)
{
    switch (variable->kind) {
    case LOCAL_NONE:
        buffer_add_string(out, "None");
        break;
    case LOCAL_BOOL:
        buffer_add_string(out, variable->number ? "True" : "False");
        break;
    case LOCAL_INT:
        buffer_printf(out, "%" PRId64, variable->number);
        break;
    case LOCAL_FLOAT:
        add_float(variable_float(variable), out);
        break;
    case LOCAL_STRING:
        buffer_add_string(out, "'");
        text_add_clean(out, variable->text);
        buffer_add_string(out, "'");
        break;
    case LOCAL_SIZED:
        text_add_clean(out, variable->type);
        buffer_printf(out, " of %" PRId64, variable->number);
        break;
    case LOCAL_OBJECT:
        text_add_clean(out, variable->type);
        break;
    case LOCAL_SECRET:
        buffer_add_string(out, "hidden");
        break;
    default:
        buffer_add_string(out, "unknown");
    }
}

void variable_add_value(const struct variable_entry *variable, struct buffer *out)
{
    bool has_value = variable->kind != LOCAL_UNKNOWN && variable->kind != LOCAL_SECRET;
    if (variable->is_changing)
        buffer_add_string(out, has_value ? "changing (was " : "changing");
    if (!variable->is_changing || has_value)
        add_known_value(variable, out);
    if (variable->is_changing && has_value)
        buffer_add_string(out, ")");
}
