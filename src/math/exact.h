/* The second tier of a float sum: a fixed-point integer as wide as the terms' whole range.
 *
 * Limb k is an int64 that counts units of 2^(exact_base + 32 k). A term adds less than 2^32 to each
 * limb that it touches, so no carry is needed for EXACT_BATCH terms, in any order. */
#ifndef MATH_EXACT_H
#define MATH_EXACT_H

#include "math/partial.h"

#define EXACT_BATCH ((int64_t)1 << 30)
#define EXACT_MOST_LIMBS 134

/* What limbs cannot hold. A sum's flags are the union of its terms'. */
enum { SAW_NAN = 1, SAW_PLUS_INFINITY = 2, SAW_MINUS_INFINITY = 4, SAW_OTHER_THAN_MINUS_ZERO = 8 };

#ifdef __CUDACC__

#define shift_across(high, low, shift) __funnelshift_l(low, high, shift)

/* Only the 32-bit atomics of shared memory are native. */
INLINE void add_in_halves(uint32_t *low, uint32_t *high, int64_t amount) {
    uint64_t total = atomicAdd(low, (uint32_t)amount) + (uint64_t)amount;
    atomicAdd(high, (uint32_t)(total >> 32));
}

#else

INLINE uint32_t shift_across(uint32_t high, uint32_t low, unsigned shift) {
    return (uint32_t)(((uint64_t)high << 32 | low) << shift >> 32);
}

#endif

#ifdef SHARED_LIMBS

/* Limbs in shared memory, which many threads add to. Their halves are apart, which gives each lane
 * of a warp a bank of its own. */
typedef struct {
    uint32_t *low, *high;
    int stride;
} limbs;

INLINE limbs limbs_from(limbs sum, int k) {
    limbs rest = {sum.low + k * sum.stride, sum.high + k * sum.stride, sum.stride};
    return rest;
}

INLINE int64_t limb_read(limbs sum, int k) {
    return (int64_t)((uint64_t)sum.high[k * sum.stride] << 32 | sum.low[k * sum.stride]);
}

INLINE void limb_add(limbs sum, int k, int64_t amount) {
    add_in_halves(sum.low + k * sum.stride, sum.high + k * sum.stride, amount);
}

#else

typedef int64_t *limbs;

INLINE limbs limbs_from(limbs sum, int k) {
    return sum + k;
}

INLINE int64_t limb_read(const int64_t *sum, int k) {
    return sum[k];
}

INLINE void limb_add(limbs sum, int k, int64_t amount) {
    sum[k] += amount;
}

#endif

/* From the smallest term up to the largest, and one limb more for carries. */
#define EXACT_LIMBS(terms, products)                                                               \
    ((terms) == OF_INT64     ? 4                                                                   \
     : (terms) == OF_FLOAT32 ? ((products) ? 21 : 11)                                              \
                             : ((products) ? EXACT_MOST_LIMBS : 68))

INLINE int exact_limbs(fold_form form) {
    return EXACT_LIMBS(form.terms, form.products);
}

/* A product of float32s is taken apart as the double that holds it, which has 5 more places. */
INLINE int exact_base(fold_form form) {
    if (form.terms == OF_FLOAT32)
        return form.products ? -352 : -160;
    return form.products ? -2176 : -1088;
}

/* The magnitude is significand * 2^exponent. */
typedef struct {
    uint64_t significand;
    int exponent;
    bool negative, special;
} unpacked;

INLINE unpacked unpack(of_type type, scalar number) {
    int places = precision_of(type) - 1, top_field = (int)(infinity_bits(type) >> places);
    uint64_t bits = bits_of_scalar(type, number), one = (uint64_t)1 << places;
    int field = (int)(bits >> places) & top_field;
    unpacked parts = {(bits & (one - 1)) | (field ? one : 0),
                      lowest_exponent(type) + (field > 1 ? field : 1) - 1,
                      (int32_t)(bits >> (type == OF_FLOAT32 ? 0 : 32)) < 0, field == top_field};
    return parts;
}

/* Adds a, or a * b if the form has products, and returns the term's flags. What an infinity or NaN
 * adds to the limbs does not matter, since its flag decides the result. */
INLINE unsigned exact_add(fold_form form, limbs sum, scalar a, scalar b) {
    bool single = form.terms == OF_FLOAT32;
    double rounded = widened(form.terms, a) * (form.products ? widened(form.terms, b) : 1);
    unpacked x = single && form.products ? unpack(OF_FLOAT64, float64_scalar(rounded))
                                         : unpack(form.terms, a);
    unpacked y = {1, 0, false, false};
    if (!single && form.products)
        y = unpack(OF_FLOAT64, b);
    bool negative = x.negative != y.negative;
    int64_t factor = negative ? -(int64_t)x.significand : (int64_t)x.significand;
    int128 term =
        (int128)(single && !form.products ? (int32_t)factor : factor) * (int64_t)y.significand;

    int digits = single ? 2 + form.products : 3 + 2 * form.products;
    unsigned position = x.exponent + y.exponent - exact_base(form);
    unsigned last_position = 32 * (exact_limbs(form) - digits) - 1;
    if (single && form.products) /* a zero or special double lies outside the limbs */
        position = position < last_position ? position : last_position;
    sum = limbs_from(sum, (int)(position / 32));
    uint32_t below = 0;
    UNROLL for (int d = 0; d < digits; d++) {
        uint32_t word = (uint32_t)(term >> (d < 4 ? 32 * d : 127));
        uint32_t digit = shift_across(word, below, position % 32);
        limb_add(sum, d, d < digits - 1 ? (int64_t)digit : (int32_t)digit); /* two's complement */
        below = word;
    }
    if (x.special || y.special)
        return rounded != rounded ? SAW_NAN : negative ? SAW_MINUS_INFINITY : SAW_PLUS_INFINITY;
    return negative && !term ? 0 : SAW_OTHER_THAN_MINUS_ZERO;
}

/* Adds amount * 2^exponent, which lies within the form's terms' range and is a multiple of its
 * least. */
INLINE void exact_add_scaled(fold_form form, limbs sum, int64_t amount, int exponent) {
    int position = exponent - exact_base(form);
    amount >>= smaller(larger(-position, 0), 63);
    position = (int)larger(position, 0);
    int128 term = (int128)((uint128)(int128)amount << position % 32);
    limb_add(sum, position / 32, (uint32_t)term);
    limb_add(sum, position / 32 + 1, (uint32_t)(term >> 32));
    limb_add(sum, position / 32 + 2, (int64_t)(term >> 64));
}

/* Limb k after every limb has handed its upper half to the next. These are below 2^33, so a total
 * can take 2^30 batches merged this way. */
INLINE int64_t exact_carried(fold_form form, limbs sum, int k) {
    int64_t own = limb_read(sum, k);
    return (k == exact_limbs(form) - 1 ? own : (uint32_t)own) +
           (k ? limb_read(sum, k - 1) >> 32 : 0);
}

/* A mean divides by `count`. */
INLINE scalar exact_round(fold_form form, limbs sum, unsigned flags, int64_t count) {
    of_type type = form.result;
    if (flags & SAW_NAN || (flags & SAW_PLUS_INFINITY && flags & SAW_MINUS_INFINITY))
        return scalar_of_bits(type, nan_bits(type));
    if (flags & (SAW_PLUS_INFINITY | SAW_MINUS_INFINITY))
        return scalar_of_bits(type, infinity_bits(type) |
                                        (flags & SAW_MINUS_INFINITY ? sign_bit(type) : 0));

    int first = 0, last = exact_limbs(form) - 1;
    ROLLED while (first < last && !limb_read(sum, first)) {
        first++;
    }
    ROLLED while (first < last && !limb_read(sum, last)) {
        last--;
    }
    int64_t carry = 0;
    ROLLED for (int k = first; k <= last; k++) {
        carry = (limb_read(sum, k) + carry) >> 32;
    }
    bool negative = carry < 0;

    /* Slide a window of four digits up the magnitude. Keep it as it stood at the leading one, with
     * the digit below it. */
    uint128 window = 0, leading = 0;
    uint32_t below = 0;
    bool passed = false, more = false;
    int top = 0;
    carry = 0;
    ROLLED for (int k = first; k <= last + 1; k++) {
        int64_t limb = k <= last ? limb_read(sum, k) : 0;
        uint32_t leaving = (uint32_t)window;
        carry += negative ? -limb : limb;
        window = window >> 32 | (uint128)(uint32_t)carry << 96;
        if ((uint32_t)carry) {
            leading = window;
            below = leaving;
            more = passed;
            top = k;
        }
        passed |= leaving != 0;
        carry >>= 32;
    }
    if (!leading)
        return scalar_of_bits(type, flags & SAW_OTHER_THAN_MINUS_ZERO ? 0 : sign_bit(type));
    int zeros = leading_zeros((uint64_t)(leading >> 64));
    int exponent = exact_base(form) + 32 * (top - 3) - zeros;
    leading = leading << zeros | (uint64_t)below << zeros >> 32;
    more |= below << zeros != 0;
    if (form.kind == FOLD_MEAN)
        return round_quotient(type, negative, leading, more, exponent, count);
    return form.kind == FOLD_NORM ? round_root(leading, more, exponent)
                                  : round_binary(type, negative, leading, more, exponent);
}

#endif
