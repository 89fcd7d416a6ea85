#include "agent/host/invoker.h"

#include "agent/host/capabilities.h"
#include "agent/process/procfs.h"
#include "agent/process/rights.h"
#include "common/text.h"

#include <grp.h>
#include <pwd.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <unistd.h>

struct line_search {
    char *wanted;
    bool is_found;
};

static void compare_line(void *context, char *line)
{
    struct line_search *search = context;
    search->is_found |= strcmp(line, search->wanted) == 0;
}

/* The real id is not enough: sudo itself has that, and root's groups. */
static bool has_only_ids_of(pid_t pid, uid_t user)
{
    AUTO_FREE char *path = alloc_printf("/proc/%d/status", pid);
    AUTO_FREE char *ids = alloc_printf("Uid:\t%u\t%u\t%u\t%u", user, user, user, user);
    struct line_search search = {ids, false};
    procfs_each_piece(path, '\n', compare_line, &search);
    return search.is_found;
}

/* The shell that ran sudo, or zero. It knows users and groups that only a directory service has. */
static pid_t find_shell(uid_t user)
{
    struct task_status status;
    for (pid_t pid = getppid(); pid > 0 && procfs_status(pid, &status); pid = status.parent)
        if (has_only_ids_of(pid, user))
            return pid;
    return 0;
}

static void take_groups_of_file(struct rights *rights, const char *name)
{
    FILE *file = name ? fopen("/etc/group", "re") : NULL;
    if (!file)
        return;
    for (const struct group *group; (group = fgetgrent(file));)
        for (char **member = group->gr_mem; *member; member++)
            if (strcmp(*member, name) == 0)
                array_push(&rights->groups, group->gr_gid);
    fclose(file);
}

static bool set_groups(pid_t shell)
{
    AUTO_RIGHTS struct rights rights = rights_of_thread(shell);
    if (!shell)
        take_groups_of_file(&rights, getenv("USER"));
    return setgroups(rights.groups.count, rights.groups.items) == 0;
}

/* The first value that is offered stays. */
static void offer(const char *variable, const char *value)
{
    if (value && *value)
        setenv(variable, value, false);
}

static void offer_account(uid_t user)
{
    FILE *file = fopen("/etc/passwd", "re");
    if (!file)
        return;
    for (const struct passwd *account; (account = fgetpwent(file));) {
        if (account->pw_uid == user) {
            offer("USER", account->pw_name);
            offer("HOME", account->pw_dir);
        }
    }
    fclose(file);
}

static void offer_home(void *context, char *assignment)
{
    (void)context;
    if (text_starts_with(assignment, "HOME="))
        offer("HOME", assignment + strlen("HOME="));
}

static void set_variables(uid_t user, pid_t shell)
{
    static const char *const roots[] = {"HOME", "USER", "LOGNAME", "MAIL"};
    static const char *const sudos[] = {"SUDO_UID", "SUDO_GID", "SUDO_USER", "SUDO_HOME",
                                        "SUDO_COMMAND"};
    for (size_t i = 0; i < COUNT_OF(roots); i++)
        unsetenv(roots[i]);
    offer("USER", getenv("SUDO_USER"));
    offer("HOME", getenv("SUDO_HOME"));
    offer_account(user);
    AUTO_FREE char *path = alloc_printf("/proc/%d/environ", shell);
    procfs_each_piece(path, '\0', offer_home, NULL);
    offer("LOGNAME", getenv("USER"));
    for (size_t i = 0; i < COUNT_OF(sudos); i++)
        unsetenv(sudos[i]);
}

static bool leave_root(struct invoker invoker)
{
    pid_t shell = find_shell(invoker.user);
    set_variables(invoker.user, shell);
    return set_groups(shell) && setresgid(invoker.group, invoker.group, invoker.group) == 0 &&
           setresuid(invoker.user, invoker.user, invoker.user) == 0;
}

static void restore_variable(void *context, char *assignment)
{
    (void)context;
    const char *name = strsep(&assignment, "=");
    if (assignment)
        setenv(name, assignment, false);
}

bool invoker_become(void)
{
    struct invoker invoker = invoker_get();
    if (invoker.user && !leave_root(invoker))
        return false;
    if (geteuid() == 0)
        return true;
    struct capabilities held = capabilities_get();
    if ((held.permitted | held.inheritable) && !capabilities_set((struct capabilities){0}))
        return false;
    /* Having had privileges, we would be closed to the agent until the exec. */
    prctl(PR_SET_DUMPABLE, 1ul);
    /* For a file with capabilities the C library hides LD_LIBRARY_PATH, TMPDIR and the like. */
    if (getauxval(AT_SECURE))
        procfs_each_piece("/proc/self/environ", '\0', restore_variable, NULL);
    return true;
}
