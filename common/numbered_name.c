#include "common/numbered_name.h"

#include "common/alloc.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static const char *extension_of(const char *name)
{
    const char *dot = strrchr(name, '.');
    return dot && dot != name ? dot : name + strlen(name);
}

char *numbered_name(const char *name, unsigned number)
{
    const char *extension = extension_of(name);
    return alloc_printf("%.*s.%u%s", (int)(extension - name), name, number, extension);
}

/* Whether the name, up to `end`, closes with a dot and a number. Returns that dot, or NULL. */
static const char *number_before(const char *name, const char *end)
{
    const char *dot = memrchr(name, '.', end - name);
    return dot && dot != name && dot + 1 < end && dot[1] != '0' &&
                   dot + 1 + strspn(dot + 1, "0123456789") == end
               ? dot
               : NULL;
}

char *numbered_name_origin(const char *name)
{
    const char *end = extension_of(name), *dot = number_before(name, end);
    if (!dot) { /* that of a name without an extension */
        end = name + strlen(name);
        dot = number_before(name, end);
    }
    return dot ? alloc_printf("%.*s%s", (int)(dot - name), name, end) : NULL;
}

/* NFS and Lustre lack RENAME_NOREPLACE, and mounts of object stores lack hard links too. */
int rename_if_free(int folder, const char *from, const char *to)
{
    if (renameat2(folder, from, folder, to, RENAME_NOREPLACE) == 0)
        return 0;
    if (errno != EINVAL && errno != ENOSYS)
        return -1;
    if (linkat(folder, from, folder, to, 0) == 0)
        return unlinkat(folder, from, 0);
    if (errno == EEXIST || faccessat(folder, to, F_OK, AT_SYMLINK_NOFOLLOW) == 0) {
        errno = EEXIST;
        return -1;
    }
    return renameat(folder, from, folder, to);
}

char *rename_to_numbered(int folder, const char *from, const char *name)
{
    for (unsigned number = 1;; number++) {
        AUTO_FREE char *numbered = numbered_name(name, number);
        if (rename_if_free(folder, from, numbered) == 0)
            return alloc_string(numbered);
        if (errno != EEXIST)
            return NULL;
    }
}
