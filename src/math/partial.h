/* The first tier of every reduction: a partial result of at most three words, to add to, merge and
 * finish.
 *
 * Integers are summed exactly. Floats are summed as an interval around the exact sum. Rounding is
 * monotonic, so if both ends round to one float, the exact sum rounds to it too. Otherwise the
 * caller redoes the sum with exact.h. */
#ifndef MATH_PARTIAL_H
#define MATH_PARTIAL_H

#include "math/enclosure.h"
#include "math/extreme.h"

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): these live in registers */
typedef struct {
    double head;    /* floats in three words: the sum is head + tail */
    enclosure tail; /* floats in two words: the sum is tail */
    uint128 low;    /* integers: two's complement, cut to the form's words; extremes: a standing */
    uint64_t high;
} partial;

INLINE partial partial_empty(void) {
    partial sum = {-0.0, enclose_point(-0.0), 0, 0};
    return sum;
}

/* Partials travel between threads as their form's words. */
INLINE uint64_t partial_word(fold_form form, partial sum, int word) {
    if (!SUMS_FLOATS(form))
        return word == 2 ? sum.high : (uint64_t)(word ? sum.low >> 64 : sum.low);
    return bits_of_double(word == 0 ? sum.tail.lower : word == 1 ? sum.tail.upper : sum.head);
}

INLINE partial partial_load(fold_form form, const uint64_t *words, int64_t stride) {
    uint64_t first = words[0], second = form.words > 1 ? words[stride] : 0;
    uint64_t third = form.words > 2 ? words[2 * stride] : 0;
    partial sum = {double_of_bits(third),
                   {double_of_bits(first), double_of_bits(second)},
                   (uint128)second << 64 | first,
                   third};
    return sum;
}

INLINE void partial_store(fold_form form, uint64_t *words, int64_t stride, partial sum) {
    words[0] = partial_word(form, sum, 0);
    if (form.words > 1)
        words[stride] = partial_word(form, sum, 1);
    if (form.words > 2)
        words[2 * stride] = partial_word(form, sum, 2);
}

INLINE partial add_integer(partial sum, uint128 low, uint64_t high) {
    sum.low += low;
    sum.high += high + (sum.low < low);
    return sum;
}

INLINE partial add_to_head(partial sum, double term) {
    double head = sum.head + term;
    sum.tail = enclose_sum(sum.tail, enclose_point(addition_error(sum.head, term, head)));
    sum.head = head;
    return sum;
}

/* For integer sums and extremes. For argmin and argmax, b is a's position. */
INLINE partial partial_add_exactly(fold_form form, partial sum, scalar a, scalar b) {
    if (IS_EXTREME(form.kind)) {
        sum.low = higher_standing(form, sum.low, standing_at(form, order_key(form, a), b.integer));
        return sum;
    }
    int128 term = !form.products   ? a.integer
                  : form.words < 3 ? (int128)(a.integer * b.integer)
                                   : (int128)a.integer * b.integer;
    return add_integer(sum, (uint128)term, term < 0 ? ~(uint64_t)0 : 0);
}

/* A CPU adds floats in its own way, in cpu/kernels/sums.c. */
#ifdef __CUDACC__

/* TwoSum of the head and the rounded product, with the exact product in its last subtraction. */
INLINE partial add_product_to_head(partial sum, double a, double b) {
    double head = sum.head + a * b, part = head - sum.head;
    enclosure rest =
        enclose_sum(enclose_product_rest(a, b, part), enclose_point(sum.head - (head - part)));
    sum.tail = enclose_sum(sum.tail, rest);
    sum.head = head;
    return sum;
}

/* Adds a, or a * b if the form has products. */
INLINE partial partial_add(fold_form form, partial sum, scalar a, scalar b) {
    if (!SUMS_FLOATS(form))
        return partial_add_exactly(form, sum, a, b);
    double x = widened(form.terms, a), y = widened(form.terms, b);
    if (form.words == 2) {
        sum.tail = form.products ? enclose_short_product(sum.tail, x, y)
                                 : enclose_sum(sum.tail, enclose_point(x));
        return sum;
    }
    if (form.products && form.terms == OF_FLOAT64)
        return add_product_to_head(sum, x, y);
    return add_to_head(sum, form.products ? x * y : x);
}

#endif

INLINE partial partial_merge(fold_form form, partial a, partial b) {
    if (IS_EXTREME(form.kind)) {
        a.low = higher_standing(form, a.low, b.low);
        return a;
    }
    if (!is_float(form.terms))
        return add_integer(a, b.low, b.high);
    a.tail = enclose_sum(a.tail, b.tail);
    return form.words == 2 ? a : add_to_head(a, b.head);
}

INLINE scalar finish_integer(fold_form form, partial sum, unsigned *faults) {
    uint64_t high = form.words == 3 ? sum.high : (uint64_t)((int128)sum.low >> 127);
    scalar bottom = integer_scalar((int64_t)sum.low);
    if (form.words == 1 ||
        ((int128)sum.low == bottom.integer && (int64_t)high == bottom.integer >> 63))
        return convert(OF_INT64, form.result, bottom, faults);
    if (!is_float(form.result)) {
        *faults |= form.result == OF_UINT64 && !high && !(sum.low >> 64) ? 0 : FAULT_RANGE;
        return bottom;
    }
    bool negative = (int64_t)high < 0;
    uint128 low = negative ? -sum.low : sum.low;
    high = negative ? ~high + (low == 0) : high;
    return round_binary(form.result, negative, high ? (uint128)high << 64 | low >> 64 : low,
                        high && (uint64_t)low, high ? 64 : 0);
}

/* A mean has no products, so its sum has at most two words. */
INLINE scalar finish_integer_mean(fold_form form, partial sum, int64_t count) {
    int128 total = form.words == 1 ? (int64_t)sum.low : (int128)sum.low;
    uint128 magnitude = total < 0 ? -total : total;
    if (form.result == OF_FLOAT64 && !((magnitude | count) >> 53))
        return float64_scalar((double)(int64_t)total / (double)count);
    return total ? round_quotient(form.result, total < 0, magnitude, false, 0, count)
                 : scalar_of_bits(form.result, 0);
}

INLINE bool finish_floats(fold_form form, partial sum, int64_t terms, scalar *result) {
    double lower = sum.tail.lower, upper = sum.tail.upper, count = (double)terms;
    /* Sums of float32 cannot overflow a double, so there an infinity or NaN is the input's. */
    bool special = form.words == 3 &&
                   (form.terms == OF_FLOAT32 ? !is_finite(sum.head) : had_nan_term(sum.head));
    bool sound = (form.words == 2) | special |
                 (is_finite(sum.head) & (int)is_finite(lower) & is_finite(upper));
    if (form.kind == FOLD_MEAN) {
        sound &= !(terms >> 53);
        if (form.words ==
            3) { /* what the head's quotient leaves over is exact, and joins the tail */
            double quotient = sum.head / count, rest = fma(-quotient, count, sum.head);
            sum.head =
                ((quotient == 0) & (sum.head != 0)) ? 0 : quotient; /* the tail may cancel it */
            lower = add_down(lower, rest);
            upper = add_up(upper, rest);
        }
        lower = quotient_down(lower, count);
        upper = quotient_up(upper, count);
    }
    if (form.words == 3) {
        if (special | ((lower == 0) & (upper == 0))) {
            lower = upper = sum.head;
        } else if (form.result == OF_FLOAT64) {
            lower += sum.head;
            upper += sum.head;
        } else {
            lower = add_to_odd(sum.head, lower);
            upper = add_to_odd(sum.head, upper);
        }
    }
    scalar other = round_double(form.result, lower);
    *result = round_double(form.result, upper);
    /* Ends that round to -0 and +0 decide nothing, unless both are zero already. */
    bool agree = bits_of_scalar(form.result, other) == bits_of_scalar(form.result, *result);
    /* Ends below the normal range were not rounded, so if they agree, they are the exact sum. */
    if (form.kind == FOLD_NORM)
        *result = float64_scalar(sqrt(upper));
    return sound & (agree | !(lower < upper)) &
           (form.kind != FOLD_NORM || special || is_finite(upper));
}

/* Gives the result, and says whether it surely is the right one. A mean divides by `count`. */
INLINE bool partial_finish(fold_form form, partial sum, int64_t count, scalar *result,
                           unsigned *faults) {
    if (SUMS_FLOATS(form))
        return finish_floats(form, sum, count, result);
    *result = IS_EXTREME(form.kind)    ? finish_extreme(form, sum.low)
              : form.kind == FOLD_MEAN ? finish_integer_mean(form, sum, count)
                                       : finish_integer(form, sum, faults);
    return true;
}

#endif
