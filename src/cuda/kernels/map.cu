/* Elementwise work. A block covers THREADS * DEPTH neighbouring packs. */
#include "cuda/kernels/operands.cuh"

/* Takes up to `depth` packs, THREADS apart, before the position `end`. All the loads come first:
 * they overlap, and the output may be an input. */
INLINE void map_packs(const kernel_arguments *a, int64_t first, int64_t end, int depth, int width,
                      unsigned *faults) {
    spot at[DEPTH];
    inputs in[DEPTH];
    UNROLL for (int d = 0; d < depth; d++) {
        at[d] = locate_output(a, first + d * THREADS * PACK);
        at[d].inside &= first + d * THREADS * PACK < end;
        if (at[d].inside)
            fetch_outputs(a, at[d], width, &in[d]);
    }
    UNROLL for (int d = 0; d < depth; d++) {
        if (!at[d].inside)
            continue;
        scalar values[OPERANDS], results[PACK];
        UNROLL for (int i = 0; i < width; i++) {
            decode_output(a, &in[d], i, values);
            each_output(values, &results[i], faults);
        }
        if (!a->launch.dry)
            put(a, at[d], width, results);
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
    map_packs(a, launch->head + index * PACK, launch->head + launch->packs * PACK, DEPTH, PACK,
              &faults);
    /* There are fewer loose positions than threads. */
    if (PACK > 1 && OUTPUT_RANK == 1 && !blockIdx.x)
        map_packs(a, loose_position(launch, launch->head, index), launch->output_count, 1, 1,
                  &faults);
    post_faults(a, faults);
}
