/* Elementwise work. A block covers THREADS * DEPTH neighbouring packs. */
#include "cuda/kernels/operands.cuh"

/* All the loads come first: they overlap, and the output may be an input. */
INLINE void map_packs(const kernel_arguments *a, int64_t first, int depth, int width,
                      unsigned *faults) {
    inputs in[DEPTH];
    UNROLL for (int d = 0; d < depth; d++) {
        fetch(a, origin_of(a, first + d * THREADS * PACK), 0, 0, width, &in[d]);
    }
    UNROLL for (int d = 0; d < depth; d++) {
        scalar values[PACK], unused;
        UNROLL for (int i = 0; i < width; i++) {
            evaluate(a, &in[d], i, &values[i], &unused, faults);
        }
        if (!a->launch.dry)
            put(a, first + d * THREADS * PACK, width, values);
    }
}

KERNEL {
    const kernel_arguments *a = &given;
    const launch_head *launch = &a->launch;
    await_earlier_work();
    if (launch->guard && launch->guard->faults)
        return;

    unsigned faults = 0;
    int64_t index = (int64_t)blockIdx.x * (THREADS * DEPTH) + threadIdx.x;
    if (index + (DEPTH - 1) * THREADS < launch->packs) {
        map_packs(a, launch->head + index * PACK, DEPTH, PACK, &faults);
    } else {
        ROLLED for (; index < launch->packs; index += THREADS) {
            map_packs(a, launch->head + index * PACK, 1, PACK, &faults);
        }
    }
    if (PACK > 1 && !blockIdx.x) {
        int64_t loose = launch->output_count - launch->packs * PACK;
        ROLLED for (index = threadIdx.x; index < loose; index += THREADS) {
            map_packs(a, loose_position(launch, index), 1, 1, &faults);
        }
    }
    post_faults(a, faults);
}
