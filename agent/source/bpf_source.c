#include "agent/source/bpf_source.h"

#include "agent/source/changes.h"
#include "agent/source/kernel_version.h"
#include "common/clock.h"

#ifdef __clang_analyzer__
/* The analyser assumes that no function from a system header frees anything. */
#include <bpf/libbpf.h>
void destroy_skeleton(struct bpf_object_skeleton *skeleton);
#define bpf_object__destroy_skeleton destroy_skeleton
#endif
#include "cpu.skel.h"

#include <bpf/bpf.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/utsname.h>
#include <unistd.h>

#define BTF_PATH "/sys/kernel/btf/vmlinux"
#define TYPICAL_RECORD (48 << 10)
#define BUFFERED_TIME (250 * MILLISECOND) /* with every CPU in the job */
#define BUFFER_MIN (8 << 20)
#define BUFFER_MAX (256 << 20)
#define DRAIN_TIME_MAX (200 * MILLISECOND)

struct sampler {
    struct cpu_bpf *programs;
    struct ring_buffer *samples;
    struct clocks clocks;
    struct changes changes;
    int urgent;

    const struct source_sink *sink; /* while draining */
    uint64_t drain_deadline;
    unsigned drained;
};

__attribute__((format(printf, 2, 0))) static int
on_libbpf_message(enum libbpf_print_level level, const char *format, va_list arguments)
{
    return level != LIBBPF_DEBUG && getenv("PROF_DEBUG") ? vfprintf(stderr, format, arguments) : 0;
}

static int check_kernel(const struct source_options *options, struct error *error)
{
    struct utsname system;
    uname(&system);
    if (!options->was_named && kernel_can_freeze_on_user_reads(system.release, system.version))
        return error_set(error,
                         "on Linux %s, reading a job's memory from BPF can freeze the machine; "
                         "upgrade it, or if your vendor has fixed that, pass --source bpf",
                         system.release);
    return 0;
}

static int explain_load_failure(int code, struct error *error)
{
    if (code == EPERM && geteuid() != 0)
        return error_set(error, "cannot load BPF programs as user %u; run it with sudo", geteuid());
    if (code == EPERM || code == ENOSYS)
        return error_set(error,
                         "cannot load BPF programs: %s; a container needs CAP_BPF and CAP_PERFMON, "
                         "and the bpf system call allowed by seccomp",
                         strerror(code));
    if (access(BTF_PATH, R_OK) < 0)
        return error_set(error, "cannot load BPF programs without " BTF_PATH
                                "; the kernel needs CONFIG_DEBUG_INFO_BTF, and /sys mounted");
    return error_set(error,
                     "the kernel rejected the BPF programs: %s; they need Linux 5.15 or later, and "
                     "PROF_DEBUG=1 shows the log",
                     strerror(code));
}

static uint32_t buffer_size(uint64_t period)
{
    uint64_t wanted = sysconf(_SC_NPROCESSORS_ONLN) * (BUFFERED_TIME / period + 1) * TYPICAL_RECORD;
    uint32_t size = BUFFER_MIN;
    while (size < wanted && size < BUFFER_MAX)
        size *= 2;
    return size;
}

static int run_once(const struct bpf_program *program)
{
    LIBBPF_OPTS(bpf_test_run_opts, run);
    int result = bpf_prog_test_run_opts(bpf_program__fd(program), &run);
    return result < 0 ? result : run.retval ? -EINVAL : 0;
}

static int load(struct sampler *sampler, uint64_t period, struct error *error)
{
    libbpf_set_print(on_libbpf_message);
    struct cpu_bpf *programs = sampler->programs = cpu_bpf__open();
    if (!programs)
        return explain_load_failure(errno, error);
    uint32_t size = buffer_size(period);
    bpf_map__set_max_entries(programs->maps.samples, size);
    programs->rodata->wake_at_bytes = size / 4;
    int result = cpu_bpf__load(programs);
    if (result == 0)
        result = run_once(programs->progs.meet_agent);
    return result < 0 ? explain_load_failure(-result, error) : 0;
}

static int on_sample(void *context, void *data, size_t size)
{
    (void)size;
    struct sampler *sampler = context;
    const struct capture_sample *sample = data;
    changes_deliver(&sampler->changes, &sampler->clocks, sample->time, sampler->sink);
    sampler->sink->sample(sampler->sink->context, sample);
    /* libbpf goes on for as long as there are samples; an error is the way to get a turn. */
    return ++sampler->drained % 64 == 0 && clock_now() > sampler->drain_deadline ? -EAGAIN : 0;
}

static bool watch_fd(const struct sampler *sampler, int fd)
{
    return epoll_ctl(sampler->urgent, EPOLL_CTL_ADD, fd,
                     &(struct epoll_event){.events = EPOLLIN}) == 0;
}

static int connect_buffers(struct sampler *sampler, struct error *error)
{
    int samples = bpf_map__fd(sampler->programs->maps.samples);
    sampler->samples = ring_buffer__new(samples, on_sample, sampler, NULL);
    sampler->urgent = sampler->samples ? epoll_create1(EPOLL_CLOEXEC) : -1;
    bool connected = sampler->urgent >= 0 && watch_fd(sampler, samples);
    array_each (clock, &sampler->clocks.each)
        connected = connected && watch_fd(sampler, clock->fd);
    return connected ? 0 : error_set(error, "cannot read the BPF buffer: %s", strerror(errno));
}

static void sampler_close(void *self)
{
    struct sampler *sampler = self;
    close_indirect(&sampler->urgent);
    clocks_deinit(&sampler->clocks);
    changes_deinit(&sampler->changes);
    ring_buffer__free(sampler->samples);
    cpu_bpf__destroy(sampler->programs);
    free(sampler);
}

static void *sampler_open(const struct source_options *options, struct error *error)
{
    struct sampler *sampler = alloc_zeroed(sizeof(*sampler));
    sampler->urgent = -1;
    if (check_kernel(options, error) < 0 || load(sampler, options->period, error) < 0 ||
        clocks_init(&sampler->clocks, options->period,
                    bpf_program__fd(sampler->programs->progs.on_tick), error) < 0 ||
        connect_buffers(sampler, error) < 0) {
        sampler_close(sampler);
        return NULL;
    }
    return sampler;
}

static void sampler_start(void *self)
{
    clocks_start(&((struct sampler *)self)->clocks);
}

static void sampler_stop(void *self)
{
    clocks_stop(&((struct sampler *)self)->clocks);
}

static bool sampler_watch(void *self, pid_t pid, const struct capture_target *target)
{
    const struct sampler *sampler = self;
    return bpf_map_update_elem(bpf_map__fd(sampler->programs->maps.targets), &pid, target,
                               BPF_ANY) == 0;
}

static void sampler_unwatch(void *self, pid_t pid)
{
    const struct sampler *sampler = self;
    bpf_map_delete_elem(bpf_map__fd(sampler->programs->maps.targets), &pid);
}

static void sampler_teach_thread_state(void *self, const struct capture_thread *thread,
                                       uint64_t state)
{
    const struct sampler *sampler = self;
    bpf_map_update_elem(bpf_map__fd(sampler->programs->maps.python_threads), thread, &state,
                        BPF_ANY);
}

static int sampler_urgent_fd(void *self)
{
    return ((struct sampler *)self)->urgent;
}

static bool sampler_drain(void *self, const struct source_sink *sink)
{
    struct sampler *sampler = self;
    uint64_t began = clock_now();
    clocks_vary(&sampler->clocks);
    sampler->sink = sink;
    sampler->drain_deadline = began + DRAIN_TIME_MAX;
    if (ring_buffer__consume(sampler->samples) < 0)
        return false;
    changes_deliver(&sampler->changes, &sampler->clocks, began, sink);
    return true;
}

static uint64_t sampler_dropped(void *self)
{
    return __atomic_load_n(&((struct sampler *)self)->programs->bss->dropped, __ATOMIC_RELAXED);
}

static struct symbol sampler_find_kernel_symbol(void *self, uint64_t address, uint64_t floor)
{
    (void)floor;
    const struct cpu_bpf *programs = ((struct sampler *)self)->programs;
    programs->bss->symbol_address = address;
    char *text = programs->bss->symbol_text;
    char *plus = run_once(programs->progs.name_kernel_address) == 0 ? strchr(text, '+') : NULL;
    if (!plus)
        return (struct symbol){0};
    *plus = '\0';
    return (struct symbol){text, address - strtoull(plus + 1, NULL, 16)};
}

const struct source_type bpf_source = {
    .name = "bpf",
    .open = sampler_open,
    .close = sampler_close,
    .start = sampler_start,
    .stop = sampler_stop,
    .watch = sampler_watch,
    .unwatch = sampler_unwatch,
    .teach_thread_state = sampler_teach_thread_state,
    .urgent_fd = sampler_urgent_fd,
    .drain = sampler_drain,
    .dropped = sampler_dropped,
    .find_kernel_symbol = sampler_find_kernel_symbol,
};
