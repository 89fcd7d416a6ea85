/* Puts the names of native frames into a recording, so that its reader needs none of the job's
 * binaries. It watches the records go by, looks each new function up in its file, and writes the
 * name once, ahead of the first frame that needs it. input/recorded_names.h reads them back. */
#pragma once

#include "viewer/names/names.h"
#include "viewer/recording/block_writer.h"

/* Zero-initialise one, with the first two members, which it borrows. */
struct name_recorder {
    struct profile *profile;
    struct block_writer *writer;
    struct names *names;
    uint32_t module_entries;
    ARRAY(uint32_t) entry_of_module; /* by the profile's id; zero until it is written */
    struct idmap looked_up;          /* frames */
};

void name_recorder_deinit(struct name_recorder *recorder);

/* Give it every record of a run in order, with a table of that run's own for its modules. */
void name_recorder_take(struct name_recorder *recorder, struct id_table *modules, uint64_t type,
                        struct cursor fields);
