/* A scatter's work on each term; see math/bins.h. */
#include "cpu/kernels/set.h"
#include "cpu/kernels/vector.h"
#include "math/double_word.h"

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

/* Says whether the window had a place for the value. */
INLINE bool add_value(of_type type, const window *w, scalar value, slot_words all, int64_t slot) {
    unsigned counts = counts_of(type, w, value);
    bool is_counted = counts || !is_float(type) || is_finite(widened(type, value));
    for (; counts; counts &= counts - 1)
        ++*word_of(all, w, slot, w->digits + __builtin_ctz(counts));
    return add_digits(type, w, value, all, slot) && is_counted;
}

/* ---- Floats in a quick window ---- */

typedef struct {
    /* For each two planes, term i has piece i / 2 of pairs[i % 2]. */
    words pairs[2][2][RUN / LANES];
    alignas(LINE_BYTES) double rests[RUN + LANES];
    bool has_rests;
} cut_values;

/* Takes from x its digit for a rounder's plane. */
INLINE words take_digit(doubles *x, doubles rounder) {
    doubles sum = *x + rounder;
    *x -= sum - rounder;
    return (words)((unsigned_words)sum - (unsigned_words)rounder);
}

/* Leaves zeros for the values that are NaN or not below the limit, and gives their bits. */
INLINE words set_aside(doubles *x, doubles limit) {
    words outside = (words)*x & ~(words)(magnitudes(*x) < limit);
    *x = (doubles)((words)*x ^ outside);
    return outside;
}

/* A value that lies above the window, or is NaN, is all rest. */
INLINE void cut_up(of_type type, const window *w, int pairs, slotted run, cut_values *cut) {
    doubles rounders[4], limit = spread(power_of_two(w->top));
    for (int plane = 0; plane < 2 * pairs; plane++)
        rounders[plane] = spread(rounder_for(w, (int)smaller(plane, w->digits - 1)));
    words found = {};
    for (int at = 0, size = size_of(type); at < run.count; at += LANES) {
        const char *from = (const char *)run.values + at * size;
        __builtin_prefetch(from + AHEAD * size);
        __builtin_prefetch(run.slots + at + AHEAD + GROUP);
        doubles x = load_some(size, from, run.count - at);
        words outside = set_aside(&x, limit);
        for (int k = 0; k < pairs; k++) {
            words high = take_digit(&x, rounders[2 * k]), low = take_digit(&x, rounders[2 * k + 1]);
            for (int odd = 0; odd < 2; odd++)
                cut->pairs[k][odd][at / LANES] = interleave(8, high, low, odd);
        }
        x = (doubles)((words)x | outside);
        memcpy(cut->rests + at, &x, sizeof x);
        found |= (words)(x != 0);
    }
    cut->has_rests = any_lane(found);
}

/* Cuts each rest in the same way, against the three planes from its leading bit on. Past the last
 * plane the last rounder serves again, and gives zeros. Says whether any rests are left. */
static bool cut_rests(window w, const int64_t *slots, int count, double *rests, slot_words all) {
    enum { DIGITS = 3, POINT = 20 }; /* plane is exact, since depth * bits < 2^POINT */
    alignas(LINE_BYTES) int64_t places[RUN], amounts[DIGITS][RUN];
    const int front = front_planes(&w);
    const words highest = (words)spread(rounder_for(&w, 0));
    const doubles finest = spread(rounder_for(&w, w.digits - 1)),
                  limit = spread(power_of_two(unit_of(&w, front - 1)));
    const doubles finer = spread(power_of_two(-w.digit_bits));
    const int inverse = (1 << POINT) / w.digit_bits + 1;
    words left = {};
    for (int at = 0; at < count; at += LANES) {
        doubles x = load_doubles(rests + at);
        words outside = set_aside(&x, limit);
        words depth = w.top + 1022 - (words)((unsigned_words)magnitudes(x) >> 52);
        words plane = (words)((unsigned_words)short_products(depth, inverse) >> POINT);
        plane ^= (plane ^ (w.digits - 1)) & (words)(plane >= w.digits);
        doubles rounder = (doubles)(highest - (short_products(plane, w.digit_bits) << 52));
        for (int k = 0; k < DIGITS; k++, rounder = larger_of(rounder * finer, finest))
            *(words *)&amounts[k][at] = take_digit(&x, rounder);
        *(words *)&places[at] = plane - front;
        *(words *)&rests[at] = (words)x | outside;
        left |= (words)(load_doubles(rests + at) != 0);
    }
    int64_t *back = word_of(all, &w, 0, front);
    for (int i = 0; i < count; i++) {
        places[i] += slots[i] * (w.planes - front);
        __builtin_prefetch(back + places[i] + 1, 1);
    }
    for (int i = 0; i < count; i++) {
        volatile int64_t *word = back + places[i]; /* vectors would straddle earlier stores */
        for (int k = 0; k < DIGITS; k++)
            word[k] += amounts[k][i];
    }
    return any_lane(left);
}

/* Says whether the window had places for them all. */
static bool add_rests(const window *w, slotted run, double *rests, slot_words all) {
    int64_t slots[RUN];
    int count = 0;
    for (int i = 0; i < run.count; i++) {
        uint64_t bits = load_bits(8, rests, i);
        store_bits(8, rests, count, bits);
        slots[count] = run.slots[i];
        count += bits << 1 != 0;
    }
    memset(rests + count, 0, VECTOR_BYTES);
    if (w->digits > front_planes(w) && suits_doubles(w) && !cut_rests(*w, slots, count, rests, all))
        return true;
    for (int i = 0; i < count; i++)
        if ((fabs(rests[i]) >= power_of_two(w->top) && is_finite(rests[i])) ||
            !add_value(OF_FLOAT64, w, float64_scalar(rests[i]), all, slots[i]))
            return false;
    return true;
}

INLINE void add_pairs(int64_t *slot, int pairs, const cut_values *cut, int odd, int64_t i) {
    for (int k = 0; k < pairs; k++, slot += 2) {
        piece sum = load_piece(slot) + ((const piece *)cut->pairs[k][odd])[i];
        memcpy(slot, &sum, sizeof sum);
    }
}

/* One addition puts two of a value's digits in its slot. With one plane, the second is zero, and
 * goes to the next slot. */
INLINE bool add_in_pairs(of_type type, const window *w, int pairs, slotted run, int left,
                         slot_words all) {
    cut_values cut;
    cut_up(type, w, pairs, run, &cut);
    int64_t width = front_planes(w), i = 0;
    for (; all.count > CACHED_SLOTS && i < run.count / 2 && 2 * i + 1 + SLOTS_AHEAD < left; i++) {
        for (int odd = 0; odd < 2; odd++) {
            __builtin_prefetch(all.words + run.slots[2 * i + odd + SLOTS_AHEAD] * width, 1);
            add_pairs(all.words + run.slots[2 * i + odd] * width, pairs, &cut, odd, i);
        }
    }
#pragma GCC unroll 2
    for (; i < run.count / 2; i++) {
        add_pairs(all.words + run.slots[2 * i] * width, pairs, &cut, 0, i);
        add_pairs(all.words + run.slots[2 * i + 1] * width, pairs, &cut, 1, i);
    }
    if (run.count % 2)
        add_pairs(all.words + run.slots[2 * i] * width, pairs, &cut, 0, i);
    return !cut.has_rests || add_rests(w, run, cut.rests, all);
}

INLINE bool add_floats(of_type type, const window *w, slotted run, slot_words all) {
    bool fits = true;
    for (int done = 0; done < run.count; done += RUN) {
        slotted part = {(const char *)run.values + done * size_of(type), run.slots + done,
                        (int)smaller(RUN, run.count - done)};
        fits &= front_planes(w) > 2 ? add_in_pairs(type, w, 2, part, run.count - done, all)
                                    : add_in_pairs(type, w, 1, part, run.count - done, all);
    }
    return fits;
}

/* ---- Any terms ---- */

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
    if (is_quick_here(type, w))
        return is_float(type) ? add_floats(type, &w, run, all) : add_integers(&w, run, all);
    for (int i = 0; i < run.count; i++)
        add_value(type, &w, load(type, run.values, i), all, run.slots[i]);
    return true;
}

bool OURS(add_to_slots)(of_type type, const window *w, slotted run, slot_words all) {
    return type == OF_FLOAT32   ? add_all(OF_FLOAT32, *w, run, all)
           : type == OF_FLOAT64 ? add_all(OF_FLOAT64, *w, run, all)
                                : add_all(OF_INT64, *w, run, all);
}

/* ---- Slots as doubles ---- */

/* Of a number below 2^51. Few processors can convert an int64 in vectors. */
INLINE double as_double(int64_t whole) {
    return double_of_bits(bits_of_double(ROUNDER64) + whole) - ROUNDER64;
}

int OURS(write_plane)(const window *w, slot_words all, int plane, int64_t first, int count,
                      double *rows) {
    alignas(LINE_BYTES) int64_t own[SLOTS_SIDE_BY_SIDE];
    int64_t *start = word_of(all, w, first, plane);
    OURS(copy)(8, &(grid){(char *)own, 1, 0},
               &(grid){(char *)start, word_of(all, w, first + 1, plane) - start, 0}, count, 1);
    uint64_t any = 0, sizes = 0;
    for (int i = 0; i < count; i++) {
        any |= own[i];
        sizes |= (uint64_t)own[i] + (1L << 50);
    }
    if (!any)
        return 0;
    if (plane >= w->digits) {
        for (int i = 0; i < count; i++)
            rows[i] = !own[i] ? 0 : plane == w->digits + PLUS_INFINITIES ? INFINITY : -INFINITY;
        return 1;
    }
    const double unit = power_of_two(unit_of(w, plane));
    const int64_t kept = sizes >> 51 ? (int64_t)UINT32_MAX : -1;
    for (int i = 0; i < count; i++)
        rows[i] = as_double(own[i] & kept) * unit;
    for (int i = 0; i < count && sizes >> 51; i++)
        rows[SLOTS_SIDE_BY_SIDE + i] = as_double(own[i] >> 32) * 0x1p32 * unit;
    return sizes >> 51 ? 2 : 1;
}
