/* The user who ran us through sudo, as its variables name them. */
#pragma once

#include <sys/types.h>

struct sudo_user {
    uid_t user; /* zero unless we are root through sudo */
    gid_t group;
};

struct sudo_user sudo_user_get(void);
