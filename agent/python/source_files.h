/* What the file system says about the files that a Python program's code comes from: which
 * library each is in, and whether it still has the text that the program read.
 *
 * Python keeps no copy of that text, and no note of when it read it. All that is certain is that
 * it did so after the program started. A file that has not changed since then is the right one,
 * and gets a digest; any other counts as changed. A change is seen in the inode's ctime, which
 * `cp -p` and `rsync` cannot set back, or in a link or folder on the way that is newer. Where a
 * folder may have been either replaced or only written in, each function must fit the text.
 *
 * Files are opened as the process could. A forked child shares its parent's table. */
#pragma once

#include "agent/ring/stack.h"

#include <sys/types.h>

struct source_files;

/* For a process that runs a program since `exec_time`, by clock_now; zero if that was not seen. */
struct source_files *source_files_create(pid_t pid, uint64_t exec_time);
/* These two take NULL. */
struct source_files *source_files_share(struct source_files *files);
void source_files_release(struct source_files *files);

/* Sets the library folder, source and found path of `code`, whose file is looked for through the
 * thread `tid`. What cannot be found out stays unknown. */
void source_files_describe(struct source_files *files, pid_t tid, struct stack_code *code);
