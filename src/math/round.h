/* Rounds a long binary number to a float, in integer arithmetic. */
#ifndef MATH_ROUND_H
#define MATH_ROUND_H

#include "math/scalar.h"

INLINE int leading_zeros_128(uint128 value) {
    uint64_t high = (uint64_t)(value >> 64);
    return high ? leading_zeros(high) : 64 + leading_zeros((uint64_t)value);
}

/* The float nearest to magnitude * 2^exponent, ties to even. magnitude is not zero. `more` says
 * that bits were cut off below it, and then it must have more bits than the float does. */
INLINE scalar round_binary(of_type type, bool negative, uint128 magnitude, bool more,
                           int exponent) {
    int zeros = leading_zeros_128(magnitude);
    magnitude <<= zeros;
    uint64_t top = (uint64_t)(magnitude >> 64) | (more || (uint64_t)magnitude != 0);
    exponent += 64 - zeros;

    /* top * 2^exponent, with its highest bit set, rounds as the whole number does. */
    int precision = precision_of(type);
    int last_place = (int)larger(exponent + 64 - precision, lowest_exponent(type));
    int dropped = last_place - exponent;
    uint64_t bits = 0;
    if (dropped <= 64) {
        uint64_t kept = top >> 1 >> (dropped - 1), rest = top << (64 - dropped);
        uint64_t half = (uint64_t)1 << 63;
        kept += (rest | (kept & 1)) > half;
        /* kept's leading one, and a carry out of it, add to the exponent field. */
        uint64_t field = (uint64_t)smaller(last_place - lowest_exponent(type), 2047);
        bits = (field << (precision - 1)) + kept;
    }
    if (bits > infinity_bits(type))
        bits = infinity_bits(type);
    return scalar_of_bits(type, bits | (negative ? sign_bit(type) : 0));
}

/* The same for that number over a positive divisor. With `more`, magnitude's top bit must be set.
 * The quotient keeps over 64 bits, and what is cut off below magnitude cannot change them. */
INLINE scalar round_quotient(of_type type, bool negative, uint128 magnitude, bool more,
                             int exponent, int64_t divisor) {
    int zeros = leading_zeros_128(magnitude);
    uint64_t remainder = 0;
    magnitude <<= zeros;
    ROLLED for (int bit = 0; bit < 128; bit++) {
        remainder = remainder << 1 | (uint64_t)(magnitude >> 127);
        bool fits = remainder >= (uint64_t)divisor;
        remainder -= fits ? divisor : 0;
        magnitude = magnitude << 1 | fits;
    }
    return round_binary(type, negative, magnitude, more || remainder, exponent - zeros);
}

/* The float64 root of that number, after rounding it to 53 bits with no limit on its exponent.
 * magnitude's top bit is set. */
INLINE scalar round_root(uint128 magnitude, bool more, int exponent) {
    int half = (exponent + 127) >> 1; /* scales the number into [1, 4), and its root into [1, 2] */
    double square = round_binary(OF_FLOAT64, false, magnitude, more, exponent - 2 * half).float64;
    double root = sqrt(square), rest = fma(-root, root, square);
    /* A quarter of a place towards the true root keeps a subnormal from being rounded twice. */
    uint64_t quarters = (uint64_t)(root * 0x1p54) + (rest > 0) - (rest < 0);
    return round_binary(OF_FLOAT64, false, quarters, false, half - 54);
}

#endif
