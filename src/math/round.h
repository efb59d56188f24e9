/* Rounds a long binary number to a float, in integer arithmetic. */
#ifndef MATH_ROUND_H
#define MATH_ROUND_H

#include "math/scalar.h"

/* The float nearest to magnitude * 2^exponent, ties to even. magnitude is not zero. `more` says
 * that bits were cut off below it, and then it must have more bits than the float does. */
INLINE scalar round_binary(of_type type, bool negative, uint128 magnitude, bool more,
                           int exponent) {
    uint64_t high = (uint64_t)(magnitude >> 64);
    int zeros = high ? leading_zeros(high) : 64 + leading_zeros((uint64_t)magnitude);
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
        kept += rest > half || (rest == half && (kept & 1));
        /* kept's leading one, and a carry out of it, add to the exponent field. */
        uint64_t field = (uint64_t)smaller(last_place - lowest_exponent(type), 2047);
        bits = (field << (precision - 1)) + kept;
    }
    if (bits > infinity_bits(type))
        bits = infinity_bits(type);
    return scalar_of_bits(type, bits | (negative ? sign_bit(type) : 0));
}

#endif
