/* A running sum of doubles, held as an interval that surely contains the exact sum.
 *
 * The interval is a single point while no addition has rounded, so exact ties and zeros are
 * decided by it too. A point at zero is -0 only if every term was. This is the one place where the
 * two kinds of processor differ: a GPU rounds any instruction up or down at no cost, and a CPU
 * has to measure its rounding errors. */
#ifndef MATH_ENCLOSURE_H
#define MATH_ENCLOSURE_H

#include "math/portable.h"

/* GPU: the lower and upper ends. CPU: the middle and the radius. */
typedef struct {
    double first, second;
} enclosure;

/* Exactly a + b - sum, where sum is a + b rounded to nearest (Knuth's TwoSum). */
INLINE double addition_error(double a, double b, double sum) {
    double b_part = sum - a;
    return (a - (sum - b_part)) + (b - b_part);
}

#ifdef __CUDACC__

#define add_down __dadd_rd
#define add_up __dadd_ru

INLINE enclosure enclose_point(double value) {
    enclosure point = {value, value};
    return point;
}

INLINE enclosure enclose_sum(enclosure a, enclosure b) {
    enclosure sum = {add_down(a.first, b.first), add_up(a.second, b.second)};
    return sum;
}

/* sum + a * b, where a double holds that product exactly. */
INLINE enclosure enclose_short_product(enclosure sum, double a, double b) {
    enclosure result = {__fma_rd(a, b, sum.first), __fma_ru(a, b, sum.second)};
    return result;
}

/* a * b - part, where subtracting part from the rounded product is exact. */
INLINE enclosure enclose_product_rest(double a, double b, double part) {
    enclosure rest = {__fma_rd(a, b, -part), __fma_ru(a, b, -part)};
    return rest;
}

INLINE double lower_end(enclosure sum) {
    return sum.first;
}

INLINE double upper_end(enclosure sum) {
    return sum.second;
}

#else

INLINE double add_up(double a, double b) {
    double sum = a + b;
    if (!(addition_error(a, b, sum) > 0))
        return sum;
    return double_of_bits(bits_of_double(sum) + (sum > 0 ? 1 : ~(uint64_t)0));
}

INLINE double add_down(double a, double b) {
    return -add_up(-a, -b);
}

/* Compilers can drop the addition of this zero, though not of the other. */
INLINE enclosure enclose_point(double value) {
    return (enclosure){value, -0.0};
}

INLINE enclosure enclose_sum(enclosure a, enclosure b) {
    double middle = a.first + b.first;
    return (enclosure){middle,
                       a.second + (b.second + fabs(addition_error(a.first, b.first, middle)))};
}

INLINE enclosure enclose_short_product(enclosure sum, double a, double b) {
    return enclose_sum(sum, enclose_point(a * b));
}

/* The fused operation gives the product's error exactly unless that error underflows, which takes
 * a product under 2^-969; then it is off by less than the smallest subnormal. */
INLINE enclosure enclose_product_rest(double a, double b, double part) {
    double product = a * b;
    bool tiny = (fabs(product) < 0x1p-968) & (a != 0) & (b != 0);
    return enclose_sum(enclose_point(product - part),
                       (enclosure){fma(a, b, -product), tiny ? 0x1p-1074 : 0});
}

/* The radius is itself a rounded sum of magnitudes. Each addition on the way loses at most 2^-53
 * of it, so doubling covers any chain shorter than 2^52. An infinite middle has a NaN radius. */
INLINE double reach(enclosure sum) {
    return isfinite(sum.first) ? 2 * sum.second : 0;
}

INLINE double lower_end(enclosure sum) {
    return add_down(sum.first, -reach(sum));
}

INLINE double upper_end(enclosure sum) {
    return reach(sum) == 0 ? sum.first : add_up(sum.first, reach(sum));
}

#endif

/* a / count, rounded up. The residual is a multiple of the quotient's last place, and so exact. */
INLINE double quotient_up(double a, double count) {
    double quotient = a / count;
    if (!(fma(-quotient, count, a) > 0))
        return quotient;
    return double_of_bits(bits_of_double(quotient) + (a > 0 ? 1 : ~(uint64_t)0));
}

INLINE double quotient_down(double a, double count) {
    return -quotient_up(-a, count);
}

#endif
