#include "agent/host/become_user.h"

#include "agent/os/capabilities.h"
#include "agent/os/credentials.h"
#include "agent/os/procfs.h"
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

static void take_groups_of_file(struct credentials *credentials, const char *name)
{
    FILE *file = name ? fopen("/etc/group", "re") : NULL;
    if (!file)
        return;
    for (const struct group *group; (group = fgetgrent(file));)
        for (char **member = group->gr_mem; *member; member++)
            if (strcmp(*member, name) == 0)
                array_push(&credentials->groups, group->gr_gid);
    fclose(file);
}

static bool set_groups(pid_t shell)
{
    AUTO_CREDENTIALS struct credentials credentials = credentials_of_thread(shell);
    if (!shell)
        take_groups_of_file(&credentials, getenv("USER"));
    return setgroups(credentials.groups.count, credentials.groups.items) == 0;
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

static bool leave_root(struct sudo_user sudo_user)
{
    pid_t shell = find_shell(sudo_user.user);
    set_variables(sudo_user.user, shell);
    return set_groups(shell) && setresgid(sudo_user.group, sudo_user.group, sudo_user.group) == 0 &&
           setresuid(sudo_user.user, sudo_user.user, sudo_user.user) == 0;
}

static void restore_variable(void *context, char *assignment)
{
    (void)context;
    const char *name = strsep(&assignment, "=");
    if (assignment)
        setenv(name, assignment, false);
}

bool become_user(void)
{
    struct sudo_user sudo_user = sudo_user_get();
    if (sudo_user.user && !leave_root(sudo_user))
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
