/* The arithmetic of single elements. Floats follow IEEE 754; integers are checked int64.
 *
 * `type` is that of the operands: OF_FLOAT32, OF_FLOAT64 or OF_INT64. */
#ifndef MATH_ELEMENT_H
#define MATH_ELEMENT_H

#include "math/convert.h"

INLINE scalar add(of_type type, scalar a, scalar b, unsigned *faults) {
    if (type == OF_FLOAT32)
        return float32_scalar(a.float32 + b.float32);
    if (type == OF_FLOAT64)
        return float64_scalar(a.float64 + b.float64);
    int64_t sum = (int64_t)((uint64_t)a.integer + (uint64_t)b.integer);
    *faults |= ((a.integer ^ sum) & (b.integer ^ sum)) < 0 ? FAULT_OVERFLOW : 0;
    return integer_scalar(sum);
}

INLINE scalar subtract(of_type type, scalar a, scalar b, unsigned *faults) {
    if (type == OF_FLOAT32)
        return float32_scalar(a.float32 - b.float32);
    if (type == OF_FLOAT64)
        return float64_scalar(a.float64 - b.float64);
    int64_t difference = (int64_t)((uint64_t)a.integer - (uint64_t)b.integer);
    *faults |= ((a.integer ^ b.integer) & (a.integer ^ difference)) < 0 ? FAULT_OVERFLOW : 0;
    return integer_scalar(difference);
}

INLINE scalar multiply(of_type type, scalar a, scalar b, unsigned *faults) {
    if (type == OF_FLOAT32)
        return float32_scalar(a.float32 * b.float32);
    if (type == OF_FLOAT64)
        return float64_scalar(a.float64 * b.float64);
    int128 product = (int128)a.integer * b.integer;
    *faults |= product != (int64_t)product ? FAULT_OVERFLOW : 0;
    return integer_scalar((int64_t)product);
}

INLINE scalar divide(of_type type, scalar a, scalar b, UNUSED unsigned *faults) {
    return type == OF_FLOAT32 ? float32_scalar(a.float32 / b.float32)
                              : float64_scalar(a.float64 / b.float64);
}

INLINE scalar negate(of_type type, scalar a, unsigned *faults) {
    if (type == OF_INT64)
        return subtract(type, integer_scalar(0), a, faults);
    return type == OF_FLOAT32 ? float32_scalar(-a.float32) : float64_scalar(-a.float64);
}

INLINE scalar absolute(of_type type, scalar a, unsigned *faults) {
    if (type == OF_INT64)
        return a.integer < 0 ? negate(type, a, faults) : a;
    return type == OF_FLOAT32 ? float32_scalar(fabsf(a.float32)) : float64_scalar(fabs(a.float64));
}

INLINE scalar square_root(of_type type, scalar a, UNUSED unsigned *faults) {
    return type == OF_FLOAT32 ? float32_scalar(sqrtf(a.float32)) : float64_scalar(sqrt(a.float64));
}

INLINE scalar round_down(of_type type, scalar a, UNUSED unsigned *faults) {
    if (type == OF_INT64)
        return a;
    return type == OF_FLOAT32 ? float32_scalar(floorf(a.float32))
                              : float64_scalar(floor(a.float64));
}

INLINE scalar round_up(of_type type, scalar a, UNUSED unsigned *faults) {
    if (type == OF_INT64)
        return a;
    return type == OF_FLOAT32 ? float32_scalar(ceilf(a.float32)) : float64_scalar(ceil(a.float64));
}

/* Of floats only. */
INLINE scalar fused_multiply_add(of_type type, scalar a, scalar b, scalar c,
                                 UNUSED unsigned *faults) {
    return type == OF_FLOAT32 ? float32_scalar(fmaf(a.float32, b.float32, c.float32))
                              : float64_scalar(fma(a.float64, b.float64, c.float64));
}

/* ---- Bits, tests and choices ---- */

INLINE scalar both_bits(UNUSED of_type type, scalar a, scalar b, UNUSED unsigned *faults) {
    return integer_scalar(a.integer & b.integer);
}

INLINE scalar either_bits(UNUSED of_type type, scalar a, scalar b, UNUSED unsigned *faults) {
    return integer_scalar(a.integer | b.integer);
}

#define COMPARE(type, a, relation, b)                                                              \
    ((type) == OF_FLOAT32   ? (a).float32 relation(b).float32                                      \
     : (type) == OF_FLOAT64 ? (a).float64 relation(b).float64                                      \
                            : (a).integer relation(b).integer)

INLINE scalar less(of_type type, scalar a, scalar b, UNUSED unsigned *faults) {
    return integer_scalar(COMPARE(type, a, <, b));
}

INLINE scalar less_or_equal(of_type type, scalar a, scalar b, UNUSED unsigned *faults) {
    return integer_scalar(COMPARE(type, a, <=, b));
}

INLINE scalar greater(of_type type, scalar a, scalar b, UNUSED unsigned *faults) {
    return integer_scalar(COMPARE(type, a, >, b));
}

INLINE scalar greater_or_equal(of_type type, scalar a, scalar b, UNUSED unsigned *faults) {
    return integer_scalar(COMPARE(type, a, >=, b));
}

INLINE scalar equal(of_type type, scalar a, scalar b, UNUSED unsigned *faults) {
    return integer_scalar(COMPARE(type, a, ==, b));
}

INLINE scalar not_equal(of_type type, scalar a, scalar b, UNUSED unsigned *faults) {
    return integer_scalar(COMPARE(type, a, !=, b));
}

INLINE scalar test_nan(of_type type, scalar a, UNUSED unsigned *faults) {
    return integer_scalar(is_nan(type, a));
}

INLINE scalar test_finite(of_type type, scalar a, UNUSED unsigned *faults) {
    return integer_scalar(type == OF_FLOAT32 ? fabsf(a.float32) <= 0x1.fffffep127F
                                             : type == OF_INT64 || is_finite(a.float64));
}

/* The condition is a bool; the choices have any type. */
INLINE scalar choose(UNUSED of_type type, scalar condition, scalar a, scalar b,
                     UNUSED unsigned *faults) {
    scalar chosen = {condition.integer ? a.integer : b.integer,
                     condition.integer ? a.float32 : b.float32,
                     condition.integer ? a.float64 : b.float64};
    return chosen;
}

/* Equal floats differ at most in the sign of zero, which joining their bits decides. */
INLINE scalar minimum(of_type type, scalar a, scalar b, UNUSED unsigned *faults) {
    uint64_t x = bits_of_scalar(type, a), y = bits_of_scalar(type, b);
    bool first = COMPARE(type, a, <, b) || is_nan(type, a);
    return scalar_of_bits(type, first ? x : COMPARE(type, a, ==, b) ? x | y : y);
}

INLINE scalar maximum(of_type type, scalar a, scalar b, UNUSED unsigned *faults) {
    uint64_t x = bits_of_scalar(type, a), y = bits_of_scalar(type, b);
    bool first = COMPARE(type, a, >, b) || is_nan(type, a);
    return scalar_of_bits(type, first ? x : COMPARE(type, a, ==, b) ? x & y : y);
}

/* ---- Division that floors, as Python's does ---- */

/* 0 and -1 can trap. */
INLINE int64_t usable_divisor(scalar b) {
    return b.integer && b.integer != -1 ? b.integer : 1;
}

/* Every processor divides 32 bits several times as fast as 64. */
INLINE int64_t truncated_quotient(int64_t a, int64_t b) {
    return a == (int32_t)a && b == (int32_t)b ? (int32_t)a / (int32_t)b : a / b;
}

/* What division towards zero leaves over, which is exact. */
INLINE scalar truncated_rest(of_type type, scalar a, scalar b, unsigned *faults) {
    if (type == OF_FLOAT32)
        return float32_scalar(fmodf(a.float32, b.float32));
    if (type == OF_FLOAT64)
        return float64_scalar(fmod(a.float64, b.float64));
    *faults |= b.integer ? 0 : FAULT_DIVISOR;
    int64_t divisor = usable_divisor(b);
    return integer_scalar(a.integer - truncated_quotient(a.integer, divisor) * divisor);
}

/* Whether flooring gives one less than truncating. */
INLINE bool floors_lower(of_type type, scalar rest, scalar b) {
    scalar zero = {0, 0, 0};
    return COMPARE(type, b, <, zero) ? COMPARE(type, rest, >, zero) : COMPARE(type, rest, <, zero);
}

INLINE scalar zero_signed_as(of_type type, scalar value) {
    return scalar_of_bits(type, bits_of_scalar(type, value) & sign_bit(type));
}

INLINE scalar modulo_of_rest(of_type type, scalar rest, scalar b, unsigned *faults) {
    scalar zero = {0, 0, 0};
    if (is_float(type) && COMPARE(type, rest, ==, zero))
        return zero_signed_as(type, b);
    return floors_lower(type, rest, b) ? add(type, rest, b, faults) : rest;
}

INLINE scalar modulo(of_type type, scalar a, scalar b, unsigned *faults) {
    return modulo_of_rest(type, truncated_rest(type, a, b, faults), b, faults);
}

/* For floats, (a - rest) / b is nearly a whole number, and is rounded to one as NumPy does. */
INLINE scalar quotient_of_rest(of_type type, scalar a, scalar rest, scalar b, unsigned *faults) {
    scalar zero = {0, 0, 0}, half = {0, 0.5F, 0.5}, one = {1, 1, 1};
    bool lower = floors_lower(type, rest, b);
    if (type == OF_INT64) {
        int64_t quotient = truncated_quotient(a.integer, usable_divisor(b));
        return b.integer == -1 ? negate(type, a, faults) : integer_scalar(quotient - lower);
    }
    scalar near = divide(type, subtract(type, a, rest, faults), b, faults);
    near = lower ? subtract(type, near, one, faults) : near;
    scalar whole = round_down(type, near, faults), plain = divide(type, a, b, faults);
    if (COMPARE(type, b, ==, zero))
        return plain;
    if (COMPARE(type, near, ==, zero))
        return zero_signed_as(type, plain);
    scalar fraction = subtract(type, near, whole, faults);
    return COMPARE(type, fraction, >, half) ? add(type, whole, one, faults) : whole;
}

INLINE scalar floor_divide(of_type type, scalar a, scalar b, unsigned *faults) {
    return quotient_of_rest(type, a, truncated_rest(type, a, b, faults), b, faults);
}

#endif
