#include "agent/poll/task_files.h"

#include "common/alloc.h"
#include "common/clock.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#define SPARE_DESCRIPTORS 128

static bool may_stay_open(int fd)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_NOFILE, &limit) == 0 && (rlim_t)fd + SPARE_DESCRIPTORS < limit.rlim_cur;
}

static bool read_file(struct task_files *files, enum task_file file, char text[PROCFS_TEXT_MAX])
{
    static const char *const names[] = {"schedstat", "stat", "syscall", "status"};
    AUTO_CLOSE int passing = -1;
    int fd = files->fds[file];
    if (fd < 0) {
        char path[64];
        snprintf(path, sizeof(path), "/proc/%d/task/%d/%s", files->pid, files->tid, names[file]);
        fd = open(path, O_RDONLY | O_CLOEXEC);
        *(fd >= 0 && may_stay_open(fd) ? &files->fds[file] : &passing) = fd;
    }
    if (fd >= 0 && file == TASK_STATUS)
        return procfs_read_status(fd, text);
    ssize_t size = fd < 0 ? 0 : pread(fd, text, PROCFS_TEXT_MAX - 1, 0);
    text[size > 0 ? size : 0] = '\0';
    return size > 0;
}

void task_files_init(struct task_files *files, pid_t pid, pid_t tid)
{
    *files = (struct task_files){pid, tid, {-1, -1, -1, -1}};
}

void task_files_deinit(struct task_files *files)
{
    for (size_t file = 0; file < TASK_FILES; file++)
        close_indirect(&files->fds[file]);
    task_files_init(files, files->pid, files->tid);
}

static bool read_schedstat(struct task_files *files, struct task_times *times)
{
    char text[PROCFS_TEXT_MAX], *at = text;
    bool was_read = read_file(files, TASK_SCHEDSTAT, text);
    times->ran = strtoull(at, &at, 10);
    times->queued = strtoull(at, &at, 10);
    times->runs = strtoull(at, &at, 10);
    return was_read;
}

bool task_times_are_exact(void)
{
    static int answer = -1;
    if (answer < 0) {
        struct task_files ours;
        struct task_times times;
        task_files_init(&ours, getpid(), getpid());
        answer = read_schedstat(&ours, &times) && times.runs;
        task_files_deinit(&ours);
    }
    return answer;
}

struct task_switches task_read_switches(struct task_files *files)
{
    char text[PROCFS_TEXT_MAX];
    read_file(files, TASK_STATUS, text);
    return (struct task_switches){procfs_number_after(text, "\nvoluntary_ctxt_switches:"),
                                  procfs_number_after(text, "\nnonvoluntary_ctxt_switches:")};
}

uint64_t task_read_code_size(struct task_files *files)
{
    char text[PROCFS_TEXT_MAX];
    read_file(files, TASK_STATUS, text);
    return procfs_number_after(text, "\nVmExe:") + procfs_number_after(text, "\nVmLib:");
}

static bool read_stat(struct task_files *files, struct task_stat *stat)
{
    char text[PROCFS_TEXT_MAX];
    return read_file(files, TASK_STAT, text) && procfs_parse_stat(text, stat);
}

bool task_read_times(struct task_files *files, struct task_times *times)
{
    if (task_times_are_exact())
        return read_schedstat(files, times);
    struct task_stat stat;
    if (!read_stat(files, &stat))
        return false;
    struct task_switches switches = task_read_switches(files);
    *times = (struct task_times){.ran = stat.cpu_ticks * (SECOND / sysconf(_SC_CLK_TCK)),
                                 .runs = switches.sleeps + switches.preemptions};
    return true;
}

/* It reads "running", or: NUMBER ARGUMENT... SP PC, without arguments outside a system call. */
static void read_registers(struct task_files *files, struct task_state *state)
{
    char text[PROCFS_TEXT_MAX], *at = text;
    if (!read_file(files, TASK_SYSCALL, text))
        return;
    if (text[0] == 'r') {
        state->letter = 'R';
        return;
    }
    state->call = strtol(at, &at, 10);
    for (int i = 0; state->call >= 0 && i < SYSTEM_CALL_ARGUMENTS; i++)
        state->arguments[i] = strtoull(at, &at, 16);
    state->sp = strtoull(at, &at, 16);
    state->pc = strtoull(at, &at, 16);
    state->has_registers = state->sp && state->pc;
}

bool task_read_state(struct task_files *files, struct task_state *state)
{
    struct task_stat stat;
    if (!read_stat(files, &stat) || stat.is_exiting)
        return false;
    *state = (struct task_state){
        .letter = stat.letter,
        .main_top = stat.main_top,
        .image = stat.image,
        .call = -1,
    };
    memcpy(state->name, stat.name, sizeof(state->name));
    if (state->letter != 'R')
        read_registers(files, state);
    return true;
}

bool task_is_running(struct task_files *files)
{
    char text[PROCFS_TEXT_MAX];
    struct task_stat stat;
    return read_file(files, TASK_SYSCALL, text) ? text[0] == 'r'
                                                : read_stat(files, &stat) && stat.letter == 'R';
}
