/* A scatter's work on each term; see math/bins.h. */
#include "cpu/kernels/set.h"
#include "cpu/kernels/vector.h"

enum {
    RUN = 128,
    AHEAD = 512, /* terms, of prefetches */
    SLOTS_AHEAD = 64,
    CACHED_SLOTS = 1 << 14 /* more are prefetched too */
};

INLINE void survey_all(of_type type, survey *found, const void *values, int count) {
    survey own = *found;
    for (int i = 0; i < count; i++)
        survey_value(type, &own, load(type, values, i));
    *found = own;
}

void OURS(survey_values)(of_type type, survey *found, const void *values, int count) {
    if (type == OF_FLOAT32)
        survey_all(OF_FLOAT32, found, values, count);
    else if (type == OF_FLOAT64)
        survey_all(OF_FLOAT64, found, values, count);
    else
        survey_all(OF_INT64, found, values, count);
}

bool OURS(are_below)(const int64_t *rows, int count, int64_t limit) {
    uint64_t outside = 0;
    for (int i = 0; i < count; i++)
        outside |= rows[i] | ((uint64_t)limit - 1 - rows[i]);
    return !(outside >> 63);
}

INLINE bool add_digits(of_type type, const window *w, scalar value, slot_words all, int64_t slot) {
    for (digits d = digits_of(type, w, value); d.rest;) {
        int plane;
        int64_t amount = next_digit(w, &d, &plane);
        if (amount && (unsigned)plane >= (unsigned)w->digits)
            return false;
        if (amount)
            *word_of(all, w, slot, plane) += amount;
    }
    return true;
}

INLINE void add_singly(of_type type, window w, slotted run, slot_words all) {
    for (int i = 0; i < run.count; i++) {
        scalar value = load(type, run.values, i);
        add_digits(type, &w, value, all, run.slots[i]);
        for (unsigned counts = counts_of(type, &w, value); counts; counts &= counts - 1)
            ++*word_of(all, &w, run.slots[i], w.digits + __builtin_ctz(counts));
    }
}

typedef struct {
    words pairs[2][RUN / LANES]; /* term i has piece i / 2 of pairs[i % 2] */
    doubles rests[RUN / LANES];
    bool has_rests, is_too_large;
} cut_values;

INLINE void cut_up(of_type type, const window *w, slotted run, cut_values *cut) {
    doubles first = spread(rounder_for(w, 0)), second = spread(rounder_for(w, w->planes > 1));
    words rests = {}, differences = {};
    for (int at = 0, size = size_of(type); at < run.count; at += LANES) {
        const char *from = (const char *)run.values + at * size;
        __builtin_prefetch(from + AHEAD * size);
        __builtin_prefetch(run.slots + at + AHEAD + GROUP);
        doubles x = run.count - at < LANES ? load_first(size, from, run.count - at)
                    : size == 4            ? load_floats(from)
                                           : load_doubles(from);
        doubles high = x + first, below = x - (high - first), low = below + second;
        rests |= (words)(cut->rests[at / LANES] = below - (low - second));
        differences |= (words)(magnitudes(x) + first) ^ (words)first;
        for (int odd = 0; odd < 2; odd++)
            cut->pairs[odd][at / LANES] =
                interleave(8, (words)((unsigned_words)high - (unsigned_words)first),
                           (words)((unsigned_words)low - (unsigned_words)second), odd);
    }
    cut->has_rests = cut->is_too_large = false;
    for (int lane = 0; lane < LANES; lane++) {
        cut->has_rests |= (uint64_t)rests[lane] << 1 != 0;
        cut->is_too_large |= (uint64_t)differences[lane] > ((uint64_t)2 << w->digit_bits) - 1;
    }
}

INLINE void add_pair(int64_t *slot, const words *pairs, int i) {
    piece sum = load_piece(slot) + ((const piece *)pairs)[i];
    memcpy(slot, &sum, sizeof sum);
}

/* One addition puts a value's two digits in its slot. With one plane, the second is zero, and goes
 * to the next slot. */
INLINE bool add_in_pairs(of_type type, const window *w, slotted run, int left, slot_words all) {
    cut_values cut;
    cut_up(type, w, run, &cut);
    if (cut.is_too_large)
        return false;
    int64_t width = w->planes < 2 ? 1 : 2, i = 0;
    for (; all.count > CACHED_SLOTS && i < run.count / 2 && 2 * i + 1 + SLOTS_AHEAD < left; i++) {
        for (int odd = 0; odd < 2; odd++) {
            __builtin_prefetch(all.words + run.slots[2 * i + odd + SLOTS_AHEAD] * width, 1);
            add_pair(all.words + run.slots[2 * i + odd] * width, cut.pairs[odd], i);
        }
    }
#pragma GCC unroll 2
    for (; i < run.count / 2; i++) {
        add_pair(all.words + run.slots[2 * i] * width, cut.pairs[0], i);
        add_pair(all.words + run.slots[2 * i + 1] * width, cut.pairs[1], i);
    }
    if (run.count % 2)
        add_pair(all.words + run.slots[2 * i] * width, cut.pairs[0], i);
    bool held = true;
    for (int k = 0; cut.has_rests && k < run.count; k++)
        if (((double *)cut.rests)[k])
            held &= add_digits(OF_FLOAT64, w, load(OF_FLOAT64, cut.rests, k), all, run.slots[k]);
    return held;
}

INLINE bool add_floats(of_type type, const window *w, slotted run, slot_words all) {
    bool held = true;
    for (int done = 0; done < run.count; done += RUN) {
        slotted part = {(const char *)run.values + done * size_of(type), run.slots + done,
                        (int)smaller(RUN, run.count - done)};
        held &= add_in_pairs(type, w, part, run.count - done, all);
    }
    return held;
}

static bool add_integers(const window *w, slotted run, slot_words all) {
    const int64_t *values = run.values;
    uint64_t sizes = 0;
    for (int i = 0; i < run.count; i++)
        sizes |= magnitude_of(OF_INT64, integer_scalar(values[i]));
    for (int i = 0; i < run.count && !(sizes >> w->digit_bits); i++)
        all.words[run.slots[i]] += values[i];
    return !(sizes >> w->digit_bits);
}

INLINE bool add_all(of_type type, window w, slotted run, slot_words all) {
    if (is_quick(type, &w))
        return is_float(type) ? add_floats(type, &w, run, all) : add_integers(&w, run, all);
    add_singly(type, w, run, all);
    return true;
}

bool OURS(add_to_slots)(of_type type, const window *w, slotted run, slot_words all) {
    return type == OF_FLOAT32   ? add_all(OF_FLOAT32, *w, run, all)
           : type == OF_FLOAT64 ? add_all(OF_FLOAT64, *w, run, all)
                                : add_all(OF_INT64, *w, run, all);
}
