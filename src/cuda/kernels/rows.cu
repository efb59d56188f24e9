/* A scatter-add by rows. The first phases group the indices by the row that they name, in any
 * order. In the last, a warp sums a few columns of a group's values. If the group is heavy, a block
 * does that for each part of it, and the last to arrive merges them. */
#include "cuda/kernels/scatter.cuh"
#include "math/exact.h"

#define LIMBS EXACT_LIMBS(FOLD_TERMS, false)
#define WARPS (THREADS / 32)
#define LIGHT_WIDTH (FOLD_TERMS == OF_FLOAT32 ? 4 : 2) /* columns for each lane */

typedef struct {
    rows_board *board;
    unsigned *rows;    /* each one's count, and later its group's start */
    row_group *groups; /* the light ones from the first on, and the heavy from the last */
    unsigned *ranks, *order;
    unsigned *arrivals; /* of a heavy group's parts, for each piece */
    part_sums *sums;
    unsigned indices;
    int64_t pieces;
} workings;

static __shared__ union {
    uint64_t partials[3][WARPS][32];
    int64_t limbs[LIMBS + 1][32];
} block;

/* A term's value, and then its row. */
INLINE void read_term(const kernel_arguments *a, const inputs *in, scalar *x) {
    unsigned no_faults = 0;
    evaluate_term(a, in, 0, x, &no_faults);
}

INLINE void fetch_term(const kernel_arguments *a, unsigned position, int64_t column, inputs *in) {
    fetch_terms(a, origin_of(a, 0), position * a->launch.bins.columns + column, 0, 1, in);
}

/* ---- Grouping ---- */

/* Lanes that name one row count themselves together. */
INLINE unsigned take_rank(unsigned *counts, int row) {
    unsigned alike = __match_any_sync(~0U, row), lane = threadIdx.x % 32, last = 31 - __clz(alike);
    unsigned first = lane == last && row >= 0 ? atomicAdd(&counts[row], __popc(alike)) : 0;
    return __shfl_sync(~0U, first, last) + __popc(alike & ((1U << lane) - 1));
}

INLINE void list_group(const workings *k, unsigned row) {
    row_group g = {row, 0, k->rows[row], 0};
    k->rows[row] = g.start = atomicAdd(&k->board->placed, g.count);
    if (g.count <= MOST_LIGHT) {
        k->groups[atomicAdd(&k->board->light_groups, 1U)] = g;
        return;
    }
    unsigned parts = (g.count + PART_INDICES - 1) / PART_INDICES;
    ROLLED for (unsigned first = atomicAdd(&k->board->heavy_groups, parts); g.part < parts;
                g.part++) {
        k->groups[k->indices - 1 - first - g.part] = g;
    }
}

/* Whole warps call this, so the position may be past the end. */
INLINE void group_index(const kernel_arguments *a, const workings *k, int phase,
                        unsigned position) {
    inputs in;
    scalar x[2];
    fetch_term(a, (unsigned)smaller(position, k->indices - 1), 0, &in);
    read_term(a, &in, x);
    bool is_row = (uint64_t)x[1].integer < (uint64_t)a->launch.bins.rows;
    int row = is_row && position < k->indices ? (int)x[1].integer : -1;
    unsigned rank = phase == ROWS_COUNT ? take_rank(k->rows, row) : 0;
    if (row < 0) {
        if (position < k->indices)
            raise_to(&k->board->not_position, ~(uint64_t)position);
    } else if (phase == ROWS_COUNT) {
        k->ranks[position] = rank;
    } else if (phase == ROWS_PLACE) {
        k->order[k->rows[row] + k->ranks[position]] = position;
    } else if (!k->ranks[position]) {
        list_group(k, row);
    }
}

/* ---- Summing ---- */

/* The warp takes `depth` positions at a time, and each lane `width` columns, 32 apart. Past the
 * last column, that is summed again and dropped. */
INLINE void add_values(const kernel_arguments *a, const unsigned *order, int count, int64_t column,
                       int width, int depth, partial *sums) {
    ROLLED for (int first = 0, own = 0; first < count; first += depth) {
        if (first % 32 == 0)
            own = (int)order[min(first + (int)threadIdx.x % 32, count - 1)];
        inputs in[8];
        UNROLL for (int d = 0; d < depth; d++) {
            unsigned position = __shfl_sync(~0U, own, first % 32 + d);
            UNROLL for (int w = 0; w < width && first + d < count; w++) {
                fetch_term(a, position, smaller(column + 32 * w, a->launch.bins.columns - 1),
                           &in[d * width + w]);
            }
        }
        UNROLL for (int i = 0; i < depth * width; i++) {
            scalar x[2];
            if (first + i / width >= count)
                continue;
            read_term(a, &in[i], x);
            sums[i % width] = partial_add(THE_FOLD, sums[i % width], x[0], x[0]);
        }
    }
}

INLINE scalar old_value(const void *bin) {
    unsigned no_faults = 0;
    return float_to_float(FOLD_RESULT, FOLD_TERMS, load(FOLD_RESULT, bin, 0), &no_faults);
}

/* Says whether it was sure. */
INLINE bool store_if_sure(void *bin, partial sum) {
    scalar total;
    unsigned no_faults = 0;
    bool sure = partial_finish(THE_FOLD, sum, 0, &total, &no_faults);
    if (sure)
        store(FOLD_RESULT, bin, 0,
              is_half(FOLD_RESULT) ? total : standardise_nan(FOLD_RESULT, total, &no_faults));
    return sure;
}

/* Sums the bin's old value, if that is given, and some values. Gives their flags. */
OUT_OF_LINE unsigned sum_exactly(const kernel_arguments *a, const void *bin, const unsigned *order,
                                 int count, int64_t column, int64_t *sum) {
    ROLLED for (int k = 0; k < LIMBS; k++) {
        sum[k] = 0;
    }
    unsigned flags = 0;
    ROLLED for (int i = bin ? -1 : 0; i < count; i++) {
        inputs in;
        scalar x[2];
        if (i < 0) {
            x[0] = old_value(bin);
        } else {
            fetch_term(a, order[i], column, &in);
            read_term(a, &in, x);
        }
        flags |= exact_add(THE_FOLD, sum, x[0], x[0]);
    }
    return flags;
}

OUT_OF_LINE void store_exactly(void *bin, int64_t *sum, unsigned flags) {
    store(FOLD_RESULT, bin, 0, exact_round(THE_FOLD, sum, flags, 0));
}

INLINE void sum_light_group(const kernel_arguments *a, const workings *k, row_group g,
                            int64_t column) {
    int64_t columns = a->launch.bins.columns;
    char *first = (char *)bin_address(a, g.row * columns);
    int64_t apart = FIRST_STRIDE(a->outputs, OUTPUT_STRIDE, 0) * OUTPUT_SIZE;
    scalar old[LIGHT_WIDTH];
    partial sums[LIGHT_WIDTH];
    UNROLL for (int w = 0; w < LIGHT_WIDTH; w++) {
        old[w] = column + 32 * w < columns ? old_value(first + (column + 32 * w) * apart)
                                           : integer_scalar(0);
        sums[w] = partial_empty();
    }
    add_values(a, k->order + g.start, (int)g.count, column, LIGHT_WIDTH, 8 / LIGHT_WIDTH, sums);
    unsigned unsure = 0;
    UNROLL for (int w = 0; w < LIGHT_WIDTH; w++) {
        if (column + 32 * w < columns &&
            !store_if_sure(first + (column + 32 * w) * apart,
                           partial_add(THE_FOLD, sums[w], old[w], old[w])))
            unsure |= 1U << w;
    }
    ROLLED for (; unsure; unsure >>= 1, column += 32) {
        int64_t sum[LIMBS];
        if (unsure & 1)
            store_exactly(first + column * apart, sum,
                          sum_exactly(a, first + column * apart, k->order + g.start, (int)g.count,
                                      column, sum));
    }
}

/* The warp's share of some of a group's indices. Gives their number. */
INLINE int share_of(const workings *k, unsigned start, unsigned count, const unsigned **order) {
    unsigned each = (count + WARPS - 1) / WARPS, before = threadIdx.x / 32 * each;
    *order = k->order + start + before;
    return (int)larger(smaller((int64_t)count - before, each), 0);
}

/* The first warp has the bins, and adds what the others found. */
INLINE void redo_heavy_group(const kernel_arguments *a, const workings *k, row_group g, void *bin,
                             int64_t column, bool unsure) {
    unsigned lane = threadIdx.x % 32;
    const unsigned *order;
    int count = share_of(k, g.start, g.count, &order);
    int64_t sum[LIMBS];
    unsigned flags = sum_exactly(a, unsure ? bin : 0, order, count, column, sum);
    ROLLED for (unsigned i = threadIdx.x; i < (LIMBS + 1) * 32; i += THREADS) {
        block.limbs[i / 32][i % 32] = 0;
    }
    __syncthreads();
    ROLLED for (int i = 0; i < LIMBS; i++) {
        atomicAdd((unsigned long long *)&block.limbs[i][lane],
                  (unsigned long long)exact_carried(THE_FOLD, sum, i));
    }
    atomicOr((unsigned long long *)&block.limbs[LIMBS][lane], (unsigned long long)flags);
    __syncthreads();
    ROLLED for (int i = 0; i < LIMBS && unsure; i++) {
        sum[i] = block.limbs[i][lane];
    }
    if (unsure)
        store_exactly(bin, sum, (unsigned)block.limbs[LIMBS][lane]);
    __syncthreads();
}

/* Gives the first warp the sums of all the warps. */
INLINE partial merge_warps(partial sum) {
    partial_store(THE_FOLD, &block.partials[0][threadIdx.x / 32][threadIdx.x % 32], WARPS * 32,
                  sum);
    __syncthreads();
    ROLLED for (int other = 1; other < WARPS && threadIdx.x < 32; other++) {
        sum = partial_merge(
            THE_FOLD, sum,
            partial_load(THE_FOLD, &block.partials[0][other][threadIdx.x], WARPS * 32));
    }
    return sum;
}

/* Says whether this block is the last, and then has the sums of all the parts. */
INLINE bool merge_parts(const workings *k, row_group g, int64_t item, partial *sum) {
    unsigned parts = (g.count + PART_INDICES - 1) / PART_INDICES, lane = threadIdx.x % 32;
    int64_t first = item - g.part * k->pieces;
    if (threadIdx.x < 32) {
        partial_store(THE_FOLD, &k->sums[item].words[0][lane], 32, *sum);
        __threadfence();
    }
    __syncthreads();
    if (!__syncthreads_or(!threadIdx.x && atomicAdd(&k->arrivals[first], 1U) == parts - 1))
        return false;
    __threadfence();
    *sum = partial_empty();
    ROLLED for (unsigned part = threadIdx.x / 32; part < parts; part += WARPS) {
        *sum = partial_merge(
            THE_FOLD, *sum,
            partial_load(THE_FOLD, &k->sums[first + part * k->pieces].words[0][lane], 32));
    }
    *sum = merge_warps(*sum);
    return true;
}

INLINE void sum_heavy_group(const kernel_arguments *a, const workings *k, int64_t item) {
    row_group g = k->groups[k->indices - 1 - item / k->pieces];
    int64_t column = item % k->pieces * 32 + threadIdx.x % 32;
    bool owns = threadIdx.x < 32 && column < a->launch.bins.columns;
    column = smaller(column, a->launch.bins.columns - 1);
    const unsigned *order;
    int count = share_of(k, g.start + g.part * PART_INDICES,
                         (unsigned)smaller(g.count - g.part * PART_INDICES, PART_INDICES), &order);
    partial sum = partial_empty();
    add_values(a, order, count, column, 1, 8, &sum);
    sum = merge_warps(sum);
    if (g.count > PART_INDICES && !merge_parts(k, g, item, &sum))
        return;
    void *bin = bin_address(a, g.row * a->launch.bins.columns + column);
    bool unsure =
        owns && !store_if_sure(bin, partial_add(THE_FOLD, sum, old_value(bin), old_value(bin)));
    if (__syncthreads_or(unsure))
        redo_heavy_group(a, k, g, bin, column, unsure);
}

INLINE void sum_groups(const kernel_arguments *a, const workings *k) {
    rows_board board = *k->board;
    if (board.not_position) {
        post_once(&a->launch, ~board.not_position << POSITION_SHIFT | FAULT_INDEX);
        return;
    }
    ROLLED for (int64_t item = blockIdx.x; item < board.heavy_groups * k->pieces;
                item += gridDim.x) {
        sum_heavy_group(a, k, item);
    }
    int64_t pieces = divide_up(k->pieces, LIGHT_WIDTH), lane = threadIdx.x % 32;
    /* Few items are spread over all the blocks. */
    ROLLED for (int64_t item = threadIdx.x / 32 * (int64_t)gridDim.x + blockIdx.x;
                item < board.light_groups * pieces; item += all_threads() / 32) {
        sum_light_group(a, k, k->groups[item / pieces], item % pieces * 32 * LIGHT_WIDTH + lane);
    }
}

KERNEL {
    const kernel_arguments *a = &given;
    const launch_head *launch = &a->launch;
    await_earlier_work();
    rows_layout where =
        lay_out_rows(&launch->bins, (int64_t)quotient_by(&launch->period, launch->term_count));
    char *scratch = launch->scratch;
    workings k = {(rows_board *)scratch,
                  (unsigned *)(scratch + where.counts),
                  (row_group *)(scratch + where.groups),
                  (unsigned *)(scratch + where.ranks),
                  (unsigned *)(scratch + where.order),
                  (unsigned *)(scratch + where.arrivals),
                  (part_sums *)(scratch + where.sums),
                  (unsigned)where.indices,
                  where.pieces};
    if (launch->phase == ROWS_SUM) {
        sum_groups(a, &k);
        return;
    }
    ROLLED for (int phase = launch->phase; phase <= launch->last_phase; phase++) {
        ROLLED for (unsigned *word = (unsigned *)k.board + threadIdx.x;
                    phase == ROWS_BEGIN && word < (unsigned *)k.sums; word += THREADS) {
            *word = 0;
        }
        ROLLED for (int64_t position = first_thread();
                    phase != ROWS_BEGIN && position - threadIdx.x % 32 < k.indices;
                    position += all_threads()) {
            group_index(a, &k, phase, (unsigned)position);
        }
        __syncthreads();
    }
}
