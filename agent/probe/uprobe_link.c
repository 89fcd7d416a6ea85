#include "agent/probe/uprobe_link.h"

#include "agent/os/procfs.h"
#include "common/alloc.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The start of union bpf_attr for BPF_LINK_CREATE. */
struct multi_link {
    uint32_t program, target, type, flags;
    uint64_t path, offsets, counter_offsets, cookies;
    uint32_t count, multi_flags, pid, padding;
};

static int create_multi(struct multi_link link)
{
    link.type = UPROBE_LINK_MULTI_TYPE;
    return (int)syscall(SYS_bpf, BPF_LINK_CREATE, &link, sizeof(link));
}

bool uprobe_link_can_be_multi(void)
{
    const struct bpf_insn nothing[] = {{.code = BPF_ALU64 | BPF_MOV | BPF_K},
                                       {.code = BPF_JMP | BPF_EXIT}};
    LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = UPROBE_LINK_MULTI_TYPE);
    AUTO_CLOSE int program =
        bpf_prog_load(BPF_PROG_TYPE_KPROBE, NULL, "GPL", nothing, COUNT_OF(nothing), &options);
    /* A kernel that knows them refuses a folder. The fix for threads also refused negative PIDs. */
    uint64_t offset = 0;
    struct multi_link link = {
        .program = program, .path = (uintptr_t) "/", .offsets = (uintptr_t)&offset, .count = 1};
    if (program < 0 || create_multi(link) >= 0 || errno != EBADF)
        return false;
    link.pid = -1;
    return create_multi(link) < 0 && errno == EINVAL;
}

static char *path_of(int file)
{
    return alloc_printf("/proc/self/fd/%d", file);
}

int uprobe_link_open_multi(int program, pid_t pid, int file, const struct probe_site *sites,
                           size_t count)
{
    AUTO_FREE char *path = path_of(file);
    AUTO_FREE uint64_t *offsets = alloc_zeroed(2 * count * sizeof(*offsets));
    uint64_t *cookies = offsets + count;
    for (size_t i = 0; i < count; i++) {
        offsets[i] = sites[i].offset;
        cookies[i] = sites[i].cookie.bits;
    }
    return create_multi((struct multi_link){.program = program,
                                            .path = (uintptr_t)path,
                                            .offsets = (uintptr_t)offsets,
                                            .cookies = (uintptr_t)cookies,
                                            .count = count,
                                            .pid = pid});
}

static int uprobe_event_type(void)
{
    struct setting_text type = procfs_setting("/sys/bus/event_source/devices/uprobe/type");
    return type.text[0] ? (int)strtol(type.text, NULL, 10) : -1;
}

int uprobe_link_open_single(int program, pid_t pid, int file, const struct probe_site *site)
{
    AUTO_FREE char *path = path_of(file);
    struct perf_event_attr attributes = {.type = uprobe_event_type(),
                                         .size = sizeof(attributes),
                                         .uprobe_path = (uintptr_t)path,
                                         .probe_offset = site->offset};
    AUTO_CLOSE int event =
        (int)syscall(SYS_perf_event_open, &attributes, pid, -1, -1, PERF_FLAG_FD_CLOEXEC);
    LIBBPF_OPTS(bpf_link_create_opts, options, .perf_event.bpf_cookie = site->cookie.bits);
    return event < 0 ? -1 : bpf_link_create(program, event, BPF_PERF_EVENT, &options);
}
