/* What the agent reads as text about a process. Each part is one of its files. */
#include "tests/fuzz/fuzz.h"

#include "agent/code/mapped_file.h"
#include "agent/code/perf_map.h"
#include "agent/host/kernel_version.h"
#include "agent/job/slurm_place.h"
#include "agent/os/credentials.h"
#include "agent/poll/task_files.h"
#include "agent/process/rank.h"
#include "agent/waits/lock_conflict.h"
#include "agent/waits/mount_table.h"
#include "agent/waits/socket_table.h"

#include <unistd.h>

#define PERF_MAP "root/tmp/perf-41.map"
#define JIT_ADDRESS 0x1004
#define ENVIRONMENT                                                                       \
    "RANK=3\0LOCAL_RANK=1\0SLURM_PROCID=2\0SLURM_JOB_ID=12\0SLURM_STEP_ID=0\0PMI_RANK=\0" \
    "SLURM_ARRAY_JOB_ID=11\0SLURM_ARRAY_TASK_ID=1\0SLURM_HET_SIZE=2"

static const struct file {
    const char *name, *seed;
    size_t size; /* of a seed that holds NULs */
} files[] = {
    {"stat",
     "7 (a) b) S 1 7 7 0 -1 4194560 9 0 0 0 5 6 0 0 20 0 1 0 88 1 2 3 4096 8192 140000 0 0\n", 0},
    {"status",
     "Name:\ta\nTgid:\t7\nPPid:\t0\nUid:\t1\t1\t1\t1\nGid:\t2\t2\t2\t2\nGroups:\t3 4 \n"
     "NSpid:\t7\t41\nVmExe:\t 4 kB\nVmLib:\t8 kB\nThreads:\t2\nCapEff:\t0006\n"
     "x86_Thread_features:\tshstk\nvoluntary_ctxt_switches:\t3\nnonvoluntary_ctxt_switches:\t4\n",
     0},
    {"maps",
     "1000-2000 r-xp 00001000 fe:01 12    /a b (deleted)\n2000-3000 rw-p 00000000 00:00 0\n"
     "3000-4000 rwxp 00000000 00:00 0 \n5000-6000 r-xp 00000000 00:00 0   [vdso]\n",
     0},
    {"cmdline", "slurmstepd: [12.batch]\0-x\0", 26},
    {"environ", ENVIRONMENT, sizeof(ENVIRONMENT)},
    {"cgroup", "6:freezer:/slurm/uid_0/job_12/step_extern\n0::/a/job_12/step_0/user/task_3\n", 0},
    {"schedstat", "100 20 3\n", 0},
    {"syscall", "202 0x1 0x2 0x3 0x4 0x5 0x6 0x7ffc 0x401000\n", 0},
    {"mountinfo",
     "20 1 8:1 / / rw - ext4 a rw\n36 20 0:41 / /my\\040data rw shared:1 - nfs4 b rw\n", 0},
    /* These are fdinfo/3, net/unix and net/tcp. */
    {"3", "pos:\t0\nino:\t12\nlock:\t1: POSIX  ADVISORY  WRITE 8 fe:00:12 0 EOF\n", 0},
    {"unix", "Num\n00: 02 00 00010000 0001 01 6 /run/a b\n", 0},
    {"tcp",
     "sl\n 0: 0100007F:9000 0100007F:1F90 01 0:0 0:0 0 0 0 7 1\n"
     " 1: 0100007F:1F90 0100007F:9000 01 0:0 0:0 0 0 0 8 1\n",
     0},
};

static bool is_terminated(const char name[TASK_NAME_SIZE])
{
    return memchr(name, '\0', TASK_NAME_SIZE);
}

static bool read_process(void)
{
    struct task_status status;
    size_t mappings = 0;
    bool has_status = procfs_status(NO_PID, &status);
    require(!has_status || is_terminated(status.name));
    struct task_stat_tail tail;
    require(!procfs_stat_tail(NO_PID, false, &tail) || tail.letter != 'Z' || tail.is_exiting);
    AUTO_LINES struct line_reader maps = procfs_lines(NO_PID, "maps");
    require(maps.file);
    for (struct code_mapping mapping; procfs_next_mapping(&maps, &mapping); mappings++) {
        AUTO_FREE char *name = mapped_file_name(&mapping);
        require(mapping.start < mapping.end && !strchr(name, '\n'));
    }
    AUTO_FREE char *command = procfs_command(NO_PID, false);
    require(!command || *command);
    AUTO_CREDENTIALS struct credentials credentials = credentials_of_thread(NO_PID);

    struct rank rank = rank_read(NO_PID);
    require(rank.local >= -1 && (rank.authority ? rank.global >= 0 : rank.global == -1));
    struct slurm_place place = slurm_place_read(NO_PID);
    require(place.step >= SLURM_STEP_INTERACTIVE);
    return has_status && mappings && command && rank.authority && place.job &&
           credentials.groups.count;
}

static bool read_thread(void)
{
    struct task_files thread;
    struct task_times times;
    struct task_state state;
    task_files_init(&thread, NO_PID, NO_PID);
    bool has_times = task_read_times(&thread, &times), has_state = task_read_state(&thread, &state);
    require(!has_state || is_terminated(state.name));
    require(!has_state || !state.has_registers || (state.sp && state.pc && state.letter != 'R'));
    task_is_running(&thread);
    task_read_switches(&thread);
    task_read_code_size(&thread);
    task_files_deinit(&thread);
    return has_times && has_state;
}

static bool read_waits(void)
{
    struct mount_cache mounts = {0};
    bool has_mount = mount_find(&mounts, NO_PID, "/", 0, "/my data/a");
    mount_cache_deinit(&mounts);
    struct socket_tables tables = {0};
    struct socket_facts socket = {0};
    socket_look_up(&tables, &(struct search_budget){0}, NO_PID, 7, 1, &socket);
    require(memchr(socket.address, '\0', sizeof(socket.address)));
    socket_tables_deinit(&tables);
    char info[DESCRIPTOR_INFO_MAX];
    descriptor_info(NO_PID, 3, info);
    struct lock_request request = {LOCK_BY_PROCESS, .last = 1, .inode = 12};
    return lock_is_in_the_way(&request, info, false) && has_mount && socket.peer_inode == 8;
}

/* Read as it grows, a map gives the same name as when it is read at once. The process is of our
 * own user, whose ids the agent need not take on. */
static bool read_perf_map(struct span text)
{
    AUTO_FREE char *status = alloc_printf("\nTgid:\t7\nUid:\t%u\nNSpid:\t41\n", geteuid());
    scratch_write("status", span_of_string(status));
    struct perf_map grown = {0}, whole = {0};
    scratch_write(PERF_MAP, span_of(text.data, text.size / 2));
    perf_map_find(&grown, NO_PID, JIT_ADDRESS);
    scratch_write(PERF_MAP, text);
    struct symbol a = perf_map_find(&grown, NO_PID, JIT_ADDRESS);
    struct symbol b = perf_map_find(&whole, NO_PID, JIT_ADDRESS);
    require(span_equals(span_of_string(a.name), span_of_string(b.name)) && a.start == b.start);
    require(!a.name || !strchr(a.name, '\n'));
    perf_map_deinit(&grown);
    perf_map_deinit(&whole);
    return a.name;
}

static bool run(struct span bytes)
{
    struct cursor input = cursor_over(bytes);
    for (const struct file *file = files; file < files + COUNT_OF(files); file++)
        scratch_write(file->name, part_take(&input));
    bool has_process = read_process(), has_thread = read_thread(), has_waits = read_waits();
    bool has_name = read_perf_map(part_take(&input));
    AUTO_FREE char *release = part_take_string(&input);
    AUTO_FREE char *version = part_take_string(&input);
    kernel_can_freeze_on_user_reads(release, version, version);
    return has_process && has_thread && has_name && has_waits;
}

static void make_seeds(struct seeds *seeds)
{
    task_times_are_exact(); /* it asks once, and of our own process */
    struct buffer *input = seeds_add(seeds);
    for (const struct file *file = files; file < files + COUNT_OF(files); file++)
        part_add(input, file->seed, file->size ? file->size : strlen(file->seed));
    part_add_string(input, "1000 20 py::f:a.py\n1010 8 later\n2000 1");
    part_add_string(input, "6.1.0-9-amd64");
    part_add_string(input, "#1 SMP Debian 6.1.27-1");
}

const struct fuzz_target proc_target = {"proc", make_seeds, run, .rounds = 500};
