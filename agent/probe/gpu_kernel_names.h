/* The names of GPU kernels, by the numbers that the probes gave them. They stay raw.
 * Zero-initialise one to start. */
#pragma once

#include "capture.h"
#include "common/buffer.h"
#include "common/idmap.h"

struct gpu_kernel_names {
    struct buffer texts;
    struct idmap by_number, by_text; /* offsets into the texts, plus one */
};

void gpu_kernel_names_deinit(struct gpu_kernel_names *names);
void gpu_kernel_names_add(struct gpu_kernel_names *names, const struct capture_kernel_name *name);
/* NULL if it is not known. It lasts until the next is added. */
const char *gpu_kernel_names_find(const struct gpu_kernel_names *names, uint64_t number);
