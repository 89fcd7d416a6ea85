/* Reads the names of native frames that a recording carries into the profile, where the records
 * that follow find them. recording/name_recorder.h writes them. `modules` has the profile's id for
 * each module entry so far. An entry that is damaged makes the cursor fail. */
#pragma once

#include "common/recording_entries.h"
#include "viewer/model/profile.h"

void recorded_names_read_module(struct profile *profile, struct id_table *modules,
                                struct cursor *fields);
void recorded_names_read_name(struct profile *profile, const struct id_table *modules,
                              struct cursor *fields);

/* The frame that an entry names, given the profile's id as its module. */
uint32_t name_entry_frame(const struct name_entry *entry, struct profile *profile);
bool module_has_file_here(const struct profile *profile, const struct profile_module *module);
