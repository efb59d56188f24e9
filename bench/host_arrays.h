/* Arrays that start in ordinary host memory, beside copying them to the GPU. */
#ifndef BENCH_HOST_ARRAYS_H
#define BENCH_HOST_ARRAYS_H

#include "measure.h"

void host_arrays(of_type type);

#endif
