/* Kernels on which a feature exists but is dangerous. No probe can find those out safely. */
#pragma once

#include <stdbool.h>

/* Whether reading user memory from BPF can deadlock the machine: with hardened user copies,
 * copy_from_user_nofault took a lock that the interrupted code might hold.
 * The arguments are those that `uname -r` and `uname -v` print, and the text of
 * /proc/version_signature, which is empty where there is no such file. */
bool kernel_can_freeze_on_user_reads(const char *release, const char *version,
                                     const char *signature);
