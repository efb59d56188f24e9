/* Every reduction and product, with both tiers and the work before and after it, in one launch.
 *
 * A block sums a tile of outputs. If there are too few tiles to fill the device, several blocks
 * split a tile's terms, and the last of them to arrive merges their partial sums. */
#include "cuda/kernels/tile.cuh"
#if HAS_EXACT_TIER
#include "cuda/kernels/exact.cuh"
#endif

typedef struct {
    partial sum[HELD];
    int first, count; /* after merging: which of the thread's sums are left, from sum[0] on */
    bool owner;       /* other lanes may have the same ones */
} thread_sums;

/* Adds up to `depth` packs, TERM_LANES apart, from the `left` that follow. All the loads come
 * first, to overlap. */
INLINE void add_packs(const kernel_arguments *a, const origin *outputs, int64_t term, int left,
                      int depth, int width, thread_sums *t, unsigned *faults) {
    inputs in[DEPTH][HELD / OUTPUT_PACK];
    UNROLL for (int d = 0; d < depth; d++) {
        UNROLL for (int g = 0; g < HELD / OUTPUT_PACK; g++) {
            if (d * TERM_LANES < left)
                fetch_terms(a, outputs[g], term, d * (TERM_LANES * TERM_PACK), width, &in[d][g]);
        }
    }
    if (width == PACK) /* or the compiler may put some off; only loose terms split a warp */
        __syncwarp();
    UNROLL for (int d = 0; d < depth; d++) {
        if (d * TERM_LANES >= left || (BANDS_TERMS && !in[d]->inside))
            continue;
        UNROLL for (int k = 0; k < HELD / OUTPUT_PACK * width; k++) {
            int g = k / width, i = k % width;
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
    if (ROW_LEADER) /* each row's packs begin at its first whole line */
        head = -outputs->of[ROW_LEADER] % 128 / (16 / PACK);
    int64_t first = head + term_lane() * TERM_PACK;
    int64_t packs = PACK_OUTPUTS ? launch->term_count : launch->packs;
    int64_t chunk = (int64_t)split * (TERM_LANES * DEPTH);
    int64_t step = (int64_t)(SPLIT ? launch->splits : 1) * (TERM_LANES * DEPTH);
    clear_sums(t);
#if WHOLE_CHUNKS
    ROLLED for (; chunk + TERM_LANES * DEPTH <= packs; chunk += step) {
        add_packs(a, outputs, first + chunk * TERM_PACK, TERM_LANES * DEPTH, DEPTH, PACK, t,
                  &faults);
    }
#endif
    ROLLED for (; chunk < packs; chunk += step) {
        int left = (int)smaller(packs - chunk, TERM_LANES * DEPTH) - term_lane();
        add_packs(a, outputs, first + chunk * TERM_PACK, left, DEPTH, PACK, t, &faults);
        if (WHOLE_CHUNKS)
            break;
    }
    if (TERM_PACK > 1 && TERM_RANK == 1 && !split) {
        ROLLED for (int index = term_lane(); index < launch->term_count - packs * PACK;
                    index += TERM_LANES) {
            add_packs(a, outputs, loose_position(launch, head, index), 1, 1, 1, t, &faults);
        }
    }
    post_faults(a, faults);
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
        int half = HELD % 2 || t->count % 2 ? 0 : t->count / 2;
        t->count -= half;
        t->first += upper ? half : 0;
        t->owner &= half || !upper;
        UNROLL for (int h = 0; h < HELD; h++) {
            if (h && h >= t->count)
                continue;
            partial low = t->sum[h], high = t->sum[h + half];
            t->sum[h] = partial_merge(THE_FOLD, upper ? high : low,
                                      exchange(THE_FOLD, upper ? low : high, bit));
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

/* Fetches what follows the fold, if the output is wanted and exists. */
INLINE spot reach_output(const kernel_arguments *a, int64_t output, bool wanted, int width,
                         inputs *in) {
    spot at = locate_output(a, output);
    at.inside &= wanted && output < a->launch.output_count;
    if (at.inside)
        fetch_outputs(a, at, width, in);
    return at;
}

#if CARRIES
/* Adds what earlier chunks left, and says whether later ones will go on. If so, the exact tier has
 * to keep up, in case the last finds the sum unsure. */
INLINE bool carry_sums(const kernel_arguments *a, int64_t output, partial *sums, int width) {
    UNROLL for (int i = 0; i < width; i++) {
        uint64_t *words = a->launch.carried + output + i;
        if (a->launch.resumes)
            sums[i] = partial_merge(THE_FOLD, sums[i],
                                    partial_load(THE_FOLD, words, a->launch.output_count));
        if (a->launch.pauses)
            partial_store(THE_FOLD, words, a->launch.output_count, sums[i]);
    }
    return a->launch.pauses;
}
#endif

/* Stores `width` neighbouring sums; returns a mask of the unsure ones. The host may be watching a
 * lone output, so neither an unsure nor a faulty one is stored by itself. */
INLINE unsigned finish(const kernel_arguments *a, UNUSED int64_t output, UNUSED spot at,
                       UNUSED const inputs *in, partial *sums, int width, unsigned *faults) {
#if CARRIES
    if (carry_sums(a, output, sums, width))
        return HAS_EXACT_TIER ? (1U << width) - 1 : 0;
#endif
#if RECORDS
    bool exact =
        record_partial(THE_FOLD, *sums, THE_FOLD.terms == OF_FLOAT32, (record *)a->start[0]);
    *faults |= exact || HAS_EXACT_TIER ? 0 : FAULT_UNSURE;
    return !exact;
#else
    scalar values[OPERANDS], results[PACK];
    unsigned unsure = 0;
    UNROLL for (int i = 0; i < width; i++) {
        unsigned own = 0;
        decode_output(a, in, i, values);
        bool sure = partial_finish(THE_FOLD, sums[i], values[DIVISOR].integer, &values[0], &own);
        each_output(values, &results[i], &own);
        unsure |= (unsigned)!sure << i;
        *faults |= sure ? own : HAS_EXACT_TIER ? 0 : FAULT_UNSURE;
    }
    if (width > 1 || !(unsure || *faults))
        put(a, at, width, results);
    return unsure;
#endif
}

/* For a tile whose outputs each belong to one warp. The mask has a bit for each sum held. */
INLINE unsigned finish_in_warps(const kernel_arguments *a, int64_t tile, thread_sums *t,
                                unsigned *faults) {
    const int width = TERM_LANES == 1 ? OUTPUT_PACK : 1;
    unsigned unsure = 0;
    spot at[HELD];
    inputs in[HELD];
    merge_lanes(t);
    UNROLL for (int h = 0; h < HELD; h += width) {
        at[h] = reach_output(a, tile * TILE_OUTPUTS + place_of(t->first + h),
                             h < t->count && t->owner, width, &in[h]);
    }
    UNROLL for (int h = 0; h < HELD; h += width) {
        if (at[h].inside)
            unsure |= finish(a, tile * TILE_OUTPUTS + place_of(t->first + h), at[h], &in[h],
                             &t->sum[h], width, faults)
                      << h;
    }
    return unsure << t->first;
}

INLINE uint64_t *partials_of(const kernel_arguments *a, int64_t tile, unsigned split) {
    return a->launch.partials + (tile * a->launch.splits + split) * (FOLD_WORDS * TILE_OUTPUTS);
}

INLINE void add_splits(const kernel_arguments *a, int64_t tile, thread_sums *t) {
    clear_sums(t);
    ROLLED for (unsigned split = term_lane(); split < a->launch.splits; split += TERM_LANES) {
        UNROLL for (int h = 0; h < HELD; h++) {
            const uint64_t *words = partials_of(a, tile, split) + place_of(h);
            t->sum[h] =
                partial_merge(THE_FOLD, t->sum[h], partial_load(THE_FOLD, words, TILE_OUTPUTS));
        }
    }
}

/* Hands in this block's sums, and says whether it is the tile's last to do so. Only thread 0 learns
 * the number that the meeting's round will have when it ends. */
INLINE bool arrives_last(const kernel_arguments *a, unsigned tile, unsigned split, partial sum,
                         unsigned *round) {
    uint64_t *arrivals = &a->launch.meetings[tile].arrivals;
    if (threadIdx.x < TILE_OUTPUTS)
        partial_store(THE_FOLD, partials_of(a, tile, split) + threadIdx.x, TILE_OUTPUTS, sum);
    __syncthreads();
    uint64_t arrival = threadIdx.x ? 0 : arrive(arrivals);
    bool last = !threadIdx.x && (unsigned)arrival == a->launch.splits - 1;
    *round = (unsigned)(arrival >> 32) + 1;
    if (last)
        *arrivals = (uint64_t)*round << 32;
    return __syncthreads_or(last);
}

KERNEL {
    const kernel_arguments *a = &given;
    await_earlier_work();
    unsigned tiles = (unsigned)a->launch.tiles, round = 0;
    unsigned tile = SPLIT ? blockIdx.x % tiles : blockIdx.x, split = SPLIT ? blockIdx.x / tiles : 0;
    UNUSED long long started = SPLIT && HAS_EXACT_TIER ? clock64() : 0;
    UNUSED unsigned unsure = 0;
    unsigned faults = 0;
    bool finishes = !SPLIT;
    thread_sums t;
    add_share(a, tile, split, &t);
    if (SHARING_WARPS == 1) {
        unsure = finish_in_warps(a, tile, &t, &faults);
    } else {
        /* The last block goes round twice, so that merging is compiled once. */
        partial sum;
        ROLLED for (;; finishes = true) {
            sum = merge_warps(&t);
            if (!SPLIT || finishes || !arrives_last(a, tile, split, sum, &round))
                break;
            add_splits(a, tile, &t);
        }
        inputs in;
        int64_t output = (int64_t)tile * TILE_OUTPUTS + threadIdx.x;
        spot at = reach_output(a, output, finishes && threadIdx.x < TILE_OUTPUTS, 1, &in);
        if (at.inside)
            unsure = finish(a, output, at, &in, &sum, 1, &faults);
    }
    post_faults(a, faults);
#if HAS_EXACT_TIER
    if (SPLIT && joins_redo(a, tile, finishes, unsure, round, started))
        redo_together(a, tile);
    if (!SPLIT && list_unsure(a, unsure))
        redo_alone(a, tile);
#endif
}
