/* min, max, argmin and argmax, all as the maximum of an unsigned number: a term's standing.
 *
 * Its upper part orders the values, with the wanted end highest and NaN above all. For argmin and
 * argmax its lower half is the position's complement, so that the first of equals wins. */
#ifndef MATH_EXTREME_H
#define MATH_EXTREME_H

#include "math/convert.h"
#include "math/fold.h"

#define WANTS_LEAST(kind) ((kind) == FOLD_MIN || (kind) == FOLD_ARGMIN)

/* What turns a value's bits into their place in the order, and back. */
INLINE uint64_t order_mask(fold_form form, bool negative) {
    uint64_t sign = sign_bit(form.terms), all = 2 * sign - 1;
    return (is_float(form.terms) && negative ? all : sign) ^ (WANTS_LEAST(form.kind) ? all : 0);
}

INLINE uint64_t order_key(fold_form form, scalar value) {
    uint64_t bits = bits_of_scalar(form.terms, value), sign = sign_bit(form.terms);
    return (bits ^ order_mask(form, bits & sign)) |
           (-(uint64_t)is_nan(form.terms, value) & (2 * sign - 1));
}

INLINE uint128 standing_at(fold_form form, uint64_t key, int64_t position) {
    if (!HAS_POSITIONS(form.kind))
        return key;
    return form.words == 1 ? key << 32 | (uint32_t)~position
                           : (uint128)key << 64 | (uint64_t)~position;
}

/* Compares only as many bits as the form uses. */
INLINE uint128 higher_standing(fold_form form, uint128 a, uint128 b) {
    if (form.words > 1)
        return a > b ? a : b;
    if (HAS_POSITIONS(form.kind) || size_of(form.terms) == 8)
        return (uint64_t)a > (uint64_t)b ? (uint64_t)a : (uint64_t)b;
    return (uint32_t)a > (uint32_t)b ? (uint32_t)a : (uint32_t)b;
}

INLINE scalar finish_extreme(fold_form form, uint128 standing) {
    uint64_t low = (uint64_t)standing;
    if (HAS_POSITIONS(form.kind))
        return integer_scalar((int64_t)(form.words == 1 ? (uint32_t)~low : ~low));
    bool negative = !(low & sign_bit(form.terms)) != WANTS_LEAST(form.kind);
    return scalar_of_bits(form.terms, low ^ order_mask(form, negative));
}

#endif
