/* The CUDA driver's calls, for tests that play the part of a CUDA program. */
#ifndef TESTS_DRIVER_H
#define TESTS_DRIVER_H

#include <cuda.h>
#include <dlfcn.h>

#include "support/suite.h"

#define QUOTE(name) #name
#define SYMBOL(name) ((typeof(name) *)dlsym(dlopen("libcuda.so.1", RTLD_NOW), QUOTE(name)))
#define CU(function, ...) assert_int_equal(SYMBOL(function)(__VA_ARGS__), CUDA_SUCCESS)

static inline void use_gpu(int gpu) {
    CUcontext primary;
    CU(cuDevicePrimaryCtxRetain, &primary, gpu);
    CU(cuCtxSetCurrent, primary);
}

#endif
