/* Opens a file's DWARF. Left to itself, libdw would decompress sections of any size, and open
 * whatever path the file names as its supplement, even a FIFO or a device. */
#pragma once

#include <elfutils/libdw.h>

struct dwarf_file {
    int fd;
    Elf *elf;
    Dwarf *dwarf;
    struct dwarf_file *supplement; /* with what dwz has moved out of it; or NULL */
};

/* Takes over `fd`, which may be negative. NULL if there is no DWARF to be read, or too much. */
struct dwarf_file *dwarf_file_open(int fd);
void dwarf_file_close(struct dwarf_file *file);
