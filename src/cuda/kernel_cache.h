/* The process's loaded kernels, shared by all contexts. They outlive cudaDeviceReset. */
#ifndef CUDA_KERNEL_CACHE_H
#define CUDA_KERNEL_CACHE_H

#include "cuda/attachment.h"
#include "cuda/source.h"

typedef struct kernel kernel;

/* From memory, else from disk, else from NVRTC. The attachment must be the entered one. */
of_status acquire_kernel(const attachment *on, const kernel_source *source, kernel **result,
                         of_report *report);
void release_kernel(kernel *k);
/* The kernel in the current CUDA context. */
of_status kernel_function(const kernel *k, CUfunction *function);

#endif
