/* Which function an address lies in, by the ranges that `.eh_frame` describes. It borrows the
 * elf_file. */
#pragma once

#include "common/alloc.h"
#include "common/elf_file.h"

/* One function's record, and that of what it has in common with others. */
struct fde {
    uint64_t start, end;
    uint64_t code_alignment, return_column;
    int64_t data_alignment;
    bool is_signal_frame;
    struct cursor program, cie_program; /* the instructions; failed if they cannot be found */
};

struct fde_entry {
    int32_t function, fde; /* from `base` */
};

struct fde_index {
    struct span frames; /* `.eh_frame`, and perhaps more after it */
    uint64_t frames_address;
    uint64_t base;
    struct span table; /* of fde_entry, sorted: the linker's, or else `built` */
    ARRAY(struct fde_entry) built;
};

void fde_index_init(struct fde_index *index, const struct elf_file *file);
void fde_index_deinit(struct fde_index *index);

/* The last function that starts at or before `address`. It may also end before it. */
bool fde_index_find(const struct fde_index *index, uint64_t address, struct fde *fde);
