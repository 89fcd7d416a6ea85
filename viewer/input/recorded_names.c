#include "viewer/input/recorded_names.h"

#include "viewer/input/decoder.h"
#include "viewer/names/symbol_file.h"

uint32_t name_entry_frame(const struct name_entry *entry, struct profile *profile)
{
    struct profile_function function = {.kind = RING_FRAME_NATIVE,
                                        .place = entry->module.id,
                                        .start = entry->start,
                                        .is_region = entry->flags & RING_NATIVE_REGION};
    return profile_add_frame(
        profile, (struct profile_frame){.function = profile_add_function(profile, function),
                                        .offset = entry->offset});
}

bool module_has_file_here(const struct profile *profile, const struct profile_module *module)
{
    struct module_identity identity = module_identity_of(profile, module);
    struct elf_file *file = symbol_file_find(&identity);
    elf_file_destroy(file);
    return file != NULL;
}

/* A module entry has the fields of a module record, but for the meaning of the first. */
void recorded_names_read_module(struct profile *profile, struct id_table *modules,
                                struct cursor *fields)
{
    struct profile_module module = decoder_take_module(profile, fields);
    bool has_all_names = module.flags & 1;
    module.flags = 0;
    if (fields->failed)
        return;
    /* Where the file is at hand it still has source lines to give. Elsewhere it is not missed. */
    uint32_t id = profile_add_module(profile, module);
    struct profile_module *known = &profile->modules.items[id];
    if (has_all_names && !(known->flags & RING_MODULE_NO_FILE) &&
        !module_has_file_here(profile, known))
        known->flags |= RING_MODULE_NO_FILE;
    array_push(modules, id);
}

void recorded_names_read_name(struct profile *profile, const struct id_table *modules,
                              struct cursor *fields)
{
    struct name_entry entry;
    record_read(entry_layouts[RECORDING_NAME], fields, NULL, &entry);
    entry.module.id = id_table_get(modules, entry.module.id, fields);
    struct profile_function named = {.kind = RING_FRAME_NATIVE,
                                     .place = entry.module.id,
                                     .start = entry.start + entry.symbol_step,
                                     .name = profile_add_string(profile, entry.name)};
    if (fields->failed)
        return;
    uint32_t function = profile_add_function(profile, named);
    uint32_t frame = entry.flags & RING_NATIVE_REGION ? name_entry_frame(&entry, profile) : 0;
    if (!frame || profile_is_full(profile)) /* a full one hands out frames that others share */
        return;
    /* The chunks will define this frame by its region, and find it moved to its function. */
    profile->frames.items[frame].function = function;
    profile->frames.items[frame].offset = entry.start + entry.offset - named.start;
}
