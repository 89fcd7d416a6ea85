#include "common/sudo.h"

#include "common/text.h"

#include <stdlib.h>
#include <unistd.h>

static bool read_id(const char *variable, uint32_t *id)
{
    const char *text = getenv(variable);
    uint64_t number;
    struct error ignored;
    if (!text || text_parse_number(text, 0, UINT32_MAX - 1, &number, &ignored) < 0)
        return false;
    *id = number;
    return true;
}

struct invoker invoker_get(void)
{
    struct invoker invoker = {0};
    if (geteuid() == 0 && read_id("SUDO_UID", &invoker.user) &&
        !read_id("SUDO_GID", &invoker.group))
        invoker.group = invoker.user; /* anything but root's */
    return invoker;
}
