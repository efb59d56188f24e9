/* A block's own sums for a scatter's words, in shared memory.
 *
 * If the slots are few, the first words have places of their own: several, if there is room, so
 * that the lanes of a warp do not meet. The other words compete for the places of a cache, and the
 * first to ask for one keeps it. A bin that gets many values mostly asks early. */
#ifndef CUDA_KERNELS_TALLY_CUH
#define CUDA_KERNELS_TALLY_CUH

#include "cuda/kernels/operands.cuh"
#include "math/bins.h"

typedef WORD_NUMBER word_number;

typedef struct {
    int64_t *words; /* in global memory */
    unsigned direct, copy_bits;
    unsigned cache, cache_bits; /* its first place */
    unsigned places; /* the lower halves of all come first, then the upper, then the tags */
} tally;

/* A barrier must follow. */
INLINE tally open_tally(const launch_head *launch, int64_t *words, int64_t count) {
    tally t = {words,
               (unsigned)smaller(count, launch->direct_words),
               0,
               (unsigned)launch->direct_words,
               31U - __clz(launch->cached_words | 1),
               (unsigned)(launch->direct_words + launch->cached_words)};
    while (t.copy_bits < 5 && count << (t.copy_bits + 1) <= launch->direct_words)
        t.copy_bits++;
    ROLLED for (unsigned i = threadIdx.x; i < 2 * t.places + launch->cached_words; i += THREADS) {
        shared_words[i] = 0;
    }
    return t;
}

INLINE void add_globally(const tally *t, word_number word, int64_t amount) {
    add_and_forget(t->words + word, amount);
}

INLINE void add_at_place(const tally *t, unsigned place, int64_t amount) {
    add_in_halves(&shared_words[place], &shared_words[t->places + place], amount);
}

INLINE int64_t sum_at_place(const tally *t, unsigned place) {
    return (int64_t)((uint64_t)shared_words[t->places + place] << 32 | shared_words[place]);
}

INLINE void add_directly(const tally *t, unsigned word, int64_t amount) {
    add_at_place(t, word << t->copy_bits | (threadIdx.x & ((1U << t->copy_bits) - 1)), amount);
}

/* A tag is the rest of the word's number, plus 1. It is mixed into the place, so that words a power
 * of two apart do not all meet. */
INLINE unsigned mixed(const tally *t, word_number bits, unsigned tag) {
    return ((unsigned)bits ^ tag * 0x9e3779b1U >> 16) & ((1U << t->cache_bits) - 1);
}

INLINE void add_to_word(const tally *t, word_number word, int64_t amount) {
    if (word < t->direct) {
        add_directly(t, (unsigned)word, amount);
        return;
    }
    unsigned tag = (unsigned)(word >> t->cache_bits) + 1, entry = mixed(t, word, tag);
    uint32_t *holder = &shared_words[2 * t->places + entry], held = *(volatile uint32_t *)holder;
    held = held ? held : atomicCAS(holder, 0U, tag);
    if (!held || held == tag)
        add_at_place(t, t->cache + entry, amount);
    else
        add_globally(t, word, amount);
}

INLINE void close_tally(const tally *t) {
    __syncthreads();
    ROLLED for (unsigned word = threadIdx.x; word < t->direct; word += THREADS) {
        int64_t sum = 0;
        ROLLED for (unsigned copy = 0; copy < 1U << t->copy_bits; copy++) {
            sum += sum_at_place(
                t, word << t->copy_bits |
                       ((copy + word) & ((1U << t->copy_bits) - 1))); /* in different banks */
        }
        if (sum)
            add_globally(t, word, sum);
    }
    ROLLED for (unsigned entry = threadIdx.x; entry < 1U << t->cache_bits; entry += THREADS) {
        unsigned tag = shared_words[2 * t->places + entry];
        if (tag)
            add_globally(t, (word_number)(tag - 1) << t->cache_bits | mixed(t, entry, tag),
                         sum_at_place(t, t->cache + entry));
    }
}

#endif
