/* The part of the CUDA driver's interface that the stand-in has. With WITH_TOOLKIT the types come
 * from NVIDIA's cuda.h, and the compiler checks every signature here against that. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#ifdef WITH_TOOLKIT
#define __CUDA_API_VERSION_INTERNAL // NOLINT(bugprone-reserved-identifier): shows every spelling
#include <cuda.h>
#else
typedef int CUresult;
typedef unsigned long long CUdeviceptr;
typedef unsigned CUdeviceptr_v1;
typedef void *CUstream, *CUevent, *CUmodule, *CUlibrary, *CUfunction, *CUkernel, *CUgraphExec,
    *CUarray;
typedef int CUjit_option, CUlibraryOption, CUdriverProcAddressQueryResult;
typedef struct {
    unsigned gridDimX, gridDimY, gridDimZ, blockDimX, blockDimY, blockDimZ, sharedMemBytes;
    CUstream hStream;
    void *attrs;
    unsigned numAttrs;
} CUlaunchConfig;
typedef struct {
    size_t srcXInBytes, srcY;
    int srcMemoryType;
    const void *srcHost;
    CUdeviceptr srcDevice;
    CUarray srcArray;
    size_t srcPitch, dstXInBytes, dstY;
    int dstMemoryType;
    void *dstHost;
    CUdeviceptr dstDevice;
    CUarray dstArray;
    size_t dstPitch, WidthInBytes, Height;
} CUDA_MEMCPY2D;
#endif

#define LAUNCH_PARAMETERS                                                          \
    CUfunction f, unsigned gridX, unsigned gridY, unsigned gridZ, unsigned blockX, \
        unsigned blockY, unsigned blockZ, unsigned shared, CUstream stream, void **parameters

CUresult cuGetProcAddress_v2(const char *symbol, void **found, int version, uint64_t flags,
                             CUdriverProcAddressQueryResult *status);
CUresult cuCtxGetFlags(unsigned *flags);
CUresult cuModuleLoadData(CUmodule *module, const void *image);
CUresult cuModuleUnload(CUmodule module);
CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name);
CUresult cuModuleEnumerateFunctions(CUfunction *functions, unsigned count, CUmodule module);
CUresult cuLibraryGetKernel(CUkernel *kernel, CUlibrary library, const char *name);
CUresult cuKernelGetFunction(CUfunction *function, CUkernel kernel);
CUresult cuLaunchKernel(LAUNCH_PARAMETERS, void **extra);
CUresult cuLaunchKernel_ptsz(LAUNCH_PARAMETERS, void **extra);
CUresult cuLaunchCooperativeKernel(LAUNCH_PARAMETERS);
CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction f, void **parameters,
                          void **extra);
CUresult cuGraphLaunch(CUgraphExec graph, CUstream stream);
CUresult cuMemAlloc(CUdeviceptr_v1 *pointer, unsigned size);
CUresult cuMemAlloc_v2(CUdeviceptr *pointer, size_t size);
CUresult cuMemAllocAsync(CUdeviceptr *pointer, size_t size, CUstream stream);
CUresult cuMemFree_v2(CUdeviceptr pointer);
CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream);
CUresult cuMemcpyHtoDAsync_v2(CUdeviceptr to, const void *from, size_t size, CUstream stream);
CUresult cuMemcpyDtoDAsync_v2(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream);
CUresult cuMemcpyDtoH_v2(void *to, CUdeviceptr from, size_t size);
CUresult cuMemcpyDtoH_v2_ptds(void *to, CUdeviceptr from, size_t size);
CUresult cuMemcpy2D_v2(const CUDA_MEMCPY2D *copy);
CUresult cuMemsetD32Async(CUdeviceptr to, unsigned value, size_t count, CUstream stream);
CUresult cuStreamSynchronize(CUstream stream);
CUresult cuCtxSynchronize(void);

/* The stand-in's own. A negative time is for ever. */
void stand_in_set_delays(int64_t call_ns, int64_t synchronise_ns, int synchronise_spins);
/* Nanoseconds that cuStreamSynchronize has really taken so far. */
int64_t stand_in_synchronised(void);
