#include "agent/gpu/nvml.h"

#include <dlfcn.h>
#include <stddef.h>

bool nvml_open(struct nvml *nvml)
{
    /* Our own, never the job's: we may be root, and the job's files are its user's to change. */
    void *library = dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL);
    bool is_whole = library != NULL;
#define NVML_FIND(name, parameters) is_whole = is_whole && (nvml->name = dlsym(library, #name));
    NVML_FUNCTIONS(NVML_FIND)
    return is_whole && nvml->nvmlInit_v2() == 0;
}
