/* refuse ERRNO CALL[,CALL...] COMMAND...: runs a command under a seccomp filter that answers those
 * system calls with that error, as the profile of a container does. A name such as
 * bpf.link_create stands for that one command of the call. */
#include "common/alloc.h"
#include "common/cli.h"

#include <errno.h>
#include <linux/bpf.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define LOAD(field) \
    (struct sock_filter) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))

struct named {
    const char *name;
    uint32_t number;
    uint32_t command; /* its first argument; zero for any */
};

static const struct named answers[] = {
    {"EPERM", EPERM, 0}, {"ENOSYS", ENOSYS, 0}, {"EACCES", EACCES, 0}};
static const struct named calls[] = {
    {"bpf", SYS_bpf, 0},
    {"bpf.iter_create", SYS_bpf, BPF_ITER_CREATE},
    {"bpf.link_create", SYS_bpf, BPF_LINK_CREATE},
    {"bpf.raw_tracepoint_open", SYS_bpf, BPF_RAW_TRACEPOINT_OPEN},
    {"perf_event_open", SYS_perf_event_open, 0},
    {"process_vm_readv", SYS_process_vm_readv, 0},
    {"pidfd_open", SYS_pidfd_open, 0},
    {"ptrace", SYS_ptrace, 0},
};
static const struct choices answer_choices = CHOICES("error", answers);
static const struct choices call_choices = CHOICES("system call", calls);

static int install(uint32_t answer, char *names, struct error *error)
{
    struct sock_filter steps[5 * COUNT_OF(calls) + 1];
    unsigned short count = 0;
    while (names && count + 5u < COUNT_OF(steps)) {
        const struct named *call = choices_find(&call_choices, strsep(&names, ","), error);
        if (!call)
            return -1;
        steps[count++] = LOAD(nr);
        steps[count++] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ, call->number, 0, 3);
        steps[count++] = LOAD(args);
        steps[count++] =
            (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ, call->command, 0, call->command != 0);
        steps[count++] = (struct sock_filter)BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | answer);
    }
    steps[count++] = (struct sock_filter)BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW);
    struct sock_fprog filter = {count, steps};
    /* Only those without CAP_SYS_ADMIN have to forswear privileges first. */
    if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0 ||
        (prctl(PR_SET_NO_NEW_PRIVS, 1ul, 0ul, 0ul, 0ul) == 0 &&
         prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0))
        return 0;
    return error_set(error, "cannot install the filter: %s", strerror(errno));
}

int main(int argc, char **argv)
{
    struct error error = {"usage: refuse ERRNO CALL[,CALL...] COMMAND..."};
    const struct named *answer = argc > 3 ? choices_find(&answer_choices, argv[1], &error) : NULL;
    if (answer && install(answer->number, argv[2], &error) == 0) {
        execvp(argv[3], argv + 3);
        error_format(&error, "cannot run %s: %s", argv[3], strerror(errno));
    }
    error_print(&error);
    return EXIT_USAGE;
}
