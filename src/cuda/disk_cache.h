/* Compiled kernels on disk, for later processes. Any trouble here only costs a compile. */
#ifndef CUDA_DISK_CACHE_H
#define CUDA_DISK_CACHE_H

#include "cuda/compiler.h"

bool read_cached(const char *key, cubin *result);
void write_cached(const char *key, const cubin *kernel);

#endif
