/* Every reduction and product, with both tiers and the work before and after it, in one launch.
 *
 * A block sums a tile of outputs. If there are too few tiles to fill the device, several blocks
 * split a tile's terms, and the last of them to arrive merges their partial sums. */
#include "cuda/kernels/exact.cuh"

typedef struct {
    partial sum[HELD];
    int first, count; /* after merging: which of the thread's sums are left, from sum[0] on */
    bool owner;       /* other lanes may have the same ones */
} thread_sums;

/* Adds the first `depth` of DEPTH packs, TERM_LANES apart. All the loads come first, to overlap. */
INLINE void add_packs(const kernel_arguments *a, const origin *outputs, int64_t term, int depth,
                      int width, thread_sums *t, unsigned *faults) {
    inputs in[DEPTH][HELD / OUTPUT_PACK];
    UNROLL for (int d = 0; d < DEPTH; d++) {
        UNROLL for (int g = 0; g < HELD / OUTPUT_PACK; g++) {
            if (d < depth)
                fetch_terms(a, outputs[g], term, d * (TERM_LANES * TERM_PACK), width, &in[d][g]);
        }
    }
    UNROLL for (int d = 0; d < DEPTH; d++) {
        UNROLL for (int k = 0; k < HELD / OUTPUT_PACK * width; k++) {
            int g = k / width, i = k % width;
            if (d >= depth || (BAND_ROWS > 1 && !in[d][g].inside))
                continue;
            scalar x[2];
            evaluate_term(a, &in[d][g], i, x, faults);
            partial *sum = &t->sum[g * OUTPUT_PACK + i % OUTPUT_PACK];
            *sum = partial_add(THE_FOLD, *sum, x[0], x[1]);
        }
    }
}

INLINE void clear_sums(thread_sums *t) {
    UNROLL for (int h = 0; h < HELD; h++) {
        t->sum[h] = partial_empty();
    }
}

/* A tile's blocks take turns at chunks of TERM_LANES * DEPTH packs. */
INLINE void add_share(const kernel_arguments *a, int64_t tile, unsigned split, thread_sums *t) {
    const launch_head *launch = &a->launch;
    origin outputs[HELD / OUTPUT_PACK]; /* past the end, the last is summed again and dropped */
    UNROLL for (int g = 0; g < HELD / OUTPUT_PACK; g++) {
        outputs[g] = origin_of(a, smaller(tile * TILE_OUTPUTS + place_of(g * OUTPUT_PACK),
                                          launch->output_count - OUTPUT_PACK));
    }
    unsigned faults = 0;
    int64_t head = TERM_PACK > 1 ? launch->head : 0;
    int64_t packs = PACK_OUTPUTS ? launch->term_count : launch->packs;
    int64_t chunk = (int64_t)split * (TERM_LANES * DEPTH);
    int64_t step = (int64_t)(SPLIT ? launch->splits : 1) * (TERM_LANES * DEPTH);
    head += term_lane() * TERM_PACK;
    clear_sums(t);
    ROLLED for (; chunk + TERM_LANES * DEPTH <= packs; chunk += step) {
        add_packs(a, outputs, head + chunk * TERM_PACK, DEPTH, PACK, t, &faults);
    }
    if (chunk < packs) {
        int depth = ((int)(packs - chunk) - term_lane() + TERM_LANES - 1) / TERM_LANES;
        add_packs(a, outputs, head + chunk * TERM_PACK, depth, PACK, t, &faults);
    }
    if (TERM_PACK > 1 && TERM_RANK == 1 && !split) {
        ROLLED for (int index = term_lane(); index < launch->term_count - packs * PACK;
                    index += TERM_LANES) {
            add_packs(a, outputs, loose_position(launch, index), 1, 1, t, &faults);
        }
    }
    post_faults(a, faults);
}

INLINE partial exchange(partial sum, int bit) {
    uint64_t words[3];
    UNROLL for (int w = 0; w < FOLD_WORDS; w++) {
        words[w] = __shfl_xor_sync(~0U, (unsigned long long)partial_word(THE_FOLD, sum, w), bit);
    }
    return partial_load(THE_FOLD, words, 1);
}

/* While two lanes have an even number of sums, each takes over half of them: half the work. */
INLINE void merge_lanes(thread_sums *t) {
    t->first = 0;
    t->count = HELD;
    t->owner = true;
    UNROLL for (int bit = 16; bit; bit /= 2) {
        if (!(TERM_BITS & bit))
            continue;
        bool upper = threadIdx.x & bit;
        int half = t->count % 2 ? 0 : t->count / 2;
        t->count -= half;
        t->first += upper ? half : 0;
        t->owner &= half || !upper;
        UNROLL for (int h = 0; h < HELD; h++) {
            if (h >= t->count)
                continue;
            partial low = t->sum[h], high = t->sum[h + half];
            t->sum[h] =
                partial_merge(THE_FOLD, upper ? high : low, exchange(upper ? low : high, bit));
        }
    }
}

/* Leaves the sum for place i with thread i. */
INLINE partial merge_warps(thread_sums *t) {
    const int stride = SHARING_WARPS * TILE_OUTPUTS;
    uint64_t *words = &block.partials[0][0][0];
    merge_lanes(t);
    int warp = term_lane() / (TERM_LANES / SHARING_WARPS);
    UNROLL for (int h = 0; h < HELD; h++) {
        if (h < t->count && t->owner)
            partial_store(THE_FOLD, words + warp * TILE_OUTPUTS + place_of(t->first + h), stride,
                          t->sum[h]);
    }
    __syncthreads();
    partial sum = partial_empty();
    if (threadIdx.x < TILE_OUTPUTS) {
        sum = partial_load(THE_FOLD, words + threadIdx.x, stride);
        UNROLL for (warp = 1; warp < SHARING_WARPS; warp++) {
            sum = partial_merge(
                THE_FOLD, sum,
                partial_load(THE_FOLD, words + warp * TILE_OUTPUTS + threadIdx.x, stride));
        }
    }
    return sum;
}

/* Stores `width` neighbouring sums; returns a mask of the unsure ones. The host may be watching a
 * lone output, so neither an unsure nor a faulty one is stored by itself. */
INLINE unsigned finish(const kernel_arguments *a, int64_t output, const partial *sums, int width) {
    if (output >= a->launch.output_count)
        return 0;
    spot at = locate_output(a, output);
    inputs in;
    scalar values[OPERANDS], results[PACK];
    unsigned unsure = 0, faults = 0;
    fetch_outputs(a, at, width, &in);
    UNROLL for (int i = 0; i < width; i++) {
        unsigned own = 0;
        decode_output(a, &in, i, values);
        bool sure = partial_finish(THE_FOLD, sums[i], values[DIVISOR].integer, &values[0], &own);
        each_output(values, &results[i], &own);
        unsure |= (unsigned)!sure << i;
        faults |= sure ? own : HAS_EXACT_TIER ? 0 : FAULT_UNSURE;
    }
    post_faults(a, faults);
    if (width > 1 || !(unsure || faults))
        put(a, at, width, results);
    return unsure;
}

/* Fills block.unsure and says whether there is anything in it. */
INLINE bool list_unsure(const kernel_arguments *a, unsigned mask, int first) {
    if (!HAS_EXACT_TIER || !__syncthreads_or(mask))
        return false;
    if (!threadIdx.x) {
        block.unsure_count = 0;
        post(&a->launch.outcome->exact_tier, &a->launch.posted->exact_tier, 1);
    }
    __syncthreads();
    ROLLED for (int h = first; mask; mask >>= 1, h++) {
        if (mask & 1)
            block.unsure[atomicAdd(&block.unsure_count, 1U)] =
                (uint16_t)(SHARING_WARPS > 1 ? (int)threadIdx.x : place_of(h));
    }
    __syncthreads();
    return true;
}

INLINE bool finish_tile(const kernel_arguments *a, int64_t tile, thread_sums *t) {
    unsigned unsure = 0;
    if (SHARING_WARPS > 1) {
        partial sum = merge_warps(t);
        if (threadIdx.x < TILE_OUTPUTS)
            unsure = finish(a, tile * TILE_OUTPUTS + threadIdx.x, &sum, 1);
        return list_unsure(a, unsure, 0);
    }
    const int width = TERM_LANES == 1 ? OUTPUT_PACK : 1;
    merge_lanes(t);
    UNROLL for (int h = 0; h < HELD; h += width) {
        if (h < t->count && t->owner)
            unsure |= finish(a, tile * TILE_OUTPUTS + place_of(t->first + h), &t->sum[h], width)
                      << h;
    }
    return list_unsure(a, unsure, t->first);
}

INLINE uint64_t *partials_of(const kernel_arguments *a, int64_t tile, unsigned split) {
    return a->launch.partials + (tile * a->launch.splits + split) * (FOLD_WORDS * TILE_OUTPUTS);
}

INLINE void add_splits(const kernel_arguments *a, int64_t tile, thread_sums *t) {
    clear_sums(t);
    for (unsigned split = term_lane(); split < a->launch.splits; split += TERM_LANES) {
        UNROLL for (int h = 0; h < HELD; h++) {
            const uint64_t *words = partials_of(a, tile, split) + place_of(h);
            t->sum[h] =
                partial_merge(THE_FOLD, t->sum[h], partial_load(THE_FOLD, words, TILE_OUTPUTS));
        }
    }
}

/* Says whether the last block found the tile unsure. Nothing promises that the tile's other blocks
 * are running, so a block waits only about as long as it has worked; none is needed for the redo.
 */
INLINE bool await_verdict(const meeting *m, unsigned ended, long long started) {
    const long long spare_cycles = 30000;
    long long deadline = 2 * clock64() - started + spare_cycles;
    do {
        unsigned verdict = *(const volatile unsigned *)&m->verdict;
        if ((verdict & ~1U) == ended) {
            if (verdict & 1)
                __threadfence();
            return verdict & 1;
        }
        __nanosleep(100);
    } while (clock64() < deadline);
    return false;
}

INLINE void sum_split_tile(const kernel_arguments *a) {
    unsigned tiles = (unsigned)a->launch.tiles, tile = blockIdx.x % tiles,
             split = blockIdx.x / tiles;
    meeting *m = &a->launch.meetings[tile];
    long long started = clock64();
    thread_sums t;
    add_share(a, tile, split, &t);
    partial sum = merge_warps(&t);
    if (threadIdx.x < TILE_OUTPUTS)
        partial_store(THE_FOLD, partials_of(a, tile, split) + threadIdx.x, TILE_OUTPUTS, sum);
    __syncthreads();

    uint64_t arrival = threadIdx.x ? 0 : arrive(&m->arrivals); /* only thread 0 knows it */
    unsigned next_round = (unsigned)(arrival >> 32) + 1;
    bool unsure;
    if (__syncthreads_or(!threadIdx.x && (unsigned)arrival == a->launch.splits - 1)) {
        add_splits(a, tile, &t);
        unsure = finish_tile(a, tile, &t);
        if (HAS_EXACT_TIER && unsure) {
            prepare_shared_redo(a, tile);
            __threadfence();
        }
        if (!threadIdx.x) {
            *(volatile unsigned *)&m->verdict = 2 * next_round + unsure;
            m->arrivals = (uint64_t)next_round << 32;
        }
    } else {
        unsure = HAS_EXACT_TIER && blockIdx.x >= a->launch.last_wave &&
                 __syncthreads_or(!threadIdx.x && await_verdict(m, 2 * next_round, started));
    }
    if (HAS_EXACT_TIER && unsure)
        redo_together(a, tile);
}

INLINE void sum_whole_tile(const kernel_arguments *a) {
    thread_sums t;
    add_share(a, blockIdx.x, 0, &t);
    if (finish_tile(a, blockIdx.x, &t) && HAS_EXACT_TIER)
        redo_alone(a, blockIdx.x);
}

KERNEL {
    const kernel_arguments *a = &given;
    await_earlier_work();
    if (SPLIT)
        sum_split_tile(a);
    else
        sum_whole_tile(a);
}
