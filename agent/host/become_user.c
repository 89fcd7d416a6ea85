#include "agent/host/become_user.h"

#include "agent/os/capabilities.h"
#include "agent/os/credentials.h"
#include "agent/os/procfs.h"
#include "common/text.h"

#include <grp.h>
#include <pwd.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <unistd.h>

/* The real id is not enough: sudo itself has that, and root's groups. */
static bool has_only_ids_of(pid_t pid, uid_t user)
{
    AUTO_FREE char *ids = alloc_printf("Uid:\t%u\t%u\t%u\t%u", user, user, user, user);
    AUTO_LINES struct line_reader lines = procfs_lines(pid, "status");
    for (const char *line; (line = line_reader_next(&lines));)
        if (strcmp(line, ids) == 0)
            return true;
    return false;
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
    AUTO_LINES struct line_reader lines = line_reader_open(path, '\0');
    for (const char *line; (line = line_reader_next(&lines));)
        if (text_starts_with(line, "HOME="))
            offer("HOME", line + strlen("HOME="));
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

static void restore_variables(void)
{
    AUTO_LINES struct line_reader lines = line_reader_open("/proc/self/environ", '\0');
    for (char *value; (value = line_reader_next(&lines));) {
        const char *name = strsep(&value, "=");
        if (value)
            setenv(name, value, false);
    }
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
        restore_variables();
    return true;
}
