#include "viewer/input/recorded_names.h"

#include "viewer/input/decoder.h"
#include "viewer/names/symbol_file.h"

#define NAME_MAX_SIZE (64 << 10)

/* Where a native frame lies, as its record says. */
struct spot {
    uint32_t module;
    uint64_t start, offset;
    bool is_region;
};

void recorded_names_deinit(struct recorded_names *lexicon)
{
    names_destroy(lexicon->names);
    array_deinit(&lexicon->modules);
    array_deinit(&lexicon->entry_of_module);
    idmap_deinit(&lexicon->looked_up);
}

/* A name entry begins as a native frame does after its kind. */
static struct spot take_spot(struct cursor *fields, const uint32_t *modules, size_t module_count)
{
    uint64_t number = cursor_varint(fields);
    fields->failed |= !number || number > module_count;
    struct spot spot = {.module = fields->failed ? 0 : modules[number - 1]};
    spot.start = cursor_varint(fields);
    spot.offset = cursor_varint(fields);
    spot.is_region = cursor_varint(fields) & RING_NATIVE_REGION;
    return spot;
}

static uint32_t frame_at(struct profile *profile, struct spot spot)
{
    struct profile_function function = {.kind = RING_FRAME_NATIVE,
                                        .place = spot.module,
                                        .start = spot.start,
                                        .is_region = spot.is_region};
    return profile_add_frame(
        profile, (struct profile_frame){.function = profile_add_function(profile, function),
                                        .offset = spot.offset});
}

static bool has_file_here(const struct profile *profile, const struct profile_module *module)
{
    struct elf_file *file = symbol_file_open(profile, module);
    elf_file_destroy(file);
    return file != NULL;
}

static uint32_t write_module(struct recorded_names *lexicon, uint32_t id, struct packer *packer)
{
    uint32_t *entry = array_reach(&lexicon->entry_of_module, id);
    if (*entry)
        return *entry;
    const struct profile *profile = lexicon->profile;
    const struct profile_module *module = &profile->modules.items[id];
    AUTO_BUFFER struct buffer fields = {0};
    buffer_add_varint(&fields,
                      (module->flags & RING_MODULE_NO_FILE) || has_file_here(profile, module));
    buffer_add_blob(&fields, profile->strings.items[module->path]);
    buffer_add_blob(&fields, profile->strings.items[module->build_id]);
    buffer_add_varint(&fields, module->file_size);
    buffer_add_varint(&fields, module->file_time);
    buffer_add_varint(&fields, module->base);
    packer_add(packer, RECORDING_MODULE, buffer_span(&fields));
    array_push(&lexicon->modules, id);
    return *entry = lexicon->modules.count;
}

static void write_name(struct recorded_names *lexicon, struct spot spot, struct packer *packer)
{
    struct profile *profile = lexicon->profile;
    spot.offset = spot.is_region ? spot.offset : 0; /* a function has one name throughout */
    uint32_t frame = frame_at(profile, spot);
    if (profile_is_full(profile) || idmap_get(&lexicon->looked_up, frame))
        return;
    idmap_put(&lexicon->looked_up, frame, 1);

    uint32_t module = write_module(lexicon, spot.module, packer);
    lexicon->names = lexicon->names ? lexicon->names : names_create(profile);
    uint32_t function = names_function_of(lexicon->names, frame);
    const char *symbol = names_symbol(lexicon->names, function);
    if (!symbol || strlen(symbol) > NAME_MAX_SIZE)
        return;
    AUTO_BUFFER struct buffer fields = {0};
    buffer_add_varint(&fields, module);
    buffer_add_varint(&fields, spot.start);
    buffer_add_varint(&fields, spot.offset);
    buffer_add_varint(&fields, spot.is_region ? RING_NATIVE_REGION : 0);
    buffer_add_zigzag(&fields, (int64_t)(profile->functions.items[function].start - spot.start));
    buffer_add_blob(&fields, span_of_string(symbol));
    packer_add(packer, RECORDING_NAME, buffer_span(&fields));
}

void recorded_names_write(struct recorded_names *lexicon, struct chunk_modules *modules,
                          uint64_t type, struct cursor fields, struct packer *packer)
{
    struct profile *profile = lexicon->profile;
    if (type == RING_RECORD_CHUNK) {
        modules->count = 0;
    } else if (type == RING_RECORD_MODULE) {
        uint32_t module = profile_add_module(profile, decoder_take_module(profile, &fields));
        array_push(modules, module);
    } else if (type == RING_RECORD_FRAME && cursor_varint(&fields) == RING_FRAME_NATIVE) {
        struct spot spot = take_spot(&fields, modules->items, modules->count);
        bool has_symbol = cursor_varint(&fields);
        if (!fields.failed && !has_symbol && profile->modules.items[spot.module].file_size)
            write_name(lexicon, spot, packer);
    }
}

/* A module entry has the fields of a module record, but for the meaning of the first. */
void recorded_names_read_module(struct recorded_names *lexicon, struct cursor *fields)
{
    struct profile *profile = lexicon->profile;
    struct profile_module module = decoder_take_module(profile, fields);
    bool has_all_names = module.flags & 1;
    module.flags = 0;
    if (fields->failed)
        return;
    /* Where the file is at hand it still has source lines to give. Elsewhere it is not missed. */
    uint32_t id = profile_add_module(profile, module);
    struct profile_module *known = &profile->modules.items[id];
    if (has_all_names && !(known->flags & RING_MODULE_NO_FILE) && !has_file_here(profile, known))
        known->flags |= RING_MODULE_NO_FILE;
    array_push(&lexicon->modules, id);
}

void recorded_names_read_name(struct recorded_names *lexicon, struct cursor *fields)
{
    struct profile *profile = lexicon->profile;
    struct spot spot = take_spot(fields, lexicon->modules.items, lexicon->modules.count);
    struct profile_function named = {.kind = RING_FRAME_NATIVE, .place = spot.module};
    named.start = spot.start + cursor_zigzag(fields);
    named.name = profile_add_string(profile, cursor_blob(fields));
    if (fields->failed)
        return;
    uint32_t function = profile_add_function(profile, named);
    uint32_t frame = spot.is_region ? frame_at(profile, spot) : 0;
    if (!frame || profile_is_full(profile)) /* a full one hands out frames that others share */
        return;
    /* The chunks will define this frame by its region, and find it moved to its function. */
    profile->frames.items[frame].function = function;
    profile->frames.items[frame].offset = spot.start + spot.offset - named.start;
}
