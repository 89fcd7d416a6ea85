#include "agent/os/procfs.h"

#include "common/alloc.h"
#include "common/buffer.h"
#include "common/clock.h"
#include "common/command_name.h"
#include "common/idmap.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define PF_EXITING 0x00000004
#define PF_FORKNOEXEC 0x00000040
#define PF_KTHREAD 0x00200000
#define STATUS_MAX (1 << 20) /* there can be 65,536 groups */

int procfs_open(pid_t pid, const char *name, int flags)
{
    char path[64];
    snprintf(path, sizeof(path), "/proc/%d/%s", pid, name);
    return open(path, flags | O_CLOEXEC);
}

struct setting_text procfs_setting(const char *path)
{
    struct setting_text start = {0};
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0 || read(fd, start.text, sizeof(start.text) - 1) < 0)
        start.text[0] = '\0';
    return start;
}

size_t procfs_read_status(int fd, char text[PROCFS_TEXT_MAX])
{
    AUTO_BUFFER struct buffer whole = {0};
    ssize_t size;
    while ((size = pread(fd, text, PROCFS_TEXT_MAX - 1, (off_t)whole.size)) ==
               PROCFS_TEXT_MAX - 1 &&
           whole.size < STATUS_MAX)
        buffer_add(&whole, text, size);
    size = size > 0 ? size : 0;
    text[size] = '\0';
    if (!whole.size)
        return size;
    buffer_add(&whole, text, size);
    const char *groups = strstr(whole.data, "\nGroups:");
    groups = groups ? groups : whole.data + whole.size;
    snprintf(text, PROCFS_TEXT_MAX, "%.*s%s", (int)(groups - whole.data), whole.data,
             *groups ? strchrnul(groups + 1, '\n') : "");
    return strlen(text);
}

/* Reads the start of a file as a string. Returns its length, zero on failure. */
static size_t read_text(pid_t pid, const char *name, char text[PROCFS_TEXT_MAX])
{
    AUTO_CLOSE int fd = procfs_open(pid, name, O_RDONLY);
    ssize_t size = fd < 0                        ? 0
                   : strcmp(name, "status") == 0 ? (ssize_t)procfs_read_status(fd, text)
                                                 : read(fd, text, PROCFS_TEXT_MAX - 1);
    size = size > 0 ? size : 0;
    text[size] = '\0';
    if (fd >= 0)
        errno = ESRCH;
    return size;
}

static const char *skip_fields(const char *text, int count)
{
    for (text += strspn(text, " "); count > 0; count--) {
        text += strcspn(text, " ");
        text += strspn(text, " ");
    }
    return text;
}

uint64_t procfs_number_after(const char *text, const char *key)
{
    const char *found = strstr(text, key);
    return found ? strtoul(found + strlen(key), NULL, 10) : 0;
}

/* By their numbers in proc(5). */
enum stat_field {
    STAT_STATE = 3,
    STAT_PARENT = 4,
    STAT_GROUP = 5,
    STAT_FLAGS = 9,
    STAT_USER_TIME = 14,
    STAT_SYSTEM_TIME = 15,
    STAT_CHILDREN_USER_TIME = 16,
    STAT_CHILDREN_SYSTEM_TIME = 17,
    STAT_THREADS = 20,
    STAT_START_TIME = 22,
    STAT_CODE_END = 27,
    STAT_STACK_START = 28,
    STAT_PROCESSOR = 39,
    STAT_EXIT_CODE = 52,
};

/* The kernel adds the offset of our time namespace in unsigned nanoseconds. With a negative one,
 * the start of an older process wraps around, and would seem later than any other. */
static int64_t parse_start_time(const char *field)
{
    uint64_t tick = SECOND / sysconf(_SC_CLK_TCK);
    return (int64_t)(strtoull(field, NULL, 10) * tick) / (int64_t)tick;
}

bool procfs_parse_stat(const char *text, struct task_stat *stat)
{
    /* The name may hold anything, brackets too. */
    const char *name = strchr(text, '('), *name_end = strrchr(text, ')');
    if (!name || !name_end || name_end < name || !name_end[1])
        return false;
    const char *fields[STAT_STACK_START + 1], *at = name_end + 1;
    for (int field = STAT_STATE; field <= STAT_STACK_START; field++) {
        fields[field] = at += *at == ' ';
        while (*at && *at != ' ')
            at++;
    }
    uint64_t flags = strtoull(fields[STAT_FLAGS], NULL, 10);
    char letter = *fields[STAT_STATE];
    *stat = (struct task_stat){
        .letter = letter,
        .is_exiting = (flags & PF_EXITING) || letter == 'Z' || letter == 'X',
        .is_kernel_thread = flags & PF_KTHREAD,
        .is_forked = flags & PF_FORKNOEXEC,
        .cpu_ticks = strtoull(fields[STAT_USER_TIME], NULL, 10) +
                     strtoull(fields[STAT_SYSTEM_TIME], NULL, 10),
        .children_ticks = strtoull(fields[STAT_CHILDREN_USER_TIME], NULL, 10) +
                          strtoull(fields[STAT_CHILDREN_SYSTEM_TIME], NULL, 10),
        .parent = (pid_t)strtol(fields[STAT_PARENT], NULL, 10),
        .group = (pid_t)strtol(fields[STAT_GROUP], NULL, 10),
        .started = parse_start_time(fields[STAT_START_TIME]),
        .main_top = strtoull(fields[STAT_STACK_START], NULL, 10),
    };
    uint64_t code_end = strtoull(fields[STAT_CODE_END], NULL, 10);
    stat->image = code_end ? hash_mix(code_end, stat->main_top) : 0;
    size_t length = name_end - name - 1;
    memcpy(stat->name, name + 1, length < TASK_NAME_SIZE ? length : TASK_NAME_SIZE - 1);
    return true;
}

bool procfs_stat(pid_t tid, struct task_stat *stat)
{
    /* For the process's own `stat`, the kernel would go through all of its threads. */
    char text[PROCFS_TEXT_MAX], of_thread[32];
    snprintf(of_thread, sizeof(of_thread), "task/%d/stat", tid);
    return read_text(tid, of_thread, text) && procfs_parse_stat(text, stat);
}

bool procfs_stat_tail(pid_t tid, bool of_whole_process, struct task_stat_tail *tail)
{
    char text[PROCFS_TEXT_MAX], of_thread[32];
    snprintf(of_thread, sizeof(of_thread), "task/%d/stat", tid);
    struct task_stat stat;
    if (!read_text(tid, of_whole_process ? "stat" : of_thread, text) ||
        !procfs_parse_stat(text, &stat))
        return false;
    const char *state = strrchr(text, ')') + 1;
    *tail = (struct task_stat_tail){
        stat.letter, stat.is_exiting,
        strtoull(skip_fields(state, STAT_THREADS - STAT_STATE), NULL, 10),
        strtoull(skip_fields(state, STAT_PROCESSOR - STAT_STATE), NULL, 10),
        (int)strtol(skip_fields(state, STAT_EXIT_CODE - STAT_STATE), NULL, 10)};
    return true;
}

bool procfs_status(pid_t pid, struct task_status *status)
{
    char text[PROCFS_TEXT_MAX];
    struct task_stat stat;
    if (!procfs_stat(pid, &stat))
        return false;
    *status = (struct task_status){
        .tid = pid,
        .is_exiting = stat.is_exiting,
        .is_kernel_thread = stat.is_kernel_thread,
        .is_forked = stat.is_forked,
        .group = stat.group,
        .started = stat.started,
        .image = stat.image,
    };
    memcpy(status->name, stat.name, sizeof(status->name));

    if (!read_text(pid, "status", text))
        return false;
    status->process = (pid_t)procfs_number_after(text, "\nTgid:");
    status->parent = (pid_t)procfs_number_after(text, "\nPPid:");
    const char *numbers = strstr(text, "\nNSpid:"),
               *last = numbers ? strchrnul(numbers + 1, '\n') : NULL;
    while (last && last > numbers && *last != '\t')
        last--;
    status->own_number = last ? (pid_t)strtol(last, NULL, 10) : pid;
    status->has_shadow_stack = strstr(text, "\nx86_Thread_features:\tshstk");
    status->user = procfs_number_after(text, "\nUid:");
    status->threads = procfs_number_after(text, "\nThreads:");
    status->is_zombie = stat.letter == 'Z' && status->threads <= 1;
    return true;
}

pid_t procfs_next_number(DIR *folder)
{
    for (struct dirent *entry; folder && (entry = readdir(folder));) {
        pid_t number = (pid_t)strtol(entry->d_name, NULL, 10);
        if (number > 0)
            return number;
    }
    return 0;
}

DIR *procfs_threads(pid_t pid)
{
    AUTO_FREE char *path = alloc_printf("/proc/%d/task", pid);
    return opendir(path);
}

void procfs_close_folder(DIR **folder)
{
    if (*folder)
        closedir(*folder);
}

struct line_reader line_reader_open(const char *path, char end)
{
    return (struct line_reader){.file = fopen(path, "re"), .end = end};
}

struct line_reader procfs_lines(pid_t pid, const char *name)
{
    AUTO_FREE char *path = alloc_printf("/proc/%d/%s", pid, name);
    return line_reader_open(path, '\n');
}

char *line_reader_next(struct line_reader *reader)
{
    ssize_t size =
        reader->file ? getdelim(&reader->line, &reader->capacity, reader->end, reader->file) : 0;
    if (size > 0 && reader->line[size - 1] == reader->end)
        reader->line[size - 1] = '\0';
    return size > 0 ? reader->line : NULL;
}

void line_reader_close(struct line_reader *reader)
{
    if (reader->file)
        fclose(reader->file);
    free(reader->line);
}

static bool is_live(pid_t tid)
{
    struct task_status status;
    return procfs_status(tid, &status) && !status.is_exiting;
}

static pid_t first_live_in_list(pid_t pid)
{
    AUTO_FOLDER DIR *threads = procfs_threads(pid);
    pid_t tid;
    while ((tid = procfs_next_number(threads)) && !is_live(tid))
        continue;
    return tid;
}

/* Zero if there is none. */
static pid_t find_live_thread(pid_t pid)
{
    pid_t live = is_live(pid) ? pid : first_live_in_list(pid);
    /* A thread that execs may have taken the process's number meanwhile. */
    return !live && is_live(pid) ? pid : live;
}

pid_t procfs_live_thread(pid_t pid)
{
    pid_t live = find_live_thread(pid);
    return live ? live : pid;
}

bool procfs_has_ended(pid_t pid)
{
    errno = 0;
    return !find_live_thread(pid) && errno != EMFILE && errno != ENFILE;
}

uint64_t procfs_program(pid_t pid)
{
    AUTO_FREE char *path = alloc_printf("/proc/%d/exe", pid);
    struct stat file;
    return stat(path, &file) == 0 ? file.st_ino : 0;
}

char *procfs_command(pid_t pid, bool keeps_arguments)
{
    char text[PROCFS_TEXT_MAX];
    size_t size = read_text(pid, "cmdline", text);
    while (size && !text[size - 1])
        size--;
    return size ? command_name((struct span){(const uint8_t *)text, size}, pid, keeps_arguments)
                : NULL;
}

/* A line reads: START-END PERMISSIONS OFFSET DEVICE INODE PATH */
static bool parse_mapping(const char *line, struct code_mapping *mapping)
{
    const char *permissions = skip_fields(line, 1);
    if (strnlen(permissions, 4) < 4 || permissions[2] != 'x')
        return false;
    char *dash;
    mapping->start = strtoull(line, &dash, 16);
    mapping->end = strtoull(dash + 1, NULL, 16);
    mapping->offset = strtoull(skip_fields(line, 2), NULL, 16);
    mapping->inode = strtoull(skip_fields(line, 4), NULL, 10);
    mapping->path = skip_fields(line, 5);
    return mapping->start < mapping->end;
}

bool procfs_next_mapping(struct line_reader *maps, struct code_mapping *mapping)
{
    for (const char *line; (line = line_reader_next(maps));)
        if (parse_mapping(line, mapping))
            return true;
    return false;
}
