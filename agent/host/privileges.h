/* An ordinary user's agent may hold capabilities that the user does not. They are for looking at
 * processes: they must not reach a program that we start, or a path that the user names.
 * Root's are left as they are. */
#pragma once

#include "common/error.h"

/* First of all: gives up those that we have no use for, and keeps the rest from our children. */
int privileges_confine(struct error *error);

/* Between these, this thread has only the user's own rights. */
void privileges_suspend(void);
void privileges_resume(void);
