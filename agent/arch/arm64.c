/* Debian's Capstone knows neither pointer authentication nor SVE, and all that we need of most
 * instructions is which registers they write, which their class tells. */
#include "agent/arch/arch.h"

#include <signal.h>
#include <sys/prctl.h>
#include <ucontext.h>

#define LENGTH 4
#define ZERO_OR_SP 31
#define VECTOR_GRANULES 46 /* the pseudo-register of rules for frames with SVE vectors */

#define NOP 0xd503201f
#define SYSTEM_CALL 0xd4000001
#define SELECT_SIGRETURN 0xd2801168 /* mov x8, #139 */

static uint32_t bits(uint32_t word, int high, int low)
{
    return word << (31 - high) >> (31 - high + low);
}

static int64_t signed_bits(uint32_t word, int high, int low)
{
    return (int32_t)(word << (31 - high)) >> (31 - high + low);
}

static bool matches(uint32_t word, uint32_t mask, uint32_t pattern)
{
    return (word & mask) == pattern;
}

/* For a field in which 31 means the zero register, not the stack pointer. */
static uint8_t general(uint32_t word, int low)
{
    return bits(word, low + 4, low) == ZERO_OR_SP ? REGISTER_NONE : bits(word, low + 4, low);
}

static void forget(struct instruction *out, uint8_t number)
{
    if (number != REGISTER_NONE)
        instruction_add(out, EFFECT_FORGET, REGISTER_NONE, REGISTER_NONE, 1u << number);
}

/* In bytes; zero without SVE. A job has the same as we do, unless it has asked for another. */
static int64_t vector_length(void)
{
    static int length;
    if (!length)
        length = prctl(PR_SVE_GET_VL);
    return length < 0 ? 0 : length & PR_SVE_VL_LEN_MASK;
}

/* Of a logical instruction with a 64-bit pattern: a run of ones, rotated. */
static int64_t logical_immediate(uint32_t word)
{
    uint64_t ones = UINT64_MAX >> (63 - bits(word, 15, 10)), turn = bits(word, 21, 16);
    return (int64_t)(ones >> turn | ones << (-turn & 63));
}

static void describe_immediate(uint32_t word, struct instruction *out)
{
    uint8_t to = bits(word, 4, 0), from = bits(word, 9, 5);
    int64_t half = (int64_t)bits(word, 20, 5) << 16 * bits(word, 21, 21);
    int64_t sum = (int64_t)bits(word, 21, 10) << 12 * bits(word, 22, 22);
    bool sets_flags = bits(word, 25, 24) == 1 ? bits(word, 29, 29) : bits(word, 30, 29) == 3;
    bool can_write_sp = bits(word, 25, 23) >= 2 && bits(word, 25, 23) <= 4 && !sets_flags;
    if (to == ZERO_OR_SP && !can_write_sp)
        return;
    if (matches(word, 0xbf800000, 0x91000000)) { /* add, sub */
        instruction_add(out, EFFECT_SET, to, from, bits(word, 30, 30) ? -sum : sum);
    } else if (matches(word, 0xffc00000, 0x92400000) && /* and */
               logical_immediate(word) == (int32_t)logical_immediate(word)) {
        instruction_add(out, EFFECT_MASK, to, general(word, 5), logical_immediate(word));
    } else if (matches(word, 0xffc00000, 0xd2800000) && half <= INT32_MAX) { /* movz */
        instruction_add(out, EFFECT_CONSTANT, to, REGISTER_NONE, half);
    } else if (matches(word, 0xffe00000, 0xf2a00000) && half <= INT32_MAX) { /* movk, lsl 16 */
        instruction_add(out, EFFECT_MASK, to, to, 0xffff); /* no frame is 4 GiB large */
        instruction_add(out, EFFECT_SET, to, to, half);
    } else {
        forget(out, to);
    }
}

static void describe_arithmetic(uint32_t word, struct instruction *out)
{
    uint8_t to = bits(word, 4, 0), from = bits(word, 9, 5), other = general(word, 16);
    bool can_write_sp = matches(word, 0x3fe00000, 0x0b200000); /* add or sub, extended */
    if (to == ZERO_OR_SP && !can_write_sp)
        return;
    if (matches(word, 0xffe0ffe0, 0xaa0003e0)) { /* mov */
        instruction_add(out, EFFECT_SET, to, other, 0);
    } else if (matches(word, 0xbfe0fc00, 0x8b206000) && other != to) {
        instruction_add(out, EFFECT_SET, to, from, 0);
        instruction_add(out, EFFECT_ADD, to, other, bits(word, 30, 30) ? -1 : 1);
    } else {
        forget(out, to);
    }
}

/* Those that give a general register. Math kernels write v30 all the time, and x30 never. */
static bool leaves_the_vector_unit(uint32_t word)
{
    static const uint32_t patterns[][2] = {
        {0x7f26fc00, 0x1e200000}, {0x7f26fc00, 0x1e240000}, /* fcvt */
        {0x7f27fc00, 0x1e260000}, {0x7f3e0000, 0x1e180000}, /* fmov; fcvt to fixed point */
        {0xbfe0ec00, 0x0e002c00},                           /* smov, umov */
        {0xff20e000, 0x0420e000}, {0xffe0f000, 0x04a05000}, /* cnt, inc, dec; rdvl */
        {0xff38c000, 0x25208000}, {0xff38f800, 0x25288800}, /* cntp; incp, decp */
        {0xff2ee000, 0x0520a000},                           /* last, clast */
    };
    for (size_t i = 0; i < sizeof(patterns) / sizeof(patterns[0]); i++)
        if (matches(word, patterns[i][0], patterns[i][1]))
            return true;
    return false;
}

static void describe_vector(uint32_t word, struct instruction *out)
{
    if (matches(word, 0xffe0f800, 0x04205000) && vector_length()) /* addvl */
        instruction_add(out, EFFECT_SET, bits(word, 4, 0), bits(word, 20, 16),
                        signed_bits(word, 10, 5) * vector_length());
    else if (matches(word, 0xffa0f000, 0x04205000)) /* addpl, and their streaming forms */
        forget(out, bits(word, 4, 0));
    else if (leaves_the_vector_unit(word))
        forget(out, general(word, 0));
}

enum indexing {
    INDEX_AFTER = 1,
    INDEX_BEFORE = 3
}; /* the other two leave the base as it is */

struct transfer {
    uint8_t base, indexing, count;
    uint8_t registers[2]; /* the general ones among those that are moved */
    bool is_load, is_whole;
    int64_t offset;
};

static void add_transfer(struct transfer transfer, struct instruction *out)
{
    int64_t start = transfer.indexing == INDEX_AFTER ? 0 : transfer.offset;
    bool base_is_loaded_first = transfer.count == 2 && transfer.registers[0] == transfer.base;
    for (int i = 0; i < transfer.count; i++) {
        int64_t which = i ^ base_is_loaded_first, offset = start + which * WORD;
        uint8_t number = transfer.registers[which];
        if (transfer.is_whole && transfer.is_load)
            instruction_add(out, EFFECT_LOAD, number, transfer.base, offset);
        else if (transfer.is_whole)
            instruction_add(out, EFFECT_STORE, transfer.base, number, offset);
        else if (transfer.is_load)
            forget(out, number);
    }
    if (transfer.indexing == INDEX_AFTER || transfer.indexing == INDEX_BEFORE)
        instruction_add(out, EFFECT_SET, transfer.base, transfer.base, transfer.offset);
}

static void describe_pair(uint32_t word, struct transfer transfer, struct instruction *out)
{
    uint32_t size = bits(word, 31, 30), is_vector = bits(word, 26, 26);
    transfer.count = is_vector ? 0 : 2;
    transfer.indexing = bits(word, 24, 23);
    transfer.is_load = bits(word, 22, 22);
    transfer.is_whole = size == 2;
    transfer.offset = signed_bits(word, 21, 15) * (4 << (is_vector ? size : size / 2));
    add_transfer(transfer, out);
}

static void describe_single(uint32_t word, struct transfer transfer, struct instruction *out)
{
    bool is_prefetch = bits(word, 31, 30) == 3 && bits(word, 23, 22) == 2;
    bool is_scaled = bits(word, 24, 24), is_by_register = !is_scaled && bits(word, 21, 21);
    transfer.count = !bits(word, 26, 26) && !is_prefetch;
    transfer.indexing = is_scaled || is_by_register ? 0 : bits(word, 11, 10);
    transfer.is_load = bits(word, 23, 22);
    transfer.is_whole = bits(word, 31, 30) == 3 && !is_by_register;
    transfer.offset = is_scaled ? (int64_t)bits(word, 21, 10) * WORD : signed_bits(word, 20, 12);
    add_transfer(transfer, out);
}

/* ld1, st4 and the like. */
static void describe_structures(uint32_t word, struct instruction *out)
{
    static const uint8_t vectors[16] = {4, 0, 4, 0, 3, 0, 3, 1, 2, 0, 2};
    uint8_t base = bits(word, 9, 5);
    if (matches(word, 0x01800000, 0x00800000) && general(word, 16) == REGISTER_NONE)
        instruction_add(out, EFFECT_SET, base, base,
                        vectors[bits(word, 15, 12)] * 8 << bits(word, 30, 30));
    else if (bits(word, 23, 23))
        forget(out, base);
}

static void describe_memory(uint32_t word, struct instruction *out)
{
    struct transfer transfer = {bits(word, 9, 5),
                                .registers = {general(word, 0), general(word, 10)}};
    if (matches(word, 0x3a000000, 0x28000000)) {
        describe_pair(word, transfer, out);
    } else if (matches(word, 0x3b200c00, 0x38200000)) { /* an atomic operation */
        forget(out, general(word, 0));
    } else if (matches(word, 0x3a000000, 0x38000000) && !matches(word, 0x01200400, 0x00200400)) {
        describe_single(word, transfer, out);
    } else if (matches(word, 0xbe000000, 0x0c000000)) {
        describe_structures(word, out);
    } else if (matches(word, 0x3b000000, 0x18000000)) { /* of a literal */
        forget(out, bits(word, 26, 26) ? REGISTER_NONE : general(word, 0));
    } else { /* exclusive, ordered or rarer still: any register that it names */
        forget(out, general(word, 0));
        forget(out, general(word, 16));
        forget(out, matches(word, 0x3f000000, 0x08000000) ? general(word, 10) : transfer.base);
    }
}

static void go_to(struct instruction *out, enum flow flow, uint64_t address, int64_t instructions)
{
    out->flow = flow;
    out->target_kind = TARGET_DIRECT;
    out->target = address + instructions * LENGTH;
}

static void add_return(struct instruction *out, uint8_t through)
{
    out->flow = FLOW_RETURN;
    instruction_add(out, EFFECT_SET, REGISTER_PC, through, 0);
}

/* Signing and authenticating have no effect here, since every return address is stripped. */
static void describe_control(uint32_t word, uint64_t address, struct instruction *out)
{
    if (matches(word, 0x7c000000, 0x14000000)) /* b, bl */
        go_to(out, word >> 31 ? FLOW_CALL : FLOW_JUMP, address, signed_bits(word, 25, 0));
    else if (matches(word, 0xff000000, 0x54000000) || matches(word, 0x7e000000, 0x34000000))
        go_to(out, FLOW_BRANCH, address, signed_bits(word, 23, 5)); /* b.cond, cbz */
    else if (matches(word, 0x7e000000, 0x36000000))                 /* tbz */
        go_to(out, FLOW_BRANCH, address, signed_bits(word, 18, 5));
    else if (matches(word, 0xfefff000, 0xd63f0000)) /* blr, blraa */
        out->flow = FLOW_CALL;
    else if (matches(word, 0xfffff000, 0xd65f0000)) /* ret, retaa */
        add_return(out, bits(word, 11, 11) ? REGISTER_RETURN : general(word, 5));
    else if (word == NOP)
        out->flow = FLOW_PADDING;
    else if (matches(word, 0xffffff7f, 0xd503245f) || matches(word, 0xffffffbf, 0xd503233f))
        out->flow = FLOW_ENTRY; /* bti c, paciasp */
    else if (word == SYSTEM_CALL)
        forget(out, REGISTER_RESULT);
    else if (matches(word, 0xffc00000, 0xd5000000)) /* hints, barriers, msr, mrs */
        forget(out, bits(word, 21, 21) ? general(word, 0) : REGISTER_NONE);
    else
        out->flow = FLOW_STOP;
    if (out->flow == FLOW_CALL)
        instruction_add(out, EFFECT_CALL, REGISTER_NONE, REGISTER_NONE, 0);
}

static uint32_t word_at(struct span bytes, int64_t offset)
{
    return offset < 0 ? 0 : span_uint(bytes, offset, LENGTH);
}

/* The linker's stubs, which have no rules: each of their instructions counts as the whole. `start`
 * is the offset of an `adrp x16`, and `address` its address. Returns the stub's length, or zero. */
static int64_t describe_stub(struct span bytes, int64_t start, uint64_t address,
                             struct instruction *out)
{
    enum {
        PUSH_X16_X30 = 0xa9bf7bf0,
        AUTHENTICATE_X17 = 0xd503219f,
        JUMP_X16 = 0xd61f0200,
        JUMP_X17 = 0xd61f0220,
    };
    uint32_t words[5];
    for (int64_t i = 0; i < 5; i++)
        words[i] = word_at(bytes, start + i * LENGTH);
    uint64_t page =
        (address / 4096 + signed_bits(words[0], 23, 5) * 4 + bits(words[0], 30, 29)) * 4096;
    if (matches(words[1], 0xffc003ff, 0x91000210) && words[2] == JUMP_X16) {
        go_to(out, FLOW_JUMP, page + bits(words[1], 21, 10), 0); /* beyond a branch's reach */
        return 3L * LENGTH;
    }
    int64_t last = words[3] == AUTHENTICATE_X17 ? 4 : 3;
    if (!matches(words[1], 0xffc003ff, 0xf9400211) || words[last] != JUMP_X17)
        return 0;
    if (word_at(bytes, start - LENGTH) == PUSH_X16_X30) /* the PLT's head, for lazy binding */
        instruction_add(out, EFFECT_SET, REGISTER_SP, REGISTER_SP, 2L * WORD);
    add_return(out, REGISTER_RETURN);
    out->target_kind = TARGET_POINTER;
    out->target = page + (uint64_t)bits(words[1], 21, 10) * WORD;
    return (last + 1) * LENGTH;
}

static bool is_in_stub(struct span bytes, int64_t at, uint64_t address, struct instruction *out)
{
    for (int64_t back = 0; back < INSTRUCTION_CONTEXT; back += LENGTH) {
        struct instruction stub = {.length = LENGTH};
        if (matches(word_at(bytes, at - back), 0x9f00001f, 0x90000010) &&
            describe_stub(bytes, at - back, address - back, &stub) > back) {
            *out = stub;
            return true;
        }
    }
    return false;
}

bool arch_decode(struct span bytes, size_t at, uint64_t address, struct instruction *instruction)
{
    uint32_t word = word_at(bytes, (int64_t)at);
    *instruction = (struct instruction){.length = LENGTH};
    if (address % LENGTH || matches(word, 0x9e000000, 0))
        return false;
    if (is_in_stub(bytes, (int64_t)at, address, instruction))
        return true;
    if (matches(word, 0x1c000000, 0x10000000))
        describe_immediate(word, instruction);
    else if (matches(word, 0x1c000000, 0x14000000))
        describe_control(word, address, instruction);
    else if (matches(word, 0x0a000000, 0x08000000))
        describe_memory(word, instruction);
    else if (matches(word, 0x0e000000, 0x0a000000))
        describe_arithmetic(word, instruction);
    else
        describe_vector(word, instruction);
    return true;
}

bool arch_decode_call_before(struct span bytes, uint64_t address, struct instruction *call)
{
    return bytes.size == LENGTH && arch_decode(bytes, 0, address - LENGTH, call) &&
           call->flow == FLOW_CALL;
}

/* The kernel itself refuses what it cannot step, but it simulates a call without its shadow. */
bool arch_can_probe(struct span bytes, bool has_shadow_stack)
{
    struct instruction found;
    return arch_decode(bytes, 0, 0, &found) && found.flow != FLOW_STOP &&
           !(found.flow == FLOW_CALL && has_shadow_stack);
}

bool arch_emulates(struct span bytes, const struct instruction *instruction)
{
    bool is_adr = matches(word_at(bytes, 0), 0x1f000000, 0x10000000);
    return is_adr || instruction->flow == FLOW_BRANCH || instruction->flow == FLOW_JUMP ||
           instruction->flow == FLOW_CALL;
}

bool arch_is_system_call(struct span bytes)
{
    return word_at(bytes, 0) == SYSTEM_CALL;
}

uint64_t arch_strip_signature(uint64_t address)
{
    /* The processor knows which bits those are. One without signatures takes this for a nop. */
    register uint64_t link __asm__("x30") = address;
    __asm__("xpaclri" : "+r"(link));
    return link;
}

bool arch_fixed_register(uint64_t number, uint64_t *value)
{
    *value = vector_length() / 8;
    return number == VECTOR_GRANULES && *value;
}

size_t arch_signal_frame(struct span bytes, size_t at)
{
    for (int64_t start = (int64_t)at - 2L * LENGTH; start <= (int64_t)at; start += LENGTH)
        if (word_at(bytes, start) == SELECT_SIGRETURN &&
            word_at(bytes, start + LENGTH) == SYSTEM_CALL)
            return sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext.regs);
    return 0;
}
