/* For LD_PRELOAD: the kernel's release is $RELEASE, and /proc/version_signature is the file
 * $SIGNATURE_FILE. Without that variable there is none. */
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

int uname(struct utsname *name)
{
    *name = (struct utsname){0};
    snprintf(name->release, sizeof(name->release), "%s", getenv("RELEASE"));
    return 0;
}

int open(const char *file, int oflag, ...)
{
    va_list rest;
    va_start(rest, oflag);
    mode_t mode = va_arg(rest, mode_t);
    va_end(rest);
    const char *signature = getenv("SIGNATURE_FILE");
    if (strcmp(file, "/proc/version_signature") == 0)
        file = signature ? signature : "";
    return openat(AT_FDCWD, file, oflag, mode);
}
