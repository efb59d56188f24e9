/* Stands in for libcuda, with two small GPUs, so that a machine without one can test the CUDA back
 * end's logic. It says nothing about timing, races or NVIDIA's compiler: all work is done at once,
 * one call after another. Device memory is unreadable except to kernels and copies. */
#include <cuda.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "device.h"
#include "entry.h"
#include "grid.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters, bugprone-macro-parentheses, readability-*) */

enum { GPUS = 2, PROCESSORS = 6, PAGE = 4096, MOST_ALLOCATIONS = 256 };
enum { GPU_BYTES = 1 << 30, MOST_JUNK = 1 << 26 };

struct CUctx_st {
    unsigned long long id; /* 0: not active */
};
/* A launch, or else a memset. */
typedef struct {
    CUlibrary library;
    unsigned blocks, threads;
    void *data;
    size_t bytes;
} command;
struct CUgraph_st {
    cuuint64_t id;
    bool spoiled; /* by what a capture does not allow */
    int count;
    command commands[64];
};
struct CUstream_st {
    CUcontext owner;
    CUgraph capture;
};
struct CUlib_st {
    int file;
    void *code;   /* null in a blank */
    bool crashes; /* PTX cannot be run here, so it stands for a kernel that does */
};
typedef struct {
    char *begin;
    size_t bytes;
    enum { PINNED, MANAGED, DEVICE } kind;
    int gpu;
} allocation;

static struct CUctx_st primaries[GPUS];
static thread_local CUcontext current;
static allocation allocations[MOST_ALLOCATIONS];
static bool initialised, crashed;

#define EACH_ALLOCATION(a)                                                                         \
    for (allocation *a = allocations; a < allocations + MOST_ALLOCATIONS; a++)
#define NEEDS(condition, error)                                                                    \
    if (!(condition))                                                                              \
    return CUDA_ERROR_##error
#define NEEDS_CONTEXT NEEDS(current && current->id, INVALID_CONTEXT)
#define ENTER_DRIVER                                                                               \
    ENTER(true);                                                                                   \
    NEEDS(!crashed, ILLEGAL_ADDRESS)
#define ANSWER(name, answer, ...)                                                                  \
    CUresult name(__VA_ARGS__) {                                                                   \
        ENTER_DRIVER;                                                                              \
        answer;                                                                                    \
        return CUDA_SUCCESS;                                                                       \
    }

static CUgraph capture_of(CUstream stream) {
    return stream > CU_STREAM_PER_THREAD ? stream->capture : nullptr;
}

#define NEEDS_NO_CAPTURE                                                                           \
    NEEDS(!capture_of(stream) || !(stream->capture->spoiled = true), STREAM_CAPTURE_UNSUPPORTED)

static allocation *around(CUdeviceptr address) {
    EACH_ALLOCATION(a) {
        if (address - (CUdeviceptr)a->begin < a->bytes)
            return a;
    }
    return nullptr;
}

/* A negative GPU stands for all of them. */
static void expose(int gpu, int protection) {
    EACH_ALLOCATION(a) {
        if (a->bytes && a->kind == DEVICE && (gpu < 0 || a->gpu == gpu))
            mprotect(a->begin, a->bytes, protection);
    }
}

static size_t free_bytes() {
    size_t bytes = GPU_BYTES;
    EACH_ALLOCATION(a) {
        bytes -= a->kind == DEVICE && a->gpu == current - primaries ? a->bytes : 0;
    }
    return bytes;
}

/* New memory begins with junk, and an unreadable page follows it. */
static CUresult allocate(void *address, size_t bytes, int kind) {
    NEEDS_CONTEXT;
    allocation *a = allocations;
    while (a < allocations + MOST_ALLOCATIONS && a->bytes)
        a++;
    NEEDS(bytes, INVALID_VALUE);
    NEEDS(bytes <= (kind == DEVICE ? free_bytes() : GPU_BYTES) &&
              a < allocations + MOST_ALLOCATIONS,
          OUT_OF_MEMORY);
    char *begin = mmap(nullptr, bytes + PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(begin, bytes, PROT_READ | PROT_WRITE);
    memset(begin, 0xcd, bytes < MOST_JUNK ? bytes : MOST_JUNK);
    if (kind == DEVICE)
        mprotect(begin, bytes, PROT_NONE);
    *a = (allocation){begin, bytes, kind, (int)(current - primaries)};
    emulator.handles++;
    memcpy(address, &begin, sizeof begin);
    return CUDA_SUCCESS;
}

static CUresult release(CUdeviceptr address) {
    allocation *a = around(address);
    if (!a || (CUdeviceptr)a->begin != address)
        abort();
    munmap(a->begin, a->bytes + PAGE);
    a->bytes = 0;
    emulator.handles--;
    return CUDA_SUCCESS;
}

ANSWER(cuInit, initialised = true, unsigned flags)
ANSWER(cuDriverGetVersion, *version = CUDA_VERSION, int *version)
ANSWER(cuDeviceGetCount, *count = GPUS, int *count)
ANSWER(cuDeviceGetName, snprintf(name, room, "Emulator"), char *name, int room, CUdevice gpu)
ANSWER(cuDeviceTotalMem, *bytes = GPU_BYTES, size_t *bytes, CUdevice gpu)
ANSWER(cuMemGetInfo, NEEDS_CONTEXT; *left = free_bytes();
       *all = GPU_BYTES, size_t *left, size_t *all)
ANSWER(cuGetErrorString, *text = "emulated", CUresult error, const char **text)
ANSWER(cuCtxGetCurrent, *context = current, CUcontext *context)
ANSWER(cuCtxSetCurrent, current = context, CUcontext context)
ANSWER(cuCtxGetDevice, NEEDS_CONTEXT; *gpu = (int)(current - primaries), CUdevice *gpu)
ANSWER(cuCtxGetId, NEEDS(*id = context->id, CONTEXT_IS_DESTROYED), CUcontext context,
       unsigned long long *id)
ANSWER(cuCtxSynchronize, NEEDS_CONTEXT, void)
ANSWER(cuEventSynchronize, NEEDS(event, INVALID_HANDLE), CUevent event)
ANSWER(cuEventCreate, NEEDS_CONTEXT; *event = (CUevent)current;
       emulator.handles++, CUevent *event, unsigned flags)
ANSWER(cuEventRecord, NEEDS_CONTEXT, CUevent event, CUstream stream)
ANSWER(cuEventDestroy, emulator.handles--, CUevent event)
ANSWER(cuStreamCreate, (*stream = calloc(1, sizeof **stream))->owner = current;
       emulator.handles++, CUstream *stream, unsigned flags)
ANSWER(cuStreamDestroy, free(stream); emulator.handles--, CUstream stream)
ANSWER(cuStreamGetCtx, *context = stream->owner, CUstream stream, CUcontext *context)
ANSWER(cuStreamSynchronize, NEEDS_CONTEXT; NEEDS_NO_CAPTURE;
       emulator.has_work_in_flight = false, CUstream stream)
ANSWER(cuStreamWaitEvent, NEEDS_CONTEXT, CUstream stream, CUevent event, unsigned flags)
ANSWER(cuMemAlloc, return allocate(address, bytes, DEVICE), CUdeviceptr *address, size_t bytes)
ANSWER(cuMemAllocManaged, return allocate(address, bytes, MANAGED), CUdeviceptr *address,
       size_t bytes, unsigned flags)
ANSWER(cuMemHostAlloc, return allocate(address, bytes, PINNED), void **address, size_t bytes,
       unsigned flags)
ANSWER(cuMemFree, return release(address), CUdeviceptr address)
ANSWER(cuMemFreeHost, return release((CUdeviceptr)address), void *address)
ANSWER(cuLibraryGetKernel, *kernel = (CUkernel)library, CUkernel *kernel, CUlibrary library,
       const char *name)
ANSWER(cuKernelGetFunction, *function = (CUfunction)kernel, CUfunction *function, CUkernel kernel)
ANSWER(cuFuncSetAttribute, NEEDS(value <= EMULATED_SHARED_BYTES, INVALID_VALUE),
       CUfunction function, CUfunction_attribute attribute, int value)
ANSWER(cuOccupancyMaxActiveBlocksPerMultiprocessor, *blocks = 1024 / threads, int *blocks,
       CUfunction function, int threads, size_t shared)

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice gpu) {
    ENTER_DRIVER;
    *value = attribute == CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT       ? PROCESSORS
             : attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR ? 9
             : attribute == CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN
                 ? EMULATED_SHARED_BYTES
             : attribute == CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE ? 1 << 18
                                                              : 0;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice gpu) {
    ENTER_DRIVER;
    static unsigned long long ids;
    *context = &primaries[gpu];
    (*context)->id = (*context)->id ? (*context)->id : ++ids;
    return CUDA_SUCCESS;
}

ANSWER(cuDevicePrimaryCtxGetState, *active = primaries[gpu].id != 0, CUdevice gpu, unsigned *flags,
       int *active)

CUresult cuDevicePrimaryCtxReset(CUdevice gpu) {
    ENTER_DRIVER;
    EACH_ALLOCATION(a) {
        if (a->bytes && a->gpu == gpu)
            release((CUdeviceptr)a->begin);
    }
    primaries[gpu].id = 0;
    return CUDA_SUCCESS;
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute *questions, void **answers,
                                CUdeviceptr address) {
    ENTER_DRIVER;
    NEEDS(initialised, NOT_INITIALIZED);
    const allocation *a = around(address);
    for (unsigned i = 0; a && i < count; i++) {
        if (questions[i] == CU_POINTER_ATTRIBUTE_MEMORY_TYPE)
            *(unsigned *)answers[i] = a->kind == PINNED ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
        else if (questions[i] == CU_POINTER_ATTRIBUTE_IS_MANAGED)
            *(unsigned *)answers[i] = a->kind == MANAGED;
        else if (questions[i] == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL)
            *(int *)answers[i] = a->gpu;
        else if (questions[i] == CU_POINTER_ATTRIBUTE_RANGE_START_ADDR)
            *(CUdeviceptr *)answers[i] = (CUdeviceptr)a->begin;
        else
            *(size_t *)answers[i] = a->bytes;
    }
    return CUDA_SUCCESS;
}

#define ON_DEVICE(gpu, work)                                                                       \
    NEEDS_CONTEXT;                                                                                 \
    expose(gpu, PROT_READ | PROT_WRITE);                                                           \
    work;                                                                                          \
    expose(gpu, PROT_NONE)

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
    ENTER_DRIVER;
    NEEDS_NO_CAPTURE;
    ON_DEVICE(-1, memcpy((void *)to, (void *)from, bytes));
    emulator.has_work_in_flight = true;
    return CUDA_SUCCESS;
}

static CUresult submit(command c, CUstream stream) {
    if (capture_of(stream)) {
        c.data = c.library ? memcpy(malloc(c.bytes), c.data, c.bytes) : c.data;
        stream->capture->commands[stream->capture->count++] = c;
    } else if (c.library) {
        kernel_entry *entry = (kernel_entry *)dlsym(c.library->code, "onefold_kernel");
        ON_DEVICE((int)(current - primaries), run_grid(entry, c.data, c.blocks, c.threads));
        emulator.has_work_in_flight = true;
    } else {
        ON_DEVICE(-1, memset(c.data, 0, c.bytes));
    }
    return CUDA_SUCCESS;
}

ANSWER(cuMemsetD8Async, NEEDS(!byte, NOT_SUPPORTED);
       return submit((command){.data = (void *)to, .bytes = bytes}, stream), CUdeviceptr to,
              unsigned char byte, size_t bytes, CUstream stream)

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction function, void **arguments,
                          void **extra) {
    ENTER_DRIVER;
    CUlibrary library = (CUlibrary)function;
    crashed = library->crashes;
    if (!library->code)
        return CUDA_SUCCESS;
    const size_t *bytes = dlsym(library->code, "onefold_argument_bytes");
    return submit((command){library, config->gridDimX, config->blockDimX, *arguments, *bytes},
                  config->hStream);
}

static cuuint64_t captures;
ANSWER(cuStreamBeginCapture,
       (stream->capture = calloc(1, sizeof *stream->capture))->id = ++captures, CUstream stream,
       CUstreamCaptureMode mode)
ANSWER(cuStreamEndCapture, *graph = stream->capture; stream->capture = nullptr;
       NEEDS(!(*graph)->spoiled, STREAM_CAPTURE_INVALIDATED), CUstream stream, CUgraph *graph)
#undef cuStreamGetCaptureInfo
ANSWER(cuStreamGetCaptureInfo,
       if ((*status = capture_of(stream) != nullptr)) *id = stream->capture->id, CUstream stream,
       CUstreamCaptureStatus *status, cuuint64_t *id)
ANSWER(cuThreadExchangeStreamCaptureMode, , CUstreamCaptureMode *mode)
ANSWER(cuGraphInstantiateWithFlags, *ready = (CUgraphExec)graph, CUgraphExec *ready, CUgraph graph,
       unsigned long long flags)
ANSWER(cuGraphExecDestroy, , CUgraphExec ready)

CUresult cuGraphLaunch(CUgraphExec ready, CUstream stream) {
    ENTER_DRIVER;
    CUgraph graph = (CUgraph)ready;
    CUresult result = CUDA_SUCCESS;
    for (int i = 0; i < graph->count && !result; i++)
        result = submit(graph->commands[i], stream);
    return result;
}

CUresult cuGraphDestroy(CUgraph graph) {
    ENTER_DRIVER;
    for (int i = 0; i < graph->count; i++)
        free(graph->commands[i].library ? graph->commands[i].data : nullptr);
    free(graph);
    return CUDA_SUCCESS;
}

CUresult cuLibraryLoadData(CUlibrary *library, const void *code, CUjit_option *jit_options,
                           void **jit_values, unsigned jit_count, CUlibraryOption *options,
                           void **values, unsigned count) {
    ENTER_DRIVER;
    const size_t *size = code;
    struct CUlib_st loaded = {.crashes = !strncmp(code, ".version", 8)};
    if (!loaded.crashes && *size) {
        char path[64];
        loaded.file = memfd_create("kernel", MFD_CLOEXEC);
        (void)snprintf(path, sizeof path, "/proc/self/fd/%d", loaded.file);
        NEEDS(write(loaded.file, size + 1, *size) == (ssize_t)*size, INVALID_IMAGE);
        NEEDS(loaded.code = dlopen(path, RTLD_NOW), INVALID_IMAGE);
    }
    *library = memcpy(malloc(sizeof loaded), &loaded, sizeof loaded);
    emulator.kernels++;
    return CUDA_SUCCESS;
}

CUresult cuLibraryUnload(CUlibrary library) {
    ENTER_DRIVER;
    if (library->code) {
        dlclose(library->code);
        close(library->file);
    }
    free(library);
    emulator.kernels--;
    return CUDA_SUCCESS;
}

/* NOLINTEND(misc-unused-parameters, bugprone-macro-parentheses, readability-*) */
