#include "agent/host/privileges.h"

#include "agent/os/capabilities.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

int privileges_confine(struct error *error)
{
    /* We would take the user's word for who they are, and for where root is to write. */
    if (geteuid() != getuid() || getegid() != getgid())
        return error_set(error, "it is not safe to run as set-user-ID or set-group-ID; use sudo, "
                                "or the capabilities that --check names");
    struct capabilities held = capabilities_get();
    if (geteuid() == 0 || !(held.permitted | held.inheritable))
        return 0;
    /* With the inheritable set goes the ambient one. */
    uint64_t kept = held.permitted & capabilities_of_use();
    if (!capabilities_set((struct capabilities){.effective = kept, .permitted = kept}))
        return error_set(error, "cannot give up spare capabilities: %s", strerror(errno));
    return 0;
}

static void set_effective(bool is_on)
{
    struct capabilities held = capabilities_get();
    held.effective = is_on ? held.permitted : 0;
    if (geteuid() != 0 && held.permitted && !capabilities_set(held))
        _exit(EXIT_FAILED); /* this worked in privileges_confine */
}

void privileges_suspend(void)
{
    set_effective(false);
}

void privileges_resume(void)
{
    set_effective(true);
}
