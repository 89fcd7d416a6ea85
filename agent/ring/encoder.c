#include "agent/ring/encoder.h"

#include "agent/ring/writer.h"
#include "common/buffer.h"
#include "common/command_name.h"
#include "common/idmap.h"

#define CUT_MARK "..."
#define TEXT_MAX 1024
#define SYMBOL_MAX 4096    /* a cut C++ name cannot be demangled */
#define LINE_TABLE_SHARE 8 /* a table may take an eighth of a chunk; a larger one is left out */

struct encoder {
    struct ring_writer writer;
    struct namer kernel;
    uint64_t samples;
    struct buffer pending; /* one sample and its new definitions */
    struct buffer payload; /* of the record being built */
    struct buffer run;     /* the same for new nodes, between which frames get defined */
    ARRAY(uint64_t) paths;

    /* The current chunk. */
    uint32_t stamp;
    bool is_empty;
    uint64_t last_time;
    uint32_t defined[RING_RECORD_SAMPLE]; /* by record type */
    struct idmap symbols, frames, nodes;
};

struct encoder *encoder_create(const struct ring_file *ring, struct namer kernel)
{
    struct encoder *encoder = alloc_zeroed(sizeof(*encoder));
    encoder->writer = (struct ring_writer){.header = ring->header, .fixed = &ring->fixed};
    encoder->kernel = kernel;
    return encoder;
}

void encoder_destroy(struct encoder *encoder)
{
    if (!encoder)
        return;
    buffer_deinit(&encoder->pending);
    buffer_deinit(&encoder->payload);
    buffer_deinit(&encoder->run);
    array_deinit(&encoder->paths);
    idmap_deinit(&encoder->symbols);
    idmap_deinit(&encoder->frames);
    idmap_deinit(&encoder->nodes);
    free(encoder);
}

static void put_number(struct encoder *encoder, uint64_t value)
{
    buffer_add_varint(&encoder->payload, value);
}

/* One that is longer than `most` bytes ends in dots, after a whole character. */
static void put_text(struct encoder *encoder, const char *text, size_t most)
{
    size_t size = text ? strnlen(text, most + 1) : 0, dots = size > most ? strlen(CUT_MARK) : 0;
    if (dots)
        for (size = most - dots; size && (text[size] & 0xc0) == 0x80;)
            size--;
    put_number(encoder, size + dots);
    buffer_add(&encoder->payload, text, size);
    buffer_add(&encoder->payload, CUT_MARK, dots);
}

/* The kernel's name of a task, which need not end in a NUL. */
static void put_name(struct encoder *encoder, const char name[16])
{
    buffer_add_blob(&encoder->payload, (struct span){(const uint8_t *)name, strnlen(name, 16)});
}

static void emit(struct encoder *encoder, enum ring_record type, struct buffer *payload)
{
    buffer_add_varint(&encoder->pending, type);
    buffer_add_blob(&encoder->pending, buffer_span(payload));
    buffer_truncate(payload, 0);
}

static struct ring_ref define(struct encoder *encoder, enum ring_record type)
{
    emit(encoder, type, &encoder->payload);
    return (struct ring_ref){encoder->stamp, ++encoder->defined[type]};
}

/* A program that sets its title often gives the kernel the start of it as its name, arguments and
 * all. So a name is cut like a title, unless the command that we keep has it too. */
static void put_title(struct encoder *encoder, const char name[16], const char *command)
{
    char title[17] = "";
    memcpy(title, name, sizeof(title) - 1);
    if (!command || !strstr(command, title))
        title[command_name_title_length(title)] = '\0';
    put_name(encoder, title);
}

static uint32_t process_id(struct encoder *encoder, struct stack_process *process)
{
    if (process->ref.stamp != encoder->stamp) {
        put_number(encoder, process->pid);
        put_title(encoder, process->name, process->command);
        put_text(encoder, process->command, TEXT_MAX);
        put_number(encoder, process->python_version);
        put_number(encoder, process->serial);
        put_number(encoder, process->parent);
        put_number(encoder, process->role);
        put_number(encoder, (uint32_t)process->rank + 1);
        put_number(encoder, (uint32_t)process->local_rank + 1);
        put_text(encoder, process->problem, TEXT_MAX);
        put_number(encoder, process->rank_count);
        process->ref = define(encoder, RING_RECORD_PROCESS);
    }
    return process->ref.id;
}

static uint32_t thread_id(struct encoder *encoder, struct stack_thread *thread)
{
    uint32_t process = process_id(encoder, thread->process);
    if (thread->ref.stamp != encoder->stamp || thread->process_id != process) {
        put_number(encoder, process);
        put_number(encoder, thread->tid);
        if (thread->tid == thread->process->pid ||
            strncmp(thread->name, thread->process->name, sizeof(thread->name)) == 0)
            put_title(encoder, thread->name, thread->process->command);
        else
            put_name(encoder, thread->name);
        put_text(encoder, thread->python_name, TEXT_MAX);
        put_number(encoder, thread->serial);
        thread->ref = define(encoder, RING_RECORD_THREAD);
        thread->process_id = process;
    }
    return thread->ref.id;
}

static void define_module(struct encoder *encoder, struct stack_module *module)
{
    put_number(encoder, module->flags);
    put_text(encoder, module->path, SYMBOL_MAX);
    buffer_add_blob(&encoder->payload, module->build_id);
    put_number(encoder, module->file_size);
    put_number(encoder, module->file_time);
    put_number(encoder, module->base);
    module->ref = define(encoder, RING_RECORD_MODULE);
}

static void define_code(struct encoder *encoder, struct stack_code *code)
{
    bool fits = code->lines.size <= encoder->writer.fixed->chunk_size / LINE_TABLE_SHARE;
    put_text(encoder, code->name, TEXT_MAX);
    put_text(encoder, code->file, TEXT_MAX);
    put_number(encoder, code->first_line);
    put_number(encoder, fits ? code->line_format : 0);
    buffer_add_blob(&encoder->payload, fits ? code->lines : (struct span){0});
    put_number(encoder, code->library_folder);
    put_number(encoder, code->source);
    put_text(encoder, code->found_path, TEXT_MAX);
    code->ref = define(encoder, RING_RECORD_CODE);
}

static uint32_t symbol_id(struct encoder *encoder, const char *name)
{
    if (!name)
        return 0;
    uint64_t key = hash_span(0, span_of_string(name));
    uint32_t id = idmap_get(&encoder->symbols, key);
    if (!id) {
        put_text(encoder, name, SYMBOL_MAX);
        id = define(encoder, RING_RECORD_SYMBOL).id;
        idmap_put(&encoder->symbols, key, id);
    }
    return id;
}

static void put_native_frame(struct encoder *encoder, const struct stack_frame *frame)
{
    const struct namer *namer = &frame->module->namer;
    uint64_t start = frame->start;
    uint32_t flags = frame->flags, name = 0;
    if (namer->find) {
        bool in_region = flags & RING_NATIVE_REGION;
        struct symbol symbol =
            namer->find(namer->context, in_region ? frame->address : start, start);
        name = symbol_id(encoder, symbol.name);
        if (name && in_region) {
            start = symbol.start;
            flags &= ~RING_NATIVE_REGION;
        }
    }
    put_number(encoder, RING_FRAME_NATIVE);
    put_number(encoder, frame->module->ref.id);
    put_number(encoder, start);
    put_number(encoder, frame->address - start);
    put_number(encoder, flags);
    put_number(encoder, name);
}

/* By name and offset alone: the address would give the kernel's layout away to the ring's reader.
 */
static void put_kernel_frame(struct encoder *encoder, const struct stack_frame *frame)
{
    struct symbol symbol = encoder->kernel.find(encoder->kernel.context, frame->address, 0);
    uint32_t name = symbol_id(encoder, symbol.name);
    put_number(encoder, RING_FRAME_KERNEL);
    put_number(encoder, name);
    put_number(encoder, name ? frame->address - symbol.start : 0);
}

/* Tells frames apart within a chunk. Defines the frame's module or code if that is new. */
static inline uint64_t frame_key(struct encoder *encoder, const struct stack_frame *frame)
{
    uint64_t owner = 0;
    if (frame->kind == RING_FRAME_NATIVE) {
        if (frame->module->ref.stamp != encoder->stamp)
            define_module(encoder, frame->module);
        owner = frame->module->ref.id;
    } else if (frame->kind == RING_FRAME_PYTHON) {
        if (frame->code->ref.stamp != encoder->stamp)
            define_code(encoder, frame->code);
        owner = frame->code->ref.id;
    }
    return (owner << 3 | frame->kind) << STACK_ADDRESS_BITS |
           frame->address % ((uint64_t)1 << STACK_ADDRESS_BITS);
}

static uint32_t frame_id(struct encoder *encoder, const struct stack_frame *frame)
{
    uint64_t key = frame_key(encoder, frame);
    uint32_t id = idmap_get(&encoder->frames, key);
    if (id)
        return id;
    if (frame->kind == RING_FRAME_NATIVE) {
        put_native_frame(encoder, frame);
    } else if (frame->kind == RING_FRAME_KERNEL) {
        put_kernel_frame(encoder, frame);
    } else {
        put_number(encoder, frame->kind);
        if (frame->kind == RING_FRAME_PYTHON) {
            put_number(encoder, frame->code->ref.id);
            put_number(encoder, frame->address);
        }
    }
    id = define(encoder, RING_RECORD_FRAME).id;
    idmap_put(&encoder->frames, key, id);
    return id;
}

/* A node is known by a digest of its whole path. So a stack is looked up from its inner end, and
 * one that has been seen takes one lookup. All below the last known node are new: they make a run.
 */
static uint32_t node_id(struct encoder *encoder, const struct stack_frame *frames, size_t count,
                        uint32_t top)
{
    array_make_room(&encoder->paths, count);
    uint64_t *paths = encoder->paths.items, path = top;
    for (size_t i = 0; i < count; i++)
        paths[i] = path = hash_mix(path + 1, frame_key(encoder, &frames[i]));
    uint32_t node = 0;
    size_t known = count;
    while (known && !(node = idmap_get(&encoder->nodes, paths[known - 1])))
        known--;
    node = known ? node : top;
    if (known == count)
        return node;

    buffer_add_varint(&encoder->run, node);
    for (size_t i = known; i < count; i++) {
        buffer_add_varint(&encoder->run, frame_id(encoder, &frames[i]));
        idmap_put(&encoder->nodes, paths[i], ++encoder->defined[RING_RECORD_NODES]);
    }
    emit(encoder, RING_RECORD_NODES, &encoder->run);
    return encoder->defined[RING_RECORD_NODES];
}

static void put_record(struct encoder *encoder, const struct stack_sample *sample, uint32_t thread,
                       uint32_t node)
{
    const struct stack_tail *tail = sample->tail;
    uint32_t name = symbol_id(encoder, tail ? tail->name : sample->system_call);
    uint32_t detail = symbol_id(encoder, tail ? tail->detail : NULL);
    put_number(encoder, thread);
    put_number(encoder, node);
    buffer_add_zigzag(&encoder->payload, (int64_t)(sample->time - encoder->last_time));
    put_number(encoder, sample->weight);
    put_number(encoder, sample->flags);
    if (tail) {
        put_number(encoder, name);
        put_number(encoder, detail);
        for (size_t i = 0; i < tail->count; i++)
            put_number(encoder, tail->numbers[i]);
    } else if (sample->type != RING_RECORD_SAMPLE) {
        put_number(encoder, sample->state);
        put_number(encoder, name);
    }
    emit(encoder, sample->type, &encoder->payload);
}

/* Encodes the sample with its `kept` innermost frames. */
static void encode(struct encoder *encoder, const struct stack_sample *sample, size_t kept)
{
    static const struct stack_frame truncated = {.kind = RING_FRAME_TRUNCATED};
    buffer_truncate(&encoder->pending, 0);
    if (encoder->is_empty) {
        encoder->last_time = sample->time;
        put_number(encoder, encoder->samples);
        put_number(encoder, sample->time);
        emit(encoder, RING_RECORD_CHUNK, &encoder->payload);
    }
    uint32_t thread = sample->thread ? thread_id(encoder, sample->thread) : 0;
    uint32_t node = kept < sample->count ? node_id(encoder, &truncated, 1, 0) : 0;
    if (kept)
        node = node_id(encoder, sample->frames + sample->count - kept, kept, node);
    put_record(encoder, sample, thread, node);
}

static void forget_definitions(struct encoder *encoder)
{
    encoder->stamp++;
    encoder->is_empty = true;
    memset(encoder->defined, 0, sizeof(encoder->defined));
    idmap_clear(&encoder->symbols);
    idmap_clear(&encoder->frames);
    idmap_clear(&encoder->nodes);
}

void encoder_start_chunk(struct encoder *encoder)
{
    if (!encoder->is_empty)
        ring_writer_next_chunk(&encoder->writer);
    forget_definitions(encoder);
}

struct encoder_place encoder_place(const struct encoder *encoder)
{
    return (struct encoder_place){encoder->writer.chunk_end, encoder->writer.head};
}

bool encoder_write(struct encoder *encoder, const struct stack_sample *sample)
{
    size_t kept = sample->count;
    if (!encoder->stamp)
        encoder_start_chunk(encoder);
    /* This ends: with no frames left, a sample fits the smallest chunk. */
    encode(encoder, sample, kept);
    while (encoder->pending.size > ring_writer_room(&encoder->writer)) {
        if (encoder->is_empty)
            kept /= 2;
        encoder_start_chunk(encoder);
        encode(encoder, sample, kept);
    }
    ring_writer_append(&encoder->writer, buffer_span(&encoder->pending));
    encoder->is_empty = false;
    encoder->last_time = sample->time;
    encoder->samples += sample->type == RING_RECORD_SAMPLE;
    return kept == sample->count && kept && sample->frames[0].kind != RING_FRAME_TRUNCATED;
}

void encoder_write_counter(struct encoder *encoder, const struct stack_counter *counter)
{
    const uint64_t numbers[] = {counter->value, (uint32_t)counter->device + 1};
    struct stack_tail tail = {counter->name, counter->label, numbers, COUNT_OF(numbers)};
    encoder_write(encoder, &(struct stack_sample){.type = RING_RECORD_COUNTER,
                                                  .thread = counter->thread,
                                                  .time = counter->time,
                                                  .weight = counter->span,
                                                  .tail = &tail});
}
