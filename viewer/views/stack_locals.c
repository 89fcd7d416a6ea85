#include "viewer/views/stack_locals.h"

#include "viewer/analysis/thread_locals.h"

#include <math.h>

#define INDENT "        "

static const struct frame_locals *locals_of_call(const struct thread_locals *locals,
                                                 struct call_tree *tree, uint32_t call)
{
    array_each (frame, &locals->frames)
        if (call_tree_shows(tree, frame->node) && call_tree_place(tree, frame->node) == call)
            return frame;
    return NULL;
}

static void add_variables(struct lines *lines, const struct frame_locals *frame)
{
    array_each (variable, &frame->variables) {
        struct buffer *text = &lines_add(lines, STYLE_FAINT, INDENT)->text;
        text_add_clean(text, variable->name);
        buffer_add_string(text, " = ");
        variable_add_value(variable, text);
    }
    if (frame->left_out)
        lines_add(lines, STYLE_FAINT, INDENT "and %s more", text_count(frame->left_out).text);
}

void lines_add_frames_and_locals(struct lines *lines, const struct analysis *analysis,
                                 struct call_tree *tree, uint32_t call, uint32_t thread)
{
    struct thread_locals locals = thread_locals_of(analysis, thread);
    for (; call != CALL_ROOT; call = tree->calls.items[call].parent) {
        lines_add_frame(lines, tree->calls.items[call].frame);
        const struct frame_locals *frame = locals_of_call(&locals, tree, call);
        if (frame)
            add_variables(lines, frame);
    }
    if (locals.frames.count && !locals.is_still)
        lines_add(lines, STYLE_FAINT,
                  "    It does not stand still: these values are from its last two readings.");
    if (locals.frames_unknown)
        lines_add(
            lines, STYLE_FAINT, "    The variables of %s frame%s are unknown: %s.",
            text_count(locals.frames_unknown).text, locals.frames_unknown == 1 ? "" : "s",
            locals.is_still
                ? "they did not fit, or were unreadable"
                : "no reading caught them standing still, or their agent ran without --locals");
    thread_locals_deinit(&locals);
}

static void add_clean(json_object *object, const char *key, struct span bytes)
{
    AUTO_FREE char *text = text_clean(bytes);
    json_add_text(object, key, text);
}

static void describe_value(json_object *row, const struct variable_entry *variable)
{
    if (variable->kind == LOCAL_NONE)
        json_object_object_add(row, "value", NULL);
    else if (variable->kind == LOCAL_BOOL)
        json_add_flag(row, "value", variable->number);
    else if (variable->kind == LOCAL_INT)
        json_object_object_add(row, "value", json_object_new_int64(variable->number));
    else if (variable->kind == LOCAL_FLOAT && isfinite(variable_float(variable)))
        json_object_object_add(row, "value", json_object_new_double(variable_float(variable)));
    else if (variable->kind == LOCAL_STRING)
        add_clean(row, "value", variable->text);
    if (variable->kind == LOCAL_STRING || variable->kind == LOCAL_SIZED)
        json_add_count(row, "length", variable->number);
}

static void describe_variable(json_object *row, const struct variable_entry *variable)
{
    AUTO_BUFFER struct buffer text = {0};
    variable_add_value(variable, &text);
    add_clean(row, "name", variable->name);
    json_add_text(row, "text", buffer_text(&text));
    if (variable->type.size)
        add_clean(row, "type", variable->type);
    if (variable->is_changing)
        json_add_flag(row, "changing", true);
    else
        describe_value(row, variable);
}

void json_add_locals(json_object *row, const struct analysis *analysis, struct call_tree *tree,
                     uint32_t call, uint32_t thread)
{
    if (!(analysis->feed->header.events & RING_EVENT_LOCALS))
        return;
    struct thread_locals locals = thread_locals_of(analysis, thread);
    AUTO_ARRAY ARRAY(uint32_t) calls = {0};
    for (; call != CALL_ROOT; call = tree->calls.items[call].parent)
        array_push(&calls, call);
    json_object *frames = json_add_array(row, "locals");
    for (size_t index = 0; index < calls.count; index++) {
        call = calls.items[calls.count - index - 1];
        const struct frame_locals *frame = locals_of_call(&locals, tree, call);
        if (!frame)
            continue;
        json_object *described = json_add_row(frames);
        json_add_text(described, "frame", names_frame(tree->names, tree->calls.items[call].frame));
        json_add_count(described, "index", index);
        json_add_flag(described, "still", locals.is_still);
        json_object *variables = json_add_array(described, "variables");
        array_each (variable, &frame->variables)
            describe_variable(json_add_row(variables), variable);
        json_add_count(described, "left_out", frame->left_out);
    }
    thread_locals_deinit(&locals);
}
