// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* Programs that are never attached: the agent runs them to ask the kernel something. */
#include "shared.h"

SEC("raw_tp")
int meet_agent(void *context)
{
    (void)context;
    struct pid *pid = BPF_CORE_READ(bpf_get_current_task_btf(), thread_pid);
    agent_pid_level = BPF_CORE_READ(pid, level);
    struct upid *upid = upid_at(pid, agent_pid_level);
    agent_pid_namespace = (__u64)BPF_CORE_READ(upid, ns);
    return 0;
}

__u64 symbol_address;
char symbol_text[CAPTURE_SYMBOL_SIZE]; /* "name+0xOFFSET/0xSIZE [module]" */

/* Reading /proc/kallsyms instead would cost more than a minute of sampling does, and would miss
 * modules that are loaded later. */
SEC("raw_tp")
int name_kernel_address(void *context)
{
    (void)context;
    static const char format[] = "%pS";
    __u64 address = symbol_address;
    return bpf_snprintf(symbol_text, sizeof(symbol_text), format, &address, sizeof(address)) < 0;
}
