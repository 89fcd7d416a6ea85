/* A stand-in for libcuda.so.1. Its calls do nothing but take the time that they are told to. */
#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters)
#include "driver.h"

#include <dlfcn.h>
#include <stdio.h>
#include <time.h>

#define OUT_OF_MEMORY 2
#define NOT_FOUND 500
#define CAPACITY ((size_t)80 << 30)
#define INNER static __attribute__((noinline))

static int64_t call_time = 2000, synchronise_time = 5000000, synchronised;
static int synchronise_spins;
static uintptr_t modules, functions;

static int64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

INNER CUresult spin(int64_t ns)
{
    for (int64_t end = now() + ns; ns < 0 || now() < end;)
        for (volatile int i = 0; i < 20; i++)
            continue;
    return 0;
}

/* A sleep ends late, so the last of the time is spun. */
INNER CUresult doze(int64_t ns)
{
    int64_t end = now() + ns, asleep = ns < 0 ? INT64_MAX : ns * 3 / 4;
    nanosleep(&(struct timespec){asleep / 1000000000, asleep % 1000000000}, NULL);
    int64_t left = end - now();
    return spin(left > 0 ? left : 0);
}

void stand_in_set_delays(int64_t call_ns, int64_t synchronise_ns, int spins)
{
    call_time = call_ns;
    synchronise_time = synchronise_ns;
    synchronise_spins = spins;
}

int64_t stand_in_synchronised(void)
{
    return synchronised;
}

CUresult cuGetProcAddress_v2(const char *symbol, void **found, int version, uint64_t flags,
                             CUdriverProcAddressQueryResult *status)
{
    enum {
        PER_THREAD_STREAM = 2
    };
    static const char *const endings[] = {"_v2_ptds", "_ptsz", "_v2", ""};
    void *self = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
    *found = NULL;
    for (size_t i = flags & PER_THREAD_STREAM ? 0 : 2; i < 4 && !*found; i++) {
        char name[96];
        snprintf(name, sizeof(name), "%s%s", symbol, endings[i]);
        *found = dlsym(self, name);
    }
    return *found ? 0 : NOT_FOUND;
}

CUresult cuCtxGetFlags(unsigned *flags)
{
    *flags = 0;
    return spin(call_time);
}

CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
    *module = (CUmodule)(0x10000 + 16 * ++modules);
    return spin(call_time);
}

/* The last function's handle is then given out again. */
CUresult cuModuleUnload(CUmodule module)
{
    functions--;
    return spin(call_time);
}

CUresult cuModuleEnumerateFunctions(CUfunction *found, unsigned count, CUmodule module)
{
    while (count--)
        *found++ = (CUfunction)(0x900000 + 16 * ++functions);
    return spin(call_time);
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name)
{
    return *(const volatile char *)name ? cuModuleEnumerateFunctions(function, 1, module)
                                        : NOT_FOUND;
}

CUresult cuLibraryGetKernel(CUkernel *kernel, CUlibrary library, const char *name)
{
    return *(const volatile char *)name ? cuModuleEnumerateFunctions((CUfunction *)kernel, 1, NULL)
                                        : NOT_FOUND;
}

CUresult cuKernelGetFunction(CUfunction *function, CUkernel kernel)
{
    return cuModuleEnumerateFunctions(function, 1, NULL);
}

CUresult cuMemAlloc_v2(CUdeviceptr *pointer, size_t size)
{
    *pointer = 0x7000000;
    return size > CAPACITY ? OUT_OF_MEMORY : spin(call_time);
}

/* One export that calls another, for what is one call all the same. */
CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream)
{
    return cuMemcpyDtoDAsync_v2(to, from, size, stream);
}

CUresult cuStreamSynchronize(CUstream stream)
{
    int64_t start = now();
    CUresult result = synchronise_spins ? spin(synchronise_time) : doze(synchronise_time);
    synchronised += now() - start;
    return result;
}

#define TAKES_ITS_TIME(name, ...)                        \
    __attribute__((noinline)) CUresult name(__VA_ARGS__) \
    {                                                    \
        return spin(call_time);                          \
    }

TAKES_ITS_TIME(cuLaunchKernel, LAUNCH_PARAMETERS, void **extra)
/* On x86-64 it begins with a push, which the kernel emulates. The others need a single step. */
#if __has_attribute(optimize)
__attribute__((optimize("no-omit-frame-pointer")))
#endif
TAKES_ITS_TIME(cuLaunchKernel_ptsz, LAUNCH_PARAMETERS,
               void **extra) TAKES_ITS_TIME(cuLaunchCooperativeKernel, LAUNCH_PARAMETERS)
    TAKES_ITS_TIME(cuLaunchKernelEx, const CUlaunchConfig *config, CUfunction f, void **parameters,
                   void **extra) TAKES_ITS_TIME(cuGraphLaunch, CUgraphExec graph, CUstream stream)
        TAKES_ITS_TIME(cuMemAlloc, CUdeviceptr_v1 *pointer, unsigned size)
            TAKES_ITS_TIME(cuMemAllocAsync, CUdeviceptr *pointer, size_t size,
                           CUstream stream) TAKES_ITS_TIME(cuMemFree_v2, CUdeviceptr pointer)
                TAKES_ITS_TIME(cuMemcpyHtoDAsync_v2, CUdeviceptr to, const void *from, size_t size,
                               CUstream stream)
                    TAKES_ITS_TIME(cuMemcpyDtoDAsync_v2, CUdeviceptr to, CUdeviceptr from,
                                   size_t size, CUstream stream)
                        TAKES_ITS_TIME(cuMemcpyDtoH_v2, void *to, CUdeviceptr from, size_t size)
                            TAKES_ITS_TIME(cuMemcpyDtoH_v2_ptds, void *to, CUdeviceptr from,
                                           size_t size)
                                TAKES_ITS_TIME(cuMemcpy2D_v2, const CUDA_MEMCPY2D *copy)
                                    TAKES_ITS_TIME(cuMemsetD32Async, CUdeviceptr to, unsigned value,
                                                   size_t count, CUstream stream)
                                        TAKES_ITS_TIME(cuCtxSynchronize, void)
    // NOLINTEND(misc-unused-parameters)
