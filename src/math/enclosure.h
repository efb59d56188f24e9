/* A running sum of doubles, held as an interval that surely contains the exact sum.
 *
 * The interval is a single point while no addition has rounded, so exact ties and zeros are
 * decided by it too. Its upper end is -0 only if every term was. */
#ifndef MATH_ENCLOSURE_H
#define MATH_ENCLOSURE_H

#include "math/portable.h"

typedef struct {
    double lower, upper;
} enclosure;

/* Exactly a + b - sum, where sum is a + b rounded to nearest (Knuth's TwoSum). */
INLINE double addition_error(double a, double b, double sum) {
    double b_part = sum - a;
    return (a - (sum - b_part)) + (b - b_part);
}

/* a + b cut to a double, whose last bit is set if that lost anything. Rounding this to two or more
 * bits fewer gives what rounding the exact sum would. */
INLINE double add_to_odd(double a, double b) {
    double sum = a + b, error = addition_error(a, b, sum);
    uint64_t inexact = (error > 0) | (error < 0), bits = bits_of_double(sum);
    return double_of_bits((bits - (inexact & (bits ^ bits_of_double(error)) >> 63)) | inexact);
}

#ifdef __CUDACC__

#define add_down __dadd_rd
#define add_up __dadd_ru

/* sum + a * b, where a double holds that product exactly. */
INLINE enclosure enclose_short_product(enclosure sum, double a, double b) {
    enclosure result = {__fma_rd(a, b, sum.lower), __fma_ru(a, b, sum.upper)};
    return result;
}

/* a * b - part, where subtracting part from the rounded product is exact. */
INLINE enclosure enclose_product_rest(double a, double b, double part) {
    enclosure rest = {__fma_rd(a, b, -part), __fma_ru(a, b, -part)};
    return rest;
}

TABLE uint64_t plus_infinity = 0x7ff0000000000000;

/* Additions make just one NaN of their own, from infinities that may be overflows. They pass on the
 * others, so a sum that is one of those had a NaN among its terms. */
INLINE bool had_nan_term(double sum) {
    if (sum == sum)
        return false;
    double infinity = double_of_bits(*(const volatile uint64_t *)&plus_infinity);
    return bits_of_double(sum) != bits_of_double(infinity + -infinity);
}

#else

#define had_nan_term(sum) false

/* For merging and finishing; a CPU's loops over terms have the hardware round upwards. */
INLINE double add_up(double a, double b) {
    double sum = a + b;
    int64_t step = (int64_t)bits_of_double(sum) < 0 ? -1 : 1;
    return double_of_bits(bits_of_double(sum) + (addition_error(a, b, sum) > 0 ? step : 0));
}

INLINE double add_down(double a, double b) {
    return -add_up(-a, -b);
}

#endif

INLINE enclosure enclose_point(double value) {
    enclosure point = {value, value};
    return point;
}

INLINE enclosure enclose_sum(enclosure a, enclosure b) {
    enclosure sum = {add_down(a.lower, b.lower), add_up(a.upper, b.upper)};
    return sum;
}

/* a / count, rounded up. The residual is a multiple of the quotient's last place, and so exact. */
INLINE double quotient_up(double a, double count) {
    double quotient = a / count;
    int64_t step = a > 0 ? 1 : -1;
    return double_of_bits(bits_of_double(quotient) + (fma(-quotient, count, a) > 0 ? step : 0));
}

INLINE double quotient_down(double a, double count) {
    return -quotient_up(-a, count);
}

#endif
