#include "agent/unwind/fde_rules.h"

#include "agent/unwind/machine.h"

#include <dwarf.h>

#define RECORD_MAX (256 << 10)
#define REGISTER_NUMBER_MAX 255
#define REMEMBERED_MAX 64
#define NAMES "\0.eh_frame"

/* An ELF file with nothing but a CIE and an FDE. */
struct image {
    Elf64_Ehdr header;
    Elf64_Shdr sections[3];
    char names[16];
    uint8_t frames[];
};

struct fde_rules {
    Elf *elf;
    Dwarf_CFI *cfi;
    struct image *image;
};

/* A register, a number, a block, or that many bytes. */
static const char *operands_of(uint8_t opcode)
{
    static const char *const operands[DW_CFA_advance_loc] = {
        [DW_CFA_nop] = "",
        [DW_CFA_advance_loc1] = "1",
        [DW_CFA_advance_loc2] = "2",
        [DW_CFA_advance_loc4] = "4",
        [DW_CFA_offset_extended] = "rn",
        [DW_CFA_restore_extended] = "r",
        [DW_CFA_undefined] = "r",
        [DW_CFA_same_value] = "r",
        [DW_CFA_register] = "rr",
        [DW_CFA_remember_state] = "",
        [DW_CFA_restore_state] = "",
        [DW_CFA_def_cfa] = "rn",
        [DW_CFA_def_cfa_register] = "r",
        [DW_CFA_def_cfa_offset] = "n",
        [DW_CFA_def_cfa_expression] = "b",
        [DW_CFA_expression] = "rb",
        [DW_CFA_offset_extended_sf] = "rn",
        [DW_CFA_def_cfa_sf] = "rn",
        [DW_CFA_def_cfa_offset_sf] = "n",
        [DW_CFA_val_offset] = "rn",
        [DW_CFA_val_offset_sf] = "rn",
        [DW_CFA_val_expression] = "rb",
        [DW_CFA_GNU_window_save] = "",
        [DW_CFA_GNU_args_size] = "n",
        [DW_CFA_GNU_negative_offset_extended] = "rn",
    };
    return opcode < DW_CFA_advance_loc        ? operands[opcode]
           : (opcode & 0xc0) == DW_CFA_offset ? "n"
                                              : "";
}

/* Returns whether the instructions at the cursor are within reason. */
static bool check_program(struct cursor program)
{
    for (int remembered = 0; program.left;) {
        uint8_t opcode = cursor_uint(&program, 1);
        const char *operand = operands_of(opcode);
        remembered +=
            (opcode == DW_CFA_remember_state) - (opcode == DW_CFA_restore_state && remembered);
        if (!operand || remembered > REMEMBERED_MAX)
            return false;
        for (; *operand; operand++) {
            if (*operand == 'b')
                cursor_blob(&program);
            else if (*operand != 'r' && *operand != 'n')
                cursor_take(&program, *operand - '0');
            else if (cursor_varint(&program) > REGISTER_NUMBER_MAX && *operand == 'r')
                return false;
        }
    }
    return !program.failed;
}

static struct image *copy_records(const struct fde *fde)
{
    size_t size = fde->cie.size + fde->bytes.size;
    struct image *image = alloc_zeroed(sizeof(*image) + size);
    *image = (struct image){
        .header = {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
                               EV_CURRENT},
                   .e_machine = MACHINE_ELF,
                   .e_shoff = offsetof(struct image, sections),
                   .e_shentsize = sizeof(Elf64_Shdr),
                   .e_shnum = COUNT_OF(image->sections),
                   .e_shstrndx = 2},
        .sections[1] = {.sh_name = 1,
                        .sh_type = SHT_PROGBITS,
                        .sh_addr = fde->address - fde->cie.size,
                        .sh_offset = offsetof(struct image, frames),
                        .sh_size = size},
        .sections[2] = {.sh_type = SHT_STRTAB,
                        .sh_offset = offsetof(struct image, names),
                        .sh_size = sizeof(NAMES)},
        .names = NAMES,
    };
    /* Each begins with its length, and its distance from its CIE. */
    const uint32_t cie_head[] = {fde->cie.size - 4, 0},
                   fde_head[] = {fde->bytes.size - 4, fde->cie.size + 4};
    memcpy(memcpy(image->frames, fde->cie.data, fde->cie.size), cie_head, sizeof(cie_head));
    memcpy(memcpy(image->frames + fde->cie.size, fde->bytes.data, fde->bytes.size), fde_head,
           sizeof(fde_head));
    return image;
}

struct fde_rules *fde_rules_create(const struct fde *fde)
{
    if (fde->cie.size > RECORD_MAX || fde->bytes.size > RECORD_MAX)
        return NULL;
    struct fde_rules *rules = alloc_zeroed(sizeof(*rules));
    rules->image = copy_records(fde);
    struct span frames = {rules->image->frames, rules->image->sections[1].sh_size};
    struct fde copy;
    if (fde_read(frames, rules->image->sections[1].sh_addr, fde->cie.size, &copy) &&
        check_program(copy.cie_program) && check_program(copy.program)) {
        rules->elf = elf_memory((char *)rules->image, sizeof(struct image) + frames.size);
        rules->cfi = rules->elf ? dwarf_getcfi_elf(rules->elf) : NULL;
    }
    if (rules->cfi)
        return rules;
    fde_rules_destroy(rules);
    return NULL;
}

void fde_rules_destroy(struct fde_rules *rules)
{
    if (!rules)
        return;
    dwarf_cfi_end(rules->cfi);
    elf_end(rules->elf);
    free(rules->image);
    free(rules);
}

Dwarf_Frame *fde_rules_frame(const struct fde_rules *rules, uint64_t address)
{
    Dwarf_Frame *frame;
    return rules && dwarf_cfi_addrframe(rules->cfi, address, &frame) == 0 ? frame : NULL;
}
