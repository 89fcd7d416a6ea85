#include "common/elf_file.h"

#include "common/alloc.h"
#include "common/file_map.h"

#include <sys/stat.h>
#include <unistd.h>

/* A linked file has about ten segments, forty sections, and a hundred bytes of notes. */
#define SEGMENTS_MAX 256
#define SECTIONS_MAX 4096
#define NOTES_MAX (4 << 10)
#define BUILD_ID_MAX 64
#define IMAGE_MAX ((uint64_t)64 << 30)

struct elf_file {
    struct span image;
    bool owns_image;
    Elf *elf;
    ARRAY(GElf_Phdr) segments;
    uint8_t build_id[BUILD_ID_MAX];
    size_t build_id_size;
};

static struct span part_of(struct span image, uint64_t offset, uint64_t size)
{
    struct cursor cursor = cursor_at(image, offset);
    return cursor_take(&cursor, size);
}

static struct span section_headers(struct span image)
{
    const Elf64_Ehdr *header = (const void *)image.data;
    return part_of(image, header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr));
}

/* libelf takes memory for each section, and would decompress their names. With no count in the
 * header, it would take one of up to 32 bits from the first section. */
static bool is_supported(struct span image)
{
    const Elf64_Ehdr *header = (const void *)image.data;
    if (image.size < sizeof(*header) || memcmp(image.data, ELFMAG, SELFMAG) != 0)
        return false;
    uint64_t flags_of_names =
        span_uint(section_headers(image),
                  header->e_shstrndx * sizeof(Elf64_Shdr) + offsetof(Elf64_Shdr, sh_flags), 8);
    return image.data[EI_CLASS] == ELFCLASS64 && image.data[EI_DATA] == ELFDATA2LSB &&
           header->e_phnum <= SEGMENTS_MAX && header->e_shnum <= SECTIONS_MAX &&
           (header->e_shnum || !header->e_shoff) && header->e_shstrndx != SHN_XINDEX &&
           !(flags_of_names & SHF_COMPRESSED);
}

/* A note is the sizes of its owner's name and its content, its type, and then those two, padded. */
static void search_notes(struct elf_file *file, uint64_t offset, uint64_t size)
{
    struct cursor notes =
        cursor_over(part_of(file->image, offset, size < NOTES_MAX ? size : NOTES_MAX));
    while (notes.left && !file->build_id_size) {
        uint64_t owner_size = cursor_uint(&notes, 4), id_size = cursor_uint(&notes, 4);
        uint64_t type = cursor_uint(&notes, 4);
        struct span owner = cursor_take(&notes, owner_size);
        cursor_take(&notes, -owner_size % 4);
        struct span id = cursor_take(&notes, id_size);
        cursor_take(&notes, -id_size % 4);
        if (type == NT_GNU_BUILD_ID && owner.size == 4 && memcmp(owner.data, "GNU", 4) == 0 &&
            id.size && id.size <= BUILD_ID_MAX)
            memcpy(file->build_id, id.data, file->build_id_size = id.size);
    }
}

/* In a debug file only the sections are true to the file, and a stripped one may have none. */
static void find_build_id(struct elf_file *file)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_NOTE)
            search_notes(file, header.sh_offset, header.sh_size);
    array_each (segment, &file->segments)
        if (segment->p_type == PT_NOTE)
            search_notes(file, segment->p_offset, segment->p_filesz);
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
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
        array_push(&file->segments, segment);
    find_build_id(file);
    return file;
}

/* libelf checks a header once, and trusts it from then on. */
static bool freeze_headers(struct span image, int fd)
{
    Elf64_Ehdr header;
    if (image.size < sizeof(header) ||
        !file_map_freeze(image, fd, part_of(image, 0, sizeof(header))))
        return false;
    memcpy(&header, image.data, sizeof(header));
    if (header.e_phnum > SEGMENTS_MAX || header.e_shnum > SECTIONS_MAX)
        return false;
    struct span segments = part_of(image, header.e_phoff, header.e_phnum * sizeof(Elf64_Phdr));
    struct span sections = section_headers(image);
    bool is_in_first_page = header.e_phoff + segments.size <= (uint64_t)getpagesize();
    /* Either may share the header's page, which is then read anew. */
    return (is_in_first_page || file_map_freeze(image, fd, segments)) &&
           file_map_freeze(image, fd, sections) && memcmp(&header, image.data, sizeof(header)) == 0;
}

struct elf_file *elf_file_open(int fd)
{
    struct stat status;
    if (fstat(fd, &status) < 0 || (uint64_t)status.st_size > IMAGE_MAX)
        return NULL;
    struct span image = file_map(fd, status.st_size);
    struct elf_file *file = freeze_headers(image, fd) ? elf_file_from_memory(image) : NULL;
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
    return (struct span){file->build_id_size ? file->build_id : NULL, file->build_id_size};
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

struct span elf_file_bytes_at(const struct elf_file *file, uint64_t address)
{
    array_each (segment, &file->segments) {
        uint64_t into = address - segment->p_vaddr;
        if (segment->p_type == PT_LOAD && into < segment->p_filesz)
            return part_of(file->image, segment->p_offset + into, segment->p_filesz - into);
    }
    return (struct span){0};
}

bool elf_file_name_is(struct span names, uint64_t offset, const char *name)
{
    struct span found = part_of(names, offset, strlen(name) + 1);
    return found.size && memcmp(found.data, name, found.size) == 0;
}

bool elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *header)
{
    size_t names_index;
    if (elf_getshdrstrndx(file->elf, &names_index) < 0 ||
        !gelf_getshdr(elf_getscn(file->elf, names_index), header))
        return false;
    struct span names = elf_file_section_bytes(file, header);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        if (gelf_getshdr(section, header) && elf_file_name_is(names, header->sh_name, name))
            return true;
    }
    return false;
}

struct span elf_file_section_bytes(const struct elf_file *file, const GElf_Shdr *header)
{
    return part_of(file->image, header->sh_offset,
                   header->sh_type == SHT_NOBITS ? 0 : header->sh_size);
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
