/* All the phases of a scatter-add; see math/bins.h. A round's words lie plane after plane.
 *
 * A float64 nearly always adds to two planes. With PAIRS those two are interleaved, and
 * neighbouring lanes add to a slot's two words at once, which costs the memory system about as much
 * as one. */
#define SEVERAL_FORMS

#include "cuda/kernels/scatter.cuh"
#include "cuda/kernels/tally.cuh"
#include "math/bin_total.h"

typedef struct {
    int phase;
    survey *found;
    int64_t *table, *words;
    window w;
    int64_t first, slots; /* of this round */
    bool is_quick, pairs;
} workings;

/* Runs `body` for `count` terms, THREADS apart. All the loads come first, to overlap. */
#define TAKE_TERMS(first, count, whole_warp, body)                                                 \
    UNUSED const bool has_whole_warp = whole_warp;                                                 \
    inputs in[count];                                                                              \
    UNROLL for (int d = 0; d < (count); d++) {                                                     \
        fetch_terms(a, origin_of(a, 0), first, d * THREADS, 1, &in[d]);                            \
    }                                                                                              \
    UNROLL for (int d = 0; d < (count); d++) {                                                     \
        scalar x[2];                                                                               \
        UNUSED int64_t term = a->launch.first_term + (first) + d * THREADS;                        \
        evaluate_term(a, &in[d], 0, x, &faults);                                                   \
        body;                                                                                      \
    }

/* Runs it for each of the thread's terms, which is then x[0], with its row in x[1]. */
#define EACH_TERM(depth, body)                                                                     \
    int64_t whole = a->launch.term_count & -(int64_t)(THREADS * (depth));                          \
    ROLLED for (int64_t first = (int64_t)blockIdx.x * THREADS * (depth) + threadIdx.x;             \
                first < whole; first += all_threads() * (depth)){                                  \
        TAKE_TERMS(first, depth, true, body)} ROLLED for (int64_t first = whole + first_thread();  \
                                                          first < a->launch.term_count;            \
                                                          first += all_threads()) {                \
        TAKE_TERMS(first, 1, false, body)                                                          \
    }

/* The place of a term's index among all the indices. */
INLINE int64_t position_of(const launch_head *launch, int64_t term) {
    return HAS_COLUMNS ? (int64_t)quotient_by(&launch->period, term) : term;
}

INLINE int64_t column_of(const launch_head *launch, int64_t term) {
    return HAS_COLUMNS ? term - position_of(launch, term) * launch->bins.columns : 0;
}

INLINE int64_t place_in(const launch_head *launch, int64_t row, int64_t column) {
    return HAS_COLUMNS ? row * launch->bins.columns + column : row;
}

INLINE word_number word_for(bool pairs, word_number slots, word_number slot, int plane) {
    return pairs && plane < 2 ? 2 * slot + plane : plane * slots + slot;
}

INLINE void add_flags(unsigned *shared, unsigned own) {
    if (own & ~*(volatile unsigned *)shared)
        atomicOr(shared, own);
}

OUT_OF_LINE void report_position(survey *found, int64_t position) {
    raise_to(&found->not_position, ~(uint64_t)position);
}

INLINE bool is_row(const launch_head *launch, int64_t row, int64_t term) {
    bool exists = (uint64_t)row < (uint64_t)launch->bins.rows;
    if (!exists)
        report_position((survey *)launch->scratch, position_of(launch, term));
    return exists;
}

/* ---- Surveying ---- */

INLINE uint64_t highest_in_warp(uint64_t own) {
    UNROLL for (int bit = 16; bit; bit /= 2) {
        own = higher(own, __shfl_xor_sync(~0U, (unsigned long long)own, bit));
    }
    return own;
}

INLINE void survey_row(const kernel_arguments *a, const workings *k, survey *own, int64_t row,
                       int64_t term) {
    int64_t column = column_of(&a->launch, term);
    if (!is_row(&a->launch, row, term))
        return;
    if (!column)
        enter_row(&a->launch.bins, k->table, row);
    own->flags |= survey_bin(
        FOLD_RESULT, load_bits(OUTPUT_SIZE, bin_address(a, place_in(&a->launch, row, column)), 0));
}

/* Without a table it does not read the index, which is then checked while adding. */
INLINE void take_survey(const kernel_arguments *a, const workings *k) {
    survey own = {0, 0, 0, 0, 0};
    unsigned faults = 0;
    EACH_TERM(HAS_TABLE ? 2 : 2 * DEPTH, {
        survey_value(FOLD_TERMS, &own, x[0]);
        if (HAS_TABLE)
            survey_row(a, k, &own, x[1].integer, term);
    })
    bool reads_bins = is_float(FOLD_RESULT) && !HAS_TABLE && !a->launch.resumes;
    UNROLL_A_LITTLE for (int64_t bin = first_thread(); reads_bins && bin < a->launch.output_count;
                         bin += all_threads()) {
        own.flags |= survey_bin(FOLD_RESULT, load_bits(OUTPUT_SIZE, bin_address(a, bin), 0));
    }
    own.largest = highest_in_warp(own.largest);
    own.not_smallest = highest_in_warp(own.not_smallest);
    if (threadIdx.x % 32 == 0) {
        raise_to(&k->found->largest, own.largest);
        raise_to(&k->found->not_smallest, own.not_smallest);
    }
    if (own.flags | faults) {
        add_flags(&k->found->flags, own.flags);
        add_flags(&k->found->faults, faults);
    }
}

/* ---- Adding ---- */

/* What add_any needs, so that the loops which call it need not keep registers for that. */
static __shared__ struct {
    window w;
    tally t;
    word_number pitch;
} block;

/* Takes an integer's bits, or a double's. */
OUT_OF_LINE void add_any(word_number slot, uint64_t bits) {
    const of_type type = is_float(FOLD_TERMS) ? OF_FLOAT64 : OF_INT64;
    const window *w = &block.w;
    digits d = digits_of(type, w, scalar_of_bits(type, bits));
    unsigned counts = w->planes > w->digits ? counts_of(type, w, scalar_of_bits(type, bits)) : 0;
    ROLLED while (d.rest | counts) {
        int plane = w->digits + 31 - __clz(counts);
        int64_t amount = 1;
        if (d.rest)
            amount = next_digit(w, &d, &plane);
        else
            counts ^= 1U << (plane - w->digits);
        if (amount && (unsigned)plane < (unsigned)w->planes)
            add_to_word(&block.t, word_for(PAIRS, block.pitch, slot, plane), amount);
    }
}

/* Takes a plane's digit out of x. */
INLINE int64_t cut_digit(const window *w, int plane, double *x) {
    double rounder = rounder_for(w, plane), sum = *x + rounder;
    *x -= sum - rounder;
    return (int64_t)(bits_of_double(sum) - bits_of_double(rounder));
}

/* A whole warp calls this. Even lanes take two values' first digits, and odd ones their second. */
INLINE void add_in_pairs(const workings *k, const tally *t, word_number slot, double x) {
    int64_t first = cut_digit(&k->w, 0, &x), second = cut_digit(&k->w, 1, &x);
    unsigned odd = threadIdx.x % 2;
    word_number other = __shfl_xor_sync(~0U, (unsigned long long)slot, 1);
    int64_t given = __shfl_xor_sync(~0U, (unsigned long long)(odd ? first : second), 1);
    UNROLL for (unsigned owner = 0; owner < 2; owner++) {
        int64_t amount = owner != odd ? given : odd ? second : first;
        if (amount)
            add_to_word(t, 2 * (owner != odd ? other : slot) + odd, amount);
        __syncwarp();
    }
    if (x != 0)
        add_any(slot, bits_of_double(x));
}

/* A float32 seldom has a second digit. */
INLINE void add_value(const workings *k, const tally *t, word_number slot, scalar value) {
    double x = widened(FOLD_TERMS, value);
    if (!k->is_quick) {
        add_any(slot, is_float(FOLD_TERMS) ? bits_of_double(x) : (uint64_t)value.integer);
    } else if (!is_float(FOLD_TERMS)) {
        add_to_word(t, slot, value.integer);
    } else {
        UNROLL for (int plane = 0; plane < size_of(FOLD_TERMS) / 4; plane++) {
            int64_t digit = cut_digit(&k->w, plane, &x);
            if (digit)
                add_to_word(t, word_for(PAIRS, (word_number)k->slots, slot, plane), digit);
        }
        if (x != 0)
            add_any(slot, bits_of_double(x));
    }
}

/* Whether neighbouring terms mostly go to neighbouring bins, by those that this block starts with.
 */
INLINE bool is_orderly(const kernel_arguments *a) {
    int64_t first = (int64_t)blockIdx.x * THREADS * DEPTH + threadIdx.x;
    scalar x[2][2];
    unsigned reported_already = 0;
    UNROLL for (int i = 0; i < 2; i++) {
        inputs in;
        fetch_terms(a, origin_of(a, 0), smaller(first + i, a->launch.term_count - 1), 0, 1, &in);
        evaluate_term(a, &in, 0, x[i], &reported_already);
    }
    return 2 * __syncthreads_count((uint64_t)x[1][1].integer - x[0][1].integer + 64 < 128) >
           THREADS;
}

/* Atomics that miss the second-level cache take several times as long as reading the terms again,
 * so many slots are taken a part at a time. */
INLINE void add_terms(const kernel_arguments *a, const workings *k) {
    const launch_head *launch = &a->launch;
    tally t = open_tally(launch, k->words, k->slots * k->w.planes);
    if (!threadIdx.x) {
        block.w = k->w;
        block.t = t;
        block.pitch = (word_number)k->slots;
    }
    __syncthreads();
    word_number slots = (word_number)k->slots, part = slots;
    if (!HAS_COLUMNS && launch->part_slots && slots > launch->part_slots && !is_orderly(a))
        part = (word_number)divide_up(slots, divide_up(slots, launch->part_slots));
    unsigned faults = 0;
    ROLLED for (word_number done = 0; done < slots; done += part) {
        word_number count = slots - done < part ? slots - done : part;
        EACH_TERM(DEPTH, {
            int64_t row = x[1].integer;
            bool counts = is_row(launch, row, term);
            row = HAS_TABLE && counts ? entry_of(&launch->bins, k->table, row) : row;
            word_number slot =
                (word_number)(place_in(launch, row, column_of(launch, term)) - k->first);
            counts &= slot - done < count;
            if (PAIRS && has_whole_warp && k->is_quick && part == slots)
                add_in_pairs(k, &t, slot, counts ? x[0].float64 : 0);
            else if (counts)
                add_value(k, &t, slot, x[0]);
        })
    }
    close_tally(&t);
}

/* ---- Finishing ---- */

OUT_OF_LINE uint64_t rare_total(window w, word_places words, uint64_t old) {
    return bits_of_scalar(FOLD_RESULT, rare_bin_total(THE_FOLD, &w, words, old));
}

INLINE void finish_slot(const kernel_arguments *a, const workings *k, int64_t slot,
                        unsigned *faults) {
    const launch_head *launch = &a->launch;
    word_places words = {k->words + slot, k->words + (k->pairs ? 2 * slot : slot), k->slots,
                         k->pairs ? 1 : k->slots};
    slot_kind kind = kind_of_slot(&k->w, words);
    if (kind == SLOT_EMPTY)
        return;
    int64_t bin = k->first + slot;
    if (HAS_TABLE)
        bin = place_in(launch, k->table[position_of(launch, bin)] - 1, column_of(launch, bin));
    void *address = bin_address(a, bin);
    uint64_t old = load_bits(OUTPUT_SIZE, address, 0);
    scalar total;
    if (!usual_bin_total(THE_FOLD, kind, &k->w, words, old, &total, faults))
        total = scalar_of_bits(FOLD_RESULT, rare_total(k->w, words, old));
    if (k->phase == SCATTER_FINISH)
        store(FOLD_RESULT, address, 0, total);
}

INLINE void go_through_slots(const kernel_arguments *a, const workings *k) {
    int phase = k->phase;
    bool clears = phase == SCATTER_CLEAR ||
                  (phase == SCATTER_FINISH && k->first + k->slots < a->launch.bins.slots);
    unsigned faults = 0;
    ROLLED for (int64_t slot = first_thread(); slot < k->slots; slot += all_threads()) {
        if (phase != SCATTER_CLEAR)
            finish_slot(a, k, slot, &faults);
        ROLLED for (int plane = 0; plane < k->w.planes && clears; plane++) {
            k->words[word_for(k->pairs, (word_number)k->slots, (word_number)slot, plane)] = 0;
        }
    }
    if (faults)
        add_flags(&k->found->faults, faults);
}

INLINE void run_phase(const kernel_arguments *a, int phase) {
    const launch_head *launch = &a->launch;
    workings k;
    k.phase = phase;
    k.found = (survey *)launch->scratch;
    k.table = (int64_t *)(launch->scratch + SURVEY_BYTES);
    k.words = k.table + launch->bins.entries;
    ROLLED for (int i = threadIdx.x;
                phase == SCATTER_BEGIN && i < SURVEY_BYTES / 8 + launch->bins.entries;
                i += THREADS) {
        ((int64_t *)launch->scratch)[i] = 0;
    }
    if (phase == SCATTER_SURVEY)
        take_survey(a, &k);
    if (phase <= SCATTER_SURVEY || (phase == SCATTER_CHECK && is_float(FOLD_RESULT)))
        return;
    survey found = *k.found;
    k.w = window_for(THE_FOLD, found, &launch->bins);
    k.is_quick = is_quick(FOLD_TERMS, &k.w);
    k.pairs = PAIRS && k.w.planes > 1; /* else all values are zeros */
    k.first = launch->round * k.w.round_slots;
    k.slots = smaller(k.w.round_slots, launch->bins.slots - k.first);
    if (phase == SCATTER_FINISH && faults_of(&found)) {
        post_once(launch, faults_of(&found));
    } else if (k.slots > 0) {
        if (phase == SCATTER_ADD)
            add_terms(a, &k);
        else
            go_through_slots(a, &k);
    }
}

KERNEL {
    await_earlier_work();
    ROLLED for (int phase = given.launch.phase; phase <= given.launch.last_phase; phase++) {
        run_phase(&given, phase);
        __syncthreads();
    }
}
