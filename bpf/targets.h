// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* Which processes are profiled, by their numbers in the agent's PID namespace. */
#pragma once

#include "capture.h"
#include "kernel.h"

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, CAPTURE_TARGETS);
    __type(key, __u32);
    __type(value, struct capture_target);
} targets SEC(".maps");

__u32 agent_pid_level;
__u64 agent_pid_namespace;

static __always_inline struct upid *upid_at(struct pid *pid, __u32 level)
{
    return (void *)pid + bpf_core_field_offset(pid->numbers) +
           (__u64)level * bpf_core_type_size(struct upid);
}

/* Zero for a task that the agent cannot see. */
static __always_inline __u32 number_for_agent(struct task_struct *task)
{
    struct pid *pid = BPF_CORE_READ(task, thread_pid);
    struct upid *upid = upid_at(pid, agent_pid_level);
    if (BPF_CORE_READ(pid, level) < agent_pid_level ||
        (__u64)BPF_CORE_READ(upid, ns) != agent_pid_namespace)
        return 0;
    return BPF_CORE_READ(upid, nr);
}

static __always_inline __u32 current_pid(struct task_struct *task)
{
    return agent_pid_level ? number_for_agent(task->group_leader)
                           : bpf_get_current_pid_tgid() >> 32;
}

static __always_inline __u32 current_tid(struct task_struct *task)
{
    return agent_pid_level ? number_for_agent(task) : (__u32)bpf_get_current_pid_tgid();
}

/* Never attached: the agent runs it once, in its own context. */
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
