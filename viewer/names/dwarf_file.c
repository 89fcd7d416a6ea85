#include "viewer/names/dwarf_file.h"

#include "common/text.h"
#include "viewer/names/symbol_file.h"

#include <endian.h>
#include <limits.h>
#include <unistd.h>

#define DWARF_BYTES_MAX ((uint64_t)8 << 30) /* once decompressed */
#define LINK_SIZE_MAX (PATH_MAX + 64)

/* Either form of compression states the size at byte 4 or 8 of the section. */
static uint64_t full_size(int fd, const char *name, const GElf_Shdr *header)
{
    bool is_gnu = text_starts_with(name, ".z"), is_packed = header->sh_flags & SHF_COMPRESSED;
    uint64_t stated = 0;
    if ((is_gnu || is_packed) &&
        pread(fd, &stated, sizeof(stated), (off_t)header->sh_offset + (is_packed ? 8 : 4)) < 0)
        return UINT64_MAX;
    stated = is_packed ? stated : be64toh(stated);
    return stated > header->sh_size ? stated : header->sh_size;
}

/* Returns whether the debug sections are small enough to read. The section that links to a
 * supplement is hidden from libdw, and copied to `link`. */
static bool check_sections(const struct dwarf_file *file, GElf_Shdr *link)
{
    size_t names = 0;
    uint64_t room = DWARF_BYTES_MAX;
    elf_getshdrstrndx(file->elf, &names);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        GElf_Shdr header;
        const char *name =
            gelf_getshdr(section, &header) ? elf_strptr(file->elf, names, header.sh_name) : NULL;
        if (!name || !strstr(name, "debug") || header.sh_type == SHT_NOBITS)
            continue;
        uint64_t size = full_size(file->fd, name, &header);
        if (size > room)
            return false;
        room -= size;
        if (strstr(name, "debugaltlink") || strstr(name, "debug_sup")) {
            *link = header;
            header.sh_type = SHT_NOBITS;
            if (!gelf_update_shdr(section, &header))
                return false;
        }
    }
    return true;
}

/* libdw would read on past the end of a last string. By now it has decompressed them. */
static bool strings_are_terminated(Elf *elf)
{
    size_t names = 0;
    elf_getshdrstrndx(elf, &names);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        const char *name =
            gelf_getshdr(section, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;
        bool has_strings = name && (strstr(name, "debug_line_str") ||
                                    (strstr(name, "debug_str") && !strstr(name, "_offsets")));
        const Elf_Data *data = has_strings ? elf_getdata(section, NULL) : NULL;
        if (data && data->d_buf && data->d_size && ((char *)data->d_buf)[data->d_size - 1])
            return false;
    }
    return true;
}

static struct dwarf_file *open_alone(int fd, GElf_Shdr *link)
{
    if (fd < 0)
        return NULL;
    struct dwarf_file *file = alloc_zeroed(sizeof(*file));
    file->fd = fd;
    file->elf = elf_begin(fd, ELF_C_READ, NULL);
    if (file->elf && check_sections(file, link))
        file->dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
    if (file->dwarf && strings_are_terminated(file->elf))
        return file;
    dwarf_file_close(file);
    return NULL;
}

/* The link holds a path, which may start from the file's own folder, and a build id. */
static int open_supplement(int fd, const GElf_Shdr *link)
{
    uint8_t bytes[LINK_SIZE_MAX];
    if (!link->sh_size || link->sh_size > sizeof(bytes) ||
        pread(fd, bytes, link->sh_size, (off_t)link->sh_offset) != (ssize_t)link->sh_size)
        return -1;
    struct cursor cursor = cursor_over((struct span){bytes, link->sh_size});
    const char *name = cursor_string(&cursor);
    AUTO_FREE char *self = alloc_printf("/proc/self/fd/%d", fd);
    AUTO_FREE char *own = realpath(self, NULL);
    if (!name || !own)
        return -1;
    AUTO_FREE char *path =
        alloc_printf("%.*s%s", *name == '/' ? 0 : (int)(text_basename(own) - own), own, name);
    return symbol_file_find_supplement(path, cursor_take(&cursor, cursor.left));
}

struct dwarf_file *dwarf_file_open(int fd)
{
    GElf_Shdr link = {0}, ignored;
    struct dwarf_file *file = open_alone(fd, &link);
    if (file)
        file->supplement = open_alone(open_supplement(fd, &link), &ignored);
    if (file && file->supplement)
        dwarf_setalt(file->dwarf, file->supplement->dwarf);
    return file;
}

void dwarf_file_close(struct dwarf_file *file)
{
    if (!file)
        return;
    dwarf_end(file->dwarf);
    elf_end(file->elf);
    close(file->fd);
    dwarf_file_close(file->supplement);
    free(file);
}
