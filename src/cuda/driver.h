/* NVIDIA's driver, loaded at run time. */
#ifndef CUDA_DRIVER_H
#define CUDA_DRIVER_H

#include <cuda.h>

#include "core/error.h"
#include "math/portable.h"

/* Later versions of this differ between toolkits, and tell nothing more that is needed. */
#undef cuStreamGetCaptureInfo
CUresult cuStreamGetCaptureInfo(CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id);

/* cuda.h turns each name into that of the version which it declares, and that is what is loaded. */
#define DRIVER_FUNCTIONS(X)                                                                        \
    X(cuCtxGetCurrent)                                                                             \
    X(cuCtxGetDevice)                                                                              \
    X(cuCtxGetId)                                                                                  \
    X(cuCtxSetCurrent)                                                                             \
    X(cuCtxSynchronize)                                                                            \
    X(cuDeviceGetAttribute)                                                                        \
    X(cuDeviceGetCount)                                                                            \
    X(cuDeviceGetName)                                                                             \
    X(cuDevicePrimaryCtxGetState)                                                                  \
    X(cuDevicePrimaryCtxRetain)                                                                    \
    X(cuDeviceTotalMem)                                                                            \
    X(cuDriverGetVersion)                                                                          \
    X(cuEventCreate)                                                                               \
    X(cuEventDestroy)                                                                              \
    X(cuEventRecord)                                                                               \
    X(cuEventSynchronize)                                                                          \
    X(cuFuncSetAttribute)                                                                          \
    X(cuGetErrorString)                                                                            \
    X(cuInit)                                                                                      \
    X(cuKernelGetFunction)                                                                         \
    X(cuLaunchKernelEx)                                                                            \
    X(cuLibraryGetKernel)                                                                          \
    X(cuLibraryLoadData)                                                                           \
    X(cuLibraryUnload)                                                                             \
    X(cuMemAlloc)                                                                                  \
    X(cuMemFree)                                                                                   \
    X(cuMemFreeHost)                                                                               \
    X(cuMemHostAlloc)                                                                              \
    X(cuMemcpyAsync)                                                                               \
    X(cuMemsetD8Async)                                                                             \
    X(cuOccupancyMaxActiveBlocksPerMultiprocessor)                                                 \
    X(cuPointerGetAttributes)                                                                      \
    X(cuStreamCreate)                                                                              \
    X(cuStreamDestroy)                                                                             \
    X(cuStreamGetCtx)                                                                              \
    X(cuStreamGetCaptureInfo)                                                                      \
    X(cuStreamSynchronize)                                                                         \
    X(cuStreamWaitEvent)                                                                           \
    X(cuThreadExchangeStreamCaptureMode)

#define FUNCTION_POINTER(name) typeof(name) *name; /* NOLINT(bugprone-macro-parentheses) */
#define QUOTED(name) #name
#define LOAD_FUNCTION(table, library, name, missing)                                               \
    if (!(*(void **)&(table).name = dlsym(library, QUOTED(name))))                                 \
        (missing) = QUOTED(name);

typedef struct {
    DRIVER_FUNCTIONS(FUNCTION_POINTER)
} driver_table;
extern driver_table driver;

/* Loads and initialises the driver, or says why there is no usable GPU. */
of_status start_driver();
/* Whether something in the process has loaded the driver; even one that is too old can then be
 * asked about pointers. */
bool driver_present();
/* Notes that CUDA is in use, and so lost to any child of fork. */
void note_driver_in_use();
bool driver_lost_to_fork();
/* Whether this is a child of fork, whose parent may have used CUDA without us. */
bool is_forked();

void set_driver_error(CUresult result, const char *function);

INLINE of_status fail_driver(CUresult result, const char *function) {
    set_driver_error(result, function);
    return result == CUDA_ERROR_OUT_OF_MEMORY ? OF_ERROR_MEMORY : OF_ERROR_DEVICE;
}

#define DRIVER(function, ...)                                                                      \
    do {                                                                                           \
        CUresult returned = driver.function(__VA_ARGS__);                                          \
        if (returned)                                                                              \
            return fail_driver(returned, #function);                                               \
    } while (0)

#endif
