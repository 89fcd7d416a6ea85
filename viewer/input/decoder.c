#include "viewer/input/decoder.h"

#define HOT static inline __attribute__((always_inline))
#define ACTIVITY_FLAGS (RING_HOLDS_GIL | RING_WAITS_FOR_GIL | RING_STOPPED | RING_HOLDS_OTHER_GIL)

/* The rest of the chunk may refer to any of its definitions. */
void decoder_pin(const struct decoder *decoder, struct pins *pins)
{
    struct id_set *const sets[COUNT_OF(decoder->ids)] = {
        [RING_RECORD_PROCESS] = &pins->processes, [RING_RECORD_THREAD] = &pins->threads,
        [RING_RECORD_MODULE] = &pins->modules,    [RING_RECORD_SYMBOL] = &pins->strings,
        [RING_RECORD_FRAME] = &pins->frames,      [RING_RECORD_NODES] = &pins->nodes,
    };
    for (size_t type = 0; type < COUNT_OF(sets); type++)
        for (size_t i = 0; sets[type] && i < decoder->ids[type].count; i++)
            id_set_add(sets[type], decoder->ids[type].items[i]);
    array_each (frame, &decoder->code_frames) {
        id_set_add(&pins->functions, frame->function);
        id_set_add(&pins->codes, frame->code);
    }
}

void decoder_renumber(struct decoder *decoder, const struct renumbering *new)
{
    array_each (id, &decoder->ids[RING_RECORD_PROCESS])
        *id = new->processes[*id];
    array_each (id, &decoder->ids[RING_RECORD_THREAD])
        *id = new->threads[*id];
    array_each (id, &decoder->ids[RING_RECORD_NODES])
        *id = new->nodes[*id];
}

void decoder_deinit(struct decoder *decoder)
{
    for (size_t type = 0; type < COUNT_OF(decoder->ids); type++)
        array_deinit(&decoder->ids[type]);
    array_deinit(&decoder->code_frames);
}

/* As cursor_varint, but without a loop for the short numbers that nearly all are. */
HOT uint64_t take_number(struct cursor *fields)
{
    const uint8_t *at = fields->at;
    uint64_t value = 0;
#pragma GCC unroll 3
    for (size_t i = 0; i < 3; i++) {
        if (i == fields->left)
            break;
        value |= (uint64_t)(at[i] & 0x7f) << 7 * i;
        if (at[i] < 0x80) {
            fields->at += i + 1;
            fields->left -= i + 1;
            return value;
        }
    }
    struct cursor rest = *fields; /* a copy, so that ours can stay in registers */
    value = cursor_varint(&rest);
    *fields = rest;
    return value;
}

/* A reference that may be zero, for none. */
HOT uint32_t take_optional(const struct decoder *decoder, struct cursor *fields,
                           enum ring_record type)
{
    uint64_t local = take_number(fields);
    fields->failed |= local > decoder->ids[type].count;
    return local && !fields->failed ? decoder->ids[type].items[local - 1] : 0;
}

/* The result may be zero all the same, for a thing that a full profile did not take. */
HOT uint32_t take_id(const struct decoder *decoder, struct cursor *fields, enum ring_record type)
{
    uint64_t index = take_number(fields) - 1;
    fields->failed |= index >= decoder->ids[type].count;
    return fields->failed ? 0 : decoder->ids[type].items[index];
}

static uint32_t take_string(struct decoder *decoder, struct cursor *fields)
{
    return profile_add_string(decoder->profile, cursor_blob(fields));
}

static void read_chunk(struct decoder *decoder, struct cursor *fields)
{
    uint64_t written_before = cursor_varint(fields), read = decoder->samples;
    decoder->time = cursor_varint(fields) + decoder->shift;
    fields->failed |= written_before < read + decoder->overwritten;
    if (!fields->failed)
        decoder->overwritten = written_before - read;
}

struct process_record decoder_take_process(struct cursor *fields)
{
    struct process_record record = {0};
    record.process.pid = cursor_varint(fields);
    record.name = cursor_blob(fields);
    record.command = cursor_blob(fields);
    cursor_varint(fields); /* its Python version */
    record.process.serial = cursor_varint(fields);
    record.process.parent = cursor_varint(fields);
    record.process.role = cursor_varint(fields);
    record.process.rank = (int32_t)(cursor_varint(fields) - 1);
    record.process.local_rank = (int32_t)(cursor_varint(fields) - 1);
    record.problem = cursor_blob(fields);
    record.process.rank_count = fields->left ? cursor_varint(fields) : 0;
    return record;
}

static uint32_t read_process(struct decoder *decoder, struct cursor *fields)
{
    struct process_record record = decoder_take_process(fields);
    if (fields->failed)
        return 0;
    record.process.run = decoder->run;
    record.process.name = profile_add_string(decoder->profile, record.name);
    record.process.command = profile_add_string(decoder->profile, record.command);
    record.process.problem = profile_add_string(decoder->profile, record.problem);
    return profile_add_process(decoder->profile, record.process);
}

static uint32_t read_thread(struct decoder *decoder, struct cursor *fields)
{
    struct profile_thread thread = {0};
    thread.process = take_id(decoder, fields, RING_RECORD_PROCESS);
    thread.tid = cursor_varint(fields);
    thread.name = take_string(decoder, fields);
    thread.python_name = take_string(decoder, fields);
    thread.serial = fields->left ? cursor_varint(fields) : 0;
    return fields->failed ? 0 : profile_add_thread(decoder->profile, thread);
}

struct profile_module decoder_take_module(struct profile *profile, struct cursor *fields)
{
    struct profile_module module;
    module.flags = cursor_varint(fields);
    module.path = profile_add_string(profile, cursor_blob(fields));
    module.build_id = profile_add_string(profile, cursor_blob(fields));
    module.file_size = cursor_varint(fields);
    module.file_time = cursor_varint(fields);
    module.base = cursor_varint(fields);
    return module;
}

static uint32_t read_module(struct decoder *decoder, struct cursor *fields)
{
    return profile_add_module(decoder->profile, decoder_take_module(decoder->profile, fields));
}

/* Returns its place in `code_frames`, counted from one. */
static uint32_t read_code(struct decoder *decoder, struct cursor *fields)
{
    struct profile_function function = {.kind = RING_FRAME_PYTHON};
    struct profile_code code = {0};
    function.name = take_string(decoder, fields);
    function.place = take_string(decoder, fields);
    function.start = code.first_line = cursor_varint(fields);
    code.line_format = cursor_varint(fields);
    code.lines = take_string(decoder, fields);
    if (fields->left) {
        function.library_folder = cursor_varint(fields);
        code.source = cursor_varint(fields);
        code.found_path = take_string(decoder, fields);
    }
    array_push(&decoder->code_frames,
               (struct profile_frame){.function = profile_add_function(decoder->profile, function),
                                      .code = profile_add_code(decoder->profile, code)});
    return decoder->code_frames.count;
}

static uint32_t read_frame(struct decoder *decoder, struct cursor *fields)
{
    uint64_t kind = take_number(fields);
    struct profile_function function = {.kind =
                                            kind <= RING_FRAME_UNSEEN ? kind : RING_FRAME_UNKNOWN};
    struct profile_frame frame = {0};
    if (kind == RING_FRAME_PYTHON) {
        uint32_t code = take_id(decoder, fields, RING_RECORD_CODE);
        if (code)
            frame = decoder->code_frames.items[code - 1];
        frame.offset = take_number(fields);
        return profile_add_frame(decoder->profile, frame);
    }
    if (kind == RING_FRAME_NATIVE) {
        function.place = take_id(decoder, fields, RING_RECORD_MODULE);
        function.start = take_number(fields);
        frame.offset = take_number(fields);
        function.is_region = (take_number(fields) & RING_NATIVE_REGION) != 0;
        function.name = take_optional(decoder, fields, RING_RECORD_SYMBOL);
    } else if (kind == RING_FRAME_KERNEL) {
        function.name = take_optional(decoder, fields, RING_RECORD_SYMBOL);
        frame.offset = take_number(fields);
    }
    frame.function = profile_add_function(decoder->profile, function);
    return profile_add_frame(decoder->profile, frame);
}

static bool read_nodes(struct decoder *decoder, struct span bytes)
{
    struct cursor fields = cursor_over(bytes);
    typeof(&decoder->ids[0]) nodes = &decoder->ids[RING_RECORD_NODES];
    uint32_t node = take_optional(decoder, &fields, RING_RECORD_NODES);
    array_make_room(nodes, nodes->count + fields.left);
    while (fields.left) {
        uint32_t frame = take_id(decoder, &fields, RING_RECORD_FRAME);
        if (fields.failed)
            break;
        nodes->items[nodes->count++] = node = profile_add_node(decoder->profile, node, frame);
    }
    return !fields.failed;
}

HOT void note_time(struct decoder *decoder, uint32_t thread)
{
    decoder->first_time = decoder->first_time ? decoder->first_time : decoder->time;
    decoder->last_time = max_u64(decoder->last_time, decoder->time);
    profile_note_time(decoder->profile, thread, decoder->time);
}

/* How samples and the two records of wall time begin. */
struct timed {
    uint32_t thread, node;
    uint64_t weight, flags;
};

HOT struct timed take_timed(struct decoder *decoder, struct cursor *fields, bool needs_node)
{
    struct timed timed = {.thread = take_id(decoder, fields, RING_RECORD_THREAD)};
    timed.node = needs_node ? take_id(decoder, fields, RING_RECORD_NODES)
                            : take_optional(decoder, fields, RING_RECORD_NODES);
    __builtin_prefetch(&decoder->profile->nodes.items[timed.node]);
    uint64_t zigzag = take_number(fields);
    decoder->time += (zigzag >> 1) ^ -(zigzag & 1);
    timed.weight = take_number(fields);
    timed.flags = take_number(fields);
    return timed;
}

HOT bool read_sample(struct decoder *decoder, struct span bytes)
{
    struct cursor fields = cursor_over(bytes);
    struct timed timed = take_timed(decoder, &fields, true);
    if (fields.failed)
        return false;
    note_time(decoder, timed.thread);
    decoder->samples++;
    profile_add_sample(
        decoder->profile,
        &(struct profile_stack){
            timed.thread, timed.node, {.flags = timed.flags & ACTIVITY_FLAGS}, timed.weight},
        decoder->time);
    return true;
}

static bool read_wall_time(struct decoder *decoder, uint64_t type, struct span bytes)
{
    struct cursor fields = cursor_over(bytes);
    struct timed timed = take_timed(decoder, &fields, false);
    uint64_t state = take_number(&fields), time = decoder->time;
    struct activity activity = {state <= RING_THREAD_GONE ? state : RING_THREAD_SLEEPING,
                                timed.flags & ACTIVITY_FLAGS,
                                take_optional(decoder, &fields, RING_RECORD_SYMBOL)};
    if (fields.failed)
        return false;
    note_time(decoder, timed.thread);
    if (type == RING_RECORD_TIME)
        profile_add_time(decoder->profile,
                         (struct profile_stack){timed.thread, timed.node, activity, timed.weight},
                         time);
    else
        profile_set_status(
            decoder->profile, timed.thread,
            (struct thread_status){
                .is_known = true,
                .is_open = (timed.flags & RING_STATUS_OPEN) && state != RING_THREAD_GONE,
                .is_older = timed.flags & RING_STATUS_OLDER,
                .activity = activity,
                .node = timed.node,
                .time = time,
                .since = time - timed.weight,
            });
    return true;
}

static void read_calls(struct decoder *decoder, struct call_tally *tally, struct cursor *fields)
{
    struct call_site *site = &tally->site;
    tally->amounts.calls = cursor_varint(fields);
    tally->amounts.timed = cursor_varint(fields);
    tally->amounts.errors = cursor_varint(fields);
    tally->amounts.bytes = cursor_varint(fields);
    tally->amounts.longest = cursor_varint(fields);
    site->direction = cursor_varint(fields);
    site->stream = cursor_varint(fields);
    site->kernel = cursor_varint(fields);
    for (size_t i = 0; (site->flags & RING_CALL_LAUNCHES) && i < COUNT_OF(site->grid); i++) {
        site->grid[i] = cursor_varint(fields);
        site->block[i] = cursor_varint(fields);
    }
    if (fields->left) {
        tally->amounts.excess = cursor_varint(fields);
        tally->amounts.variance = cursor_varint(fields);
        tally->amounts.untimed = cursor_varint(fields);
    }
    if (!fields->failed)
        profile_add_calls(decoder->profile, tally, decoder->time);
}

static void read_latencies(struct decoder *decoder, const struct call_site *site,
                           struct cursor *fields)
{
    while (fields->left) {
        uint64_t bucket = cursor_varint(fields), count = cursor_varint(fields);
        fields->failed |= bucket >= RING_BUCKETS;
        if (fields->failed)
            return;
        profile_add_latency(decoder->profile,
                            (struct latency_tally){site->thread, site->function, bucket, count},
                            decoder->time);
    }
}

/* The records of calls, latencies and counters begin alike too. */
static void read_named(struct decoder *decoder, uint64_t type, struct cursor *fields)
{
    struct profile *profile = decoder->profile;
    struct call_tally tally = {0};
    struct call_site *site = &tally.site;
    site->thread = (type == RING_RECORD_COUNTER ? take_optional : take_id)(decoder, fields,
                                                                           RING_RECORD_THREAD);
    site->node = take_optional(decoder, fields, RING_RECORD_NODES);
    decoder->time += cursor_zigzag(fields);
    tally.amounts.time = cursor_varint(fields);
    site->flags = cursor_varint(fields);
    site->function = take_id(decoder, fields, RING_RECORD_SYMBOL);
    site->kernel_name = take_optional(decoder, fields, RING_RECORD_SYMBOL);
    if (fields->failed)
        return;
    note_time(decoder, site->thread);
    if (type == RING_RECORD_CALLS) {
        read_calls(decoder, &tally, fields);
    } else if (type == RING_RECORD_LATENCIES) {
        read_latencies(decoder, site, fields);
    } else {
        struct counter reading = {.name = site->function,
                                  .label = site->kernel_name,
                                  .run = decoder->run,
                                  .process = profile->threads.items[site->thread].process,
                                  .span = tally.amounts.time};
        reading.last = cursor_varint(fields);
        reading.device = (int32_t)(cursor_varint(fields) - 1);
        if (!fields->failed)
            profile_add_reading(profile, reading, decoder->time);
    }
}

/* Any wait may have ended, and any thread too, in what we did not read. */
static void forget_statuses(const struct decoder *decoder)
{
    struct profile *profile = decoder->profile;
    for (uint32_t thread = 1; thread < profile->threads.count; thread++)
        if (profile->threads.items[thread].status.activity.state != RING_THREAD_GONE &&
            profile_run_of(profile, thread) == &profile->runs.items[decoder->run])
            profile_set_status(profile, thread, (struct thread_status){.time = decoder->last_time});
}

/* Kept apart from the loop over the samples, whose cursors can then stay in registers. */
static __attribute__((noinline)) bool read_record(struct decoder *decoder, uint64_t type,
                                                  struct span bytes)
{
    static uint32_t (*const definitions[])(struct decoder *, struct cursor *) = {
        [RING_RECORD_PROCESS] = read_process, [RING_RECORD_THREAD] = read_thread,
        [RING_RECORD_MODULE] = read_module,   [RING_RECORD_SYMBOL] = take_string,
        [RING_RECORD_CODE] = read_code,       [RING_RECORD_FRAME] = read_frame,
    };
    if ((type == RING_RECORD_CHUNK) != (decoder->state == CHUNK_UNOPENED))
        return false;
    decoder->state = CHUNK_OPEN;
    if (type == RING_RECORD_TIME || type == RING_RECORD_STATUS)
        return read_wall_time(decoder, type, bytes);
    if (type == RING_RECORD_NODES)
        return read_nodes(decoder, bytes);
    struct cursor fields = cursor_over(bytes);
    if (type >= RING_RECORD_CALLS && type <= RING_RECORD_COUNTER) {
        read_named(decoder, type, &fields);
    } else if (type == RING_RECORD_CHUNK) {
        read_chunk(decoder, &fields);
    } else if (type < COUNT_OF(definitions) && definitions[type]) {
        uint32_t id = definitions[type](decoder, &fields);
        array_push(&decoder->ids[type], id);
    }
    return !fields.failed;
}

void decoder_begin(struct decoder *decoder, const struct ring_piece *piece)
{
    if (piece->follows_loss)
        forget_statuses(decoder);
    if (!piece->starts_chunk)
        return;
    decoder->state = CHUNK_UNOPENED;
    decoder->code_frames.count = 0;
    for (size_t type = 0; type < COUNT_OF(decoder->ids); type++)
        decoder->ids[type].count = 0;
}

bool decoder_read(struct decoder *decoder, struct span *rest)
{
    struct cursor records = cursor_over(*rest);
    while (records.left && decoder->state != CHUNK_UNUSABLE) {
        uint64_t type = take_number(&records);
        if (type == RING_RECORD_END_OF_CHUNK && !records.failed && decoder->state == CHUNK_OPEN)
            break;
        struct span fields = cursor_take(&records, take_number(&records));
        if (records.failed || !(type == RING_RECORD_SAMPLE ? read_sample(decoder, fields)
                                                           : read_record(decoder, type, fields))) {
            decoder->damaged_chunks++;
            forget_statuses(decoder);
            decoder->state = CHUNK_UNUSABLE;
        }
        if (profile_bytes(decoder->profile) > profile_bound(decoder->profile)) {
            *rest = (struct span){records.at, records.left};
            return true;
        }
    }
    return false;
}
