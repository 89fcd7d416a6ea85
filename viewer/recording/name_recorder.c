#include "viewer/recording/name_recorder.h"

#include "viewer/input/decoder.h"
#include "viewer/input/recorded_names.h"

#define NAME_MAX_SIZE (64 << 10)

void name_recorder_deinit(struct name_recorder *recorder)
{
    names_destroy(recorder->names);
    array_deinit(&recorder->entry_of_module);
    idmap_deinit(&recorder->looked_up);
}

static uint32_t write_module(struct name_recorder *recorder, uint32_t id)
{
    uint32_t *number = array_reach(&recorder->entry_of_module, id);
    if (*number)
        return *number;
    const struct profile *profile = recorder->profile;
    const struct profile_module *module = &profile->modules.items[id];
    struct module_entry entry = {.flags = (module->flags & RING_MODULE_NO_FILE) ||
                                          module_has_file_here(profile, module),
                                 .path = profile->strings.items[module->path],
                                 .build_id = profile->strings.items[module->build_id],
                                 .file_size = module->file_size,
                                 .file_time = module->file_time,
                                 .base = module->base};
    block_writer_add(recorder->writer, RECORDING_MODULE, &entry);
    return *number = ++recorder->module_entries;
}

static void write_name(struct name_recorder *recorder, uint32_t module,
                       const struct frame_record *native)
{
    struct profile *profile = recorder->profile;
    struct name_entry entry = {
        .module.id = module, .start = native->start, .flags = native->flags & RING_NATIVE_REGION};
    entry.offset = entry.flags ? native->offset : 0; /* a function has one name throughout */
    uint32_t frame = name_entry_frame(&entry, profile);
    if (profile_is_full(profile) || idmap_get(&recorder->looked_up, frame))
        return;
    idmap_put(&recorder->looked_up, frame, 1);

    entry.module.id = write_module(recorder, module);
    recorder->names = recorder->names ? recorder->names : names_create(profile);
    uint32_t function = names_function_of(recorder->names, frame);
    entry.name = span_of_string(names_symbol(recorder->names, function));
    entry.symbol_step = (int64_t)(profile->functions.items[function].start - entry.start);
    if (entry.name.data && entry.name.size <= NAME_MAX_SIZE)
        block_writer_add(recorder->writer, RECORDING_NAME, &entry);
}

void name_recorder_take(struct name_recorder *recorder, struct id_table *modules, uint64_t type,
                        struct cursor fields)
{
    struct profile *profile = recorder->profile;
    if (type == RING_RECORD_CHUNK) {
        modules->count = 0;
    } else if (type == RING_RECORD_MODULE) {
        uint32_t module = profile_add_module(profile, decoder_take_module(profile, &fields));
        array_push(modules, module);
    } else if (type == RING_RECORD_FRAME) {
        struct frame_record frame;
        record_read(ring_layouts[RING_RECORD_FRAME], &fields, NULL, &frame);
        uint32_t module = id_table_get(modules, frame.module.id, &fields); /* fails unless native */
        if (!fields.failed && !frame.symbol.id && profile->modules.items[module].file_size)
            write_name(recorder, module, &frame);
    }
}
