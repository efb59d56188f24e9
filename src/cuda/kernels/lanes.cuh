/* How a block is laid over a tile of outputs.
 *
 * The threads form OUTPUT_LANES x TERM_LANES, and each keeps HELD partial sums. Neighbouring
 * threads go the way that memory does: along the terms for rows, across the outputs for columns. */
#ifndef CUDA_KERNELS_LANES_CUH
#define CUDA_KERNELS_LANES_CUH

#include "cuda/kernels/operands.cuh"
#include "math/partial.h"

#define OUTPUT_LANES (THREADS / TERM_LANES)
#define TILE_OUTPUTS (OUTPUT_LANES * HELD)
#define OUTPUT_PACK (PACK_OUTPUTS ? PACK : 1)
#define TERM_PACK (PACK_OUTPUTS ? 1 : PACK)
/* The term lane is these bits of the thread's number. */
#define TERM_STEP (PACK_OUTPUTS ? OUTPUT_LANES : 1)
#define TERM_BITS ((TERM_LANES - 1) * TERM_STEP)
/* The warps that share an output. */
#define SHARING_WARPS                                                                              \
    (TERM_BITS < 32 ? 1 : TERM_STEP > 32 ? TERM_LANES : TERM_LANES * TERM_STEP / 32)

INLINE int term_lane(void) {
    return threadIdx.x / TERM_STEP % TERM_LANES;
}

/* The place in the tile of one of this thread's sums. */
INLINE int place_of(int held) {
    int lane = threadIdx.x / (PACK_OUTPUTS ? 1 : TERM_LANES) % OUTPUT_LANES;
    return (held / OUTPUT_PACK * OUTPUT_LANES + lane) * OUTPUT_PACK + held % OUTPUT_PACK;
}

/* Gives the sum of the lane whose number differs in this bit. */
INLINE partial exchange(fold_form form, partial sum, int bit) {
    uint64_t words[3] = {0, 0, 0};
    UNROLL for (int w = 0; w < form.words; w++) {
        words[w] = __shfl_xor_sync(~0U, (unsigned long long)partial_word(form, sum, w), bit);
    }
    return partial_load(form, words, 1);
}

#endif
