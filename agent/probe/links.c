#include "agent/probe/links.h"

#include "common/clock.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#define MULTI_RETURN 1
#define FINISH_WITHIN (500 * MILLISECOND)

/* The start of union bpf_attr for BPF_LINK_CREATE. */
struct multi_link {
    uint32_t program, target, type, flags;
    uint64_t path, offsets, counter_offsets, cookies;
    uint32_t count, multi_flags, pid, padding;
};

static unsigned closers;

static int create_multi(struct multi_link link)
{
    link.type = LINKS_MULTI_TYPE;
    return (int)syscall(SYS_bpf, BPF_LINK_CREATE, &link, sizeof(link));
}

bool links_can_be_multi(void)
{
    const struct bpf_insn nothing[] = {{.code = BPF_ALU64 | BPF_MOV | BPF_K},
                                       {.code = BPF_JMP | BPF_EXIT}};
    LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = LINKS_MULTI_TYPE);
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

static bool keep(struct links *links, int fd, uint16_t function)
{
    if (fd >= 0)
        array_push(&links->open, (struct link){fd, function});
    return fd >= 0;
}

static bool open_multi(struct links *links, struct multi_link link, const struct probe_site *sites,
                       size_t count)
{
    AUTO_FREE uint64_t *offsets = alloc_zeroed(2 * count * sizeof(*offsets));
    uint64_t *cookies = offsets + count;
    for (const struct probe_site *site = sites; site < sites + count; site++) {
        if (site->cookie.has_return || !link.multi_flags) {
            offsets[link.count] = site->offset;
            cookies[link.count++] = site->cookie.bits;
        }
    }
    link.offsets = (uintptr_t)offsets;
    link.cookies = (uintptr_t)cookies;
    return !link.count || keep(links, create_multi(link), 0);
}

static int uprobe_event_type(void)
{
    char text[16] = "-1";
    FILE *file = fopen("/sys/bus/event_source/devices/uprobe/type", "re");
    if (file && !fgets(text, sizeof(text), file))
        text[0] = '\0';
    if (file)
        fclose(file);
    return (int)strtol(text, NULL, 10);
}

static bool open_single(struct links *links, struct multi_link link, const struct probe_site *site)
{
    struct perf_event_attr attributes = {.type = uprobe_event_type(),
                                         .size = sizeof(attributes),
                                         .config = link.multi_flags == MULTI_RETURN,
                                         .uprobe_path = link.path,
                                         .probe_offset = site->offset};
    AUTO_CLOSE int event =
        (int)syscall(SYS_perf_event_open, &attributes, link.pid, -1, -1, PERF_FLAG_FD_CLOEXEC);
    LIBBPF_OPTS(bpf_link_create_opts, options, .perf_event.bpf_cookie = site->cookie.bits);
    return event >= 0 &&
           keep(links, bpf_link_create((int)link.program, event, BPF_PERF_EVENT, &options),
                site->cookie.function);
}

bool links_open(struct links *links, const struct probe_programs *programs, pid_t pid, int file,
                const struct probe_site *sites, size_t count)
{
    AUTO_FREE char *path = alloc_printf("/proc/self/fd/%d", file);
    struct multi_link entry = {.program = programs->on_call, .path = (uintptr_t)path, .pid = pid},
                      leaving = entry;
    leaving.program = programs->on_return;
    leaving.multi_flags = MULTI_RETURN;
    /* Returns first, so that no call is begun that could not be ended. */
    if (programs->has_multi_links)
        return open_multi(links, leaving, sites, count) && open_multi(links, entry, sites, count);
    for (const struct probe_site *site = sites; site < sites + count; site++)
        if ((site->cookie.has_return && !open_single(links, leaving, site)) ||
            !open_single(links, entry, site))
            return false;
    return true;
}

void links_move(struct links *to, struct links *from)
{
    array_each (link, &from->open)
        array_push(&to->open, *link);
    array_deinit(&from->open);
}

/* Takes a list that ends with -1. */
static void *close_all(void *list)
{
    for (const int *fd = list; *fd >= 0; fd++)
        close(*fd);
    free(list);
    __atomic_fetch_sub(&closers, 1, __ATOMIC_RELAXED);
    return NULL;
}

static void start_closer(const struct link *links, size_t count)
{
    int *list = alloc_zeroed((count + 1) * sizeof(*list));
    for (size_t i = 0; i < count; i++)
        list[i] = links[count - 1 - i].fd;
    list[count] = -1;
    __atomic_fetch_add(&closers, 1, __ATOMIC_RELAXED);
    pthread_t thread;
    if (pthread_create(&thread, NULL, close_all, list) == 0)
        pthread_detach(thread);
    else
        close_all(list);
}

void links_close(struct links *links, const struct probe_programs *programs)
{
    /* The waits of multi-links overlap; those of single ones are made under one lock. */
    size_t each = programs->has_multi_links ? 1 : links->open.count;
    for (size_t left = links->open.count; left; left -= each)
        start_closer(&links->open.items[left - each], each);
    array_deinit(&links->open);
}

bool links_are_closing(void)
{
    return __atomic_load_n(&closers, __ATOMIC_RELAXED);
}

static bool holds(const struct links *links, int fd)
{
    array_each (link, &links->open)
        if (link->fd == fd)
            return true;
    return false;
}

/* Single links take a tenth of a second each, and a driver has hundreds. */
static void leave_to_child(struct links *links)
{
    int gate[2];
    if (pipe(gate) < 0)
        return;
    int highest = gate[1];
    array_each (link, &links->open)
        highest = link->fd > highest ? link->fd : highest;
    if (fork() == 0) {
        syscall(SYS_close_range, highest + 1, ~0u, 0);
        for (int fd = 0; fd <= highest; fd++)
            if (fd != gate[0] && !holds(links, fd))
                close(fd);
        char none;
        _exit((int)read(gate[0], &none, 1));
    }
    array_each (link, &links->open)
        close(link->fd);
    array_deinit(&links->open);
    close(gate[0]);
    close(gate[1]);
}

void links_finish(struct links *links, const struct probe_programs *programs)
{
    if (links->open.count && !programs->has_multi_links)
        leave_to_child(links);
    links_close(links, programs);
    for (uint64_t end = clock_now() + FINISH_WITHIN; links_are_closing() && clock_now() < end;)
        usleep(1000);
}
