/* What a reduction's block shares. */
#ifndef CUDA_KERNELS_TILE_CUH
#define CUDA_KERNELS_TILE_CUH

#define SHARED_LIMBS

#include "cuda/kernels/lanes.cuh"

#if HAS_EXACT_TIER || RECORDS
#include "math/record.h"
#endif

#if HAS_EXACT_TIER
#define LIMBS EXACT_LIMBS(FOLD_TERMS, FOLD_PRODUCTS)
#else
#define LIMBS 1
#endif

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

#endif
