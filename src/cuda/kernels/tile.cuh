/* How a block of a reduction is laid over a tile of outputs.
 *
 * The threads form OUTPUT_LANES x TERM_LANES, and each keeps HELD partial sums. Neighbouring
 * threads go the way that memory does: along the terms for rows, across the outputs for columns. */
#ifndef CUDA_KERNELS_TILE_CUH
#define CUDA_KERNELS_TILE_CUH

#define SHARED_LIMBS

#include "cuda/kernels/operands.cuh"
#include "math/partial.h"

#if HAS_EXACT_TIER || RECORDS
#include "math/record.h"
#endif

#if HAS_EXACT_TIER
#define LIMBS EXACT_LIMBS(FOLD_TERMS, FOLD_PRODUCTS)
#else
#define LIMBS 1
#endif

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

static_assert(SHARING_WARPS == 1 || TILE_OUTPUTS <= THREADS, "a thread merges one output");
static_assert(SHARING_WARPS > 1 || !SPLIT, "splits merge as warps do");

typedef struct {
    union {
        uint64_t partials[SHARING_WARPS > 1 ? FOLD_WORDS : 1][SHARING_WARPS]
                         [SHARING_WARPS > 1 ? TILE_OUTPUTS : 1];
        struct {
            uint32_t low[LIMBS][SLOTS], high[LIMBS][SLOTS], flags[SLOTS];
        } exact;
    };
    uint16_t unsure[TILE_OUTPUTS]; /* places in the tile */
    unsigned unsure_count;
    unsigned piece; /* of a shared redo */
} block_memory;

static __shared__ block_memory block;

INLINE int term_lane(void) {
    return threadIdx.x / TERM_STEP % TERM_LANES;
}

/* The place in the tile of one of this thread's sums. */
INLINE int place_of(int held) {
    int lane = threadIdx.x / (PACK_OUTPUTS ? 1 : TERM_LANES) % OUTPUT_LANES;
    return (held / OUTPUT_PACK * OUTPUT_LANES + lane) * OUTPUT_PACK + held % OUTPUT_PACK;
}

#endif
