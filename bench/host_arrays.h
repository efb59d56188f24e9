/* Arrays that start in ordinary host memory, beside copying them to the GPU. */
#ifndef BENCH_HOST_ARRAYS_H
#define BENCH_HOST_ARRAYS_H

#include "measure.h"

/* Times the small calls as a program that never starts CUDA sees them. It must come first. */
void time_before_cuda();
void host_arrays(of_type type);

#endif
