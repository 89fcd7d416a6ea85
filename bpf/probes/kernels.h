// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* The names of GPU kernels, as the calls that hand out their handles tell them. A launch takes the
 * name that its handle has at that instant, since handles are used again. */
#pragma once

#include "state.h"

#define LABEL_LASTS 5000000000 /* nanoseconds */

struct handle {
    __u64 serial, value;
};

struct known_handle {
    __u64 name, module; /* zero for a module, and for a kernel whose name we missed */
    __u64 time;         /* when it was named, unloaded, or last shown with a stack */
};

struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, PROBE_KERNELS);
    __type(key, struct handle);
    __type(value, struct known_handle);
} handles SEC(".maps");

static __u32 names_sent;

/* Returns its number, or zero. */
static __always_inline __u32 send_name(__u64 address, __u64 now)
{
    __u32 number = take_number(&names_sent);
    struct capture_kernel_name *name =
        number ? bpf_ringbuf_reserve(&records, sizeof(*name), 0) : NULL;
    if (!name)
        return 0;
    name->record = (struct capture_record){now, CAPTURE_KERNEL_NAME, 0};
    name->number = number;
    bool was_read = bpf_probe_read_user_str(name->text, sizeof(name->text), (void *)address) > 1;
    send_record(name);
    return was_read ? number : 0;
}

static __always_inline bool is_still_named(const struct known_handle *known, __u64 serial)
{
    if (!known || !known->name)
        return false;
    struct known_handle *module =
        bpf_map_lookup_elem(&handles, &(struct handle){serial, known->module});
    return !module || module->time < known->time;
}

/* After a call that has succeeded. The driver has just read the name, so it is in memory. */
VERIFIED_ONCE int learn_handle(struct open_call *open, __u32 naming, __u64 now)
{
    if (!open)
        return 0;
    struct handle handle = {open->call.key.serial, open->naming[0]};
    struct known_handle known = {0};
    if (naming == PROBE_UNLOADS) {
        known.time = now;
    } else if (bpf_probe_read_user(&handle.value, sizeof(handle.value), (void *)open->naming[0])) {
        return 0;
    } else if (naming == PROBE_NAMES_BY_TEXT) {
        struct known_handle *old = bpf_map_lookup_elem(&handles, &handle);
        if (old && old->module == open->naming[1] && is_still_named(old, handle.serial))
            return 0;
        known = (struct known_handle){send_name(open->naming[2], now), open->naming[1], now};
    } else {
        struct known_handle *kernel =
            bpf_map_lookup_elem(&handles, &(struct handle){handle.serial, open->naming[1]});
        if (kernel && kernel->name)
            known = *kernel;
    }
    bpf_map_update_elem(&handles, &handle, &known, BPF_ANY);
    return 0;
}

/* Puts the name in place of the handle. Without one, returns whether it is time to show again who
 * launches this kernel. */
VERIFIED_ONCE int name_kernel(struct probe_key *key, __u64 now)
{
    if (!key)
        return false;
    struct handle handle = {key->serial, key->kernel};
    struct known_handle *known = bpf_map_lookup_elem(&handles, &handle);
    if (known && is_still_named(known, key->serial)) {
        key->name = known->name;
        key->kernel = 0;
        return false;
    }
    if (known && !known->name && known->time && now - known->time < LABEL_LASTS)
        return false;
    bpf_map_update_elem(&handles, &handle, &(struct known_handle){.time = now}, BPF_ANY);
    return true;
}
