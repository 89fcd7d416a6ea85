#include "agent/code/fde_index.h"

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

/* A record is its length, and then at least the distance to its CIE, which is zero in a CIE. */
static struct span record_at(struct span frames, uint64_t offset)
{
    uint64_t length = span_uint(frames, offset, 4);
    struct cursor cursor = cursor_at(frames, offset);
    return length < 4 ? (struct span){0} : cursor_take(&cursor, 4 + length);
}

/* Returns how the CIE's FDEs write their addresses. `has_data`: their instructions follow some. */
static uint8_t read_cie(struct span record, struct fde *fde, bool *has_data)
{
    struct cursor cie = cursor_at(record, 8);
    uint8_t version = cursor_uint(&cie, 1), encoding = DW_EH_PE_absptr;
    const char *letters =
        cie.left && memchr(cie.at, '\0', cie.left < 8 ? cie.left : 8) ? cursor_string(&cie) : "?";
    fde->code_alignment = cursor_varint(&cie);
    fde->data_alignment = cursor_signed_varint(&cie);
    fde->return_column = version == 1 ? cursor_uint(&cie, 1) : cursor_varint(&cie);
    *has_data = *letters == 'z';
    struct cursor data = cursor_over(*has_data ? cursor_blob(&cie) : (struct span){0});
    letters += *has_data;
    for (; *has_data && *letters && strchr("RLPS", *letters); letters++) {
        fde->is_signal_frame |= *letters == 'S';
        uint8_t form = *letters == 'S' ? 0 : cursor_uint(&data, 1);
        encoding = *letters == 'R' ? form : encoding;
        if (*letters == 'P')
            take_pointer(&data, form, 0);
    }
    /* What is left may only be arm64's marks, which have no data. */
    cie.failed |= data.failed || (version != 1 && version != 3) ||
                  letters[*has_data ? strspn(letters, "BG") : 0];
    fde->cie_program = cie;
    return encoding;
}

/* Fails for a CIE. */
static bool read_fde(const struct fde_index *index, uint64_t offset, struct fde *fde)
{
    struct span record = record_at(index->frames, offset);
    uint64_t back_to_cie = span_uint(record, 4, 4);
    struct span cie = record_at(index->frames, offset + 4 - back_to_cie);
    if (!back_to_cie || !cie.size)
        return false;
    *fde = (struct fde){.program = cursor_at(record, 8)};
    bool has_data;
    uint8_t encoding = read_cie(cie, fde, &has_data);
    fde->start = take_pointer(&fde->program, encoding, index->frames_address + offset + 8);
    fde->end = fde->start + take_pointer(&fde->program, encoding & 0x0f, 0);
    if (has_data)
        cursor_blob(&fde->program);
    return !fde->program.failed;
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
    uint64_t length;
    struct fde fde;
    for (uint64_t at = 0; (length = span_uint(index->frames, at, 4)); at += 4 + length)
        if (read_fde(index, at, &fde) && fde.start < fde.end)
            array_push(&index->built,
                       (struct fde_entry){(int32_t)(fde.start - index->base), (int32_t)at});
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

bool fde_index_find(const struct fde_index *index, uint64_t address, struct fde *fde)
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
    uint64_t record = table_address(index, low - 1, offsetof(struct fde_entry, fde));
    return read_fde(index, record - index->frames_address, fde) && fde->start <= address;
}
