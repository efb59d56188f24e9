/* The exact tier of a reduction: redoes the outputs in block.unsure, BATCH of them at a time.
 *
 * There are SLOTS sets of limbs in shared memory. The outputs of a batch divide them and the
 * threads among themselves, so its speed does not depend on how the values are spread. */
#ifndef CUDA_KERNELS_EXACT_CUH
#define CUDA_KERNELS_EXACT_CUH

#include "cuda/kernels/tile.cuh"

/* Fills block.unsure from a mask of the thread's sums, and says whether there is anything in it. */
INLINE bool list_unsure(const kernel_arguments *a, unsigned mask) {
    if (!__syncthreads_or(mask))
        return false;
    if (!threadIdx.x) {
        block.unsure_count = 0;
        if (!CARRIES || !a->launch.pauses)
            post(&a->launch.outcome->exact_tier, &a->launch.posted->exact_tier, 1);
    }
    __syncthreads();
    ROLLED for (int h = 0; mask; mask >>= 1, h++) {
        if (mask & 1)
            block.unsure[atomicAdd(&block.unsure_count, 1U)] =
                (uint16_t)(SHARING_WARPS > 1 ? (int)threadIdx.x : place_of(h));
    }
    __syncthreads();
    return true;
}

INLINE limbs slot_limbs(int slot) {
    limbs sum = {&block.exact.low[0][slot], &block.exact.high[0][slot], SLOTS};
    return sum;
}

INLINE void clear_slots(void) {
    __syncthreads();
    ROLLED for (int i = threadIdx.x; i < (int)sizeof block.exact / 4; i += THREADS) {
        ((uint32_t *)&block.exact)[i] = 0;
    }
    __syncthreads();
}

/* Adds `depth` terms, `step` apart. Along one axis, stepping the addresses is cheapest. */
INLINE unsigned add_terms_exactly(const kernel_arguments *a, origin output, int64_t term, int step,
                                  int depth) {
    inputs in[EXACT_DEPTH];
    unsigned flags = 0, reported_already = 0;
    UNROLL for (int d = 0; d < depth; d++) {
        if (BATCH > 1 && TERM_RANK == 1) {
            output = origin_after(a, output, d ? step : term);
            fetch_terms(a, output, 0, 0, 1, &in[d]);
        } else {
            fetch_terms(a, output, term, d * step, 1, &in[d]);
        }
    }
    UNROLL for (int d = 0; d < depth; d++) {
        scalar x[2];
        if (BANDS_TERMS && !in[d].inside)
            continue;
        evaluate_term(a, &in[d], 0, x, &reported_already);
        flags |= exact_add(THE_FOLD, slot_limbs(threadIdx.x % SLOTS), x[0], x[1]);
    }
    /* The first tier settles every float32 sum in which another flag would count. */
    return THE_FOLD.terms == OF_FLOAT32 ? SAW_OTHER_THAN_MINUS_ZERO : flags;
}

/* Leaves in slot i the sum of a range of the terms of the output at places[i]. */
INLINE void sum_batch(const kernel_arguments *a, int64_t tile, const uint16_t *places, int count,
                      int64_t begin, int64_t end) {
    int bits = BATCH > 1 ? 32 - __clz(count - 1) : 0, width = 1 << bits, step = THREADS >> bits;
    int mine = threadIdx.x & (width - 1);
    clear_slots();
    if (mine < count) {
        origin output = origin_of(a, tile * TILE_OUTPUTS + places[mine]);
        int64_t term = begin + (threadIdx.x >> bits);
        unsigned flags = 0;
        ROLLED for (; term + (EXACT_DEPTH - 1) * step < end; term += EXACT_DEPTH * step) {
            flags |= add_terms_exactly(a, output, term, step, EXACT_DEPTH);
        }
        ROLLED for (; term < end; term += step) {
            flags |= add_terms_exactly(a, output, term, step, 1);
        }
        atomicOr(&block.exact.flags[mine], flags);
    }
    __syncthreads();
    ROLLED for (int i = threadIdx.x; i < LIMBS * SLOTS; i += THREADS) {
        int slot = i % SLOTS;
        int64_t amount = slot >= width ? limb_read(slot_limbs(slot), i / SLOTS) : 0;
        if (amount)
            limb_add(slot_limbs(slot & (width - 1)), i / SLOTS, amount);
    }
    __syncthreads();
}

/* Adds what earlier chunks left to the thread's slot, and says whether later ones will go on. */
INLINE bool carry_limbs(const kernel_arguments *a, int64_t output) {
    uint64_t *kept = a->launch.carried + FOLD_WORDS * a->launch.output_count + output * (LIMBS + 1);
    limbs sum = slot_limbs(threadIdx.x);
    ROLLED for (int k = 0; k < LIMBS && a->launch.resumes; k++) {
        limb_add(sum, k, (int64_t)kept[k]);
    }
    block.exact.flags[threadIdx.x] |= a->launch.resumes ? (uint32_t)kept[LIMBS] : 0;
    ROLLED for (int k = 0; k <= LIMBS && a->launch.pauses; k++) {
        kept[k] = k < LIMBS ? exact_carried(THE_FOLD, sum, k) : block.exact.flags[threadIdx.x];
    }
    return a->launch.pauses;
}

INLINE void round_batch(const kernel_arguments *a, int64_t tile, const uint16_t *places,
                        int count) {
    if ((int)threadIdx.x < count &&
        !(CARRIES && carry_limbs(a, tile * TILE_OUTPUTS + places[threadIdx.x]))) {
        if (RECORDS) {
            record_limbs(THE_FOLD, slot_limbs(0), block.exact.flags[0], (record *)a->start[0]);
            return;
        }
        spot at = locate_output(a, tile * TILE_OUTPUTS + places[threadIdx.x]);
        inputs in;
        scalar values[OPERANDS], result;
        unsigned faults = 0;
        fetch_outputs(a, at, 1, &in);
        decode_output(a, &in, 0, values);
        values[0] = exact_round(THE_FOLD, slot_limbs(threadIdx.x), block.exact.flags[threadIdx.x],
                                values[DIVISOR].integer);
        each_output(values, &result, &faults);
        post_faults(a, faults);
        if (!faults)
            put(a, at, 1, &result);
    }
}

/* For a tile that one block has to itself. */
INLINE void redo_alone(const kernel_arguments *a, int64_t tile) {
    ROLLED for (int first = 0, total = block.unsure_count; first < total; first += BATCH) {
        int count = min(BATCH, total - first);
        sum_batch(a, tile, block.unsure + first, count, 0, a->launch.term_count);
        round_batch(a, tile, block.unsure + first, count);
    }
}

/* A split tile's totals in global memory: LIMBS limbs and then the flags, for each unsure output.
 */
INLINE unsigned long long *totals_of(const kernel_arguments *a, int64_t tile, int first) {
    return (unsigned long long *)a->launch.limbs + (tile * TILE_OUTPUTS + first) * (LIMBS + 1);
}

INLINE void prepare_shared_redo(const kernel_arguments *a, int64_t tile) {
    meeting *m = &a->launch.meetings[tile];
    int total = block.unsure_count;
    ROLLED for (int i = threadIdx.x; i < total * (LIMBS + 1); i += THREADS) {
        totals_of(a, tile, 0)[i] = 0;
        if (i < total)
            a->launch.unsure[tile * TILE_OUTPUTS + i] = block.unsure[i];
    }
    if (!threadIdx.x) {
        m->unsure_count = total;
        m->pieces_taken = m->pieces_done = 0;
    }
    __syncthreads();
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

/* The block that finishes a split tile gives the verdict of the round. */
INLINE bool joins_redo(const kernel_arguments *a, int64_t tile, bool finishes, unsigned mask,
                       unsigned round, long long started) {
    meeting *m = &a->launch.meetings[tile];
    if (!finishes)
        return blockIdx.x >= a->launch.last_wave &&
               __syncthreads_or(!threadIdx.x && await_verdict(m, 2 * round, started));
    bool unsure = list_unsure(a, mask);
    if (unsure) {
        prepare_shared_redo(a, tile);
        __threadfence();
    }
    if (!threadIdx.x)
        *(volatile unsigned *)&m->verdict = 2 * round + unsure;
    return unsure;
}

INLINE void add_batch_to_totals(unsigned long long *totals, int count) {
    ROLLED for (int i = threadIdx.x; i < count * (LIMBS + 1); i += THREADS) {
        int slot = i / (LIMBS + 1), k = i % (LIMBS + 1);
        int64_t amount = k < LIMBS ? exact_carried(THE_FOLD, slot_limbs(slot), k) : 0;
        if (k == LIMBS)
            atomicOr(&totals[i], (unsigned long long)block.exact.flags[slot]);
        else if (amount)
            atomicAdd(&totals[i], (unsigned long long)amount);
    }
}

INLINE void load_batch(const volatile unsigned long long *totals, int count) {
    clear_slots();
    ROLLED for (int i = threadIdx.x; i < count * (LIMBS + 1); i += THREADS) {
        int slot = i / (LIMBS + 1), k = i % (LIMBS + 1);
        if (k == LIMBS)
            block.exact.flags[slot] = (uint32_t)totals[i];
        else
            limb_add(slot_limbs(slot), k, (int64_t)totals[i]);
    }
    __syncthreads();
}

INLINE bool take_piece(meeting *m, unsigned pieces) {
    return __syncthreads_or(!threadIdx.x &&
                            (block.piece = atomicAdd(&m->pieces_taken, 1U)) < pieces);
}

/* Any number of a split tile's blocks may join in. They take pieces of the terms until none is
 * left, and the one that finishes the last piece rounds. */
INLINE void redo_together(const kernel_arguments *a, int64_t tile) {
    meeting *m = &a->launch.meetings[tile];
    int total = *(volatile unsigned *)&m->unsure_count;
    ROLLED for (int i = threadIdx.x; i < total; i += THREADS) {
        block.unsure[i] =
            (uint16_t)((volatile unsigned *)a->launch.unsure)[tile * TILE_OUTPUTS + i];
    }
    /* A piece has at least a few rounds of loads for each thread. */
    int64_t worthwhile =
        divide_up(a->launch.term_count * min(BATCH, total), THREADS * EXACT_DEPTH * 2);
    unsigned splits = (unsigned)smaller(a->launch.splits, worthwhile);
    unsigned pieces = splits * ((total + BATCH - 1) / BATCH), done = 0;
    int64_t length = (divide_up(a->launch.term_count, splits) + 31) & -32;
    for (; take_piece(m, pieces); done++) {
        unsigned piece = block.piece;
        int first = piece / splits * BATCH, count = min(BATCH, total - first);
        int64_t begin = piece % splits * length;
        sum_batch(a, tile, block.unsure + first, count, begin,
                  smaller(begin + length, a->launch.term_count));
        add_batch_to_totals(totals_of(a, tile, first), count);
    }
    __threadfence();
    __syncthreads();
    if (!done ||
        !__syncthreads_or(!threadIdx.x && atomicAdd(&m->pieces_done, done) + done == pieces))
        return;
    __threadfence();
    ROLLED for (int first = 0; first < total; first += BATCH) {
        int count = min(BATCH, total - first);
        load_batch(totals_of(a, tile, first), count);
        round_batch(a, tile, block.unsure + first, count);
    }
}

#endif
