#include "viewer/recording/rewriter.h"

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
    struct nodes_record record;
    record_read(ring_layouts[RING_RECORD_NODES], &fields, NULL, &record);
    fields = cursor_over(record.frames);
    for (uint64_t parent = record.parent.id; fields.left;) {
        uint64_t frame = cursor_varint_inline(&fields);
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

ALWAYS_INLINE void emit_record(struct rewriter *rewriter, enum ring_record type, const void *record)
{
    AUTO_BUFFER struct buffer fields = {0};
    record_write(ring_layouts[type], record, &fields);
    emit(rewriter, type, &fields);
}

static uint32_t renumber(struct rewriter *rewriter, enum ring_record type, uint64_t number);

/* Copies a record's fields from the layout's `first` on, with the ids of the new chunk. Damage
 * after the last id is copied too, for the reader to find. */
static void copy_fields(struct rewriter *rewriter, struct record_layout layout, size_t first,
                        uint64_t selector, struct cursor from, struct buffer *to)
{
    struct cursor uncopied = from;
    for (const struct field *field = layout.fields + first;
         field < layout.fields + layout.count && !(field->is_later && !from.left); field++) {
        if (!field_is_present(field, selector))
            continue;
        size_t before = uncopied.left - from.left;
        union field_value value;
        field_read(field, &from, &value);
        selector = field->selects ? value.number : selector;
        if (field->of) {
            buffer_add(to, uncopied.at, before);
            buffer_add_varint(to, renumber(rewriter, field->of, value.number));
            uncopied = from;
        }
    }
    rewriter->has_failed |= uncopied.failed;
    buffer_add(to, uncopied.at, uncopied.left);
}

static uint32_t renumber_node(struct rewriter *rewriter, uint64_t number)
{
    AUTO_ARRAY ARRAY(struct definition *) unwritten = {0};
    struct definition *node = find(rewriter, RING_RECORD_NODES, number);
    for (; node && !node->number; node = find(rewriter, RING_RECORD_NODES, node->parent))
        array_push(&unwritten, node);
    uint32_t last = node ? node->number : 0;
    if (!unwritten.count)
        return last;

    AUTO_BUFFER struct buffer frames = {0};
    struct nodes_record record = {.parent.id = last};
    while (unwritten.count) {
        node = unwritten.items[--unwritten.count];
        buffer_add_varint(&frames, renumber(rewriter, RING_RECORD_FRAME, node->frame));
        last = node->number = ++rewriter->written[RING_RECORD_NODES];
    }
    record.frames = buffer_span(&frames);
    emit_record(rewriter, RING_RECORD_NODES, &record);
    return last;
}

/* Returns a definition's id in the new chunk, and writes it there on its first use. */
static uint32_t renumber(struct rewriter *rewriter, enum ring_record type, uint64_t number)
{
    if (type == RING_RECORD_NODES)
        return renumber_node(rewriter, number);
    struct definition *definition = find(rewriter, type, number);
    if (definition && !definition->number) {
        AUTO_BUFFER struct buffer fields = {0};
        copy_fields(rewriter, ring_layouts[type], 0, 0, rewriter_recall(rewriter, type, number),
                    &fields);
        emit(rewriter, type, &fields);
        definition->number = ++rewriter->written[type];
    }
    return definition ? definition->number : 0;
}

void rewriter_open(struct rewriter *rewriter, uint64_t samples_before, uint64_t time)
{
    if (rewriter->is_open)
        return;
    emit_record(rewriter, RING_RECORD_CHUNK,
                &(struct chunk_record){.samples_before = samples_before, .base_time = time});
    rewriter->is_open = true;
    rewriter->time = time;
}

void rewriter_write(struct rewriter *rewriter, struct timed_record record)
{
    struct sample_record timed = {.time_step = (int64_t)(record.time - rewriter->time),
                                  .weight = record.weight,
                                  .flags = record.flags};
    timed.thread.id = renumber(rewriter, RING_RECORD_THREAD, record.thread);
    timed.node.id = renumber_node(rewriter, record.node);
    AUTO_BUFFER struct buffer fields = {0};
    record_write(ring_layouts[RING_RECORD_SAMPLE], &timed, &fields);
    copy_fields(rewriter, ring_layouts[record.type], FIELD_COUNT(sample_record), record.flags,
                record.rest, &fields);
    emit(rewriter, record.type, &fields);
    rewriter->time = record.time;
}
