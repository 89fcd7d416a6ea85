#include "agent/unwind/uprobes.h"

#include "agent/unwind/step.h"

/* x86-64's trampoline pushes three words, makes a system call, pops two, and returns. arm64's is
 * one breakpoint, so a thread there is always at its start. */
#define AFTER_SYSTEM_CALL 13
#define AFTER_FIRST_POP 15

static void return_through(struct registers *registers, uint64_t slot, uint64_t address)
{
    register_set(registers, REGISTER_PC, address);
    register_set(registers, REGISTER_SP, slot + CALL_PUSHES);
    registers->after_call = true;
}

static bool holds_return_address(const struct unwind_input *input, uint64_t slot, uint64_t *address)
{
    struct position caller = {0};
    if (!stack_copy_word(&input->stack, slot, address))
        return false;
    return_through(&caller.registers, slot, *address);
    return position_locate(input, &caller);
}

/* The function has returned. Where to is on the kernel's list at first, and then on the stack. */
static void leave_trampoline(const struct unwind_input *input, struct registers *registers,
                             uint64_t offset)
{
    const struct capture_return_probe *pending = input->probes.pending;
    uint64_t sp = registers->value[REGISTER_SP], address;
    uint64_t slot = sp + (offset == AFTER_SYSTEM_CALL ? 2 * WORD
                          : offset == AFTER_FIRST_POP ? WORD
                                                      : 0);
    if (input->probes.count && offset <= AFTER_SYSTEM_CALL &&
        pending->slot + CALL_PUSHES - sp <= 3 * WORD)
        return_through(registers, pending->slot, pending->address);
    else if (offset >= AFTER_SYSTEM_CALL && holds_return_address(input, slot, &address))
        return_through(registers, slot, address);
}

/* x86-64's breakpoint leaves the counter one byte on. So does a push, but that buries the return
 * address. */
static bool is_at_breakpoint(const struct unwind_input *input, const struct registers *registers)
{
    struct position position = {.registers = *registers};
    uint64_t address;
    return input->is_in_kernel && position_locate(input, &position) &&
           position.address == position.rule.start + 1 &&
           holds_return_address(input, registers->value[REGISTER_SP], &address);
}

void undo_probe_in_progress(const struct unwind_input *input, struct registers *registers)
{
    const struct capture_probes *probes = &input->probes;
    uint64_t pc = registers->value[REGISTER_PC];
    if (probes->trampoline && pc - probes->trampoline < PROBE_TRAMPOLINE_SIZE)
        leave_trampoline(input, registers, pc - probes->trampoline);
    else if (probes->trampoline && probes->step_copy && pc - probes->step_copy <= INSTRUCTION_MAX)
        registers->value[REGISTER_PC] = probes->step_origin + (pc - probes->step_copy);
    else if (is_at_breakpoint(input, registers))
        registers->value[REGISTER_PC]--;
}
