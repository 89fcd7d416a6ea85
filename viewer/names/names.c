#include "viewer/names/names.h"

#include "common/python_lines.h"
#include "common/text.h"
#include "viewer/names/debuginfod.h"
#include "viewer/names/demangle.h"
#include "viewer/names/labels.h"
#include "viewer/names/library.h"

#include <inttypes.h>

struct function_names {
    bool was_looked_up;
    const char *symbol;
    char *name;
    uint32_t made_from; /* the function's raw name at the time; the ring may bring one later */
    uint64_t stamp;     /* see names_stamp */
};

struct frame_names {
    uint32_t function;
    char *name;
};

struct names {
    struct profile *profile;
    struct names_effort effort;
    struct library_options options;
    uint64_t provisional;
    char *missing_file;
    /* By the profile's ids, and grown on demand. */
    ARRAY(struct library *) libraries;
    ARRAY(struct function_names) functions;
    ARRAY(struct frame_names) frames;
};

static void forget_names(struct names *names)
{
    array_each (function, &names->functions)
        free(function->name);
    array_each (frame, &names->frames)
        free(frame->name);
    array_deinit(&names->functions);
    array_deinit(&names->frames);
}

/* While the queue is busy, a work item may be using any library. */
void names_pin(const struct names *names, struct pins *pins)
{
    bool is_busy = work_queue_is_pending(names->options.queue, WORK_FILES) ||
                   work_queue_is_pending(names->options.queue, WORK_NETWORK);
    for (uint32_t id = 0; is_busy && id < names->libraries.count; id++)
        if (names->libraries.items[id])
            id_set_add(&pins->modules, id);
}

void names_renumber(struct names *names, const struct renumbering *new)
{
    forget_names(names);
    for (uint32_t id = 1; id < names->libraries.count; id++) {
        if (!id_set_has(new->modules, id)) {
            library_destroy(names->libraries.items[id]);
            names->libraries.items[id] = NULL;
        }
    }
}

struct names *names_create(struct profile *profile)
{
    struct names *names = alloc_zeroed(sizeof(*names));
    names->profile = profile;
    return names;
}

void names_destroy(struct names *names)
{
    if (!names)
        return;
    array_each (library, &names->libraries)
        library_destroy(*library);
    array_deinit(&names->libraries);
    forget_names(names);
    free(names->missing_file);
    free(names);
}

struct names_effort names_effort(const struct names *names)
{
    return names->effort;
}

const char *names_missing_file(const struct names *names)
{
    return names->missing_file;
}

void names_allow_downloads(struct names *names)
{
    names->options.may_download = debuginfod_is_configured();
}

void names_use_work_queue(struct names *names, struct work_queue *queue)
{
    names->options.queue = queue;
}

struct work_queue *names_work_queue(const struct names *names)
{
    return names->options.queue;
}

uint64_t names_provisional(const struct names *names)
{
    return names->provisional;
}

uint64_t names_generation(const struct names *names)
{
    return work_queue_finished(names->options.queue);
}

void names_stamp(const struct names *names, uint64_t before, uint64_t *stamp)
{
    if (!*stamp && names->provisional != before)
        *stamp = names_generation(names) + 1;
}

bool names_stamp_is_stale(const struct names *names, uint64_t stamp)
{
    return stamp && stamp != names_generation(names) + 1;
}

static struct library *library_of(struct names *names, uint32_t module)
{
    struct library **library = array_reach(&names->libraries, module);
    if (!*library) {
        *library = library_create(
            module_identity_of(names->profile, &names->profile->modules.items[module]),
            &names->options);
        names->effort.tables++;
    }
    return *library;
}

static struct symbol look_up(struct names *names, uint32_t module_id, uint64_t address,
                             uint64_t floor)
{
    const struct profile_module *module = &names->profile->modules.items[module_id];
    bool is_final;
    const struct symbols *symbols = library_symbols(library_of(names, module_id), &is_final);
    names->provisional += !is_final;
    if (is_final && !symbols && module_id && !(module->flags & RING_MODULE_NO_FILE) &&
        !names->missing_file)
        names->missing_file = text_clean(names->profile->strings.items[module->path]);
    names->effort.lookups++;
    return symbols ? symbols_find(symbols, address, floor) : (struct symbol){0};
}

uint32_t names_function_of(struct names *names, uint32_t frame_id)
{
    struct profile_frame frame = names->profile->frames.items[frame_id];
    struct profile_function function = names->profile->functions.items[frame.function];
    if (!function.is_region)
        return frame.function;
    struct frame_names *known = array_reach(&names->frames, frame_id);
    if (known->function)
        return known->function;
    uint64_t before = names->provisional;
    struct symbol symbol =
        look_up(names, function.place, function.start + frame.offset, function.start);
    function.start = symbol.start;
    function.is_region = false;
    uint32_t found = symbol.name ? profile_add_function(names->profile, function) : 0;
    found = found ? found : frame.function;
    known->function = before == names->provisional ? found : 0;
    return found;
}

const char *names_symbol(struct names *names, uint32_t function_id)
{
    const struct profile_function *function = &names->profile->functions.items[function_id];
    if (function->name)
        return profile_text(names->profile, function->name);
    if (function->kind != RING_FRAME_NATIVE || function->is_region)
        return NULL;
    struct function_names *known = array_reach(&names->functions, function_id);
    if (!known->was_looked_up) {
        uint64_t before = names->provisional;
        known->symbol = look_up(names, function->place, function->start, function->start).name;
        known->was_looked_up = before == names->provisional;
    }
    return known->symbol;
}

void names_add_place(const struct names *names, uint32_t function_id, bool in_full,
                     struct buffer *out)
{
    const struct profile *profile = names->profile;
    bool is_kernel = profile->functions.items[function_id].kind == RING_FRAME_KERNEL;
    const char *path = is_kernel ? "[kernel]" : profile_path_of(profile, function_id);
    text_add_clean(out, span_of_string(in_full ? path : text_basename(path)));
}

static void add_python(struct names *names, uint32_t function, uint64_t line, struct buffer *out)
{
    text_add_clean(out,
                   names->profile->strings.items[names->profile->functions.items[function].name]);
    buffer_add_string(out, " (");
    names_add_place(names, function, false, out);
    if (line)
        buffer_printf(out, ":%" PRIu64, line);
    buffer_add_string(out, ")");
}

static void add_native(struct names *names, uint32_t function_id, char *(*demangle)(const char *),
                       struct buffer *out)
{
    const struct profile_function *function = &names->profile->functions.items[function_id];
    const char *symbol = names_symbol(names, function_id);
    if (symbol) {
        AUTO_FREE char *name = demangle(symbol);
        text_add_clean(out, span_of_string(name));
    } else if (function->kind == RING_FRAME_NATIVE) {
        names_add_place(names, function_id, false, out);
        buffer_printf(out, "+0x%" PRIx64,
                      names->profile->modules.items[function->place].base + function->start);
    } else {
        buffer_add_string(out, "[unknown]");
    }
    if (function->kind == RING_FRAME_KERNEL)
        buffer_add_string(out, "_[k]");
}

static void add_function(struct names *names, uint32_t function_id, char *(*demangle)(const char *),
                         struct buffer *out)
{
    const struct profile_function *function = &names->profile->functions.items[function_id];
    const char *marker = label_of_marker(names->profile, function_id);
    names->effort.formatted++;
    if (function->kind == RING_FRAME_PYTHON)
        add_python(names, function_id, function->start, out);
    else if (marker)
        buffer_add_string(out, marker);
    else
        add_native(names, function_id, demangle, out);
}

void names_add_full(struct names *names, uint32_t function, struct buffer *out)
{
    add_function(names, function, demangle_in_full, out);
}

const char *names_function(struct names *names, uint32_t function)
{
    struct function_names *known = array_reach(&names->functions, function);
    uint32_t raw = names->profile->functions.items[function].name;
    if (!known->name || known->made_from != raw || names_stamp_is_stale(names, known->stamp)) {
        uint64_t before = names->provisional;
        struct buffer name = {0};
        add_function(names, function, demangle_short, &name);
        free(known->name);
        known->name = buffer_release(&name);
        known->made_from = raw;
        known->stamp = 0;
        names_stamp(names, before, &known->stamp);
    }
    names->provisional += known->stamp != 0;
    return known->name;
}

bool names_have_source(struct names *names, uint32_t function_id)
{
    const struct profile_function *function = &names->profile->functions.items[function_id];
    if (function->kind != RING_FRAME_NATIVE)
        return false;
    bool is_final, has_lines = library_has_lines(library_of(names, function->place), &is_final);
    names->provisional += !is_final;
    return has_lines;
}

bool names_have_any_source(const struct names *names)
{
    array_each (library, &names->libraries)
        if (*library && library_has_read_lines(*library))
            return true;
    return false;
}

const struct source_chain *names_source(struct names *names, uint32_t frame_id)
{
    const struct profile_frame *frame = &names->profile->frames.items[frame_id];
    if (frame->offset == FRAME_NOWHERE || !names_have_source(names, frame->function))
        return NULL;
    const struct profile_function *function = &names->profile->functions.items[frame->function];
    const struct source_chain *chain =
        library_source(library_of(names, function->place), function->start + frame->offset);
    names->provisional += !chain;
    return chain && chain->places.count ? chain : NULL;
}

const struct source_place *names_native_line(struct names *names, uint32_t frame)
{
    const struct source_chain *chain = names_source(names, frame);
    return chain && chain->places.items[0].file ? chain->places.items : NULL;
}

uint32_t names_line(struct names *names, uint32_t frame_id)
{
    const struct profile_frame *frame = &names->profile->frames.items[frame_id];
    if (!frame->code)
        return 0;
    const struct profile_code *code = &names->profile->codes.items[frame->code];
    names->effort.lines++;
    return frame->offset
               ? python_line_at(code->line_format, names->profile->strings.items[code->lines],
                                code->first_line, frame->offset - 1)
               : code->first_line;
}

const char *names_frame(struct names *names, uint32_t frame_id)
{
    const struct profile_frame *frame = &names->profile->frames.items[frame_id];
    if (!frame->code)
        return names_function(names, names_function_of(names, frame_id));
    struct frame_names *known = array_reach(&names->frames, frame_id);
    if (!known->name) {
        struct buffer name = {0};
        names->effort.formatted++;
        add_python(names, frame->function, names_line(names, frame_id), &name);
        known->name = buffer_release(&name);
    }
    return known->name;
}

const char *names_kind(const struct names *names, uint32_t function)
{
    uint32_t kind = names->profile->functions.items[function].kind;
    return kind == RING_FRAME_PYTHON   ? "python"
           : kind == RING_FRAME_NATIVE ? "native"
           : kind == RING_FRAME_KERNEL ? "kernel"
                                       : "marker";
}
