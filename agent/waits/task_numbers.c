#include "agent/waits/task_numbers.h"

#include "agent/os/procfs.h"
#include "common/alloc.h"

#include <fcntl.h>

#define LEVELS_MAX 33 /* the kernel's limit */
#define TASKS_MAX 4096

struct task_numbers {
    pid_t process, parent;
    size_t levels; /* zero if it is gone */
    pid_t by_level[LEVELS_MAX];
};

static struct task_numbers numbers_of(pid_t id)
{
    char text[PROCFS_TEXT_MAX];
    AUTO_CLOSE int status = id > 0 ? procfs_open(id, "status", O_RDONLY) : -1;
    if (status < 0 || !procfs_read_status(status, text))
        return (struct task_numbers){0};
    struct task_numbers numbers = {(pid_t)procfs_number_after(text, "\nTgid:"),
                                   (pid_t)procfs_number_after(text, "\nPPid:"), .by_level = {id}};
    char *at = strstr(text, "\nNSpid:");
    at = at ? at + strlen("\nNSpid:") : NULL;
    while (at && *at == '\t' && numbers.levels < LEVELS_MAX)
        numbers.by_level[numbers.levels++] = (pid_t)strtol(at, &at, 10);
    numbers.levels += !numbers.levels;
    return numbers;
}

struct task_query {
    pid_t pid, number;
    size_t levels; /* of the process that asks */
    bool wants_child;
};

static bool is_wanted(const struct task_query *query, pid_t id)
{
    struct task_numbers task = numbers_of(id);
    return (query->wants_child ? task.parent : task.process) == query->pid &&
           task.levels >= query->levels && task.by_level[query->levels - 1] == query->number;
}

struct pid_list {
    pid_t *items;
    size_t count, capacity;
};

/* Fails on a kernel without CONFIG_PROC_CHILDREN. */
static bool add_children(struct pid_list *children, pid_t pid, pid_t tid)
{
    char path[64];
    snprintf(path, sizeof(path), "/proc/%d/task/%d/children", pid, tid);
    AUTO_LINES struct line_reader words = line_reader_open(path, ' ');
    for (char *word; children->count < TASKS_MAX && (word = line_reader_next(&words));)
        array_push(children, (pid_t)strtol(word, NULL, 10));
    return words.file;
}

static struct pid_list children_of(pid_t pid, pid_t waiting_thread)
{
    struct pid_list children = {0};
    bool are_listed = add_children(&children, pid, waiting_thread);
    AUTO_FOLDER DIR *folder = are_listed ? procfs_threads(pid) : opendir("/proc");
    struct task_stat stat;
    for (pid_t id; children.count < TASKS_MAX && (id = procfs_next_number(folder));) {
        if (are_listed && id != waiting_thread)
            add_children(&children, pid, id);
        else if (!are_listed && procfs_stat(id, &stat) && stat.parent == pid)
            array_push(&children, id);
    }
    return children;
}

/* Outside a container, the number is ours too. */
static pid_t find_quickly(struct task_query *query, pid_t guess)
{
    query->levels = numbers_of(query->pid).levels;
    guess = query->levels == 1 ? query->number : guess;
    return query->levels && query->number && is_wanted(query, guess) ? guess : 0;
}

struct found_task task_find_child(struct search_budget *budget, pid_t pid, pid_t tid, pid_t number,
                                  pid_t guess)
{
    struct task_query query = {pid, number, .wants_child = true};
    struct found_task found = {.id = find_quickly(&query, guess)};
    if (found.id || !query.levels || !search_budget_begin(budget))
        return found;
    AUTO_ARRAY struct pid_list children = children_of(pid, tid);
    found.count = number ? 0 : children.count;
    found.id = found.count == 1 ? children.items[0] : 0;
    for (size_t i = 0; number && i < children.count && !found.id; i++)
        found.id = is_wanted(&query, children.items[i]) ? children.items[i] : 0;
    search_budget_end(budget);
    return found;
}

struct found_task task_find_thread(struct search_budget *budget, pid_t pid, pid_t number,
                                   pid_t guess)
{
    struct task_query query = {pid, number, .wants_child = false};
    struct found_task found = {.id = find_quickly(&query, guess)};
    found.is_absent = !found.id && query.levels == 1;
    if (found.id || query.levels <= 1 || !search_budget_begin(budget))
        return found;
    AUTO_FOLDER DIR *folder = procfs_threads(pid);
    for (size_t tried = 0; folder && tried < TASKS_MAX && !found.id && !found.is_absent; tried++) {
        pid_t id = procfs_next_number(folder);
        found.is_absent = !id;
        found.id = is_wanted(&query, id) ? id : 0;
    }
    search_budget_end(budget);
    return found;
}
