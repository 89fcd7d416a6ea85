#include "agent/process/status_file.h"

#include "common/buffer.h"

#include <stdio.h>
#include <unistd.h>

#define WHOLE_MAX (1 << 20) /* there can be 65,536 groups */

size_t status_file_read(int fd, char text[PROCFS_TEXT_MAX])
{
    AUTO_BUFFER struct buffer whole = {0};
    ssize_t size;
    while ((size = pread(fd, text, PROCFS_TEXT_MAX - 1, (off_t)whole.size)) ==
               PROCFS_TEXT_MAX - 1 &&
           whole.size < WHOLE_MAX)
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
