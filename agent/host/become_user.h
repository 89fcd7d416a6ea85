/* Becoming the user who ran us through sudo. Nothing here uses NSS, which a static program cannot
 * load. */
#pragma once

#include "common/sudo.h"

#include <stdbool.h>

/* For a child that is to run the user's program: takes on their ids, groups and variables, and
 * gives up every capability. Root, without sudo, stays as it is. Fails with errno set. */
bool become_user(void);
