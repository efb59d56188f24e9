/* Several folds of the same rows, and the work that follows them, with one read of memory.
 *
 * A row's lanes keep all its inputs in registers. After each stage they all have its total. There
 * is no exact tier: if a total is unsure, the host runs the formula's separate passes.
 *
 * STAGES lists X(number, kind, terms, products, words, result). */
#define SEVERAL_FORMS

#include "cuda/kernels/lanes.cuh"

/* The lanes of one warp that share an output. */
#define WARP_LANES (TERM_LANES / SHARING_WARPS)

typedef struct {
    inputs in[DEPTH];
    bool has_last; /* every lane has its other packs */
    scalar totals[HELD][STAGE_COUNT];
    unsigned faults;
    bool unsure;
} row_share;

/* Stages take turns at these, so that one barrier does for each. */
static __shared__ uint64_t warp_sums[2][3][SHARING_WARPS][SHARING_WARPS > 1 ? TILE_OUTPUTS : 1];

static_assert(sizeof warp_sums <= 48 << 10, "all that a block may declare");

/* Merging commutes, so all the lanes get the same bits. */
INLINE partial merge_across(fold_form form, partial sum, int bits) {
    UNROLL for (int bit = 16; bit; bit /= 2) {
        if (bits & bit)
            sum = partial_merge(form, sum, exchange(form, sum, bit));
    }
    return sum;
}

/* Where warps share a row, a thread holds one sum. */
INLINE partial merge_row(fold_form form, int stage, partial sum) {
    const int pitch = SHARING_WARPS * TILE_OUTPUTS;
    sum = merge_across(form, sum, TERM_BITS);
    if (SHARING_WARPS == 1)
        return sum;
    uint64_t *words = &warp_sums[stage % 2][0][0][place_of(0)];
    int lane = term_lane() % WARP_LANES;
    if (!lane)
        partial_store(form, words + term_lane() / WARP_LANES * TILE_OUTPUTS, pitch, sum);
    __syncthreads();
    sum = partial_load(form, words + lane % SHARING_WARPS * TILE_OUTPUTS, pitch);
    UNROLL_A_LITTLE for (int more = WARP_LANES; more < SHARING_WARPS; more += WARP_LANES) {
        sum = partial_merge(form, sum,
                            partial_load(form, words + (more + lane) * TILE_OUTPUTS, pitch));
    }
    return merge_across(form, sum, (int)(smaller(WARP_LANES, SHARING_WARPS) - 1) * TERM_STEP);
}

/* Gives the programs' `in`, for one position of a pack. */
INLINE const scalar *values_at(const kernel_arguments *a, const row_share *own, int d, int i,
                               int stages, scalar *room) {
    scalar *values = room + STAGE_COUNT - 1;
    decode_term(a, &own->in[d], i, values);
    UNROLL for (int stage = 0; stage < stages; stage++) {
        values[-stage] = own->totals[i % HELD][stage];
    }
    return values;
}

/* A lane without terms does not know a mean's count, and has no use for totals. */
INLINE void end_stage(fold_form form, int stage, const partial *sums, const int64_t *counts,
                      row_share *own) {
    UNROLL for (int h = 0; h < HELD; h++) {
        partial sum = merge_row(form, stage, sums[h]);
        if (DEPTH > 1 || own->has_last)
            own->unsure |=
                !partial_finish(form, sum, counts[h], &own->totals[h][stage], &own->faults);
    }
}

/* Each stage widens its float32 terms itself, since doubles would take twice the registers. */
#define RUN_STAGE(stage, ...)                                                                      \
    {                                                                                              \
        partial sums[HELD];                                                                        \
        int64_t counts[HELD];                                                                      \
        UNROLL for (int k = 0; k < DEPTH * PACK; k++) {                                            \
            scalar room[STAGE_COUNT + OPERANDS], x[2];                                             \
            sums[k % HELD] = k < HELD ? partial_empty() : sums[k % HELD];                          \
            if (k / PACK == DEPTH - 1 && !own.has_last)                                            \
                continue;                                                                          \
            each_stage_##stage(values_at(a, &own, k / PACK, k % PACK, stage, room), x,             \
                               &own.faults);                                                       \
            x[0].float32 = taken_afresh(x[0].float32);                                             \
            sums[k % HELD] = partial_add(make_form(__VA_ARGS__), sums[k % HELD], x[0], x[1]);      \
            counts[k % HELD] = k < HELD ? x[1].integer : counts[k % HELD];                         \
        }                                                                                          \
        end_stage(make_form(__VA_ARGS__), stage, sums, counts, &own);                              \
    }

/* An output that stands still along the terms is stored by the row's first lane. */
INLINE void store_results(const kernel_arguments *a, int64_t output, row_share *own) {
    const bool moves = PREFIX_STRIDE != STRIDE_ZERO;
    const int width = moves ? PACK : OUTPUT_PACK;
    UNROLL for (int d = 0; d < (moves ? DEPTH : 1); d++) {
        if (moves ? d == DEPTH - 1 && !own->has_last : term_lane() != 0)
            continue;
        scalar room[STAGE_COUNT + OPERANDS], results[PACK];
        UNROLL for (int i = 0; i < width; i++) {
            each_output(values_at(a, own, d, i, STAGE_COUNT, room), &results[i], &own->faults);
        }
        put_at(prefix_address(a, output, term_lane() * TERM_PACK, d * TERM_LANES * TERM_PACK),
               PACK_OUTPUTS ? FIRST_STRIDE(a->outputs, OUTPUT_STRIDE, 0)
                            : FIRST_STRIDE(a->terms, PREFIX_STRIDE, 0),
               width, results);
    }
}

KERNEL {
    const kernel_arguments *a = &given;
    await_earlier_work();
    int64_t output = (int64_t)blockIdx.x * TILE_OUTPUTS + place_of(0);
    /* Past the end, the last is done again and dropped. */
    origin start = origin_of(a, smaller(output, a->launch.output_count - OUTPUT_PACK));
    row_share own;
    own.has_last = ((DEPTH - 1) * TERM_LANES + term_lane()) * TERM_PACK < a->launch.term_count;
    own.faults = own.unsure = false;
    UNROLL for (int d = 0; d < DEPTH; d++) {
        if (d < DEPTH - 1 || own.has_last)
            fetch_terms(a, start, term_lane() * TERM_PACK, d * TERM_LANES * TERM_PACK, PACK,
                        &own.in[d]);
    }
    STAGES(RUN_STAGE)
    if (output < a->launch.output_count)
        store_results(a, output, &own);
    post_faults(a, own.unsure ? FAULT_UNSURE : own.faults);
}
