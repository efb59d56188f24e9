/* The C++ peers and the random data, behind C functions. */
#ifndef BENCH_PEERS_H
#define BENCH_PEERS_H

#include <cuda_runtime_api.h>
#include <onefold.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Standard normal values, times 2 to a power within `spread` either way; integers within 2^20. */
void fill_random(of_array x, int spread, unsigned seed, cudaStream_t stream);

/* x is a float vector. `workspace` has WORKSPACE_BYTES. */
enum { WORKSPACE_BYTES = 1 << 24 };
cudaError_t cub_sum(void *out, of_array x, void *workspace, cudaStream_t stream);
cudaError_t cub_reproducible_sum(void *out, of_array x, cudaStream_t stream);
/* A hand-written kernel, on the default stream. */
cudaError_t launch_add(of_array out, const void *a, const void *b);
/* int32s below `bins`: all equally likely, or with `skewed`, i about as likely as 1 / (i + 1). */
void fill_index(of_array index, int bins, bool skewed);
/* These too use the default stream. A null index stands for zeros, and takes a thread each. */
cudaError_t cub_cumsum(void *out, of_array x, void *workspace);
cudaError_t racing_scatter_add(void *bins, const int *index, of_array x);
cudaError_t exact_atomic_add(of_device_accumulator *total, of_array x);

void thrust_sum(void *host_out, of_array x);

#ifdef __cplusplus
}
#endif
#endif
