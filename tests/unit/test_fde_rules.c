/* Our reading of `.eh_frame`, against libdw's and on expressions of our own. */
#include "tests/unit/support.h"

#include "agent/unwind/fde_evaluate.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <link.h>

#define STRIDE 5 /* bytes */

struct counts {
    uint64_t addresses, expressions, throughout;
};

static void compare_register(Dwarf_Frame *frame, int number, const struct register_rule *rule)
{
    Dwarf_Op room[3], *ops;
    size_t count;
    assert_int_equal(dwarf_frame_register(frame, number, room, &ops, &count), 0);
    bool is_offset = count && ops == room && ops[0].atom == DW_OP_call_frame_cfa;
    assert_int_equal(!count, rule->recovery <= RECOVER_NEVER);
    assert_int_equal(is_offset, rule->recovery == RECOVER_AT_OFFSET);
    if (is_offset)
        assert_int_equal(count > 1 ? ops[1].number : 0, rule->number);
    if (rule->recovery == RECOVER_FROM_REGISTER)
        assert_int_equal(ops[0].number, rule->number);
}

static void compare_rules(Dwarf_Frame *frame, const struct fde *fde, const struct fde_rules *row)
{
    Dwarf_Op *cfa;
    size_t count;
    bool is_signal_frame;
    assert_int_equal(dwarf_frame_info(frame, NULL, NULL, &is_signal_frame), fde->return_column);
    assert_int_equal(is_signal_frame, fde->is_signal_frame);
    assert_int_equal(dwarf_frame_cfa(frame, &cfa, &count), 0);
    assert_int_equal(count == 1 && cfa->atom == DW_OP_bregx, !row->cfa_expression.data);
    if (!row->cfa_expression.data) {
        assert_int_equal(cfa->number, row->cfa_register);
        assert_int_equal(cfa->number2, row->cfa_offset);
    }
    for (int number = 0; number < REGISTER_COUNT; number++)
        if (number != REGISTER_SP) /* for which libdw has a rule of its own */
            compare_register(frame, number, &row->of[number]);
}

static int compare_library(struct dl_phdr_info *library, size_t size, void *context)
{
    (void)size;
    struct counts *counts = context;
    AUTO_CLOSE int fd = open(library->dlpi_name, O_RDONLY | O_CLOEXEC);
    struct elf_file *file = fd < 0 ? NULL : elf_file_open(fd);
    GElf_Shdr text;
    if (!file || !elf_file_section(file, ".text", &text)) {
        elf_file_destroy(file);
        return 0;
    }
    struct fde_index index;
    fde_index_init(&index, file);
    Dwarf_CFI *cfi = dwarf_getcfi_elf(elf_file_handle(file));
    for (uint64_t at = 0; at < text.sh_addr + text.sh_size; at += STRIDE) {
        struct fde fde;
        struct fde_rules row;
        AUTO_FREE Dwarf_Frame *frame = NULL;
        if (dwarf_cfi_addrframe(cfi, at, &frame) != 0)
            continue;
        assert_true(fde_index_find(&index, at, &fde) && at < fde.end);
        assert_true(fde_rules_at(&fde, at, &row));
        compare_rules(frame, &fde, &row);
        Dwarf_Addr first, end;
        dwarf_frame_info(frame, &first, &end, NULL);
        assert_true(!row.hold_throughout || (first <= fde.start && end >= fde.end));
        counts->addresses++;
        counts->expressions += row.cfa_expression.data != NULL;
        counts->throughout += row.hold_throughout;
    }
    dwarf_cfi_end(cfi);
    fde_index_deinit(&index);
    elf_file_destroy(file);
    return 0;
}

TEST(the_rules_of_every_library_here_are_those_that_libdw_finds)
{
    struct counts counts = {0};
    dl_iterate_phdr(compare_library, &counts);
    print_message("%lu addresses, %lu with expressions\n", counts.addresses, counts.expressions);
    assert_true(counts.addresses > 100000 && counts.throughout > 1000);
}

/* Zero if it gives none. */
static uint64_t frame_pointer_by(const uint8_t *expression, size_t size)
{
    static const uint64_t words[] = {11, 22, 33, 44};
    struct stack_copy stack = {0x1000, {(const uint8_t *)words, sizeof(words)}};
    struct fde_rules row = {.cfa_register = REGISTER_SP, .cfa_offset = 16};
    row.of[REGISTER_RETURN] = (struct register_rule){RECOVER_AT_OFFSET, .number = -8};
    row.of[REGISTER_FP] =
        (struct register_rule){RECOVER_AS_EXPRESSION, size, .expression = expression};
    struct registers callee = {0}, caller;
    register_set(&callee, REGISTER_SP, 0x1000);
    register_set(&callee, 1, 0x1020);
    assert_true(fde_evaluate(&row, REGISTER_RETURN, &stack, &callee, &caller));
    assert_int_equal(caller.value[REGISTER_PC], 22);
    return register_is_known(&caller, REGISTER_FP) ? caller.value[REGISTER_FP] : 0;
}

#define GIVES(result, ...)                                                                         \
    assert_int_equal(frame_pointer_by((uint8_t[]){__VA_ARGS__}, sizeof((uint8_t[]){__VA_ARGS__})), \
                     result)

TEST(expressions_begin_with_the_cfa_and_fail_on_what_is_not_known)
{
    GIVES(33, DW_OP_deref);
    GIVES(44, DW_OP_breg1, 0x78 /* -8 */, DW_OP_deref);
    GIVES(0x1020 - 200, DW_OP_bregx, 1, 0xb8, 0x7e);
    GIVES(0x1000, DW_OP_const4s, 0xe0, 0xff, 0xff, 0xff, DW_OP_and);
    GIVES(0x1010 + 0xe0, DW_OP_const1u, 0xe0, DW_OP_plus);
    GIVES(0x1010 + 128, DW_OP_plus_uconst, 0x80, 1);
    GIVES(0, DW_OP_breg2, 0);
    GIVES(0, DW_OP_breg1, 0, DW_OP_deref);
    GIVES(0, DW_OP_const2u, 1);
    GIVES(0, DW_OP_drop);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_rules_of_every_library_here_are_those_that_libdw_finds),
        cmocka_unit_test(expressions_begin_with_the_cfa_and_fail_on_what_is_not_known),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
