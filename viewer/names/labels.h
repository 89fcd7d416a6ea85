/* What processes, threads and their activities are called. All results are safe to show. */
#pragma once

#include "common/buffer.h"
#include "viewer/model/profile.h"

/* " on node7" if the profile has several hosts, and else nothing. */
void label_add_host(const struct profile *profile, uint32_t process, struct buffer *out);

/* "python (4121, rank 0 on node7)" and "loader (4130)". The caller frees them. */
char *label_of_process(const struct profile *profile, uint32_t process);
char *label_of_thread(const struct profile *profile, uint32_t thread);

/* Its Python name if it has one. */
uint32_t name_of_thread(const struct profile_thread *thread);

/* For scripts: "rank", "worker" and so on, or NULL; and "running", "cpu_wait" and so on. */
const char *label_of_role(uint32_t role);
const char *label_of_state(uint32_t state);

/* "[gap]", "[other]" and so on, for what stands in the place of frames; else NULL. */
const char *label_of_marker(const struct profile *profile, uint32_t function);
/* What a function is part of, raw: a native library's file name, a Python package's name, or for
 * the user's own code its file's name. It lasts as long as the profile. */
struct span library_of_function(const struct profile *profile, uint32_t function);
/* "libc.so.6", "torch (Python)" */
void label_add_library(const struct profile *profile, uint32_t function, struct buffer *out);

/* "sleeping in futex" */
void label_add_activity(const struct profile *profile, struct activity activity,
                        struct buffer *out);
