/* Finds out where a pointer's memory lives. */
#include <errno.h>
#include <sys/uio.h>
#include <unistd.h>

#include "cuda/driver.h"
#include "cuda/gpu.h"

/* Where CUDA does not answer, as in a child of fork or after a kernel has crashed, GPU memory still
 * shows by not being there to read. */
static of_status check_readable(const void *pointer, const char *name, CUresult cause) {
    char byte;
    struct iovec to = {&byte, 1}, from = {(void *)pointer, 1};
    if (process_vm_readv(getpid(), &to, 1, &from, 1, 0) >= 0 || errno != EFAULT)
        return OF_OK;
    of_status status = fail_driver(cause, "cuPointerGetAttributes");
    return fail(status, "%s is not in this process's memory: %s", name, of_error());
}

static bool never_started(CUresult result) {
    return !is_forked() && (result == CUDA_ERROR_NOT_INITIALIZED ||
                            result == CUDA_ERROR_NO_DEVICE || result == CUDA_ERROR_STUB_LIBRARY);
}

bool gpu_may_hold_memory() {
    return driver_present();
}

bool gpu_is_ordinary_memory(const void *pointer) {
    CUpointer_attribute question = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
    unsigned type = 0;
    if (is_forked())
        return false;
    CUresult result =
        driver.cuPointerGetAttributes(1, &question, (void *[]){&type}, (CUdeviceptr)pointer);
    if (result)
        return never_started(result);
    note_driver_in_use();
    return !type;
}

of_status gpu_locate(const void *pointer, const char *name, location *where) {
    *where = (location){.kind = MEMORY_HOST, .gpu = HOST};
    if (!driver_present())
        return OF_OK;
    if (driver_lost_to_fork())
        return check_readable(pointer, name, CUDA_ERROR_NOT_INITIALIZED);

    static CUpointer_attribute questions[] = {
        CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
        CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
        CU_POINTER_ATTRIBUTE_RANGE_SIZE};
    unsigned type = 0, managed = 0;
    int gpu = 0;
    CUdeviceptr begin = 0;
    size_t bytes = 0;
    void *answers[] = {&type, &managed, &gpu, &begin, &bytes};
    CUresult result = driver.cuPointerGetAttributes(5, questions, answers, (CUdeviceptr)pointer);
    if (result)
        return never_started(result) ? OF_OK : check_readable(pointer, name, result);
    note_driver_in_use();
    if (managed || type == CU_MEMORYTYPE_DEVICE)
        *where = (location){managed ? MEMORY_MANAGED : MEMORY_DEVICE, (int)larger(gpu, 0), begin,
                            bytes ? begin + bytes : 0};
    else if (type == CU_MEMORYTYPE_HOST) /* a registered range may be part of a longer array */
        *where = (location){.kind = MEMORY_PINNED, .gpu = (int)larger(gpu, 0)};
    return OF_OK;
}
