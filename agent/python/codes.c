#include "agent/python/codes.h"

#include "agent/process/procfs.h"
#include "agent/python/qualified_name.h"

#define KEPT_BYTES_MAX (4 << 20)
#define OVERHEAD_BYTES 160 /* per copy: its struct, its place in the tables, and malloc's share */

static void destroy(struct python_code *code)
{
    free(code->described.name);
    free(code->described.file);
    free((void *)code->described.lines.data);
    free(code);
}

void python_codes_clear(struct python_codes *codes)
{
    array_each (code, &codes->known)
        destroy(*code);
    array_deinit(&codes->known);
    idmap_deinit(&codes->by_identity);
    codes->bytes = 0;
}

void python_codes_trim(struct python_codes *codes)
{
    if (codes->bytes > KEPT_BYTES_MAX)
        python_codes_clear(codes);
}

/* A freed object keeps most of its fields, but its count of references is zero, or has become the
 * allocator's pointer. */
static bool read_live_code(const struct python_memory *memory, uint64_t address, uint8_t *bytes)
{
    struct span object = {bytes, memory->target.python.code_size};
    if (!memory_read(memory->pid, address, bytes, object.size))
        return false;
    uint64_t references = span_uint(object, 0, 8), type = memory->target.python_code_type;
    return references && references <= UINT32_MAX &&
           (!type || span_uint(object, PYTHON_OBJECT_TYPE, 8) == type);
}

static bool copy_if_same(const struct python_memory *memory,
                         const struct capture_python_frame *frame, struct stack_code *code)
{
    const struct python_layout *layout = &memory->target.python;
    uint8_t bytes[PYTHON_STRUCT_MAX];
    struct span object = {bytes, layout->code_size};
    if (!read_live_code(memory, frame->code, bytes))
        return false;
    uint32_t version = layout->code_version ? span_uint(object, layout->code_version, 4) : 0;
    if (version && version != frame->fingerprint)
        return false;

    code->line_format =
        layout->linkage == PYTHON_CFRAME_COUNTED ? RING_LINES_PYTHON_310 : RING_LINES_PYTHON_311;
    code->first_line = span_uint(object, layout->code_first_line, 4);
    uint64_t digest = code->first_line;
    code->name = python_copy_string(memory, span_uint(object, layout->code_name, 8), &digest);
    code->file = python_copy_string(memory, span_uint(object, layout->code_file, 8), &digest);
    code->lines.data = python_copy_bytes(memory, span_uint(object, layout->code_lines, 8),
                                         &code->lines.size, &digest);
    if (!code->name || !code->file || !code->lines.data)
        return false;
    /* A digest vouches for the copies themselves. A version does if it outlasted the copying. */
    if (!version)
        return (uint32_t)digest == frame->fingerprint;
    return read_live_code(memory, frame->code, bytes) &&
           span_uint(object, layout->code_version, 4) == version;
}

struct python_code *python_codes_find(struct python_codes *codes,
                                      const struct python_memory *memory,
                                      const struct capture_python_frame *frame)
{
    uint64_t identity = hash_mix(hash_mix(0, frame->code), frame->fingerprint);
    uint32_t id = idmap_get(&codes->by_identity, identity);
    if (id)
        return codes->known.items[id - 1];

    struct python_code *code = alloc_zeroed(sizeof(*code));
    struct stack_code *described = &code->described;
    if (!copy_if_same(memory, frame, described)) {
        destroy(code);
        return NULL;
    }
    if (memory->target.python.frame_globals)
        python_qualify_name(memory, frame, described);
    /* From 3.13, a trampoline checks what `__init__` returns. It bears that name twice. */
    code->is_hidden =
        strcmp(described->name, "__init__") == 0 && strcmp(described->file, "__init__") == 0;

    array_push(&codes->known, code);
    idmap_put(&codes->by_identity, identity, codes->known.count);
    codes->bytes +=
        OVERHEAD_BYTES + strlen(described->name) + strlen(described->file) + described->lines.size;
    return code;
}
