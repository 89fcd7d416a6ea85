#include "agent/waits/lock_conflict.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>

struct lock_request lock_request_of(const struct flock *lock, bool is_of_description)
{
    struct lock_request request = {is_of_description ? LOCK_BY_DESCRIPTION : LOCK_BY_PROCESS,
                                   lock->l_type == F_WRLCK, .first = 1};
    if (lock->l_whence == SEEK_SET && lock->l_len >= 0) {
        request.first = lock->l_start;
        request.last = lock->l_len ? request.first + lock->l_len - 1 : UINT64_MAX;
    }
    return request;
}

/* "lock:\t1: POSIX  ADVISORY  WRITE 812 fe:00:1312 0 EOF" */
static bool line_is_in_the_way(const struct lock_request *request, const char *line, bool is_own)
{
    char family[8], mode[8], file[48], first[24], last[24], *at = file;
    if (sscanf(line, " lock: %*s %7s %*s %7s %*s %47s %23s %23s", family, mode, file, first,
               last) != 5)
        return false;
    unsigned major = strtoul(at, &at, 16), minor = strtoul(at + (*at == ':'), &at, 16);
    uint64_t inode = strtoull(at + (*at == ':'), NULL, 10);
    bool is_same_file = (!request->inode || request->inode == inode) &&
                        (!request->device || request->device == makedev(major, minor));
    bool is_of_process = strcmp(family, "POSIX") == 0;
    bool families_meet =
        request->family == LOCK_BY_FLOCK
            ? strcmp(family, "FLOCK") == 0
            : strcmp(family, "OFDLCK") == 0 ||
                  (is_of_process && !(is_own && request->family == LOCK_BY_PROCESS));
    bool bytes_meet = request->first <= request->last &&
                      strtoull(first, NULL, 10) <= request->last &&
                      (strcmp(last, "EOF") == 0 || strtoull(last, NULL, 10) >= request->first);
    return is_same_file && families_meet && bytes_meet &&
           (request->is_exclusive || strcmp(mode, "WRITE") == 0);
}

bool lock_is_in_the_way(const struct lock_request *request, const char *info, bool is_own)
{
    for (const char *line = info; (line = strstr(line, "\nlock:")); line++)
        if (strchr(line + 1, '\n') && line_is_in_the_way(request, line, is_own))
            return true;
    return false;
}
