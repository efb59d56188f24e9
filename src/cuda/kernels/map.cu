/* Elementwise work. A block covers THREADS * DEPTH neighbouring packs, or one band that it
 * transposes. */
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

#if TRANSPOSES

#define CELL_SIZE (OUTPUT_SIZE == 8 ? 8 : 4)

/* With a gap after each row, so that neither way of reading it meets a bank twice. */
static __shared__ uint64_t cells[BAND_ROWS * (BAND_WIDTH + 1) * CELL_SIZE / 8];

INLINE unsigned cell_of(unsigned column, unsigned row) {
    return row * (BAND_WIDTH + 1) + column;
}

/* The block takes one band. It goes down the columns to compute, as the inputs lie, and then along
 * the rows to store. */
INLINE void map_band(const kernel_arguments *a, unsigned *faults) {
    spot corner = locate_output(a, (int64_t)blockIdx.x * (BAND_WIDTH * BAND_ROWS));
    unsigned column = threadIdx.x / BAND_ROWS, row = threadIdx.x % BAND_ROWS;
    inputs in[DEPTH];
    UNROLL for (int d = 0; d < DEPTH; d++) {
        spot at = move_in_band(a, corner, column + d * (THREADS / BAND_ROWS), row);
        in[d].inside = at.inside;
        if (at.inside)
            fetch_outputs(a, at, 1, &in[d]);
    }
    UNROLL for (int d = 0; d < DEPTH; d++) {
        if (!in[d].inside)
            continue;
        scalar values[OPERANDS], result;
        decode_output(a, &in[d], 0, values);
        each_output(values, &result, faults);
        store_bits(CELL_SIZE, cells, cell_of(column + d * (THREADS / BAND_ROWS), row),
                   bits_of_scalar(OUTPUT_TYPE, result));
    }
    __syncthreads();
    column = threadIdx.x % BAND_WIDTH, row = threadIdx.x / BAND_WIDTH;
    UNROLL for (int d = 0; d < DEPTH; d++, row += THREADS / BAND_WIDTH) {
        spot at = move_in_band(a, corner, column, row);
        if (at.inside && !a->launch.dry) {
            scalar result =
                scalar_of_bits(OUTPUT_TYPE, load_bits(CELL_SIZE, cells, cell_of(column, row)));
            put(a, at, 1, &result);
        }
    }
}

#endif

KERNEL {
    const kernel_arguments *a = &given;
    const launch_head *launch = &a->launch;
    await_earlier_work();
    if (launch->guard && launch->guard->faults)
        return;

    unsigned faults = 0;
#if TRANSPOSES
    map_band(a, &faults);
#else
    int64_t index = (int64_t)blockIdx.x * (THREADS * DEPTH) + threadIdx.x;
    map_packs(a, launch->head + index * PACK, launch->head + launch->packs * PACK, DEPTH, PACK,
              &faults);
    /* There are fewer loose positions than threads. */
    if (PACK > 1 && OUTPUT_RANK == 1 && !blockIdx.x)
        map_packs(a, loose_position(launch, launch->head, index), launch->output_count, 1, 1,
                  &faults);
#endif
    post_faults(a, faults);
}
