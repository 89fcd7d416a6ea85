// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* The few kernel structures that the programs read. Only the names matter: libbpf relocates each
 * access against the running kernel, so the build needs no vmlinux.h. */
#pragma once

#include <linux/bpf.h>
#include <linux/types.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#define RELOCATED __attribute__((preserve_access_index))

/* A global function is verified once, not once per call or per turn of a loop. The verifier
 * knows nothing of its arguments, so it checks pointers for NULL and bounds its own numbers. */
#define VERIFIED_ONCE __attribute__((noinline))

#include "x86_64.h"

#define PF_EXITING 0x00000004
#define PF_IO_WORKER 0x00000010

struct pid_namespace;

struct upid {
    int nr;
    struct pid_namespace *ns;
} RELOCATED;

struct pid {
    unsigned int level;
    struct upid numbers[1];
} RELOCATED;

struct xol_area {
    unsigned long vaddr;
} RELOCATED;

struct uprobes_state {
    struct xol_area *xol_area;
} RELOCATED;

struct mm_struct {
    unsigned long start_stack;
    struct uprobes_state uprobes_state;
} RELOCATED;

struct return_instance {
    unsigned long stack;
    unsigned long orig_ret_vaddr;
    struct return_instance *next;
} RELOCATED;

struct uprobe_task {
    struct return_instance *return_instances;
} RELOCATED;

struct task_struct {
    unsigned int flags;
    struct mm_struct *mm;
    struct task_struct *group_leader;
    struct pid *thread_pid;
    struct uprobe_task *utask;
    struct thread_struct thread;
} RELOCATED;

/* Keeps the compiler from checking one copy of a value and using another. */
#define pin_value(value) __asm__ volatile("" : "+r"(value))
