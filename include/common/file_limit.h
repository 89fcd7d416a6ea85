/* The limit on open files. */
#pragma once

#include <sys/resource.h>

/* To the hard limit. A child that was forked earlier keeps the limit that we were given. */
static inline void file_limit_raise(void)
{
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
}
