/* The process's loaded kernels, shared by all contexts. They outlive cudaDeviceReset. */
#ifndef CUDA_KERNEL_CACHE_H
#define CUDA_KERNEL_CACHE_H

#include "cuda/attachment.h"
#include "cuda/source.h"

typedef struct kernel kernel;

/* From memory, else from disk, else from NVRTC. It needs no current CUDA context. */
of_status acquire_kernel(card c, const kernel_source *source, kernel **result, bool *compiled);
kernel *retain_kernel(kernel *k);
void release_kernel(kernel *k);
/* Unloads the oldest unused kernels of the entered GPU, if there are too many. That waits for it.
 */
void trim_kernels(int gpu);
/* The kernel in the current CUDA context. */
of_status kernel_function(const kernel *k, CUfunction *function);

#endif
