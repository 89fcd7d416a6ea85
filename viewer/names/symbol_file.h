/* Finds the file with a module's symbols or lines: its own, or a separate debug file. A file is
 * used only if it is provably the one that the job ran. */
#pragma once

#include "common/elf_file.h"
#include "viewer/model/profile.h"

/* It borrows only the profile's strings, which never move, so another thread may use it. */
struct module_identity {
    struct profile_module module;
    const char *path;
    struct span build_id;
    const char *download; /* a debug file that was fetched for it, or NULL */
};

struct module_identity module_identity_of(const struct profile *profile,
                                          const struct profile_module *module);

/* The caller destroys the result. NULL if there is none. */
struct elf_file *symbol_file_find(const struct module_identity *identity);

/* A descriptor of the file with its DWARF, or -1. */
int symbol_file_find_dwarf(const struct module_identity *identity);
/* The same of a file that several debug files share, by its build id or else its path. */
int symbol_file_find_supplement(const char *path, struct span build_id);
