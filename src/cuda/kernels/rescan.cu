/* The exact tier of a scan. Each thread has limbs of its own, for one piece of one output's terms.
 *
 * The first launch sums the pieces, and the second turns those sums into the sums before each. From
 * there the third redoes the prefixes that were left unsure; or in a chunk, all of them. */
#include "cuda/kernels/operands.cuh"
#include "math/exact.h"

#define LIMBS EXACT_LIMBS(FOLD_TERMS, false)

typedef struct {
    int64_t limbs[LIMBS];
    unsigned flags;
} running_sum;

typedef struct {
    int64_t output, begin, end;
    int64_t *words; /* its limbs and then its flags, output_count apart */
} piece;

INLINE int64_t *all_words(const launch_head *launch) {
    return (int64_t *)(launch->scratch + sizeof(scan_board));
}

INLINE piece piece_at(const launch_head *launch, int64_t index) {
    int64_t split = index / launch->output_count, output = index - split * launch->output_count;
    int64_t length = divide_up(launch->term_count, launch->splits);
    piece p = {output, split * length, smaller((split + 1) * length, launch->term_count),
               all_words(launch) + split * (LIMBS + 1) * launch->output_count + output};
    return p;
}

INLINE void add_term(running_sum *sum, scalar x) {
    if (is_float(FOLD_TERMS)) {
        sum->flags |= exact_add(THE_FOLD, sum->limbs, x, x);
    } else {
        sum->limbs[0] += (uint32_t)x.integer;
        sum->limbs[1] += x.integer >> 32;
    }
}

INLINE scalar prefix_of(running_sum *sum, unsigned *faults) {
    if (is_float(FOLD_TERMS))
        return exact_round(THE_FOLD, sum->limbs, sum->flags, 0);
    partial total = partial_empty();
    UNROLL for (int k = 3; k >= 0; k--) {
        total.low = (total.low << 32) + (uint128)(int128)sum->limbs[k];
    }
    return finish_integer(THE_FOLD, total, faults);
}

INLINE bool is_wanted(const kernel_arguments *a, int64_t output, int64_t term) {
    return CARRIES || load_bits(OUTPUT_SIZE, prefix_address(a, output, term, 0), 0) ==
                          unsure_bits(FOLD_RESULT);
}

INLINE void go_through(const kernel_arguments *a, piece p, bool writes, unsigned *faults) {
    int64_t pitch = a->launch.output_count;
    bool has_words = writes && (CARRIES || a->launch.splits > 1);
    running_sum sum;
    ROLLED for (int k = 0; k < LIMBS; k++) {
        sum.limbs[k] = has_words ? p.words[k * pitch] : 0;
    }
    sum.flags = has_words ? (unsigned)p.words[LIMBS * pitch] : 0;
    origin start = origin_of(a, p.output);
    ROLLED for (int64_t term = p.begin; term < p.end; term++) {
        inputs in;
        scalar x[2];
        fetch_terms(a, start, term, 0, 1, &in);
        bool wanted = writes && is_wanted(a, p.output, term);
        evaluate_term(a, &in, 0, x, faults);
        add_term(&sum, x[0]);
        if (wanted)
            store(FOLD_RESULT, prefix_address(a, p.output, term, 0), 0, prefix_of(&sum, faults));
    }
    ROLLED for (int k = 0; k <= LIMBS && !writes; k++) {
        p.words[k * pitch] = k < LIMBS ? exact_carried(THE_FOLD, sum.limbs, k) : sum.flags;
    }
}

/* Takes one word of one output through all its pieces. */
INLINE void add_up_pieces(const launch_head *launch, int64_t word) {
    enum { TOGETHER = 16 };
    int64_t pitch = (LIMBS + 1) * launch->output_count, *words = all_words(launch) + word;
    int64_t sum = CARRIES && launch->resumes ? (int64_t)launch->carried[word] : 0;
    ROLLED for (unsigned first = 0; first < launch->splits;
                first += TOGETHER, words += TOGETHER * pitch) {
        int64_t own[TOGETHER];
        UNROLL for (unsigned i = 0; i < TOGETHER; i++) {
            own[i] = first + i < launch->splits ? words[i * pitch] : 0;
        }
        UNROLL for (unsigned i = 0; i < TOGETHER; i++) {
            if (first + i < launch->splits)
                words[i * pitch] = sum;
            sum = word < LIMBS * launch->output_count ? sum + own[i] : sum | own[i];
        }
    }
    if (CARRIES)
        launch->carried[word] = sum;
}

KERNEL {
    const kernel_arguments *a = &given;
    const launch_head *launch = &a->launch;
    await_earlier_work();
    if (!CARRIES && !((const scan_board *)launch->scratch)->unsure)
        return;
    unsigned faults = 0;
    ROLLED for (int phase = launch->phase; phase <= launch->last_phase; phase++) {
        int64_t count =
            launch->output_count * (phase == RESCAN_ADD_UP ? LIMBS + 1 : launch->splits);
        ROLLED for (int64_t index = first_thread(); index < count; index += all_threads()) {
            if (phase == RESCAN_ADD_UP)
                add_up_pieces(launch, index);
            else
                go_through(a, piece_at(launch, index), phase == RESCAN_WRITE, &faults);
        }
        __syncthreads();
    }
    post_faults(a, faults);
}
