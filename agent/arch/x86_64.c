#include "agent/arch/arch.h"

#include <Zydis/Zydis.h>

#define DIRECT_CALL_LENGTH 5
#define PUSH 0x50 /* and a register's number */
#define NOP 0x90

struct decoded {
    ZydisDecodedInstruction instruction;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

/* For a whole general register. */
static uint8_t number_of(ZydisRegister name)
{
    static const uint8_t numbers[] = {0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15};
    return name >= ZYDIS_REGISTER_RAX && name <= ZYDIS_REGISTER_R15
               ? numbers[name - ZYDIS_REGISTER_RAX]
               : REGISTER_NONE;
}

static uint8_t register_operand(const ZydisDecodedOperand *operand)
{
    return operand->type == ZYDIS_OPERAND_TYPE_REGISTER ? number_of(operand->reg.value)
                                                        : REGISTER_NONE;
}

/* The base of an operand of the form [base + displacement]. */
static uint8_t base_operand(const ZydisDecodedOperand *operand)
{
    bool plain =
        operand->type == ZYDIS_OPERAND_TYPE_MEMORY && operand->mem.index == ZYDIS_REGISTER_NONE &&
        operand->mem.segment != ZYDIS_REGISTER_FS && operand->mem.segment != ZYDIS_REGISTER_GS;
    return plain ? number_of(operand->mem.base) : REGISTER_NONE;
}

static void add_pop(struct instruction *out, uint8_t to, int64_t size)
{
    if (to != REGISTER_NONE)
        instruction_add(out, EFFECT_LOAD, to, REGISTER_SP, 0);
    if (to != REGISTER_SP)
        instruction_add(out, EFFECT_SET, REGISTER_SP, REGISTER_SP, size);
}

static bool describe_move(const ZydisDecodedOperand *operands, struct instruction *out)
{
    uint8_t to = register_operand(&operands[0]), from = register_operand(&operands[1]);
    if (to != REGISTER_NONE && from != REGISTER_NONE)
        return instruction_add(out, EFFECT_SET, to, from, 0);
    if (to != REGISTER_NONE && base_operand(&operands[1]) != REGISTER_NONE)
        return instruction_add(out, EFFECT_LOAD, to, base_operand(&operands[1]),
                               operands[1].mem.disp.value);
    if (from != REGISTER_NONE && base_operand(&operands[0]) != REGISTER_NONE)
        return instruction_add(out, EFFECT_STORE, base_operand(&operands[0]), from,
                               operands[0].mem.disp.value);
    return false;
}

static bool describe_sum(const ZydisDecodedOperand *operands, int sign, struct instruction *out)
{
    uint8_t to = register_operand(&operands[0]), from = register_operand(&operands[1]);
    if (to != REGISTER_NONE && operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE &&
        operands[1].imm.value.s != INT32_MIN)
        return instruction_add(out, EFFECT_SET, to, to, sign * operands[1].imm.value.s);
    return to == REGISTER_SP && from != REGISTER_NONE &&
           instruction_add(out, EFFECT_ADD, to, from, sign);
}

/* The instructions that build and take down frames. Returns false for any other. */
static bool describe_frame_work(const struct decoded *decoded, struct instruction *out)
{
    const ZydisDecodedOperand *operands = decoded->operands;
    uint8_t first = register_operand(&operands[0]);
    if (decoded->instruction.operand_width != 64)
        return false;
    switch (decoded->instruction.mnemonic) {
    case ZYDIS_MNEMONIC_PUSH:
    case ZYDIS_MNEMONIC_PUSHFQ:
        instruction_add(out, EFFECT_STORE, REGISTER_SP,
                        decoded->instruction.operand_count_visible ? first : REGISTER_NONE, -WORD);
        return instruction_add(out, EFFECT_SET, REGISTER_SP, REGISTER_SP, -WORD);
    case ZYDIS_MNEMONIC_POP:
    case ZYDIS_MNEMONIC_POPFQ:
        add_pop(out, decoded->instruction.operand_count_visible ? first : REGISTER_NONE, WORD);
        return true;
    case ZYDIS_MNEMONIC_LEAVE:
        instruction_add(out, EFFECT_SET, REGISTER_SP, REGISTER_FP, WORD);
        return instruction_add(out, EFFECT_LOAD, REGISTER_FP, REGISTER_FP, 0);
    case ZYDIS_MNEMONIC_MOV:
        return describe_move(operands, out);
    case ZYDIS_MNEMONIC_LEA:
        return instruction_add(out, EFFECT_SET, first, base_operand(&operands[1]),
                               operands[1].mem.disp.value);
    case ZYDIS_MNEMONIC_ADD:
        return describe_sum(operands, 1, out);
    case ZYDIS_MNEMONIC_SUB:
        return describe_sum(operands, -1, out);
    case ZYDIS_MNEMONIC_AND:
        return first != REGISTER_NONE && operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE &&
               instruction_add(out, EFFECT_MASK, first, first, operands[1].imm.value.s);
    default:
        return false;
    }
}

static void forget_written(const struct decoded *decoded, struct instruction *out)
{
    uint32_t mask = decoded->instruction.mnemonic == ZYDIS_MNEMONIC_SYSCALL; /* its result */
    for (unsigned i = 0; i < decoded->instruction.operand_count; i++) {
        const ZydisDecodedOperand *operand = &decoded->operands[i];
        if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER ||
            !(operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
            continue;
        uint8_t number = number_of(
            ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, operand->reg.value));
        if (number != REGISTER_NONE)
            mask |= 1u << number;
    }
    if (mask)
        instruction_add(out, EFFECT_FORGET, REGISTER_NONE, REGISTER_NONE, mask);
}

static void find_target(const struct decoded *decoded, uint64_t address, struct instruction *out)
{
    const ZydisDecodedOperand *operand = &decoded->operands[0];
    uint64_t next = address + decoded->instruction.length;
    if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && operand->imm.is_relative) {
        out->target_kind = TARGET_DIRECT;
        out->target = next + operand->imm.value.u;
    } else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
               operand->mem.base == ZYDIS_REGISTER_RIP) {
        out->target_kind = TARGET_POINTER;
        out->target = next + operand->mem.disp.value;
    }
}

static enum flow plain_flow(ZydisMnemonic mnemonic)
{
    switch (mnemonic) {
    case ZYDIS_MNEMONIC_NOP:
        return FLOW_PADDING;
    case ZYDIS_MNEMONIC_ENDBR64:
        return FLOW_ENTRY;
    case ZYDIS_MNEMONIC_INT3:
    case ZYDIS_MNEMONIC_HLT:
    case ZYDIS_MNEMONIC_UD0:
    case ZYDIS_MNEMONIC_UD1:
    case ZYDIS_MNEMONIC_UD2:
        return FLOW_STOP;
    default:
        return FLOW_NEXT;
    }
}

static void describe(const struct decoded *decoded, uint64_t address, struct instruction *out)
{
    const ZydisDecodedInstruction *instruction = &decoded->instruction;
    switch (instruction->meta.category) {
    case ZYDIS_CATEGORY_CALL:
        find_target(decoded, address, out);
        out->flow = FLOW_CALL;
        instruction_add(out, EFFECT_CALL, REGISTER_NONE, REGISTER_NONE, 0);
        break;
    case ZYDIS_CATEGORY_COND_BR:
        find_target(decoded, address, out);
        out->flow = out->target_kind == TARGET_DIRECT ? FLOW_BRANCH : FLOW_NEXT;
        forget_written(decoded, out);
        break;
    case ZYDIS_CATEGORY_UNCOND_BR:
        find_target(decoded, address, out);
        out->flow = out->target_kind == TARGET_DIRECT    ? FLOW_JUMP
                    : out->target_kind == TARGET_POINTER ? FLOW_RETURN
                                                         : FLOW_STOP;
        break;
    case ZYDIS_CATEGORY_RET:
        out->flow = instruction->opcode == 0xc3 ? FLOW_RETURN : FLOW_STOP;
        break;
    default:
        out->flow = plain_flow(instruction->mnemonic);
        if (!describe_frame_work(decoded, out))
            forget_written(decoded, out);
    }
    if (out->flow == FLOW_RETURN)
        add_pop(out, REGISTER_PC, WORD);
}

bool arch_decode(struct span bytes, size_t at, uint64_t address, struct instruction *instruction)
{
    bytes = (struct span){bytes.data + at, bytes.size - at};
    ZydisDecoder decoder;
    struct decoded decoded;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    /* Zeros decode, as an addition, but they are what lies beyond the end of the code. */
    if (bytes.size == 0 || (bytes.size >= 2 && span_uint(bytes, 0, 2) == 0) ||
        !ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes.data, bytes.size, &decoded.instruction,
                                             decoded.operands)))
        return false;
    *instruction = (struct instruction){.length = decoded.instruction.length};
    describe(&decoded, address, instruction);
    return true;
}

static bool is_call_of_length(struct span bytes, uint64_t address, size_t length,
                              struct instruction *call)
{
    if (length > bytes.size)
        return false;
    size_t at = bytes.size - length;
    uint8_t opcode = bytes.data[at];
    return (opcode == 0xe8 || opcode == 0xff) && arch_decode(bytes, at, address - length, call) &&
           call->flow == FLOW_CALL && call->length == length;
}

bool arch_decode_call_before(struct span bytes, uint64_t address, struct instruction *call)
{
    /* A prefix picks another register but never changes the length, so we start at the opcode. */
    if (is_call_of_length(bytes, address, DIRECT_CALL_LENGTH, call))
        return true;
    for (size_t length = CALL_MAX; length >= 2; length--)
        if (is_call_of_length(bytes, address, length, call))
            return true;
    return false;
}

/* Some kernels take a vector instruction for the jump that has its opcode, and an exchange with a
 * prefix for a NOP. Some replace a long NOP with a call, or emulate a call without its shadow. No
 * signal is delivered during a step, so the instruction must be a brief one. */
bool arch_can_probe(struct span bytes, bool has_shadow_stack)
{
    ZydisDecoder decoder;
    ZydisDecodedInstruction found;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    if (!ZYAN_SUCCESS(
            ZydisDecoderDecodeInstruction(&decoder, NULL, bytes.data, bytes.size, &found)))
        return false;
    ZydisInstructionCategory category = found.meta.category;
    return found.encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY &&
           category != ZYDIS_CATEGORY_SYSCALL && category != ZYDIS_CATEGORY_STRINGOP &&
           plain_flow(found.mnemonic) != FLOW_STOP &&
           !(found.mnemonic == ZYDIS_MNEMONIC_NOP && found.length >= DIRECT_CALL_LENGTH) &&
           !(found.opcode == NOP && found.length > 1) &&
           !(category == ZYDIS_CATEGORY_CALL && has_shadow_stack);
}

bool arch_emulates(struct span bytes, const struct instruction *instruction)
{
    uint8_t opcode = bytes.data[instruction->length - 1];
    bool is_push = (opcode & ~7) == PUSH && (instruction->length == 1 ||
                                             (instruction->length == 2 && bytes.data[0] == 0x41));
    return is_push || bytes.data[0] == NOP || instruction->target_kind == TARGET_DIRECT;
}

bool arch_is_system_call(struct span bytes)
{
    return span_uint(bytes, 0, 2) == 0x050f;
}

uint64_t arch_strip_signature(uint64_t address)
{
    return address;
}

bool arch_fixed_register(uint64_t number, uint64_t *value)
{
    (void)number;
    *value = 0;
    return false;
}

size_t arch_signal_frame(struct span bytes, size_t at)
{
    (void)bytes, (void)at;
    return 0; /* the C library's has rules */
}
