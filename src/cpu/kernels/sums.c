/* The first tier of float sums, in vectors. It leaves what math/partial.h would: an interval, and
 * in three words a head beside it. Only rounding up is needed, as the lower end is held negated.
 *
 * A head takes its part of each term by splitting it. A running sum s starts at a large c, plus the
 * old head. While it stays within c / 2 of c, the part (s + x) - s is exact by Sterbenz's lemma,
 * however s + x rounds, and so is the new head, s - c. The rest of x goes to the interval. An
 * infinity or NaN, in a term or in c, leaves the head not finite; `mend` then finds out which.
 *
 * The upper end is -0 only if every term was, and hands that sign to a head that is zero. */
#include "cpu/kernels/set.h"
#include "cpu/kernels/vector.h"

enum {
    CHAINS = 4,             /* of additions that do not wait for each other */
    BLOCK = 2048,           /* terms of a row that are split against one c */
    WATCHED_BLOCK = 8192,   /* likewise, between looks at the flag */
    LEAST_WATCHED = 4096,   /* clearing the flag takes as long as a few hundred terms */
    MARGIN = 8,             /* by which terms may outgrow those before them */
    AHEAD_BYTES = 4096,     /* of prefetches in one stream */
    STRIP_AHEAD_BYTES = 768 /* in each of several rows */
};

typedef struct {
    doubles head, upper, negated_lower;
    doubles largest; /* part so far */
} sums;

typedef struct {
    doubles a, b;
} factors;

typedef struct {
    int size, words;
    bool products;
    bool shared;  /* b has one value for each row */
    bool is_far;  /* as in `terms`; alone of these, not a constant */
    bool watched; /* the inexact flag tells if anything was rounded, so one end will do */
} variant;

/* Whether a term needs two doubles. */
INLINE bool is_long(variant v) {
    return v.products && v.size == 8;
}

/* More lines can be on their way from DRAM to the second-level cache than to the first. */
INLINE void prefetch(variant v, const char *address) {
    if (v.is_far)
        __builtin_prefetch(address, 0, 2);
    else
        __builtin_prefetch(address);
}

INLINE sums empty_sums() {
    return (sums){spread(-0.0), spread(-0.0), spread(0.0), spread(0.0)};
}

/* The terms past `lanes` are -0, which changes no sum. */
INLINE factors load_terms(variant v, const char *a, const char *b, int64_t at, int lanes) {
    factors x = {.a = load_some(v.size, a + at * v.size, lanes)};
    if (v.shared)
        x.b = spread(v.size == 4 ? *(const float *)b : *(const double *)b);
    else if (v.products)
        x.b = load_some(v.size, b + at * v.size, lanes);
    if (lanes < LANES) {
        words past = (words)(LANE_NUMBERS >= lanes);
        x.a = (doubles)((words)x.a | (past & INT64_MIN));
        x.b = v.shared ? (doubles)((words)x.b & ~past) : x.b;
    }
    return x;
}

INLINE doubles rounded(variant v, factors x) {
    return v.products ? x.a * x.b : x.a;
}

INLINE sums enclose(sums s, doubles upper, doubles negated_lower) {
    s.upper = add_up_all(s.upper, upper);
    s.negated_lower = add_up_all(s.negated_lower, negated_lower);
    return s;
}

INLINE sums enclose_exact(sums s, doubles x) {
    s.upper = add_up_all(s.upper, x);
    s.negated_lower = subtract_up_all(s.negated_lower, x);
    return s;
}

INLINE sums enclose_difference(sums s, doubles x, doubles part) {
    return enclose(s, subtract_up_all(x, part), subtract_up_all(part, x));
}

/* In three words, the head must be a running sum. */
INLINE sums add_terms(variant v, sums s, factors x) {
    if (v.watched) {
        doubles before = s.head;
        s.head = add_quietly(before, x.a);
        s.upper += v.words == 2 ? x.a : x.a - (s.head - before);
        return s;
    }
    if (v.words == 2 && v.products && VECTOR_BYTES > 16) {
        s.upper = add_product_up(s.upper, x.a, x.b);
        s.negated_lower = subtract_product_up(s.negated_lower, x.a, x.b);
        return s;
    }
    if (v.words == 2)
        return enclose_exact(s, rounded(v, x));
    doubles before = s.head;
    s.head = is_long(v) ? add_product_up(before, x.a, x.b) : before + rounded(v, x);
    doubles part = s.head - before;
    s.largest = grow_to(s.largest, part);
    if (is_long(v))
        return enclose(s, add_product_up(-part, x.a, x.b), subtract_product_up(part, x.a, x.b));
    /* The error of an addition to nearest is a double. */
    return ROUNDS_BY_MODE ? enclose_difference(s, rounded(v, x), part)
                          : enclose_exact(s, rounded(v, x) - part);
}

/* Makes the head a running sum, and gives its c. That has room for parts whose magnitudes add up to
 * c / 4, which is at least 2 * `expected`. The interval's middle moves to the head too, or it would
 * grow, and its errors with it. */
INLINE doubles open_head(sums *s, doubles expected) {
    doubles whole = add_up_all(s->head, s->upper);
    doubles c = 8 * add_up_all(magnitudes(whole), expected), running = add_up_all(c, whole);
    *s = enclose_difference(*s, s->head, running - c);
    s->head = running;
    return c;
}

INLINE doubles signed_head(sums s) {
    return -(0 - s.head) + signs(s.upper);
}

/* ---- Infinities and NaNs ---- */

INLINE words is_below(doubles x, double limit) {
    return (words)(magnitudes(x) < limit);
}

/* The terms that are infinite or NaN, and zeros for the others. */
INLINE doubles only_special(variant v, factors x) {
    words usual = is_below(x.a, INFINITY) & is_below(x.b, INFINITY);
    return (doubles)((words)rounded(v, x) & ~usual);
}

/* Gives heads that are not below HEAD_LIMIT the meaning that kernels.h says. `special` is the sum
 * of the new terms that are. */
INLINE sums mend(sums s, doubles old_head, doubles special) {
    special += (doubles)((words)old_head & ~is_below(old_head, INFINITY));
    words lost = ~is_below(s.head, HEAD_LIMIT);
    s.head = (doubles)(((words)s.head & ~lost) | ((words)special & lost));
    s.upper = (doubles)((words)s.upper | lost);
    return s;
}

/* ---- Along rows ---- */

INLINE doubles sum_lanes_up(doubles x) {
    for (int distance = LANES / 2; distance; distance /= 2)
        x = add_up_all(x, swap_lanes(x, distance));
    return x;
}

INLINE doubles largest_lane(doubles x) {
    for (int distance = LANES / 2; distance; distance /= 2)
        x = larger_of(x, swap_lanes(x, distance));
    return x;
}

INLINE void prefetch_ahead(variant v, const char *a, const char *b, int64_t at, int count) {
    for (int byte = 0; byte < count * v.size; byte += LINE_BYTES)
        prefetch(v, a + at * v.size + byte + AHEAD_BYTES);
    for (int byte = 0; byte < count * v.size && v.products; byte += LINE_BYTES)
        __builtin_prefetch(b + at * v.size + byte + AHEAD_BYTES);
}

/* The first `loose` terms bring the others into line with the cache. */
INLINE void add_run(variant v, sums *chains, int width, const char *a, const char *b, int loose,
                    int count) {
    if (loose)
        chains[1] = add_terms(v, chains[1], load_terms(v, a, b, 0, loose));
    int at = loose;
    for (; at + CHAINS * LANES <= count; at += CHAINS * LANES) {
        prefetch_ahead(v, a, b, at, CHAINS * LANES);
        for (int k = 0; k < CHAINS; k++) {
            chains[k % width] =
                add_terms(v, chains[k % width], load_terms(v, a, b, at + k * LANES, LANES));
        }
    }
    for (int k = 0; k < CHAINS - 1; k++) {
        if (at + LANES <= count) {
            chains[k % width] = add_terms(v, chains[k % width], load_terms(v, a, b, at, LANES));
            at += LANES;
        }
    }
    if (at < count)
        chains[width - 1] = add_terms(v, chains[width - 1], load_terms(v, a, b, at, count - at));
}

INLINE sums merge_chains(sums a, sums b) {
    a.head += b.head;
    a.largest = larger_of(a.largest, b.largest);
    return enclose(a, b.upper, b.negated_lower);
}

OUT_OF_LINE doubles special_in_run(variant v, const char *a, const char *b, int count) {
    doubles special = {};
    int at = 0;
    for (; v.size == 8 && !v.products && at + LANES <= count; at += LANES) /* the usual case */
        special += only_special((variant){}, (factors){.a = load_doubles(a + at * 8L)});
    for (; at < count; at += LANES)
        special += only_special(v, load_terms(v, a, b, at, (int)smaller(count - at, LANES)));
    return sum_lanes_up(special);
}

/* Adds a block to `total`, which is the same in all its lanes; or else says that it could not. Its
 * `largest` is the guess at the terms, and is kept up to date either way. All lanes and chains
 * share c, so their heads add exactly. */
INLINE bool add_block(variant v, sums *total, const char *a, const char *b, int count) {
    const int width = v.words == 2 || v.watched ? CHAINS : 2;
    sums next = *total, chains[CHAINS];
    doubles c = {};
    if (v.words == 3)
        c = open_head(&next, add_product_up(c, total->largest, spread(MARGIN * count)));
    for (int k = 0; k < width; k++) {
        chains[k] = empty_sums();
        chains[k].head = c;
    }
    add_run(v, chains, width, a, b, count < 32 * LANES ? 0 : (int)(-(uintptr_t)a / v.size % LANES),
            count);
    for (int k = 0; k < width; k++) {
        chains[k].head = v.words == 3 ? chains[k].head - c : c;
        chains[k].negated_lower = v.watched ? -chains[k].upper : chains[k].negated_lower;
    }
    sums all = merge_chains(chains[0], chains[1]);
    if (width > 2)
        all = merge_chains(all, merge_chains(chains[2], chains[3]));
    next = enclose(next, sum_lanes_up(all.upper), sum_lanes_up(all.negated_lower));
    for (int distance = LANES / 2; distance && v.words == 3; distance /= 2)
        all.head += swap_lanes(all.head, distance);
    next.head = (next.head - c) + all.head;
    if (v.words == 3 && !v.watched) {
        all.largest = largest_lane(all.largest);
        next.largest = total->largest = larger_of(total->largest, all.largest);
        if (4.0 * count * all.largest[0] > c[0])
            return false;
    }
    if (v.watched && was_inexact(next.head, next.upper))
        return false;
    next.head = signed_head(next);
    if (v.words == 3 && __builtin_expect(!(fabs(next.head[0]) < HEAD_LIMIT), false))
        next = mend(next, total->head, special_in_run(v, a, b, count));
    *total = next;
    return true;
}

INLINE doubles guess_terms(variant v, const char *a, const char *b, int count) {
    doubles largest = magnitudes(rounded(v, load_terms(v, a, b, 0, (int)smaller(count, LANES))));
    for (int k = 1; k < 16 / LANES && (k + 1) * LANES <= count; k++)
        largest = grow_to(largest, rounded(v, load_terms(v, a, b, k * LANES, LANES)));
    return largest_lane(largest);
}

/* Few sums of ordinary data round at all, once the head has its part. */
INLINE int add_while_exact(variant v, sums *total, const char *a, int count) {
    v.watched = true;
    clear_inexact();
    int done = 0;
    for (int length; done < count && is_finite(total->head[0]); done += length) {
        length = (int)smaller(count - done, WATCHED_BLOCK);
        if (!add_block(v, total, a + (int64_t)done * v.size, a, length))
            break;
    }
    return done;
}

/* A row's first terms may be unusually small, as in a sparse matrix, so the largest term of the row
 * before has a say. */
INLINE void sum_row(variant v, const char *a, const char *b, int count, double *sum,
                    double *largest) {
    sums total = {.upper = spread(sum[SUMS_PITCH]), .negated_lower = -spread(sum[0])};
    if (v.words == 3) {
        total.head = spread(sum[2 * SUMS_PITCH]);
        total.largest = guess_terms(v, a, b, count);
        if (*largest > total.largest[0] &&
            (*largest < 1024 * total.largest[0] || !total.largest[0]))
            total.largest = spread(*largest);
    }
    int64_t done = 0;
    if (!ROUNDS_BY_MODE && !v.products && count >= LEAST_WATCHED)
        done = add_while_exact(v, &total, a, count);
    while (done < count && (v.words == 2 || is_finite(total.head[0]))) {
        int length = (int)smaller(count - done, v.words == 3 ? BLOCK : count);
        done += add_block(v, &total, a + done * v.size, b + done * v.size, length) ? length : 0;
    }
    for (; done < count && !isnan(total.head[0]); done += BLOCK)
        total.head += special_in_run(v, a + done * v.size, b + done * v.size,
                                     (int)smaller(count - done, BLOCK));
    sum[0] = -total.negated_lower[0];
    sum[SUMS_PITCH] = total.upper[0];
    if (v.words == 3)
        sum[2 * SUMS_PITCH] = total.head[0];
    *largest = total.largest[0] < HEAD_LIMIT ? total.largest[0] : 0;
}

INLINE void sum_along(variant v, const terms *t, double *all) {
    double largest = 0;
    for (int64_t row = 0; row < t->rows; row++)
        sum_row(v, t->a.data + row * t->a.pitch * v.size, t->b.data + row * t->b.pitch * v.size,
                t->count, all + row, &largest);
}

/* ---- Across rows ---- */

/* Prefetches run along the rows, and then on into those that follow. */
INLINE int64_t look_ahead(variant v, terms t, int at) {
    int64_t run = (int64_t)t.count * v.size, here = (int64_t)at * v.size;
    int64_t below = t.rows * t.a.pitch * v.size;
    if (run < 2L * STRIP_AHEAD_BYTES)
        return here + below;
    return here + STRIP_AHEAD_BYTES +
           (here + STRIP_AHEAD_BYTES < run || t.goes_on ? 0 : below - run);
}

OUT_OF_LINE doubles special_in_strip(variant v, const terms *t, int at, int lanes) {
    doubles special = {};
    for (int64_t row = 0; row < t->rows; row++)
        special += only_special(v, load_terms(v, t->a.data + row * t->a.pitch * v.size,
                                              t->b.data + row * t->b.pitch * v.size, at, lanes));
    return special;
}

/* Takes `width` vectors of columns from `at` on. Each has its own c. */
INLINE void sum_strip(variant v, terms t, const terms *given, double *all, int at, int width,
                      int lanes) {
    sums s[CHAINS];
    doubles c[CHAINS] = {};
    int64_t a_pitch = t.a.pitch * v.size, b_pitch = t.b.pitch * v.size;
    const char *a = t.a.data, *b = t.b.data;
    for (int row = 0; row < t.rows && v.words == 3; row++, a += a_pitch, b += b_pitch) {
        for (int k = 0; k < width; k++) {
            doubles x = rounded(v, load_terms(v, a, b, at + k * LANES, lanes));
            c[k] = grow_to(c[k], x);
        }
    }
    for (int k = 0; k < width; k++) {
        const double *sum = all + at + k * LANES;
        s[k] = (sums){v.words == 3 ? load_doubles(sum + 2 * SUMS_PITCH) : c[k],
                      load_doubles(sum + SUMS_PITCH), -load_doubles(sum), c[k]};
        if (v.words == 3)
            c[k] = open_head(&s[k], c[k] * (double)t.rows);
    }
    int64_t ahead = look_ahead(v, t, at);
    a = t.a.data, b = t.b.data;
    for (int row = 0; row < t.rows; row++, a += a_pitch, b += b_pitch) {
        for (int k = 0; k < width; k++) {
            if (k * LANES * v.size % LINE_BYTES == 0)
                prefetch(v, a + ahead + k * LANES * v.size);
            s[k] = add_terms(v, s[k], load_terms(v, a, b, at + k * LANES, lanes));
        }
    }
    for (int k = 0; k < width; k++) {
        double *sum = all + at + k * LANES;
        doubles lower = -s[k].negated_lower;
        memcpy(sum, &lower, sizeof lower);
        if (v.words == 3) {
            s[k].head -= c[k];
            s[k].head = signed_head(s[k]);
            if (__builtin_expect(any_lane(~is_below(s[k].head, HEAD_LIMIT)), false))
                s[k] = mend(s[k], load_doubles(sum + 2 * SUMS_PITCH),
                            special_in_strip(v, given, at + k * LANES, lanes));
            memcpy(sum + 2 * SUMS_PITCH, &s[k].head, sizeof lower);
        }
        memcpy(sum + SUMS_PITCH, &s[k].upper, sizeof lower);
    }
}

INLINE void sum_strips(variant v, const terms *given, double *all) {
    const terms t = *given;
    const int width = v.words == 3 && VECTOR_BYTES < 64 ? 2 : CHAINS;
    int at = 0;
    for (; at + width * LANES <= t.count; at += width * LANES)
        sum_strip(v, t, given, all, at, width, LANES);
    if (width > 2 && at + 2 * LANES <= t.count) {
        sum_strip(v, t, given, all, at, 2, LANES);
        at += 2 * LANES;
    }
    for (; at < t.count; at += LANES)
        sum_strip(v, t, given, all, at, 1, (int)smaller(t.count - at, LANES));
}

INLINE void sum_across(variant v, const terms *t, double *all) {
    if (v.products && !t->b.step)
        sum_strips((variant){v.size, v.words, true, true, v.is_far, false}, t, all);
    else
        sum_strips(v, t, all);
}

/* ---- Forms ---- */

#define KERNEL(way, size, words, products)                                                         \
    static void way##_##size##words##products(const fold_form *, const terms *t, uint64_t *all) {  \
        float_modes before = start_rounding_up();                                                  \
        sum_##way((variant){size, words, products, false, t->is_far, false}, t, (double *)all);    \
        stop_rounding_up(before);                                                                  \
    }
#define KERNELS(size, words)                                                                       \
    KERNEL(along, size, words, 0)                                                                  \
    KERNEL(along, size, words, 1) KERNEL(across, size, words, 0) KERNEL(across, size, words, 1)
KERNELS(4, 2)
KERNELS(4, 3)
KERNELS(8, 3)

fold_kernel *OURS(find_float_sum)(const fold_form *form, bool across) {
    static fold_kernel *const table[][2][2] = {{{along_420, along_421}, {across_420, across_421}},
                                               {{along_430, along_431}, {across_430, across_431}},
                                               {{along_830, along_831}, {across_830, across_831}}};
    return table[form->terms == OF_FLOAT64 ? 2 : form->words - 2][across][form->products];
}
