#include "agent/python/objects.h"

#include "agent/process/procfs.h"
#include "common/alloc.h"
#include "common/text.h"

#define STRING_MAX (16 << 10)
#define BYTES_MAX (2 << 20)
#define STATES_MAX 8192
#define REPLACEMENT_CHARACTER 0xfffd

static uint8_t *copy_data(pid_t pid, uint64_t address, size_t size, uint64_t *digest)
{
    uint8_t *data = alloc_zeroed(size);
    if (!memory_read(pid, address, data, size)) {
        free(data);
        return NULL;
    }
    __u64 tail[PYTHON_DIGEST_BYTES / 8] = {0};
    size_t taken = size < sizeof(tail) ? size : sizeof(tail);
    memcpy(tail, data + size - taken, taken);
    *digest = python_digest(*digest, size, tail);
    return data;
}

static void add_character(struct buffer *text, uint32_t code_point)
{
    /* Python keeps the bytes of a path that is not UTF-8 as surrogates. */
    if (code_point >= 0xdc80 && code_point <= 0xdcff)
        buffer_add(text, &(uint8_t){(uint8_t)code_point}, 1);
    else
        text_add_utf8(text,
                      code_point && code_point <= 0x10ffff ? code_point : REPLACEMENT_CHARACTER);
}

char *python_copy_string(const struct python_memory *memory, uint64_t object, uint64_t *digest)
{
    const struct python_layout *layout = &memory->target.python;
    uint8_t bytes[PYTHON_STRING_STATE + 4];
    if (!memory_read(memory->pid, object, bytes, sizeof(bytes)))
        return NULL;
    struct span head = {bytes, sizeof(bytes)};
    uint64_t length = span_uint(head, PYTHON_OBJECT_LENGTH, 8);
    uint64_t state = span_uint(head, PYTHON_STRING_STATE, 4), width = PYTHON_STRING_WIDTH(state);
    if (length > STRING_MAX || !PYTHON_STRING_IS_COMPACT(state) || __builtin_popcount(width) != 1)
        return NULL;

    uint64_t data_offset =
        PYTHON_STRING_IS_ASCII(state) ? layout->string_ascii_data : layout->string_wide_data;
    AUTO_FREE uint8_t *data = copy_data(memory->pid, object + data_offset, length * width, digest);
    if (!data)
        return NULL;
    struct buffer text = {0};
    for (struct cursor cursor = cursor_over((struct span){data, length * width}); cursor.left;)
        add_character(&text, cursor_uint(&cursor, width));
    return buffer_release(&text);
}

uint8_t *python_copy_bytes(const struct python_memory *memory, uint64_t object, size_t *size,
                           uint64_t *digest)
{
    if (!memory_read(memory->pid, object + PYTHON_OBJECT_LENGTH, size, sizeof(*size)) ||
        *size > BYTES_MAX)
        return NULL;
    return copy_data(memory->pid, object + PYTHON_BYTES_DATA, *size, digest);
}

void python_each_thread(const struct python_memory *memory,
                        void (*visit)(void *context, uint64_t thread_pointer, uint64_t state),
                        void *context)
{
    const struct python_layout *layout = &memory->target.python;
    pid_t pid = memory->pid;
    int left = STATES_MAX;
    uint64_t interpreter =
        memory_word(pid, memory->target.python_runtime + layout->runtime_interpreters);
    for (; interpreter && left-- > 0;
         interpreter = memory_word(pid, interpreter + layout->interpreter_next)) {
        uint64_t state = memory_word(pid, interpreter + layout->interpreter_threads);
        for (; state && left-- > 0; state = memory_word(pid, state + layout->thread_next))
            visit(context, memory_word(pid, state + layout->thread_id), state);
    }
}
