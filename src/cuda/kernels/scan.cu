/* The first tier of every scan, in one pass over memory.
 *
 * A tile is a stretch of each of a few neighbouring chains. Its terms go through shared memory, so
 * that each thread gets DEPTH in a row. It sums those, learns the sum before them, and goes through
 * them again. If there are few chains, each block takes one tile, and finds the sum before that in
 * the notices that earlier tiles have put up (Merrill and Garland's decoupled look-back). */
#include "cuda/kernels/operands.cuh"
#include "math/partial.h"

#define CHAINS (THREADS / TERM_LANES)
#define TILE_TERMS (TERM_LANES * DEPTH)
/* So many threads can scan without a barrier. */
#define TEAM (CHAINS > 32 ? CHAINS : 32)
#define CELL_SIZE (OUTPUT_SIZE == 8 || FOLD_TERMS != OF_FLOAT32 ? 8 : 4)

/* The sum of some terms, from the last among them that starts a row, if any does. */
typedef struct {
    partial sum;
    bool starts;
} stretch;

static __shared__ struct {
    uint64_t ends[FOLD_WORDS + 1][THREADS / TEAM][CHAINS]; /* of each team */
    uint64_t before[FOLD_WORDS][CHAINS];                   /* the tile */
    uint64_t cells[(TILE_TERMS + TERM_LANES) * CHAINS * CELL_SIZE / 8];
    unsigned ticket;
} block;

INLINE unsigned own_chain(void) {
    return threadIdx.x % CHAINS;
}

INLINE unsigned own_lane(void) {
    return threadIdx.x / CHAINS % TERM_LANES;
}

/* With a gap after each thread's, so that neither way of reading them meets a bank twice. */
INLINE unsigned cell_for_memory(unsigned turn) {
    unsigned earlier = turn * TERM_LANES, lane = own_lane();
    unsigned gaps = earlier / DEPTH + (TERM_LANES > DEPTH ? lane / DEPTH : 0);
    return (earlier + lane + gaps) * CHAINS + own_chain();
}

INLINE unsigned own_cell(unsigned item) {
    return (own_lane() * (DEPTH + 1) + item) * CHAINS + own_chain();
}

INLINE scalar own_term(unsigned item) {
    return scalar_of_bits(FOLD_TERMS, load_bits(CELL_SIZE, block.cells, own_cell(item)));
}

/* ---- Memory ---- */

/* Takes LOAD_DEPTH of the thread's turns, from `done` on, of which `count` have terms. The others
 * get zeros. All the loads come first, to overlap. */
INLINE void load_turns(const kernel_arguments *a, origin chain, int64_t first, int done, int count,
                       unsigned *faults) {
    inputs in[LOAD_DEPTH];
    UNROLL for (int d = 0; d < LOAD_DEPTH; d++) {
        if (d < count)
            fetch_terms(a, chain, first, (done + d) * TERM_LANES, 1, &in[d]);
    }
    UNROLL for (int d = 0; d < LOAD_DEPTH; d++) {
        scalar x[2] = {integer_scalar(0)};
        if (d < count)
            evaluate_term(a, &in[d], 0, x, faults);
        if (DEPTH % LOAD_DEPTH == 0 || done + d < DEPTH)
            store_bits(CELL_SIZE, block.cells, cell_for_memory(done + d),
                       bits_of_scalar(FOLD_TERMS, x[0]));
    }
}

/* The thread has terms for so many turns. */
INLINE void load_tile(const kernel_arguments *a, origin chain, int64_t first, int turns,
                      unsigned *faults) {
    int done = 0;
    ROLLED for (; done + LOAD_DEPTH <= turns; done += LOAD_DEPTH) {
        load_turns(a, chain, first, LOAD_DEPTH < DEPTH ? done : 0, LOAD_DEPTH, faults);
    }
    ROLLED for (; done < DEPTH; done += LOAD_DEPTH) {
        load_turns(a, chain, first, done, turns - done, faults);
    }
}

INLINE void store_turn(const kernel_arguments *a, int64_t chain, int64_t first, int turn) {
    store_bits(OUTPUT_SIZE, prefix_address(a, chain, first, turn * TERM_LANES), 0,
               load_bits(CELL_SIZE, block.cells, cell_for_memory(turn)));
}

INLINE void store_tile(const kernel_arguments *a, int64_t chain, int64_t first, int turns) {
    if (turns == DEPTH && TERM_RANK == 1) {
        UNROLL for (int turn = 0; turn < DEPTH; turn++) {
            store_turn(a, chain, first, turn);
        }
    } else {
        ROLLED for (int turn = 0; turn < turns; turn++) {
            store_turn(a, chain, first, turn);
        }
    }
}

/* ---- One thread's terms ---- */

/* Counts down to each item that starts a row. */
typedef struct {
    int wait, period;
} countdown;

INLINE bool starts_row(countdown *c) {
    bool starts = RESETS && !c->wait;
    c->wait = (starts ? c->period : c->wait) - 1;
    return starts;
}

/* A few float32s nearly always add exactly in a double. Says whether these did. An infinity makes
 * the ends equal whatever was rounded before it, but then their difference is NaN. */
INLINE bool sum_plainly(countdown rows, stretch *own) {
    enclosure sum = enclose_point(-0.0);
    bool exact = true;
    UNROLL for (int item = 0; item < DEPTH; item++) {
        if (starts_row(&rows)) {
            exact &= sum.upper - sum.lower == 0;
            sum = enclose_point(-0.0);
        }
        sum = enclose_sum(sum, enclose_point(own_term(item).float32));
    }
    own->sum.head = sum.upper;
    return exact && sum.upper - sum.lower == 0;
}

INLINE partial sum_carefully(countdown rows) {
    partial sum = partial_empty();
    UNROLL_A_LITTLE for (int item = 0; item < DEPTH; item++) {
        sum = partial_add(THE_FOLD, starts_row(&rows) ? partial_empty() : sum, own_term(item),
                          own_term(item));
    }
    return sum;
}

INLINE uint64_t prefix_bits(partial sum, unsigned *faults) {
    scalar prefix;
    bool sure = partial_finish(THE_FOLD, sum, 0, &prefix, faults);
    *faults |= sure ? 0 : FAULT_UNSURE;
    if (FOLD_RESULT == OF_FLOAT32 || FOLD_RESULT == OF_FLOAT64)
        prefix = standardise_nan(FOLD_RESULT, prefix, faults);
    return sure ? bits_of_scalar(FOLD_RESULT, prefix) : unsure_bits(FOLD_RESULT);
}

INLINE void scan_carefully(countdown rows, partial sum, int from, unsigned *faults) {
    UNROLL_A_LITTLE for (int item = from; item < DEPTH; item++) {
        sum = partial_add(THE_FOLD, starts_row(&rows) ? partial_empty() : sum, own_term(item),
                          own_term(item));
        store_bits(CELL_SIZE, block.cells, own_cell(item), prefix_bits(sum, faults));
    }
}

/* Sums of float32s are multiples of the least, so ends that are both zero as float32s hold 0. */
INLINE bool decides(enclosure ends, uint64_t *bits) {
    scalar lower = round_double(FOLD_RESULT, ends.lower),
           upper = round_double(FOLD_RESULT, ends.upper);
    *bits = bits_of_scalar(FOLD_RESULT, upper);
    return FOLD_RESULT == OF_FLOAT32
               ? lower.float32 == upper.float32
               : (lower.integer == upper.integer) & (ends.lower <= ends.upper);
}

/* After sum_plainly. It stops at the first few prefixes that a bare enclosure does not decide,
 * gives the first's item, and moves the countdown and the sum there. */
INLINE int scan_plainly(countdown *rows, partial *sum) {
    enum { FEW = DEPTH < 8 ? DEPTH : 8 };
    enclosure before = enclose_sum(enclose_point(sum->head), sum->tail);
    if (sum->tail.lower == 0 && sum->tail.upper == 0)
        before = enclose_point(sum->head);
    double own = -0.0;
    bool started = false;
    int item = 0;
    ROLLED for (; item < DEPTH; item += FEW) {
        countdown next = *rows;
        double more = own;
        bool sure = true, starts = false;
        uint64_t bits[FEW];
        UNROLL for (int i = 0; i < FEW; i++) {
            if (starts_row(&next)) {
                before = enclose_point(more = -0.0);
                starts = true;
            }
            more += own_term(item + i).float32;
            sure &= decides(enclose_sum(before, enclose_point(more)), &bits[i]);
        }
        if (!sure) {
            *sum = add_to_head(started ? partial_empty() : *sum, own);
            break;
        }
        UNROLL for (int i = 0; i < FEW; i++) {
            store_bits(CELL_SIZE, block.cells, own_cell(item + i), bits[i]);
        }
        own = more;
        started |= starts;
        *rows = next;
    }
    return item;
}

/* ---- Across threads ---- */

INLINE stretch no_terms(void) {
    stretch none = {partial_empty(), false};
    return none;
}

INLINE stretch joined(stretch earlier, stretch later) {
    stretch both = {partial_merge(THE_FOLD, earlier.sum, later.sum), earlier.starts};
    return later.starts ? later : both;
}

INLINE stretch from_below(stretch own, unsigned distance) {
    uint64_t words[3];
    UNROLL for (int w = 0; w < FOLD_WORDS; w++) {
        words[w] =
            __shfl_up_sync(~0U, (unsigned long long)partial_word(THE_FOLD, own.sum, w), distance);
    }
    stretch other = {partial_load(THE_FOLD, words, 1),
                     __shfl_up_sync(~0U, (int)own.starts, distance) != 0};
    return other;
}

/* Joins those of the chain's lanes in this warp, up to this one. */
INLINE stretch scan_warp(stretch own) {
    UNROLL for (unsigned distance = CHAINS; distance < 32; distance *= 2) {
        stretch other = from_below(own, distance);
        own = threadIdx.x % 32 >= distance ? joined(other, own) : own;
    }
    return own;
}

/* Joins the stretches of the chain's earlier lanes. */
INLINE stretch before_lane(stretch own) {
    const int pitch = THREADS / TEAM * CHAINS;
    unsigned team = threadIdx.x / TEAM, place = threadIdx.x % TEAM;
    own = scan_warp(own);
    if (place >= TEAM - CHAINS) {
        partial_store(THE_FOLD, &block.ends[0][team][own_chain()], pitch, own.sum);
        block.ends[FOLD_WORDS][team][own_chain()] = own.starts;
    }
    stretch near = CHAINS < 32 ? from_below(own, CHAINS) : own, far = no_terms();
    __syncthreads();
    ROLLED for (unsigned earlier = 0; earlier < team; earlier++) {
        stretch end = {partial_load(THE_FOLD, &block.ends[0][earlier][own_chain()], pitch),
                       block.ends[FOLD_WORDS][earlier][own_chain()] != 0};
        far = joined(far, end);
    }
    return place >= CHAINS ? joined(far, near) : far;
}

/* ---- Across tiles ---- */

enum { NOTICE_OWN = 1, NOTICE_WHOLE = 2 };

/* Each word is written whole and says in its last two bits which sum it is part of, so a reader
 * needs no fence. The fourth has the bits that this costs the others. */
INLINE void put_up(notice *n, partial sum, bool is_whole) {
    uint64_t kind = is_whole ? NOTICE_WHOLE : NOTICE_OWN, words[4] = {kind, kind, kind, kind};
    UNROLL for (int w = 0; w < FOLD_WORDS; w++) {
        words[w] |= partial_word(THE_FOLD, sum, w) & ~3UL;
        words[3] |= (partial_word(THE_FOLD, sum, w) & 3) << (2 * w + 2);
    }
    store_at_once(n->words, words[0], words[1]);
    store_at_once(n->words + 2, words[2], words[3]);
}

/* That tile's block is running, since it took its ticket before this one. */
INLINE stretch await_notice(const notice *n) {
    uint64_t words[4];
    for (;;) {
        load_at_once(n->words, words);
        load_at_once(n->words + 2, words + 2);
        if (words[0] & words[1] & words[2] & words[3] & 3)
            break;
        __nanosleep(100);
    }
    UNROLL for (int w = 0; w < FOLD_WORDS; w++) {
        words[w] = (words[w] & ~3UL) | (words[3] >> (2 * w + 2) & 3);
    }
    stretch seen = {partial_load(THE_FOLD, words, 1), (words[3] & NOTICE_WHOLE) != 0};
    return seen;
}

/* One warp goes back through the `tiles` before this that have terms of the row, until it meets a
 * sum from the row's start. The chain's last lane gets theirs. Reading more notices at a time
 * is slower, since any of them may have to be waited for. */
INLINE partial look_back(const notice *own, int64_t pitch, int tiles) {
    const int lanes = CHAINS < 32 ? 32 / CHAINS : 1;
    stretch sum = no_terms();
    for (int back = lanes - (int)own_lane() % lanes;; back += lanes) {
        stretch seen = {partial_empty(), true};
        if (back <= tiles)
            seen = await_notice(own - back * pitch);
        sum = joined(scan_warp(seen), sum);
        if (!__any_sync(~0U, own_lane() == TERM_LANES - 1 && !sum.starts))
            return sum.sum;
    }
}

INLINE int64_t place_in_row(const launch_head *launch, int64_t term) {
    return RESETS ? term - (int64_t)quotient_by(&launch->period, term) * launch->period.length
                  : term;
}

/* Gives the sum before the tile. The last lanes bring the tile's own, and keep `carried`. */
INLINE partial before_tile(const launch_head *launch, unsigned ticket, int64_t first, stretch tile,
                           partial *carried) {
    bool is_last = own_lane() == TERM_LANES - 1;
    notice *own =
        (notice *)(launch->scratch + sizeof(scan_board)) + (int64_t)ticket * CHAINS + own_chain();
    if (SPLIT && is_last)
        put_up(own, tile.sum, tile.starts || !first);
    if (SPLIT && threadIdx.x >= THREADS - 32)
        *carried = look_back(own, launch->tiles * CHAINS,
                             (int)((place_in_row(launch, first) + TILE_TERMS - 1) / TILE_TERMS));
    if (is_last) {
        partial_store(THE_FOLD, &block.before[0][own_chain()], CHAINS, *carried);
        *carried = tile.starts ? tile.sum : partial_merge(THE_FOLD, *carried, tile.sum);
        if (SPLIT && first && !tile.starts)
            put_up(own, *carried, true);
    }
    __syncthreads();
    return partial_load(THE_FOLD, &block.before[0][own_chain()], CHAINS);
}

/* ---- Tiles ---- */

/* Replaces the terms in the cells by their prefixes. */
INLINE void scan_tile(const launch_head *launch, unsigned ticket, int64_t first, partial *carried,
                      unsigned *faults) {
    int64_t place = place_in_row(launch, first + own_lane() * DEPTH);
    countdown rows = {place ? (int)smaller(launch->period.length - place, DEPTH) : 0,
                      (int)smaller(launch->period.length, DEPTH)};
    stretch own = {partial_empty(), RESETS && rows.wait < DEPTH};
    bool plain = FOLD_TERMS == OF_FLOAT32 && sum_plainly(rows, &own);
    if (!plain)
        own.sum = sum_carefully(rows);

    stretch before = before_lane(own), start = no_terms();
    start.sum = before_tile(launch, ticket, first, joined(before, own), carried);
    partial sum = joined(start, before).sum;
    int done = plain && FOLD_RESULT != OF_FLOAT64 ? scan_plainly(&rows, &sum) : 0;
    scan_carefully(rows, sum, done, faults);
}

KERNEL {
    const kernel_arguments *a = &given;
    const launch_head *launch = &a->launch;
    scan_board *board = (scan_board *)launch->scratch;
    await_earlier_work();
    if (SPLIT && !threadIdx.x)
        block.ticket = atomicAdd(&board->tiles_taken, 1U);
    __syncthreads();
    unsigned ticket = SPLIT ? block.ticket : blockIdx.x, faults = 0;
    int64_t chain =
        CHAINS > 1 ? (int64_t)(ticket % (unsigned)launch->tiles) * CHAINS + own_chain() : 0;
    int64_t first =
        SPLIT ? (int64_t)(CHAINS > 1 ? ticket / (unsigned)launch->tiles : ticket) * TILE_TERMS : 0;
    bool exists = chain < launch->output_count;
    origin start = origin_of(a, exists ? chain : 0);
    partial carried = partial_empty();
    do {
        unsigned left = exists ? (unsigned)smaller(launch->term_count - first, TILE_TERMS) : 0;
        int turns = (int)((left + TERM_LANES - 1 - own_lane()) / TERM_LANES);
        load_tile(a, start, first + own_lane(), turns, &faults);
        __syncthreads();
        scan_tile(launch, ticket, first, &carried, &faults);
        __syncthreads();
        store_tile(a, chain, first + own_lane(), turns);
    } while (!SPLIT && (first += TILE_TERMS) < launch->term_count);

    if (HAS_EXACT_TIER && faults & FAULT_UNSURE) {
        *(volatile unsigned *)&board->unsure = true;
        post(&launch->outcome->exact_tier, &launch->posted->exact_tier, 1);
    }
    post_faults(a, HAS_EXACT_TIER ? faults & ~FAULT_UNSURE : faults);
}
