/* The little of NVIDIA's management library that we use, declared as nvml.h has it. A test checks
 * that. The library is loaded at run time, where there is one. */
#pragma once

#include <stdbool.h>

#define NVML_UNKNOWN_MEMORY (~0ull)
#define NVML_NONE_FOUND 6 /* as a result */

struct nvml_memory {
    unsigned long long total, free, used;
};

struct nvml_utilization {
    unsigned gpu, memory;
};

struct nvml_process {
    unsigned pid;
    unsigned long long used_memory;
    unsigned gpu_instance, compute_instance;
};

struct nvml_process_sample {
    unsigned pid;
    unsigned long long time;
    unsigned compute, memory, encoder, decoder;
};

struct nvml_device;

/* Each returns zero for success. */
#define NVML_FUNCTIONS(X)                                                               \
    X(nvmlInit_v2, (void))                                                              \
    X(nvmlDeviceGetCount_v2, (unsigned *))                                              \
    X(nvmlDeviceGetHandleByIndex_v2, (unsigned, struct nvml_device **))                 \
    X(nvmlDeviceGetName, (struct nvml_device *, char *, unsigned))                      \
    X(nvmlDeviceGetMemoryInfo, (struct nvml_device *, struct nvml_memory *))            \
    X(nvmlDeviceGetUtilizationRates, (struct nvml_device *, struct nvml_utilization *)) \
    X(nvmlDeviceGetComputeRunningProcesses_v2,                                          \
      (struct nvml_device *, unsigned *, struct nvml_process *))                        \
    X(nvmlDeviceGetProcessUtilization,                                                  \
      (struct nvml_device *, struct nvml_process_sample *, unsigned *, unsigned long long))

struct nvml {
#define NVML_MEMBER(name, parameters) int(*name) parameters; // NOLINT(bugprone-macro-parentheses)
    NVML_FUNCTIONS(NVML_MEMBER)
};

/* Loads and starts it, which can take seconds. It stays loaded. */
bool nvml_open(struct nvml *nvml);
