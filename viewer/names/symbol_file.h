/* Finds the file with a module's symbols: its own, or a separate debug file. A file is used only
 * if it is provably the one that the job ran. */
#pragma once

#include "common/elf_file.h"
#include "viewer/model/profile.h"

/* The caller destroys the result. NULL if there is none. */
struct elf_file *symbol_file_open(const struct profile *profile,
                                  const struct profile_module *module);
