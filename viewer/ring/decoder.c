#include "viewer/ring/decoder.h"

#include "viewer/thinning/thinning.h"

/* The rest of the chunk may refer to any of its definitions. */
static void claim(void *self, struct claims *claims)
{
    const struct decoder *decoder = self;
    struct id_set *const sets[COUNT_OF(decoder->ids)] = {
        [RING_RECORD_PROCESS] = &claims->processes, [RING_RECORD_THREAD] = &claims->threads,
        [RING_RECORD_MODULE] = &claims->modules,    [RING_RECORD_SYMBOL] = &claims->strings,
        [RING_RECORD_FRAME] = &claims->frames,      [RING_RECORD_NODES] = &claims->nodes,
    };
    for (size_t type = 0; type < COUNT_OF(sets); type++)
        for (size_t i = 0; sets[type] && i < decoder->ids[type].count; i++)
            id_set_add(sets[type], decoder->ids[type].items[i]);
    array_each (frame, &decoder->code_frames) {
        id_set_add(&claims->functions, frame->function);
        id_set_add(&claims->codes, frame->code);
    }
}

static void follow(void *self, const struct renumbering *new)
{
    struct decoder *decoder = self;
    array_each (id, &decoder->ids[RING_RECORD_PROCESS])
        *id = new->processes[*id];
    array_each (id, &decoder->ids[RING_RECORD_THREAD])
        *id = new->threads[*id];
    array_each (id, &decoder->ids[RING_RECORD_NODES])
        *id = new->nodes[*id];
}

void decoder_deinit(struct decoder *decoder)
{
    if (decoder->is_holder)
        profile_remove_holder(decoder->profile, decoder);
    for (size_t type = 0; type < COUNT_OF(decoder->ids); type++)
        array_deinit(&decoder->ids[type]);
    array_deinit(&decoder->code_frames);
}

/* A reference that may be zero, for none. */
static uint32_t take_optional(const struct decoder *decoder, struct cursor *fields,
                              enum ring_record type)
{
    uint64_t local = cursor_varint(fields);
    fields->failed |= local > decoder->ids[type].count;
    return local && !fields->failed ? decoder->ids[type].items[local - 1] : 0;
}

/* The result may be zero all the same, for a thing that a full profile did not take. */
static uint32_t take_id(const struct decoder *decoder, struct cursor *fields, enum ring_record type)
{
    struct cursor ahead = *fields;
    fields->failed |= !cursor_varint(&ahead);
    return take_optional(decoder, fields, type);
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

static uint32_t read_process(struct decoder *decoder, struct cursor *fields)
{
    struct profile_process process = {.run = decoder->run};
    process.pid = cursor_varint(fields);
    process.name = take_string(decoder, fields);
    process.command = take_string(decoder, fields);
    process.python_version = cursor_varint(fields);
    process.serial = cursor_varint(fields);
    process.parent = cursor_varint(fields);
    process.role = cursor_varint(fields);
    process.rank = (int32_t)(cursor_varint(fields) - 1);
    process.local_rank = (int32_t)(cursor_varint(fields) - 1);
    process.problem = take_string(decoder, fields);
    return fields->failed ? 0 : profile_add_process(decoder->profile, process);
}

static uint32_t read_thread(struct decoder *decoder, struct cursor *fields)
{
    struct profile_thread thread = {0};
    thread.process = take_id(decoder, fields, RING_RECORD_PROCESS);
    thread.tid = cursor_varint(fields);
    thread.name = take_string(decoder, fields);
    thread.python_name = take_string(decoder, fields);
    return fields->failed ? 0 : profile_add_thread(decoder->profile, thread);
}

static uint32_t read_module(struct decoder *decoder, struct cursor *fields)
{
    struct profile_module module;
    module.flags = cursor_varint(fields);
    module.path = take_string(decoder, fields);
    module.build_id = take_string(decoder, fields);
    module.file_size = cursor_varint(fields);
    module.file_time = cursor_varint(fields);
    module.base = cursor_varint(fields);
    return profile_add_module(decoder->profile, module);
}

/* Returns its place in `code_frames`, counted from one. */
static uint32_t read_code(struct decoder *decoder, struct cursor *fields)
{
    struct profile_function function = {.kind = RING_FRAME_PYTHON};
    struct profile_code code;
    function.name = take_string(decoder, fields);
    function.place = take_string(decoder, fields);
    function.start = code.first_line = cursor_varint(fields);
    code.line_format = cursor_varint(fields);
    code.lines = take_string(decoder, fields);
    array_push(&decoder->code_frames,
               (struct profile_frame){.function = profile_add_function(decoder->profile, function),
                                      .code = profile_add_code(decoder->profile, code)});
    return decoder->code_frames.count;
}

static uint32_t read_frame(struct decoder *decoder, struct cursor *fields)
{
    uint64_t kind = cursor_varint(fields);
    struct profile_function function = {.kind =
                                            kind <= RING_FRAME_KERNEL ? kind : RING_FRAME_UNKNOWN};
    struct profile_frame frame = {0};
    if (kind == RING_FRAME_PYTHON) {
        uint32_t code = take_id(decoder, fields, RING_RECORD_CODE);
        if (code)
            frame = decoder->code_frames.items[code - 1];
        frame.offset = cursor_varint(fields);
        return profile_add_frame(decoder->profile, frame);
    }
    if (kind == RING_FRAME_NATIVE) {
        function.place = take_id(decoder, fields, RING_RECORD_MODULE);
        function.start = cursor_varint(fields);
        frame.offset = cursor_varint(fields);
        function.is_region = (cursor_varint(fields) & RING_NATIVE_REGION) != 0;
        function.name = take_optional(decoder, fields, RING_RECORD_SYMBOL);
    } else if (kind == RING_FRAME_KERNEL) {
        function.name = take_optional(decoder, fields, RING_RECORD_SYMBOL);
        frame.offset = cursor_varint(fields);
    }
    frame.function = profile_add_function(decoder->profile, function);
    return profile_add_frame(decoder->profile, frame);
}

static void read_nodes(struct decoder *decoder, struct cursor *fields)
{
    uint32_t node = take_optional(decoder, fields, RING_RECORD_NODES);
    while (fields->left) {
        uint32_t frame = take_id(decoder, fields, RING_RECORD_FRAME);
        if (fields->failed)
            return;
        node = profile_add_node(decoder->profile, node, frame);
        array_push(&decoder->ids[RING_RECORD_NODES], node);
    }
}

static void note_time(struct decoder *decoder, uint32_t thread)
{
    decoder->first_time = decoder->first_time ? decoder->first_time : decoder->time;
    decoder->last_time = most_of(decoder->last_time, decoder->time);
    profile_note_time(decoder->profile, thread, decoder->time);
}

/* Samples and the two records of wall time begin alike. */
static void read_timed(struct decoder *decoder, uint64_t type, struct cursor *fields)
{
    struct profile *profile = decoder->profile;
    struct profile_stack stack = {.thread = take_id(decoder, fields, RING_RECORD_THREAD)};
    stack.node =
        (type == RING_RECORD_SAMPLE ? take_id : take_optional)(decoder, fields, RING_RECORD_NODES);
    uint64_t time = decoder->time += cursor_zigzag(fields);
    stack.weight = cursor_varint(fields);
    uint64_t flags = cursor_varint(fields);
    stack.activity.flags = flags & (RING_HOLDS_GIL | RING_WAITS_FOR_GIL | RING_STOPPED);
    if (type != RING_RECORD_SAMPLE) {
        uint64_t state = cursor_varint(fields);
        stack.activity.state = state <= RING_THREAD_GONE ? state : RING_THREAD_SLEEPING;
        stack.activity.system_call = take_optional(decoder, fields, RING_RECORD_SYMBOL);
    }
    if (fields->failed)
        return;
    note_time(decoder, stack.thread);
    decoder->samples += type == RING_RECORD_SAMPLE;
    if (type == RING_RECORD_SAMPLE)
        profile_add_sample(profile, stack, time);
    else if (type == RING_RECORD_TIME)
        profile_add_time(profile, stack, time);
    else
        profile_set_status(
            profile, stack.thread,
            (struct thread_status){
                .is_known = true,
                .is_open = (flags & RING_STATUS_OPEN) && stack.activity.state != RING_THREAD_GONE,
                .is_older = flags & RING_STATUS_OLDER,
                .activity = stack.activity,
                .node = stack.node,
                .time = time,
                .since = time - stack.weight,
            });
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

static bool read_record(struct decoder *decoder, uint64_t type, struct cursor fields)
{
    static uint32_t (*const definitions[])(struct decoder *, struct cursor *) = {
        [RING_RECORD_PROCESS] = read_process, [RING_RECORD_THREAD] = read_thread,
        [RING_RECORD_MODULE] = read_module,   [RING_RECORD_SYMBOL] = take_string,
        [RING_RECORD_CODE] = read_code,       [RING_RECORD_FRAME] = read_frame,
    };
    if ((type == RING_RECORD_CHUNK) != (decoder->state == CHUNK_UNOPENED))
        return false;
    decoder->state = CHUNK_OPEN;
    if (type >= RING_RECORD_SAMPLE && type <= RING_RECORD_STATUS) {
        read_timed(decoder, type, &fields);
    } else if (type >= RING_RECORD_CALLS && type <= RING_RECORD_COUNTER) {
        read_named(decoder, type, &fields);
    } else if (type == RING_RECORD_NODES) {
        read_nodes(decoder, &fields);
    } else if (type == RING_RECORD_CHUNK) {
        read_chunk(decoder, &fields);
    } else if (type < COUNT_OF(definitions) && definitions[type]) {
        uint32_t id = definitions[type](decoder, &fields);
        array_push(&decoder->ids[type], id);
    }
    return !fields.failed;
}

static void start_chunk(struct decoder *decoder)
{
    if (!decoder->is_holder)
        profile_add_holder(decoder->profile, (struct holder){claim, follow, decoder});
    decoder->is_holder = true;
    decoder->state = CHUNK_UNOPENED;
    decoder->code_frames.count = 0;
    for (size_t type = 0; type < COUNT_OF(decoder->ids); type++)
        decoder->ids[type].count = 0;
    thinning_keep_bound(decoder->profile, true);
}

void decoder_feed(struct decoder *decoder, const struct ring_piece *piece)
{
    if (piece->follows_loss)
        forget_statuses(decoder);
    if (piece->starts_chunk)
        start_chunk(decoder);
    struct cursor records = cursor_over(piece->records);
    while (records.left && decoder->state != CHUNK_UNUSABLE) {
        uint64_t type = cursor_varint(&records);
        if (type == RING_RECORD_END_OF_CHUNK && !records.failed && decoder->state == CHUNK_OPEN)
            return;
        struct span fields = cursor_blob(&records);
        if (records.failed || !read_record(decoder, type, cursor_over(fields))) {
            decoder->damaged_chunks++;
            forget_statuses(decoder);
            decoder->state = CHUNK_UNUSABLE;
        }
        if (profile_bytes(decoder->profile) > profile_bound(decoder->profile))
            thinning_keep_bound(decoder->profile, false);
    }
}
