#include "agent/python/layouts.h"

#include "common/alloc.h"

static const struct {
    uint32_t version;
    struct python_layout layout;
} layouts[] = {
    {0x030a,
     {
         .linkage = PYTHON_CFRAME_COUNTED,
         .runtime_interpreters = 32,
         .interpreter_next = 0,
         .interpreter_threads = 8,
         .thread_next = 8,
         .thread_id = 176,
         .thread_cframe = 48,
         .thread_frame = 24,
         .cframe_previous = 8,
         .frame_size = 104,
         .frame_previous = 24,
         .frame_code = 32,
         .frame_instruction = 96,
         .frame_owner = 80,
         .frame_generator = 88,
         .frame_globals = 48,
         .code_size = 128,
         .code_first_line = 40,
         .code_name = 112,
         .code_file = 104,
         .code_lines = 120,
         .string_ascii_data = 48,
         .string_wide_data = 72,
     }},
    {0x030b,
     {
         .linkage = PYTHON_CFRAME_NAMED,
         .runtime_interpreters = 40,
         .interpreter_next = 0,
         .interpreter_threads = 16,
         .thread_next = 8,
         .thread_id = 152,
         .thread_cframe = 56,
         .cframe_frame = 8,
         .cframe_previous = 16,
         .frame_size = 72,
         .frame_previous = 48,
         .frame_code = 32,
         .frame_instruction = 56,
         .frame_owner = 69,
         .code_size = 144,
         .code_first_line = 72,
         .code_name = 128,
         .code_file = 112,
         .code_lines = 136,
         .code_bytecode = 184,
         .string_ascii_data = 48,
         .string_wide_data = 72,
     }},
    {0x030c,
     {
         .linkage = PYTHON_ENTRY_FRAME,
         .runtime_interpreters = 40,
         .interpreter_next = 0,
         .interpreter_threads = 72,
         .thread_next = 8,
         .thread_id = 136,
         .thread_cframe = 56,
         .cframe_frame = 0,
         .cframe_previous = 8,
         .frame_size = 72,
         .frame_previous = 8,
         .frame_code = 0,
         .frame_instruction = 56,
         .frame_owner = 70,
         .code_size = 144,
         .code_first_line = 68,
         .code_name = 128,
         .code_file = 112,
         .code_lines = 136,
         .code_version = 92,
         .code_bytecode = 192,
         .string_ascii_data = 40,
         .string_wide_data = 56,
     }},
};

bool python_layout_of_version(uint32_t version, struct python_layout *layout)
{
    for (size_t i = 0; i < COUNT_OF(layouts); i++) {
        if (layouts[i].version == version >> 16) {
            *layout = layouts[i].layout;
            return true;
        }
    }
    return false;
}

/* The words of 3.13's `_Py_DebugOffsets` that we need. Only the first three stay put between
 * minor versions. */
enum debug_word {
    DEBUG_COOKIE = 0,
    DEBUG_VERSION = 1,
    DEBUG_FREE_THREADED = 2,
    DEBUG_RUNTIME_INTERPRETERS = 5,
    DEBUG_INTERPRETER_NEXT = 8,
    DEBUG_INTERPRETER_THREADS = 9,
    DEBUG_THREAD_NEXT = 21,
    DEBUG_THREAD_FRAME = 23,
    DEBUG_THREAD_ID = 24,
    DEBUG_FRAME_PREVIOUS = 29,
    DEBUG_FRAME_CODE = 30,
    DEBUG_FRAME_INSTRUCTION = 31,
    DEBUG_FRAME_LOCALS = 32,
    DEBUG_FRAME_OWNER = 33,
    DEBUG_CODE_FILE = 35,
    DEBUG_CODE_QUALIFIED_NAME = 37,
    DEBUG_CODE_LINES = 38,
    DEBUG_CODE_FIRST_LINE = 39,
    DEBUG_CODE_LOCAL_NAMES = 41,
    DEBUG_CODE_BYTECODE = 43,
    DEBUG_STRING_ASCII_DATA = 70,
};

bool python_layout_from_debug_offsets(struct span bytes, struct python_runtime *runtime)
{
    uint64_t words[DEBUG_STRING_ASCII_DATA + 1];
    for (size_t i = 0; i < COUNT_OF(words); i++)
        words[i] = span_uint(bytes, i * sizeof(words[0]), sizeof(words[0]));
    if (memcmp(&words[DEBUG_COOKIE], "xdebugpy", sizeof(words[0])) != 0)
        return false;
    runtime->version = words[DEBUG_VERSION];
    runtime->is_free_threaded = words[DEBUG_FREE_THREADED];
    runtime->layout = (struct python_layout){
        .linkage = PYTHON_ENTRY_FRAME,
        .runtime_interpreters = words[DEBUG_RUNTIME_INTERPRETERS],
        .interpreter_next = words[DEBUG_INTERPRETER_NEXT],
        .interpreter_threads = words[DEBUG_INTERPRETER_THREADS],
        .thread_next = words[DEBUG_THREAD_NEXT],
        .thread_id = words[DEBUG_THREAD_ID],
        .thread_frame = words[DEBUG_THREAD_FRAME],
        .frame_size = words[DEBUG_FRAME_LOCALS],
        .frame_previous = words[DEBUG_FRAME_PREVIOUS],
        .frame_code = words[DEBUG_FRAME_CODE],
        .frame_instruction = words[DEBUG_FRAME_INSTRUCTION],
        .frame_owner = words[DEBUG_FRAME_OWNER],
        .code_size = words[DEBUG_CODE_LINES] + 8,
        .code_first_line = words[DEBUG_CODE_FIRST_LINE],
        .code_name = words[DEBUG_CODE_QUALIFIED_NAME],
        .code_file = words[DEBUG_CODE_FILE],
        .code_lines = words[DEBUG_CODE_LINES],
        .code_bytecode = words[DEBUG_CODE_BYTECODE],
        .string_ascii_data = words[DEBUG_STRING_ASCII_DATA],
        /* These two are not described; each is the neighbour of one that is. */
        .code_version = words[DEBUG_CODE_LOCAL_NAMES] - 4,
        .string_wide_data = words[DEBUG_STRING_ASCII_DATA] + 16,
    };
    runtime->is_supported = runtime->version >> 16 == 0x030d && !runtime->is_free_threaded &&
                            runtime->layout.frame_size < PYTHON_STRUCT_MAX &&
                            runtime->layout.code_size < PYTHON_STRUCT_MAX;
    return true;
}
