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
    if (!known || !known->name || known->time < control.attached_at)
        return false;
    struct known_handle *module =
        bpf_map_lookup_elem(&handles, &(struct handle){serial, known->module});
    return !module || module->time < known->time;
}

static __always_inline void forget_module(__u64 serial, __u64 module, __u64 now)
{
    bpf_map_update_elem(&handles, &(struct handle){serial, module},
                        &(struct known_handle){.time = now}, BPF_ANY);
}

/* After a call that has succeeded. The driver has just read the name, so it is in memory. */
VERIFIED_ONCE int learn_handle(const struct naming *naming, __u64 serial, __u64 now)
{
    struct handle handle = {serial, 0};
    struct known_handle known = {0};
    if (!naming || bpf_probe_read_user(&handle.value, sizeof(handle.value), (void *)naming->place))
        return 0;
    if (naming->kind == PROBE_NAMES_BY_TEXT) {
        struct known_handle *old = bpf_map_lookup_elem(&handles, &handle);
        if (old && old->module == naming->owner && is_still_named(old, serial) &&
            !(old->name & PROBE_NAME_UNCONFIRMED))
            return 0;
        known = (struct known_handle){naming->text ? send_name(naming->text, now) : naming->name,
                                      naming->owner, now};
    } else {
        struct known_handle *kernel =
            bpf_map_lookup_elem(&handles, &(struct handle){serial, naming->owner});
        if (kernel && kernel->name)
            known = *kernel;
    }
    known.name |= known.name ? naming->doubt : 0;
    bpf_map_update_elem(&handles, &handle, &known, BPF_ANY);
    return 0;
}

/* At the entry of a call whose return we shall not see. The name may be freed once it has. */
VERIFIED_ONCE int await_handle(struct caller *caller, __u64 now)
{
    if (!caller)
        return 0;
    struct naming *naming = &caller->unconfirmed;
    *naming = caller->entering.naming;
    naming->return_address = caller->entering.return_address;
    if (naming->kind == PROBE_NAMES_BY_TEXT)
        naming->name = send_name(naming->text, now);
    naming->text = 0;
    bpf_probe_read_user(&naming->old_value, sizeof(naming->old_value), (void *)naming->place);
    return 0;
}

/* At the thread's next trap after such a call. The place may have been put to another use, so what
 * it holds counts only if it is new there, is no handle that we know, and no launch can have gone
 * by unseen. Even so it may be an older kernel that the job has put there, which the view says. */
VERIFIED_ONCE int confirm_handle(struct caller *caller, __u32 process_index, __u64 now)
{
    if (!caller || !caller->unconfirmed.kind)
        return 0;
    struct naming *naming = &caller->unconfirmed;
    const struct process_control *process = process_at(process_index);
    struct handle handle = {process->serial, 0};
    bpf_probe_read_user(&handle.value, sizeof(handle.value), (void *)naming->place);
    struct known_handle *known = bpf_map_lookup_elem(&handles, &handle);
    bool is_taken = known && (!known->name || is_still_named(known, handle.serial));
    bool has_just_returned = caller->clock.address == naming->return_address;
    bool is_next = has_just_returned || !process->is_windowed;
    naming->doubt = has_just_returned ? 0 : PROBE_NAME_UNCONFIRMED;
    if (handle.value && handle.value != naming->old_value && !is_taken && is_next)
        learn_handle(naming, handle.serial, now);
    naming->kind = PROBE_NAMES_NOTHING;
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
