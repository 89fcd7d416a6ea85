#include "common/elf_file.h"

#include "common/alloc.h"
#include "common/file_map.h"

#include <elfutils/libdwelf.h>
#include <sys/stat.h>
#include <unistd.h>

#define SEGMENTS_MAX 256
#define BUILD_ID_MAX 64

struct elf_file {
    struct span image;
    bool owns_image;
    Elf *elf;
    ARRAY(GElf_Phdr) segments;
};

static bool is_supported(struct span image)
{
    return image.size >= sizeof(Elf64_Ehdr) && memcmp(image.data, ELFMAG, SELFMAG) == 0 &&
           image.data[EI_CLASS] == ELFCLASS64 && image.data[EI_DATA] == ELFDATA2LSB;
}

struct elf_file *elf_file_from_memory(struct span image)
{
    elf_version(EV_CURRENT);
    /* libelf writes to an image only to convert or decompress, which we never ask of it. */
    Elf *elf = is_supported(image) ? elf_memory((char *)image.data, image.size) : NULL;
    if (!elf)
        return NULL;
    struct elf_file *file = alloc_zeroed(sizeof(*file));
    file->image = image;
    file->elf = elf;
    GElf_Phdr segment;
    for (int i = 0; i < SEGMENTS_MAX && gelf_getphdr(elf, i, &segment); i++)
        array_push(&file->segments, segment);
    return file;
}

struct elf_file *elf_file_open(int fd)
{
    struct stat status;
    if (fstat(fd, &status) < 0)
        return NULL;
    struct span image = file_map(fd, status.st_size);
    struct elf_file *file = elf_file_from_memory(image);
    if (file)
        file->owns_image = true;
    else
        file_unmap(image);
    return file;
}

void elf_file_destroy(struct elf_file *file)
{
    if (!file)
        return;
    elf_end(file->elf);
    if (file->owns_image)
        file_unmap(file->image);
    array_deinit(&file->segments);
    free(file);
}

Elf *elf_file_handle(const struct elf_file *file)
{
    return file->elf;
}

struct span elf_file_build_id(const struct elf_file *file)
{
    const void *id;
    ssize_t size = dwelf_elf_gnu_build_id(file->elf, &id);
    return size > 0 && size <= BUILD_ID_MAX ? (struct span){id, size} : (struct span){0};
}

const GElf_Phdr *elf_file_segment(const struct elf_file *file, uint32_t type)
{
    array_each (segment, &file->segments)
        if (segment->p_type == type)
            return segment;
    return NULL;
}

bool elf_file_code_address(const struct elf_file *file, uint64_t offset, uint64_t *address)
{
    uint64_t page = sysconf(_SC_PAGESIZE);
    array_each (segment, &file->segments) {
        uint64_t first = segment->p_offset - segment->p_offset % page;
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X) && offset >= first &&
            offset < segment->p_offset + segment->p_filesz) {
            *address = segment->p_vaddr + offset - segment->p_offset;
            return true;
        }
    }
    return false;
}

uint64_t elf_file_code_offset(const struct elf_file *file, uint64_t address)
{
    array_each (segment, &file->segments)
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X) &&
            address - segment->p_vaddr < segment->p_filesz)
            return segment->p_offset + address - segment->p_vaddr;
    return 0;
}

static struct span file_bytes(const struct elf_file *file, uint64_t offset, uint64_t size)
{
    struct cursor cursor = cursor_at(file->image, offset);
    return cursor_take(&cursor, size);
}

struct span elf_file_bytes_at(const struct elf_file *file, uint64_t address)
{
    array_each (segment, &file->segments) {
        uint64_t into = address - segment->p_vaddr;
        if (segment->p_type == PT_LOAD && into < segment->p_filesz)
            return file_bytes(file, segment->p_offset + into, segment->p_filesz - into);
    }
    return (struct span){0};
}

bool elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *header)
{
    size_t names_index;
    if (elf_getshdrstrndx(file->elf, &names_index) < 0 ||
        !gelf_getshdr(elf_getscn(file->elf, names_index), header))
        return false;
    struct span names = elf_file_section_bytes(file, header);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        if (!gelf_getshdr(section, header))
            continue;
        struct cursor cursor = cursor_at(names, header->sh_name);
        const char *found = cursor_string(&cursor);
        if (found && strcmp(found, name) == 0)
            return true;
    }
    return false;
}

struct span elf_file_section_bytes(const struct elf_file *file, const GElf_Shdr *header)
{
    return file_bytes(file, header->sh_offset, header->sh_type == SHT_NOBITS ? 0 : header->sh_size);
}

bool elf_file_linked_sections(const struct elf_file *file, uint32_t type, struct span *bytes,
                              struct span *linked)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        GElf_Shdr header, link;
        if (gelf_getshdr(section, &header) && header.sh_type == type &&
            gelf_getshdr(elf_getscn(file->elf, header.sh_link), &link)) {
            *bytes = elf_file_section_bytes(file, &header);
            *linked = elf_file_section_bytes(file, &link);
            return true;
        }
    }
    return false;
}
