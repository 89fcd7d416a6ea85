#include "tests/fuzz/arm64_decoder.h"

#include "tests/fuzz/fuzz.h"

#include <elf.h>
#include <signal.h>
#include <sys/prctl.h>
#include <ucontext.h>

/* A second copy, under other names, and without the two things that only arm64 itself has. */
// NOLINTBEGIN(bugprone-reserved-identifier,bugprone-suspicious-include)
#ifndef __aarch64__
#define __aarch64__ 1
#define __asm__(...)
#define regs gregs
#define arch_decode arm64_decode
#define arch_decode_call_before arm64_decode_call_before
#define arch_can_probe arm64_can_probe
#define arch_emulates arm64_emulates
#define arch_is_system_call arm64_is_system_call
#define arch_strip_signature arm64_strip_signature
#define arch_fixed_register arm64_fixed_register
#define arch_signal_frame arm64_signal_frame
#include "agent/arch/arm64.c"
#endif
// NOLINTEND(bugprone-reserved-identifier,bugprone-suspicious-include)

#include "tests/fuzz/instruction_check.h"

void arm64_check_decoding(struct span code)
{
    check_decoding(code, INSTRUCTION_MAX);
}
