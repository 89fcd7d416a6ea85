// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* Asks the kernel to name one of its addresses. Reading /proc/kallsyms instead would cost more
 * than a minute of sampling does, and would miss modules that are loaded later. */
#pragma once

#include "capture.h"
#include "kernel.h"

__u64 symbol_address;
char symbol_text[CAPTURE_SYMBOL_SIZE]; /* "name+0xOFFSET/0xSIZE [module]" */

/* Never attached: the agent runs it for each new address. */
SEC("raw_tp")
int name_kernel_address(void *context)
{
    (void)context;
    static const char format[] = "%pS";
    __u64 address = symbol_address;
    return bpf_snprintf(symbol_text, sizeof(symbol_text), format, &address, sizeof(address)) < 0;
}
