#include "agent/process/procfs.h"

#include "common/alloc.h"
#include "common/text.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <sys/uio.h>

#define PF_KTHREAD 0x00200000
#define STAT_FLAGS_FIELD 6 /* counted from the state, which follows the name */
#define TEXT_MAX 4096

static FILE *open_file(pid_t pid, const char *name)
{
    AUTO_FREE char *path = alloc_printf("/proc/%d/%s", pid, name);
    return fopen(path, "re");
}

/* Reads the start of a file as a string. Returns its length, zero on failure. */
static size_t read_text(pid_t pid, const char *name, char text[TEXT_MAX])
{
    FILE *file = open_file(pid, name);
    size_t size = file ? fread(text, 1, TEXT_MAX - 1, file) : 0;
    text[size] = '\0';
    if (file) {
        fclose(file);
        errno = ESRCH;
    }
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

static unsigned long number_after(const char *text, const char *key)
{
    const char *found = strstr(text, key);
    return found ? strtoul(found + strlen(key), NULL, 10) : 0;
}

bool procfs_status(pid_t pid, struct task_status *status)
{
    char text[TEXT_MAX];
    if (!read_text(pid, "stat", text))
        return false;
    /* The name may hold anything, brackets too. */
    const char *name = strchr(text, '('), *name_end = strrchr(text, ')');
    if (!name || !name_end)
        return false;
    *status = (struct task_status){
        .is_zombie = *skip_fields(name_end + 1, 0) == 'Z',
        .is_kernel_thread =
            strtoul(skip_fields(name_end + 1, STAT_FLAGS_FIELD), NULL, 10) & PF_KTHREAD,
    };
    snprintf(status->name, sizeof(status->name), "%.*s", (int)(name_end - name - 1), name + 1);

    if (!read_text(pid, "status", text))
        return false;
    status->process = (pid_t)number_after(text, "\nTgid:");
    status->user = number_after(text, "\nUid:");
    status->threads = number_after(text, "\nThreads:");
    return true;
}

pid_t procfs_live_thread(pid_t pid)
{
    AUTO_FREE char *path = alloc_printf("/proc/%d/task", pid);
    DIR *tasks = opendir(path);
    if (!tasks)
        return pid;
    pid_t live = 0;
    for (struct dirent *task; !live && (task = readdir(tasks));) {
        pid_t tid = (pid_t)strtol(task->d_name, NULL, 10);
        struct task_status status;
        if (tid && procfs_status(tid, &status) && !status.is_zombie)
            live = tid;
    }
    closedir(tasks);
    return live ? live : pid;
}

char *procfs_command(pid_t pid)
{
    char text[TEXT_MAX];
    size_t size = read_text(pid, "cmdline", text);
    while (size && !text[size - 1])
        size--;
    for (size_t i = 0; i < size; i++)
        if (!text[i])
            text[i] = ' ';
    return size ? alloc_copy(text, size) : NULL;
}

/* A line reads: START-END PERMISSIONS OFFSET DEVICE INODE PATH */
static bool parse_mapping(char *line, struct code_mapping *mapping)
{
    const char *permissions = skip_fields(line, 1);
    if (strnlen(permissions, 4) < 4 || permissions[2] != 'x')
        return false;
    line[strcspn(line, "\n")] = '\0';
    char *dash;
    mapping->start = strtoull(line, &dash, 16);
    mapping->end = strtoull(dash + 1, NULL, 16);
    mapping->offset = strtoull(skip_fields(line, 2), NULL, 16);
    mapping->inode = strtoull(skip_fields(line, 4), NULL, 10);
    mapping->path = skip_fields(line, 5);
    return true;
}

bool procfs_each_mapping(pid_t pid, void (*visit)(void *context, const struct code_mapping *),
                         void *context)
{
    FILE *file = open_file(pid, "maps");
    if (!file)
        return false;
    AUTO_FREE char *line = NULL;
    size_t capacity = 0;
    struct code_mapping mapping;
    while (getline(&line, &capacity, file) > 0)
        if (parse_mapping(line, &mapping))
            visit(context, &mapping);
    fclose(file);
    return true;
}

bool memory_read(pid_t pid, uint64_t address, void *out, size_t size)
{
    struct iovec here = {out, size}, there = {(void *)address, size};
    errno = EFAULT; /* for a short read */
    return process_vm_readv(pid, &here, 1, &there, 1, 0) == (ssize_t)size;
}

uint64_t memory_word(pid_t pid, uint64_t address)
{
    uint64_t word;
    return memory_read(pid, address, &word, sizeof(word)) ? word : 0;
}
