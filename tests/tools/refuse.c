/* refuse ERRNO CALL[,CALL...] COMMAND...: runs a command under a seccomp filter that answers those
 * system calls with that error, as the profile of a container does. */
#include "common/alloc.h"
#include "common/cli.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

struct named {
    const char *name;
    uint32_t number;
};

static const struct named answers[] = {{"EPERM", EPERM}, {"ENOSYS", ENOSYS}, {"EACCES", EACCES}};
static const struct named calls[] = {
    {"bpf", SYS_bpf},
    {"perf_event_open", SYS_perf_event_open},
    {"process_vm_readv", SYS_process_vm_readv},
    {"pidfd_open", SYS_pidfd_open},
    {"ptrace", SYS_ptrace},
};
static const struct choices answer_choices = CHOICES("error", answers);
static const struct choices call_choices = CHOICES("system call", calls);

static int install(uint32_t answer, char *names, struct error *error)
{
    struct sock_filter steps[2 * COUNT_OF(calls) + 2] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr))};
    unsigned short count = 1;
    while (names && count + 2u < COUNT_OF(steps)) {
        const struct named *call = choices_find(&call_choices, strsep(&names, ","), error);
        if (!call)
            return -1;
        steps[count++] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ, call->number, 0, 1);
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
