#include "viewer/names/names.h"

#include "common/symbols.h"
#include "common/text.h"
#include "viewer/names/demangle.h"
#include "viewer/names/python_lines.h"
#include "viewer/names/symbol_file.h"

#include <inttypes.h>

struct module_names {
    bool was_opened;
    struct elf_file *file;
    struct symbols *symbols;
};

struct function_names {
    bool was_looked_up;
    const char *symbol;
    char *name;
    uint32_t made_from; /* the function's raw name at the time; the ring may bring one later */
};

struct frame_names {
    uint32_t function;
    char *name;
};

struct names {
    struct profile *profile;
    struct names_effort effort;
    char *missing_file;
    /* By the profile's ids, and grown on demand. */
    ARRAY(struct module_names) modules;
    ARRAY(struct function_names) functions;
    ARRAY(struct frame_names) frames;
};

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
    array_each (module, &names->modules) {
        symbols_destroy(module->symbols);
        elf_file_destroy(module->file);
    }
    array_each (function, &names->functions)
        free(function->name);
    array_each (frame, &names->frames)
        free(frame->name);
    array_deinit(&names->modules);
    array_deinit(&names->functions);
    array_deinit(&names->frames);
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

static struct symbol look_up(struct names *names, uint32_t module_id, uint64_t address,
                             uint64_t floor)
{
    const struct profile_module *module = &names->profile->modules.items[module_id];
    struct module_names *known = array_reach(&names->modules, module_id);
    if (!known->was_opened) {
        known->was_opened = true;
        known->file = symbol_file_open(names->profile, module);
        known->symbols = known->file ? symbols_create(known->file) : NULL;
        names->effort.tables++;
        if (!known->file && !(module->flags & RING_MODULE_NO_FILE) && !names->missing_file)
            names->missing_file = text_clean(names->profile->strings.items[module->path]);
    }
    names->effort.lookups++;
    return known->symbols ? symbols_find(known->symbols, address, floor) : (struct symbol){0};
}

uint32_t names_function_of(struct names *names, uint32_t frame_id)
{
    struct profile_frame frame = names->profile->frames.items[frame_id];
    struct profile_function function = names->profile->functions.items[frame.function];
    if (!function.is_region)
        return frame.function;
    struct frame_names *known = array_reach(&names->frames, frame_id);
    if (!known->function) {
        struct symbol symbol =
            look_up(names, function.place, function.start + frame.offset, function.start);
        function.start = symbol.start;
        function.is_region = false;
        known->function =
            symbol.name ? profile_add_function(names->profile, function) : frame.function;
    }
    return known->function;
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
        known->was_looked_up = true;
        known->symbol = look_up(names, function->place, function->start, function->start).name;
    }
    return known->symbol;
}

void names_add_place(const struct names *names, uint32_t function_id, bool in_full,
                     struct buffer *out)
{
    const struct profile *profile = names->profile;
    const struct profile_function *function = &profile->functions.items[function_id];
    const char *path = function->kind == RING_FRAME_KERNEL ? "[kernel]"
                       : function->kind == RING_FRAME_NATIVE
                           ? profile_text(profile, profile->modules.items[function->place].path)
                           : profile_text(profile, function->place);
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
    names->effort.formatted++;
    if (function->kind == RING_FRAME_PYTHON)
        add_python(names, function_id, function->start, out);
    else if (function->kind == RING_FRAME_GAP)
        buffer_add_string(out, "[gap]");
    else if (function->kind == RING_FRAME_TRUNCATED)
        buffer_add_string(out, "[truncated]");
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
    if (!known->name || known->made_from != raw) {
        struct buffer name = {0};
        add_function(names, function, demangle_short, &name);
        free(known->name);
        known->name = buffer_release(&name);
        known->made_from = raw;
    }
    return known->name;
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
    switch (names->profile->functions.items[function].kind) {
    case RING_FRAME_PYTHON:
        return "python";
    case RING_FRAME_NATIVE:
        return "native";
    case RING_FRAME_KERNEL:
        return "kernel";
    default:
        return "marker";
    }
}
