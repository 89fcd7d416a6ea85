#include "common/sudo.h"

#include "common/text_parse.h"

#include <stdbool.h>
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

struct sudo_user sudo_user_get(void)
{
    struct sudo_user sudo_user = {0};
    if (geteuid() == 0 && read_id("SUDO_UID", &sudo_user.user) &&
        !read_id("SUDO_GID", &sudo_user.group))
        sudo_user.group = sudo_user.user; /* anything but root's */
    return sudo_user;
}
