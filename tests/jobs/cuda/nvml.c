/* A stand-in for libnvidia-ml.so.1: one GPU, used by the process in $STAND_IN_PID and by init.
 * It is $STAND_IN_BUSY percent busy. With $STAND_IN_HANGS it never answers. */
#include "agent/gpu/nvml.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define NVML_DECLARE(name, parameters) int name parameters;
NVML_FUNCTIONS(NVML_DECLARE)

static unsigned user(void)
{
    const char *pid = getenv("STAND_IN_PID");
    return pid ? strtoul(pid, NULL, 10) : 0;
}

int nvmlInit_v2(void)
{
    return getenv("STAND_IN_HANGS") ? pause() : 0;
}

int nvmlDeviceGetCount_v2(unsigned *count)
{
    *count = 1;
    return 0;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, struct nvml_device **device)
{
    *device = (struct nvml_device *)8;
    return index != 0;
}

int nvmlDeviceGetName(struct nvml_device *device, char *name, unsigned size)
{
    snprintf(name, size, "simulated");
    return !device;
}

int nvmlDeviceGetMemoryInfo(struct nvml_device *device, struct nvml_memory *memory)
{
    *memory = (struct nvml_memory){80ull << 30, 68ull << 30, 12ull << 30};
    return !device;
}

int nvmlDeviceGetUtilizationRates(struct nvml_device *device, struct nvml_utilization *utilization)
{
    const char *busy = getenv("STAND_IN_BUSY");
    *utilization =
        (struct nvml_utilization){.gpu = busy ? strtoul(busy, NULL, 10) : 45, .memory = 20};
    return !device;
}

int nvmlDeviceGetComputeRunningProcesses_v2(struct nvml_device *device, unsigned *count,
                                            struct nvml_process *processes)
{
    processes[0] = (struct nvml_process){.pid = 1, .used_memory = 2ull << 30};
    processes[1] = (struct nvml_process){.pid = user(), .used_memory = 10ull << 30};
    *count = 2;
    return !device;
}

int nvmlDeviceGetProcessUtilization(struct nvml_device *device, struct nvml_process_sample *samples,
                                    unsigned *count, unsigned long long seen_until)
{
    samples[0] = (struct nvml_process_sample){.pid = user(), .time = seen_until + 1, .compute = 30};
    samples[1] = (struct nvml_process_sample){.pid = user(), .time = seen_until + 2, .compute = 50};
    samples[2] = (struct nvml_process_sample){.pid = 1, .time = seen_until + 2, .compute = 5};
    *count = 3;
    return !device;
}
