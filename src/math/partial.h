/* The first tier of every sum: a partial sum of at most three words, to add to, merge and finish.
 *
 * Integers are summed exactly. Floats are summed as an interval around the exact sum. Rounding is
 * monotonic, so if both ends round to one float, the exact sum rounds to it too. Otherwise the
 * caller redoes the sum with exact.h. */
#ifndef MATH_PARTIAL_H
#define MATH_PARTIAL_H

#include "math/element.h"
#include "math/enclosure.h"
#include "math/round.h"

typedef struct {
    of_type terms; /* OF_INT64, OF_FLOAT32 or OF_FLOAT64 */
    bool products; /* each term is the exact product of two such values */
    /* Integers: as many as no sum can overflow; 3 only if a product can exceed int64.
     * Floats: 2 for float32 into float32, which a bare enclosure decides, else 3. */
    int words;
    of_type result;
} sum_form;

typedef struct {
    double head;    /* floats in three words: the sum is head + tail */
    enclosure tail; /* floats in two words: the sum is tail */
    uint128 low;    /* integers: two's complement, cut to the form's words */
    uint64_t high;
} partial;

INLINE partial partial_empty(void) {
    partial sum = {-0.0, enclose_point(-0.0), 0, 0};
    return sum;
}

/* Partials travel between threads as their form's words. */
INLINE uint64_t partial_word(sum_form form, partial sum, int word) {
    if (!is_float(form.terms))
        return word == 2 ? sum.high : (uint64_t)(word ? sum.low >> 64 : sum.low);
    return bits_of_double(word == 0 ? sum.tail.first : word == 1 ? sum.tail.second : sum.head);
}

INLINE partial partial_load(sum_form form, const uint64_t *words, int64_t stride) {
    uint64_t first = words[0], second = form.words > 1 ? words[stride] : 0;
    uint64_t third = form.words > 2 ? words[2 * stride] : 0;
    partial sum = {double_of_bits(third),
                   {double_of_bits(first), double_of_bits(second)},
                   (uint128)second << 64 | first,
                   third};
    return sum;
}

INLINE void partial_store(sum_form form, uint64_t *words, int64_t stride, partial sum) {
    UNROLL for (int word = 0; word < form.words; word++) {
        words[word * stride] = partial_word(form, sum, word);
    }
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
INLINE partial partial_add(sum_form form, partial sum, scalar a, scalar b) {
    if (!is_float(form.terms)) {
        int128 term = !form.products   ? a.integer
                      : form.words < 3 ? (int128)(a.integer * b.integer)
                                       : (int128)a.integer * b.integer;
        return add_integer(sum, (uint128)term, term < 0 ? ~(uint64_t)0 : 0);
    }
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

INLINE partial partial_merge(sum_form form, partial a, partial b) {
    if (!is_float(form.terms))
        return add_integer(a, b.low, b.high);
    a.tail = enclose_sum(a.tail, b.tail);
    return form.words == 2 ? a : add_to_head(a, b.head);
}

INLINE scalar finish_integer(sum_form form, partial sum, unsigned *faults) {
    if (form.words == 1)
        return convert(OF_INT64, form.result, integer_scalar((int64_t)sum.low), faults);
    uint64_t high = form.words == 3 ? sum.high : (uint64_t)((int128)sum.low >> 127);
    scalar bottom = integer_scalar((int64_t)sum.low);
    if ((int128)sum.low == bottom.integer && (int64_t)high == bottom.integer >> 63)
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

INLINE bool is_finite(double value) {
    return fabs(value) <= 0x1.fffffffffffffp1023;
}

/* Gives the sum in the result's type, and says whether it surely is the correctly rounded one. */
INLINE bool partial_finish(sum_form form, partial sum, scalar *result, unsigned *faults) {
    if (!is_float(form.terms)) {
        *result = finish_integer(form, sum, faults);
        return true;
    }
    double lower = lower_end(sum.tail), upper = upper_end(sum.tail);
    bool sound = true;
    if (form.words == 3) {
        /* Sums of float32 cannot overflow a double, so there an infinity or NaN is the input's. */
        bool special = form.terms == OF_FLOAT32 && !is_finite(sum.head);
        sound = special || (is_finite(sum.head) && is_finite(lower) && is_finite(upper));
        if (special || (lower == 0 && upper == 0)) {
            lower = upper = sum.head;
        } else if (form.result == OF_FLOAT64) {
            lower += sum.head;
            upper += sum.head;
        } else {
            lower = add_down(sum.head, lower);
            upper = add_up(sum.head, upper);
        }
    }
    scalar other = convert(OF_FLOAT64, form.result, float64_scalar(lower), faults);
    *result = convert(OF_FLOAT64, form.result, float64_scalar(upper), faults);
    /* Ends that round to -0 and +0 decide nothing, unless both are zero already. */
    bool agree = bits_of_scalar(form.result, other) == bits_of_scalar(form.result, *result);
    *result = standardise_nan(form.result, *result);
    return sound && (agree || !(lower < upper));
}

#endif
