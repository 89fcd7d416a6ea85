#include "agent/probe/user_probe.h"

#include "agent/probe/near_names.h"
#include "common/file_open.h"
#include "common/text.h"

#include <fcntl.h>

int user_probe_parse(struct user_probe *probe, const char *text, struct error *error)
{
    const char *colon = strchr(text, ':');
    if (!colon || colon == text || !colon[1] || colon[1] == ':')
        return error_set(
            error, "'%s' is not LIBRARY:SYMBOL; write it like libnccl.so.2:ncclAllReduce", text);
    *probe = (struct user_probe){.library = alloc_copy(text, colon - text),
                                 .symbol = alloc_string(colon + 1)};
    return 0;
}

void user_probe_deinit(struct user_probe *probe)
{
    free(probe->library);
    free(probe->symbol);
}

bool user_probe_is_of_gpu_library(const struct user_probe *probe)
{
    for (const struct framework_row *row = framework_rows[ROW_GPU_FUNCTION]; row; row = row->next)
        if (text_matches_any_glob(probe->symbol, row->function))
            return true;
    return false;
}

static bool begins_with_word(const char *name, const char *word)
{
    return text_starts_with(name, word) && strchr(".-", name[strlen(word)]);
}

bool user_probe_matches(const struct user_probe *probe, const struct module *module)
{
    const char *path = module->described.path, *name = text_basename(path);
    struct stat file;
    if (!module->elf || !module->file.st_ino)
        return false;
    if (strchr(probe->library, '/'))
        return strcmp(path, probe->library) == 0 ||
               (stat(probe->library, &file) == 0 && file.st_ino == module->file.st_ino &&
                file.st_dev == module->file.st_dev);
    return begins_with_word(name, probe->library) ||
           (text_starts_with(name, "lib") && begins_with_word(name + 3, probe->library));
}

/* Returns whether the table defines the name; else it has offered every function's to `near`. */
static bool search(const struct elf_file *file, uint32_t table, struct near_names *near,
                   Elf64_Sym *found)
{
    struct span entries = {0}, names = {0};
    elf_file_linked_sections(file, table, &entries, &names);
    for (int pass = 0; pass < 2; pass++) {
        for (size_t at = 0; at + sizeof(*found) <= entries.size; at += sizeof(*found)) {
            memcpy(found, entries.data + at, sizeof(*found));
            struct cursor cursor = cursor_at(names, found->st_name);
            const char *name = found->st_shndx == SHN_UNDEF ? NULL : cursor_string(&cursor);
            if (name && !pass && strcmp(name, near->wanted) == 0)
                return true;
            if (name && pass && ELF64_ST_TYPE(found->st_info) == STT_FUNC)
                near_names_offer(near, name);
        }
    }
    return false;
}

uint64_t user_probe_find(const struct user_probe *probe, const struct elf_file *file,
                         struct error *error)
{
    struct near_names near = {.wanted = probe->symbol};
    Elf64_Sym symbol;
    if (!search(file, SHT_DYNSYM, &near, &symbol) && !search(file, SHT_SYMTAB, &near, &symbol)) {
        AUTO_FREE char *advice = near_names_advice(&near, "give its name as nm shows it");
        error_format(error, "%s has no function '%s'; %s", probe->library, probe->symbol, advice);
        return 0;
    }
    /* A breakpoint in anything but a function's first instruction would corrupt the job. */
    unsigned type = ELF64_ST_TYPE(symbol.st_info);
    uint64_t offset = type == STT_FUNC ? elf_file_code_offset(file, symbol.st_value) : 0;
    if (type == STT_GNU_IFUNC)
        error_format(
            error,
            "'%s' of %s only chooses among several functions; probe the one that profview shows",
            probe->symbol, probe->library);
    else if (!offset)
        error_format(error, "'%s' of %s is not a function; choose one", probe->symbol,
                     probe->library);
    return offset;
}

static int check_file(const struct user_probe *probe, struct error *error)
{
    AUTO_CLOSE int fd = file_open_regular(AT_FDCWD, probe->library, O_RDONLY);
    struct elf_file *file = fd < 0 ? NULL : elf_file_open(fd);
    if (!file)
        return error_set(
            error,
            "%s is no library that we can read, and the job has not loaded it; check the path",
            probe->library);
    uint64_t offset = user_probe_find(probe, file, error);
    elf_file_destroy(file);
    return offset ? 0 : -1;
}

int user_probe_check(const struct user_probe *probe, const struct job *job, struct error *error)
{
    struct near_names near = {.wanted = probe->library};
    bool has_library = false;
    array_each (module, &job->modules.shared) {
        near_names_offer(&near, text_basename((*module)->described.path));
        if (!user_probe_matches(probe, *module))
            continue;
        has_library = true;
        if (user_probe_find(probe, (*module)->elf, error))
            return 0;
    }
    if (has_library || strchr(probe->library, '/'))
        return has_library ? -1 : check_file(probe, error);
    AUTO_FREE char *advice =
        near_names_advice(&near, "for one that it will load later, give the path");
    return error_set(error, "the job has loaded no library '%s'; %s", probe->library, advice);
}
