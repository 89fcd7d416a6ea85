/* What /proc tells of a thread from one moment to the next. The files stay open, as far as the
 * limit on descriptors allows, since opening costs more than reading. */
#pragma once

#include "agent/arch/arch.h"
#include "agent/os/procfs.h"

enum task_file {
    TASK_SCHEDSTAT,
    TASK_STAT,
    TASK_SYSCALL,
    TASK_STATUS,
    TASK_FILES
};

struct task_files {
    pid_t pid, tid;
    int fds[TASK_FILES];
};

struct task_times {
    uint64_t ran, queued; /* on a CPU, and waiting for one; they lag while the thread is at it */
    uint64_t runs;        /* moves when the thread gets a CPU; in some sandboxes never */
};

struct task_switches {
    uint64_t sleeps, preemptions;
};

struct task_state {
    char letter; /* as `ps` shows it */
    char name[TASK_NAME_SIZE];
    uint64_t main_top;
    uint64_t image; /* changes with an exec; zero if it is not known */

    /* The rest only of a thread that is off its CPU, and where the kernel tells. */
    bool has_registers;
    long call; /* negative outside a system call */
    uint64_t arguments[SYSTEM_CALL_ARGUMENTS], sp, pc;
};

/* False without `schedstat`. Times then come in clock ticks, and waits for a CPU are not known. */
bool task_times_are_exact(void);

void task_files_init(struct task_files *files, pid_t pid, pid_t tid);
void task_files_deinit(struct task_files *files);

/* These two fail once the thread has begun to exit, or soon after. */
bool task_read_times(struct task_files *files, struct task_times *times);
bool task_read_state(struct task_files *files, struct task_state *state);

/* Whether it is on a CPU, or waiting for one. */
bool task_is_running(struct task_files *files);
struct task_switches task_read_switches(struct task_files *files);
/* How much code its process has mapped. */
uint64_t task_read_code_size(struct task_files *files);
