#include "agent/locals/reading.h"

#include "agent/locals/secrets.h"
#include "agent/python/values.h"
#include "common/minmax.h"
#include "common/python_path.h"
#include "common/text.h"

#define FRAMES_MAX 32
#define VARIABLES_MAX 64    /* of a frame */
#define LOOKED_AT_MAX 768   /* variables in all, with the imports among a module's */
#define STRING_MAX 120      /* characters */
#define STEADY_AFTER 2      /* readings without a change */
#define FRAME_ENTRY_ROOM 16 /* beside its function's name */

static void local_deinit(struct local *local)
{
    free(local->name);
    free(local->type);
    free(local->text);
}

static void frame_deinit(struct local_frame *frame)
{
    array_each (local, &frame->variables)
        local_deinit(local);
    array_deinit(&frame->variables);
    free(frame->function);
}

void reading_deinit(struct reading *reading)
{
    array_each (frame, &reading->frames)
        frame_deinit(frame);
    array_deinit(&reading->frames);
    reading->user_frames = 0;
}

/* What `import`, `def` and `class` leave among a module's globals. */
static bool is_definition(const struct python_value *value)
{
    return (value->type.flags & PYTHON_TYPE_IS_METATYPE) ||
           text_matches_any_glob(value->type.name, "module|function|builtin_function_or_method|"
                                                   "_Feature|_Special*|_LazyModule");
}

static enum local_kind kind_to_record(const char *name, const struct python_value *value)
{
    static const enum local_kind kinds[] = {
        [PYTHON_UNKNOWN] = LOCAL_UNKNOWN, [PYTHON_NONE] = LOCAL_NONE,   [PYTHON_BOOL] = LOCAL_BOOL,
        [PYTHON_INT] = LOCAL_INT,         [PYTHON_FLOAT] = LOCAL_FLOAT, [PYTHON_STR] = LOCAL_STRING,
        [PYTHON_SIZED] = LOCAL_SIZED,     [PYTHON_OTHER] = LOCAL_OBJECT};
    enum local_kind kind = kinds[value->kind];
    if (kind == LOCAL_UNKNOWN || kind == LOCAL_OBJECT)
        return kind;
    enum name_secrecy secrecy = secrecy_of_name(name);
    bool is_text = value->type.flags & (PYTHON_TYPE_IS_STR | PYTHON_TYPE_IS_BYTES);
    if (secrecy == NAME_IS_SECRET || (secrecy == NAME_COUNTS_TOKENS && is_text))
        return LOCAL_SECRET;
    return kind == LOCAL_STRING && value->length > STRING_MAX ? LOCAL_SIZED : kind;
}

static struct local describe(const struct python_memory *memory,
                             const struct python_variable *variable, uint64_t object,
                             const struct python_value *value)
{
    struct local local = {.kind = kind_to_record(variable->name, value)};
    if (local.kind == LOCAL_STRING) {
        AUTO_FREE char *text = python_copy_string(memory, object);
        local.text = text ? secrets_remove(text) : NULL;
        local.kind = local.text ? LOCAL_STRING : LOCAL_SIZED;
    }
    /* Another thread may have replaced a global or a cell, and so freed what we were reading. */
    if (python_slot_read(memory, &variable->slot) != object) {
        local_deinit(&local);
        local = (struct local){.changing_for = STEADY_AFTER};
    }
    local.name = alloc_string(variable->name);
    local.type = local.kind == LOCAL_UNKNOWN || local.kind == LOCAL_SECRET
                     ? NULL
                     : alloc_string(value->type.name);
    if (local.kind >= LOCAL_BOOL && local.kind <= LOCAL_SIZED)
        local.number = value->integer; /* or the bits of another member */
    local.digest =
        hash_span(hash_mix(hash_mix(local.kind, object), local.number), span_of_string(local.text));
    return local;
}

static void read_variables(const struct python_memory *memory, struct local_frame *frame,
                           size_t *looked_at)
{
    struct python_variables variables = python_list_variables(memory, frame->place);
    frame->left_out = variables.left_out;
    *looked_at += variables.list.count;
    array_each (variable, &variables.list) {
        /* A comprehension's iterator is named ".0". */
        if (text_matches_any_glob(variable->name, "__*__|.*"))
            continue;
        uint64_t object = python_slot_read(memory, &variable->slot);
        struct python_value value = python_value_of(memory, object);
        if (!object || (variables.are_globals && is_definition(&value)))
            continue;
        if (frame->variables.count == VARIABLES_MAX)
            frame->left_out++;
        else
            array_push(&frame->variables, describe(memory, variable, object, &value));
    }
    python_variables_deinit(&variables);
}

/* Fills `codes` for the user's frames. Fails if any frame's code cannot be read. */
static bool find_user_code(struct interpreter *interpreter, struct python_walker *walker,
                           struct capture_sample *sample, const struct python_frame *frames,
                           size_t count, const struct stack_code **codes)
{
    const struct python_memory *memory = &interpreter->memory;
    sample->python_count = count;
    for (size_t i = 0; i < count; i++)
        sample->python[i] = (struct capture_python_frame){
            .code = frames[i].code,
            .globals =
                memory->target.python.frame_globals ? python_frame_globals(memory, frames[i]) : 0};
    python_walker_identify(walker, memory, sample);
    for (size_t i = 0; i < count; i++) {
        struct python_code *code =
            i < sample->python_count
                ? python_codes_find(&interpreter->codes, memory, &sample->python[i])
                : NULL;
        if (!code)
            return false;
        const struct stack_code *described = &code->described;
        bool is_user_s =
            !(code->marks & CODE_HIDDEN) &&
            python_path_split(described->file, described->library_folder).origin == PYTHON_USER;
        codes[i] = is_user_s ? described : NULL;
    }
    return true;
}

static bool is_among(struct python_frame frame, const struct python_frame *frames, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (frames[i].address == frame.address && frames[i].code == frame.code)
            return true;
    return false;
}

static void drop_ended_frames(struct reading *reading, const struct python_memory *memory,
                              uint64_t state)
{
    struct python_frame frames[CAPTURE_PYTHON_FRAMES];
    size_t count = python_list_frames(memory, state, frames, COUNT_OF(frames)), kept = 0;
    array_each (frame, &reading->frames) {
        if (is_among(frame->place, frames, count))
            reading->frames.items[kept++] = *frame;
        else
            frame_deinit(frame);
    }
    reading->frames.count = kept;
}

struct reading reading_take(struct interpreter *interpreter, struct python_walker *walker,
                            struct capture_sample *sample)
{
    const struct python_memory *memory = &interpreter->memory;
    struct python_frame frames[CAPTURE_PYTHON_FRAMES];
    const struct stack_code *codes[CAPTURE_PYTHON_FRAMES];
    struct reading reading = {0};
    uint64_t state = thread_states_find(&interpreter->states, memory, sample->thread_pointer);
    size_t count = state ? python_list_frames(memory, state, frames, COUNT_OF(frames)) : 0;
    if (!count || !find_user_code(interpreter, walker, sample, frames, count, codes))
        return reading;
    for (size_t i = 0; i < count; i++)
        reading.user_frames += codes[i] != NULL;
    size_t looked_at = 0;
    for (size_t i = 0; i < count && reading.frames.count < FRAMES_MAX && looked_at < LOOKED_AT_MAX;
         i++) {
        if (!codes[i])
            continue;
        struct local_frame frame = {.place = frames[i],
                                    .function = alloc_string(codes[i]->name),
                                    .first_line = codes[i]->first_line,
                                    .depth = reading.user_frames - reading.frames.count - 1};
        read_variables(memory, &frame, &looked_at);
        array_push(&reading.frames, frame);
    }
    if (reading.frames.count)
        drop_ended_frames(&reading, memory, state);
    return reading;
}

static bool compare_variables(struct local_frame *frame, const struct local_frame *before)
{
    bool has_changed = false;
    array_each (local, &frame->variables) {
        unsigned changing_for = STEADY_AFTER;
        array_each (old, &before->variables)
            if (old->digest == local->digest && strcmp(old->name, local->name) == 0)
                changing_for = old->changing_for - (old->changing_for > 0);
        local->changing_for = local->changing_for ? local->changing_for : changing_for;
        has_changed |= local->changing_for == STEADY_AFTER;
    }
    return has_changed;
}

bool reading_compare(struct reading *reading, const struct reading *before)
{
    bool has_changed = false;
    array_each (frame, &reading->frames) {
        frame->is_new = true;
        array_each (old, &before->frames) {
            if (old->depth == frame->depth && is_among(frame->place, &old->place, 1)) {
                frame->is_new = false;
                has_changed |= compare_variables(frame, old);
            }
        }
    }
    return has_changed;
}

static void encode_variable(const struct local *local, enum reading_trust trust, struct buffer *out)
{
    bool is_known = !local->changing_for || trust != READING_OF_RUNNING;
    struct variable_entry entry = {.name = span_of_string(local->name),
                                   .is_changing = local->changing_for &&
                                                  (trust != READING_OF_STILL || !local->kind)};
    if (is_known) {
        entry.kind = local->kind;
        entry.type = span_of_string(local->type);
        entry.number = local->number;
        entry.text = span_of_string(local->text);
    }
    locals_entry_write(LOCALS_VARIABLE, &entry, out);
}

static void encode_frame(const struct local_frame *frame, enum reading_trust trust, size_t room,
                         struct buffer *out)
{
    struct frame_entry entry = {.depth = frame->depth,
                                .function = span_of_string(frame->function),
                                .first_line = frame->first_line};
    size_t head = entry.function.size + FRAME_ENTRY_ROOM;
    AUTO_BUFFER struct buffer variables = {0};
    array_each (local, &frame->variables) {
        size_t before = variables.size;
        encode_variable(local, trust, &variables);
        if (head + variables.size > room)
            buffer_truncate(&variables, before);
        else
            entry.variables++;
    }
    entry.left_out = frame->left_out + frame->variables.count - entry.variables;
    if (head > room)
        return;
    locals_entry_write(LOCALS_FRAME, &entry, out);
    buffer_add(out, buffer_text(&variables), variables.size);
}

void reading_encode(const struct reading *reading, enum reading_trust trust, size_t room,
                    struct buffer *out)
{
    struct buffer encoded[FRAMES_MAX] = {0};
    for (size_t i = 0; i < reading->frames.count; i++) {
        if (trust == READING_OF_STILL || !reading->frames.items[i].is_new)
            encode_frame(&reading->frames.items[i], trust, room, &encoded[i]);
        room = sub_sat(room, encoded[i].size);
    }
    for (size_t i = reading->frames.count; i-- > 0;) {
        buffer_add(out, buffer_text(&encoded[i]), encoded[i].size);
        buffer_deinit(&encoded[i]);
    }
}
