#include "agent/unwind/fde_index.h"

#include <dwarf.h>

#define HEADER_TABLE_ENCODING (DW_EH_PE_datarel | DW_EH_PE_sdata4)

/* `address` is where the field itself lies. */
static uint64_t take_pointer(struct cursor *cursor, uint8_t encoding, uint64_t address)
{
    uint64_t base = (encoding & 0x70) == DW_EH_PE_pcrel ? address : 0;
    switch (encoding & 0x0f) {
    case DW_EH_PE_udata4:
        return base + cursor_uint(cursor, 4);
    case DW_EH_PE_sdata4:
        return base + (int32_t)cursor_uint(cursor, 4);
    case DW_EH_PE_absptr:
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return base + cursor_uint(cursor, 8);
    default:
        cursor->failed = true;
        return 0;
    }
}

/* How the FDEs of the CIE at `offset` write their addresses. */
static uint8_t address_encoding(const struct fde_index *index, uint64_t offset)
{
    struct cursor cie = cursor_at(index->frames, offset);
    cursor_take(&cie, 9); /* length, id and version */
    const char *augmentation = cursor_string(&cie);
    if (!augmentation || *augmentation != 'z')
        return DW_EH_PE_absptr;
    for (int i = 0; i < 4; i++)
        cursor_varint(&cie); /* two alignments, the return column, and the data's length */
    for (const char *letter = augmentation + 1; *letter; letter++) {
        if (*letter == 'R')
            return cursor_uint(&cie, 1);
        if (*letter == 'L')
            cursor_uint(&cie, 1);
        if (*letter == 'P')
            take_pointer(&cie, cursor_uint(&cie, 1), 0);
    }
    return DW_EH_PE_absptr;
}

/* Fails for a CIE. */
static bool read_fde(const struct fde_index *index, uint64_t offset, uint64_t *start, uint64_t *end)
{
    struct cursor fde = cursor_at(index->frames, offset);
    cursor_take(&fde, 4);
    uint64_t back_to_cie = cursor_uint(&fde, 4);
    if (!back_to_cie)
        return false;
    uint8_t encoding = address_encoding(index, offset + 4 - back_to_cie);
    *start = take_pointer(&fde, encoding, index->frames_address + offset + 8);
    *end = *start + take_pointer(&fde, encoding & 0x0f, 0);
    return !fde.failed;
}

static bool use_linker_table(struct fde_index *index, const struct elf_file *file)
{
    const GElf_Phdr *segment = elf_file_segment(file, PT_GNU_EH_FRAME);
    if (!segment)
        return false;
    index->base = segment->p_vaddr;
    struct cursor header = cursor_over(elf_file_bytes_at(file, index->base));
    uint8_t version = cursor_uint(&header, 1);
    uint8_t frames_encoding = cursor_uint(&header, 1);
    uint8_t count_encoding = cursor_uint(&header, 1);
    uint8_t table_encoding = cursor_uint(&header, 1);
    index->frames_address = take_pointer(&header, frames_encoding, index->base + 4);
    index->frames = elf_file_bytes_at(file, index->frames_address);
    uint64_t count = (uint32_t)take_pointer(&header, count_encoding, 0);
    index->table = cursor_take(&header, count * sizeof(struct fde_entry));
    return version == 1 && table_encoding == HEADER_TABLE_ENCODING && !header.failed;
}

static int by_function(const void *left, const void *right)
{
    const struct fde_entry *a = left, *b = right;
    return COMPARE(a->function, b->function);
}

/* Static programs have no table. */
static void build_table(struct fde_index *index, const struct elf_file *file)
{
    *index = (struct fde_index){0};
    GElf_Shdr section;
    if (!elf_file_section(file, ".eh_frame", &section))
        return;
    index->frames = elf_file_section_bytes(file, &section);
    index->base = index->frames_address = section.sh_addr;
    uint64_t length, start, end;
    for (uint64_t at = 0; (length = span_uint(index->frames, at, 4)); at += 4 + length)
        if (read_fde(index, at, &start, &end) && start < end)
            array_push(&index->built,
                       (struct fde_entry){(int32_t)(start - index->base), (int32_t)at});
    array_sort(&index->built, by_function);
    index->table = (struct span){(const uint8_t *)index->built.items,
                                 index->built.count * sizeof(struct fde_entry)};
}

void fde_index_init(struct fde_index *index, const struct elf_file *file)
{
    *index = (struct fde_index){0};
    if (!use_linker_table(index, file))
        build_table(index, file);
}

void fde_index_deinit(struct fde_index *index)
{
    array_deinit(&index->built);
}

static uint64_t table_address(const struct fde_index *index, size_t entry, size_t field)
{
    return index->base +
           (int32_t)span_uint(index->table, entry * sizeof(struct fde_entry) + field, 4);
}

bool fde_index_find(const struct fde_index *index, uint64_t address, uint64_t *start, uint64_t *end)
{
    size_t low = 0, high = index->table.size / sizeof(struct fde_entry);
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (table_address(index, middle, offsetof(struct fde_entry, function)) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    if (!low)
        return false;
    uint64_t fde = table_address(index, low - 1, offsetof(struct fde_entry, fde));
    return read_fde(index, fde - index->frames_address, start, end) && *start <= address;
}
