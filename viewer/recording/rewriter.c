#include "viewer/recording/rewriter.h"

/* A layout lists a record's fields up to its last reference: for each, the type of definition that
 * it refers to, or NUMBER. */
enum {
    LAYOUT_END = 0,
    NUMBER = UINT8_MAX
};

static const uint8_t no_references[] = {LAYOUT_END};

static const uint8_t *layout_of_definition(enum ring_record type, struct cursor fields)
{
    static const uint8_t thread[] = {RING_RECORD_PROCESS, LAYOUT_END};
    static const uint8_t frames[][7] = {
        [RING_FRAME_NATIVE] = {NUMBER, RING_RECORD_MODULE, NUMBER, NUMBER, NUMBER,
                               RING_RECORD_SYMBOL},
        [RING_FRAME_PYTHON] = {NUMBER, RING_RECORD_CODE},
        [RING_FRAME_KERNEL] = {NUMBER, RING_RECORD_SYMBOL},
    };
    uint64_t kind = cursor_varint(&fields);
    if (type == RING_RECORD_FRAME && kind < COUNT_OF(frames))
        return frames[kind];
    return type == RING_RECORD_THREAD ? thread : no_references;
}

static const uint8_t *layout_of_rest(enum ring_record type)
{
    static const uint8_t of_state[] = {NUMBER, RING_RECORD_SYMBOL, LAYOUT_END};
    static const uint8_t of_names[] = {RING_RECORD_SYMBOL, RING_RECORD_SYMBOL, LAYOUT_END};
    return type == RING_RECORD_SAMPLE   ? no_references
           : type <= RING_RECORD_STATUS ? of_state
                                        : of_names;
}

void rewriter_deinit(struct rewriter *rewriter)
{
    buffer_deinit(&rewriter->out);
    buffer_deinit(&rewriter->fields);
    for (size_t type = 0; type < COUNT_OF(rewriter->definitions); type++)
        array_deinit(&rewriter->definitions[type]);
}

void rewriter_reset(struct rewriter *rewriter)
{
    rewriter->is_open = rewriter->has_failed = false;
    buffer_truncate(&rewriter->fields, 0);
    for (size_t type = 0; type < COUNT_OF(rewriter->definitions); type++)
        rewriter->definitions[type].count = rewriter->written[type] = 0;
}

static void define_nodes(struct rewriter *rewriter, struct cursor fields)
{
    size_t frames = rewriter->definitions[RING_RECORD_FRAME].count;
    for (uint64_t parent = cursor_varint(&fields); fields.left;) {
        uint64_t frame = cursor_varint(&fields);
        rewriter->has_failed |=
            !frame || frame > frames || parent > rewriter->definitions[RING_RECORD_NODES].count;
        if (rewriter->has_failed)
            return;
        array_push(&rewriter->definitions[RING_RECORD_NODES],
                   (struct definition){.parent = parent, .frame = frame});
        parent = rewriter->definitions[RING_RECORD_NODES].count;
    }
}

void rewriter_define(struct rewriter *rewriter, enum ring_record type, struct cursor fields)
{
    rewriter->has_failed |= rewriter->fields.size + fields.left > RING_CHUNK_SIZE_MAX;
    if (rewriter->has_failed)
        return;
    if (type == RING_RECORD_NODES) {
        define_nodes(rewriter, fields);
        return;
    }
    array_push(&rewriter->definitions[type],
               (struct definition){.at = rewriter->fields.size, .size = fields.left});
    buffer_add(&rewriter->fields, fields.at, fields.left);
}

/* NULL for zero, and for a number that is no definition's. */
static struct definition *find(struct rewriter *rewriter, enum ring_record type, uint64_t number)
{
    rewriter->has_failed |= number > rewriter->definitions[type].count;
    return number && !rewriter->has_failed ? &rewriter->definitions[type].items[number - 1] : NULL;
}

struct cursor rewriter_recall(struct rewriter *rewriter, enum ring_record type, uint64_t number)
{
    const struct definition *definition = find(rewriter, type, number);
    struct cursor all = cursor_at(buffer_span(&rewriter->fields), definition ? definition->at : 0);
    return cursor_over(cursor_take(&all, definition ? definition->size : 0));
}

static void emit(struct rewriter *rewriter, enum ring_record type, const struct buffer *fields)
{
    if (rewriter->has_failed)
        return;
    buffer_add_varint(&rewriter->out, type);
    buffer_add_blob(&rewriter->out, buffer_span(fields));
}

static uint32_t renumber(struct rewriter *rewriter, enum ring_record type, uint64_t number);

static void copy_fields(struct rewriter *rewriter, const uint8_t *layout, struct cursor from,
                        struct buffer *to)
{
    for (; *layout != LAYOUT_END; layout++) {
        uint64_t value = cursor_varint(&from);
        buffer_add_varint(to, *layout == NUMBER ? value : renumber(rewriter, *layout, value));
    }
    rewriter->has_failed |= from.failed;
    buffer_add(to, from.at, from.left);
}

/* Writes the definition on its first use. */
static uint32_t renumber(struct rewriter *rewriter, enum ring_record type, uint64_t number)
{
    struct definition *definition = find(rewriter, type, number);
    if (definition && !definition->number) {
        struct cursor old = rewriter_recall(rewriter, type, number);
        AUTO_BUFFER struct buffer fields = {0};
        copy_fields(rewriter, layout_of_definition(type, old), old, &fields);
        emit(rewriter, type, &fields);
        definition->number = ++rewriter->written[type];
    }
    return definition ? definition->number : 0;
}

static uint32_t renumber_node(struct rewriter *rewriter, uint64_t number)
{
    ARRAY(struct definition *) unwritten = {0};
    struct definition *node = find(rewriter, RING_RECORD_NODES, number);
    for (; node && !node->number; node = find(rewriter, RING_RECORD_NODES, node->parent))
        array_push(&unwritten, node);
    uint32_t last = node ? node->number : 0;
    if (!unwritten.count)
        return last;

    AUTO_BUFFER struct buffer fields = {0};
    buffer_add_varint(&fields, last);
    while (unwritten.count) {
        node = unwritten.items[--unwritten.count];
        buffer_add_varint(&fields, renumber(rewriter, RING_RECORD_FRAME, node->frame));
        last = node->number = ++rewriter->written[RING_RECORD_NODES];
    }
    emit(rewriter, RING_RECORD_NODES, &fields);
    array_deinit(&unwritten);
    return last;
}

void rewriter_open(struct rewriter *rewriter, uint64_t samples_before, uint64_t time)
{
    if (rewriter->is_open)
        return;
    AUTO_BUFFER struct buffer fields = {0};
    buffer_add_varint(&fields, samples_before);
    buffer_add_varint(&fields, time);
    emit(rewriter, RING_RECORD_CHUNK, &fields);
    rewriter->is_open = true;
    rewriter->time = time;
}

void rewriter_write(struct rewriter *rewriter, struct timed_record record)
{
    AUTO_BUFFER struct buffer fields = {0};
    buffer_add_varint(&fields, renumber(rewriter, RING_RECORD_THREAD, record.thread));
    buffer_add_varint(&fields, renumber_node(rewriter, record.node));
    buffer_add_zigzag(&fields, (int64_t)(record.time - rewriter->time));
    buffer_add_varint(&fields, record.weight);
    buffer_add_varint(&fields, record.flags);
    copy_fields(rewriter, layout_of_rest(record.type), record.rest, &fields);
    emit(rewriter, record.type, &fields);
    rewriter->time = record.time;
}
