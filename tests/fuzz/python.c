/* An interpreter's memory: its threads, frame chains, code objects, names and line tables. The
 * parts are: the version and how to read; the runtime's own description; and the memory. */
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/instant_walk.h"

#include "agent/python/codes.h"
#include "agent/python/layouts.h"
#include "agent/python/values.h"
#include "agent/python/variables.h"
#include "agent/python/walker.h"
#include "common/python_lines.h"

#define VERSION(minor) (0x030000f0 | (minor) << 16)
#define THREAD_POINTER 0x77

/* Where the seeds have their objects. The target itself knows only the first three. */
enum place {
    RUNTIME = 0,
    CODE_TYPE = 0x100,
    GIL = 0x200,
    INTERPRETER = 0x300,
    STATE = 0x500,
    CFRAME = 0x700,
    INNER = 0x800,
    OUTER = 0xa00,
    CODE = 0xc00,
    NAME = 0xd00,
    FILE_NAME = 0xe00,
    LINES = 0xf00,
    KEY = 0x1000,
    QUALIFIED = 0x1100,
    THREAD = 0x1220,
    DICT = 0x1300,
    KEYS = 0x1400,
    FUNCTION = 0x1500,
    TUPLE = 0x1600,
    TYPE = 0x1700,
    TYPE_NAME = 0x1900,
    DICT_TYPE = 0x1a00, /* also that of the types */
    STR_TYPE = 0x1b00,
    PLACES_END = 0x1c00,
};

static bool take_runtime(struct cursor *input, struct python_memory *memory, uint32_t *flags)
{
    static const uint32_t readings[] = {0, CAPTURE_PYTHON_LATE, CAPTURE_NO_REGISTERS};
    struct cursor wishes = cursor_over(part_take(input));
    struct python_runtime runtime = {.version = VERSION(cursor_uint(&wishes, 1))};
    *flags = readings[cursor_uint(&wishes, 1) % COUNT_OF(readings)];
    if (!python_layout_from_debug_offsets(part_take(input), &runtime))
        runtime.is_supported = python_layout_of_version(runtime.version, &runtime.layout);
    *memory = (struct python_memory){
        .pid = NO_PID,
        .version = runtime.version,
        .target = {.python_runtime = MEMORY_START + RUNTIME,
                   .python_code_type = cursor_uint(&wishes, 1) ? 0 : MEMORY_START + CODE_TYPE,
                   .python_gil = MEMORY_START + GIL,
                   .python = runtime.layout}};
    return runtime.is_supported;
}

/* Returns how many have their code. */
static size_t name_frames(const struct python_memory *memory, const struct capture_sample *sample)
{
    struct python_codes codes = {0};
    size_t named = 0;
    for (size_t i = 0; i < sample->python_count && i < 8; i++) {
        const struct capture_python_frame *frame = &sample->python[i];
        const struct python_code *code = python_codes_find(&codes, memory, frame);
        require(code == python_codes_find(&codes, memory, frame));
        if (!code)
            continue;
        const struct stack_code *described = &code->described;
        require(described->name && described->file);
        require(python_line_at(described->line_format, described->lines, described->first_line,
                               frame->instruction - 1u) <= INT32_MAX);
        named++;
    }
    python_codes_clear(&codes);
    return named;
}

/* A fuzzed description can have fields that overlap or lie outside, so only the tables' count. */
static void compare_with_bpf(const struct python_memory *memory, const struct capture_sample *ours)
{
    static struct capture_sample theirs;
    if (memory->version >= VERSION(13) - 0xf0 || (ours->flags & ~CAPTURE_HOLDS_GIL))
        return;
    theirs = (struct capture_sample){.record = ours->record,
                                     .flags = CAPTURE_OWN_STACK,
                                     .stack_address = MEMORY_START + CFRAME,
                                     .stack_size = OUTER - CFRAME,
                                     .thread_pointer = THREAD_POINTER};
    walk_at_instant(memory, &theirs);
    if (theirs.flags & CAPTURE_PYTHON_UNFOUND)
        return;
    require(theirs.flags == (ours->flags | CAPTURE_OWN_STACK));
    require(span_equals(span_of(theirs.python, theirs.python_count * sizeof(theirs.python[0])),
                        span_of(ours->python, ours->python_count * sizeof(ours->python[0]))));
}

static void read_variables(const struct python_memory *memory, struct thread_states *states)
{
    struct python_frame frames[4];
    uint64_t state = thread_states_find(states, memory, THREAD_POINTER);
    for (size_t i = python_list_frames(memory, state, frames, COUNT_OF(frames)); i-- > 0;) {
        struct python_variables variables = python_list_variables(memory, frames[i]);
        require(variables.list.count <= PYTHON_VARIABLES_MAX);
        array_each (variable, &variables.list) {
            struct python_value value =
                python_value_of(memory, python_slot_read(memory, &variable->slot));
            require(strlen(value.type.name) < PYTHON_TYPE_NAME_MAX);
        }
        python_variables_deinit(&variables);
    }
}

static bool read_thread(const struct python_memory *memory, uint32_t flags)
{
    static struct capture_sample sample;
    sample = (struct capture_sample){
        .record = {.time = 1, .pid = NO_PID}, .flags = flags, .thread_pointer = THREAD_POINTER};
    struct python_walker *walker = python_walker_create();
    struct thread_states states = {0};
    python_walker_read(walker, memory, &states, &sample);
    require(sample.python_count <= CAPTURE_PYTHON_FRAMES &&
            sample.anchor_count <= CAPTURE_PYTHON_FRAMES);
    /* Nothing moves here, so frames are left out only if they are broken, or of doubtful owner. */
    require(!(sample.flags & CAPTURE_PYTHON_TORN) ||
            (sample.flags & (CAPTURE_PYTHON_BROKEN | CAPTURE_SUBINTERPRETERS)));
    python_walker_identify(walker, memory, &sample);
    compare_with_bpf(memory, &sample);
    require(python_walker_count_unchanged(walker, &sample) <= sample.python_count);
    size_t named = name_frames(memory, &sample);
    AUTO_FREE char *name = python_thread_name(memory, sample.outermost_frame);
    read_variables(memory, &states);
    thread_states_deinit(&states);
    python_walker_destroy(walker);
    return named && named == sample.python_count && name && !(sample.flags & CAPTURE_PYTHON_BROKEN);
}

static bool run(struct span bytes)
{
    struct cursor input = cursor_over(bytes);
    struct python_memory memory;
    uint32_t flags;
    if (!take_runtime(&input, &memory, &flags))
        return false;
    struct span image = image_take(&input);
    scratch_set_memory(image);
    bool is_whole = read_thread(&memory, flags);
    scratch_set_memory((struct span){0});
    free((void *)image.data);
    return is_whole;
}

struct heap {
    struct python_layout layout;
    uint8_t bytes[PLACES_END];
};

static void put(struct heap *heap, size_t place, uint64_t value, size_t size)
{
    memcpy(heap->bytes + place, &value, size);
}

static void point(struct heap *heap, size_t place, enum place object)
{
    put(heap, place, MEMORY_START + object, 8);
}

static void put_string(struct heap *heap, enum place place, const char *text, unsigned width)
{
    const struct python_layout *layout = &heap->layout;
    size_t data = place + (width == 1 ? layout->string_ascii_data : layout->string_wide_data);
    put(heap, place + 16, strlen(text), 8);
    put(heap, place + 32, (width | 8 | (width == 1 ? 16 : 0)) << layout->string_kind_shift, 4);
    for (size_t i = 0; text[i]; i++)
        put(heap, data + i * width, (uint8_t)text[i], width);
}

static void put_chain(struct heap *heap)
{
    const struct python_layout *layout = &heap->layout;
    point(heap, RUNTIME + layout->runtime_interpreters, INTERPRETER);
    point(heap, INTERPRETER + layout->interpreter_threads, STATE);
    point(heap, GIL + layout->gil_holder, STATE);
    put(heap, STATE + layout->thread_id, THREAD_POINTER, 8);
    if (layout->thread_cframe)
        point(heap, STATE + layout->thread_cframe, CFRAME);
    point(heap, layout->thread_frame ? STATE + layout->thread_frame : CFRAME + layout->cframe_frame,
          INNER);
    point(heap, INNER + layout->frame_previous, OUTER);
    for (size_t frame = INNER; frame <= OUTER; frame += OUTER - INNER) {
        if (layout->frame_globals)
            point(heap, frame + layout->frame_globals, DICT);
        point(heap, frame + layout->frame_code, CODE);
        put(heap, frame + layout->frame_instruction,
            2 + (layout->code_bytecode ? MEMORY_START + CODE + layout->code_bytecode : 0), 4);
        point(heap, frame + layout->frame_locals, THREAD);
    }
    put(heap, CODE, 1, 8);
    point(heap, CODE + layout->object_type, CODE_TYPE);
    put(heap, CODE + layout->code_first_line, 7, 4);
    point(heap, CODE + layout->code_name, NAME);
    point(heap, CODE + layout->code_file, FILE_NAME);
    point(heap, CODE + layout->code_lines, LINES);
    put_string(heap, NAME, "f", 1);
    put_string(heap, FILE_NAME, "caf\xe9.py", 2);
    put(heap, LINES + 16, 8, 8);
    put(heap, LINES + 32, 0x07e8f80904e01281, 8);
}

/* One dict serves as the thread's attributes, with `_name`, and as the module, with a function
 * that has the code. */
static void put_dict(struct heap *heap, unsigned minor)
{
    size_t entries = KEYS + (minor <= 10 ? 48 : 40);
    point(heap, THREAD + 8, TYPE);
    put(heap, TYPE + 288, 16, 8);
    point(heap, minor <= 10 ? THREAD + 16 : THREAD - 24, DICT);
    point(heap, DICT + 32, KEYS);
    put(heap, KEYS + 8, minor <= 10 ? 8 : 0x0303, 8);
    put(heap, KEYS + (minor <= 10 ? 32 : 24), 2, 8);
    point(heap, entries + 8, KEY);
    point(heap, entries + 16, QUALIFIED);
    point(heap, entries + 40, FUNCTION);
    put_string(heap, KEY, "_name", 1);
    put_string(heap, QUALIFIED, "Net.f", 1);
    point(heap, FUNCTION + 8, TYPE);
    point(heap, TYPE + 24, TYPE_NAME);
    memcpy(heap->bytes + TYPE_NAME, "function", sizeof("function"));
    point(heap, FUNCTION + (minor == 10 ? 48 : 16), CODE);
    point(heap, FUNCTION + (minor == 10 ? 40 : 104), QUALIFIED);
    point(heap, FUNCTION + (minor == 10 ? 72 : 48), TUPLE);
    put(heap, TUPLE + 16, 2, 8);
    point(heap, TUPLE + 24, CODE);
    point(heap, TUPLE + 32, QUALIFIED);
}

static void put_head(struct heap *heap, enum place object, enum place type)
{
    put(heap, object, 1, 8);
    point(heap, object + 8, type);
}

/* The outer frame is a module's, with the dict for its variables. */
static void put_types(struct heap *heap, uint32_t version)
{
    struct python_object_layout at = python_object_layout_of(version, &heap->layout);
    put_head(heap, THREAD, TYPE);
    put_head(heap, DICT, DICT_TYPE);
    put_head(heap, KEY, STR_TYPE);
    put_head(heap, QUALIFIED, STR_TYPE);
    put_head(heap, TYPE, DICT_TYPE);
    put_head(heap, DICT_TYPE, DICT_TYPE);
    put_head(heap, STR_TYPE, DICT_TYPE);
    put(heap, TYPE + at.type_flags, PYTHON_TYPE_HAS_MANAGED_DICT, 8);
    put(heap, DICT_TYPE + at.type_flags, PYTHON_TYPE_IS_DICT | PYTHON_TYPE_IS_METATYPE, 8);
    put(heap, STR_TYPE + at.type_flags, PYTHON_TYPE_IS_STR, 8);
    point(heap, DICT_TYPE + at.type_name, TYPE_NAME);
    point(heap, STR_TYPE + at.type_name, TYPE_NAME + 16);
    memcpy(heap->bytes + TYPE_NAME + 16, "str", sizeof("str"));
    if (version < VERSION(13)) /* the made-up descriptions have other fields there */
        point(heap, OUTER + at.frame_namespace, DICT);
}

/* Each word has an offset of its own, within the bounds that a real one keeps to. */
static void add_description(struct buffer *input, unsigned minor)
{
    static const uint8_t of_objects[][3] = {{45, 68, 70}, {51, 78, 80}, {59, 90, 92}};
    uint64_t words[96] = {[1] = VERSION(minor)};
    memcpy(words, "xdebugpy", sizeof(words[0]));
    for (size_t i = 3; i < COUNT_OF(words); i++)
        words[i] = 16 + 8 * i % 96;
    const uint8_t *places = of_objects[minor - 13];
    words[places[0]] = 8;
    words[places[1]] = 32;
    words[places[2]] = 40;
    words[(uint8_t[]){32, 35, 43}[minor - 13]] = 120; /* the locals end a frame, */
    words[(uint8_t[]){24, 27, 30}[minor - 13]] = 160; /* the two ids a thread's state, */
    words[(uint8_t[]){25, 28, 31}[minor - 13]] = 168;
    words[(uint8_t[]){38, 43, 51}[minor - 13]] = 160; /* and the lines a code object */
    buffer_add(input, words, sizeof(words));
}

static void make_seeds(struct seeds *seeds)
{
    for (uint8_t minor = 8; minor <= 15; minor++) {
        struct buffer *input = seeds_add(seeds);
        part_add(input, (uint8_t[]){minor, minor % 3, 0}, 3);
        if (minor >= 13)
            add_description(input, minor);
        part_end(input);
        struct cursor start = cursor_over(buffer_span(input));
        struct python_memory memory;
        require(take_runtime(&start, &memory, &(uint32_t){0}));
        struct heap heap = {.layout = memory.target.python};
        put_chain(&heap);
        put_dict(&heap, minor);
        put_types(&heap, memory.version);
        image_add(input, span_of(heap.bytes, sizeof(heap.bytes)));
    }
}

const struct fuzz_target python_target = {"python", make_seeds, run, .rounds = 500};
