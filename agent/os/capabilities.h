/* This thread's capabilities, as sets of bits. */
#pragma once

#include <linux/capability.h>
#include <stdbool.h>
#include <stdint.h>

#define CAPABILITY(name) (UINT64_C(1) << CAP_##name)

struct capabilities {
    uint64_t effective, permitted, inheritable;
};

struct capabilities capabilities_get(void);
/* Fails with errno set. */
bool capabilities_set(struct capabilities sets);
/* The most that we or our descendants could ever be given. */
uint64_t capabilities_bound(void);
/* Those that the agent has a use for. */
uint64_t capabilities_of_use(void);

enum capability_style {
    CAPABILITIES_IN_PROSE,      /* CAP_BPF and CAP_PERFMON */
    CAPABILITIES_FOR_SETCAP,    /* cap_bpf,cap_perfmon */
    CAPABILITIES_FOR_DOCKER,    /* --cap-add BPF --cap-add PERFMON */
    CAPABILITIES_FOR_KUBERNETES /* BPF, PERFMON */
};

struct capability_list {
    char text[256];
};

/* Names those of the set that are of use. */
struct capability_list capabilities_list(uint64_t set, enum capability_style style);
