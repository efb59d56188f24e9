/* A scatter-add by rows. The first phases group the indices by the row that they name, in any
 * order. In the last, a warp sums a few columns of a group's values; or a block does, if the group
 * is heavy. */
#include "cuda/kernels/scatter.cuh"
#include "math/exact.h"

#define LIMBS EXACT_LIMBS(FOLD_TERMS, false)
#define WARPS (THREADS / 32)
#define MOST_LIGHT 256
#define LIGHT_WIDTH (FOLD_TERMS == OF_FLOAT32 ? 4 : 2) /* columns for each lane */

typedef struct {
    rows_board *board;
    unsigned *rows;    /* each one's count, and later its group's start */
    row_group *groups; /* the light ones from the first on, and the heavy from the last */
    unsigned *ranks, *order;
    unsigned indices;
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

INLINE void group_index(const kernel_arguments *a, const workings *k, int phase,
                        unsigned position) {
    inputs in;
    scalar x[2];
    fetch_term(a, position, 0, &in);
    read_term(a, &in, x);
    uint64_t row = x[1].integer;
    if (row >= (uint64_t)a->launch.bins.rows) {
        raise_to(&k->board->not_position, ~(uint64_t)position);
    } else if (phase == ROWS_COUNT) {
        k->ranks[position] = atomicAdd(&k->rows[row], 1U);
    } else if (phase == ROWS_PLACE) {
        k->order[k->rows[row] + k->ranks[position]] = position;
    } else if (!k->ranks[position]) {
        row_group g = {(unsigned)row, 0, k->rows[row]};
        k->rows[row] = g.start = atomicAdd(&k->board->placed, g.count);
        k->groups[g.count <= MOST_LIGHT ? atomicAdd(&k->board->light_groups, 1U)
                                        : k->indices - 1 - atomicAdd(&k->board->heavy_groups, 1U)] =
            g;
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
    add_values(a, k->order + g.start, (int)g.count, column, LIGHT_WIDTH, 2, sums);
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

/* The first warp has the bins, and adds what the others found. */
INLINE void redo_heavy_group(const kernel_arguments *a, void *bin, const unsigned *order, int count,
                             int64_t column, bool unsure) {
    unsigned lane = threadIdx.x % 32;
    int64_t sum[LIMBS];
    unsigned flags = sum_exactly(a, unsure ? bin : 0, order, count, column, sum);
    ROLLED for (unsigned i = threadIdx.x; i < (LIMBS + 1) * 32; i += THREADS) {
        block.limbs[i / 32][i % 32] = 0;
    }
    __syncthreads();
    ROLLED for (int k = 0; k < LIMBS; k++) {
        atomicAdd((unsigned long long *)&block.limbs[k][lane],
                  (unsigned long long)exact_carried(THE_FOLD, sum, k));
    }
    atomicOr((unsigned long long *)&block.limbs[LIMBS][lane], (unsigned long long)flags);
    __syncthreads();
    ROLLED for (int k = 0; k < LIMBS && unsure; k++) {
        sum[k] = block.limbs[k][lane];
    }
    if (unsure)
        store_exactly(bin, sum, (unsigned)block.limbs[LIMBS][lane]);
    __syncthreads();
}

INLINE void sum_heavy_group(const kernel_arguments *a, const workings *k, row_group g,
                            int64_t column) {
    unsigned warp = threadIdx.x / 32, each = (g.count + WARPS - 1) / WARPS;
    int count = (int)larger(smaller((int64_t)g.count - warp * each, each), 0);
    const unsigned *order = k->order + g.start + warp * each;
    bool owns = !warp && column < a->launch.bins.columns;
    column = smaller(column, a->launch.bins.columns - 1);
    void *bin = bin_address(a, g.row * a->launch.bins.columns + column);
    partial sum = partial_empty();
    add_values(a, order, count, column, 1, 8, &sum);
    partial_store(THE_FOLD, &block.partials[0][warp][threadIdx.x % 32], WARPS * 32, sum);
    __syncthreads();
    ROLLED for (int other = 1; other < WARPS && owns; other++) {
        sum = partial_merge(
            THE_FOLD, sum,
            partial_load(THE_FOLD, &block.partials[0][other][threadIdx.x], WARPS * 32));
    }
    bool unsure =
        owns && !store_if_sure(bin, partial_add(THE_FOLD, sum, old_value(bin), old_value(bin)));
    if (__syncthreads_or(unsure))
        redo_heavy_group(a, bin, order, count, column, unsure);
}

INLINE void sum_groups(const kernel_arguments *a, const workings *k) {
    rows_board board = *k->board;
    if (board.not_position) {
        post_once(&a->launch, ~board.not_position << POSITION_SHIFT | FAULT_INDEX);
        return;
    }
    int64_t pieces = divide_up(a->launch.bins.columns, 32), lane = threadIdx.x % 32;
    ROLLED for (int64_t item = blockIdx.x; item < board.heavy_groups * pieces; item += gridDim.x) {
        sum_heavy_group(a, k, k->groups[k->indices - 1 - item / pieces], item % pieces * 32 + lane);
    }
    pieces = divide_up(pieces, LIGHT_WIDTH);
    ROLLED for (int64_t item = first_thread() / 32; item < board.light_groups * pieces;
                item += all_threads() / 32) {
        sum_light_group(a, k, k->groups[item / pieces], item % pieces * 32 * LIGHT_WIDTH + lane);
    }
}

KERNEL {
    const kernel_arguments *a = &given;
    const launch_head *launch = &a->launch;
    await_earlier_work();
    workings k;
    k.indices = (unsigned)quotient_by(&launch->period, launch->term_count);
    k.board = (rows_board *)launch->scratch;
    k.rows = (unsigned *)(k.board + 1);
    k.groups = (row_group *)(k.rows + launch->bins.rows);
    k.ranks = (unsigned *)(k.groups + k.indices);
    k.order = k.ranks + k.indices;
    if (launch->phase == ROWS_SUM) {
        sum_groups(a, &k);
        return;
    }
    ROLLED for (int phase = launch->phase; phase <= launch->last_phase; phase++) {
        ROLLED for (unsigned *word = (unsigned *)k.board + threadIdx.x;
                    phase == ROWS_BEGIN && word < (unsigned *)k.groups; word += THREADS) {
            *word = 0;
        }
        ROLLED for (int64_t position = first_thread(); phase != ROWS_BEGIN && position < k.indices;
                    position += all_threads()) {
            group_index(a, &k, phase, (unsigned)position);
        }
        __syncthreads();
    }
}
