/* What processes, threads and their activities are called. All results are safe to show. */
#pragma once

#include "common/buffer.h"
#include "viewer/model/profile.h"

/* "python (4121, rank 0)" and "loader (4130)". The caller frees them. */
char *label_of_process(const struct profile *profile, uint32_t process);
char *label_of_thread(const struct profile *profile, uint32_t thread);

/* Its Python name if it has one. */
uint32_t name_of_thread(const struct profile_thread *thread);

/* For scripts: "rank", "worker" and so on, or NULL; and "running", "cpu_wait" and so on. */
const char *label_of_role(uint32_t role);
const char *label_of_state(uint32_t state);

/* "sleeping in futex" */
void label_add_activity(const struct profile *profile, struct activity activity,
                        struct buffer *out);
