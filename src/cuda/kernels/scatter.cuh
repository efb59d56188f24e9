/* What both ways of scattering need. */
#ifndef CUDA_KERNELS_SCATTER_CUH
#define CUDA_KERNELS_SCATTER_CUH

#include "cuda/kernels/operands.cuh"

INLINE void *bin_address(const kernel_arguments *a, int64_t bin) {
    spot at = locate_output(a, bin);
    return (void *)OUTPUT_ADDRESS(0, OUTPUT_SIZE, OUTPUT_STRIDE);
}

INLINE void raise_to(uint64_t *shared, uint64_t own) {
    if (own > *(volatile uint64_t *)shared)
        atomicMax((unsigned long long *)shared, (unsigned long long)own);
}

/* For faults that all threads know of, with a bad index's position. */
INLINE void post_once(const launch_head *launch, uint64_t faults) {
    if (!first_thread() &&
        post(&launch->outcome->faults, &launch->posted->faults, faults % (1 << POSITION_SHIFT)))
        launch->outcome->position = faults >> POSITION_SHIFT;
}

#endif
