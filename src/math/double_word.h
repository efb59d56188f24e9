/* Numbers held as the sum of two floats, and what else the elementary functions share.
 *
 * Those functions use only operations that IEEE 754 defines to the bit, so every processor gives
 * the same result. Each carries its leading terms exactly and ends in one addition of a small,
 * nearly exact rest. That keeps the error under 1 ulp, so a representable result is exact.
 *
 * Each polynomial minimises the largest relative error of the function that it stands for, over
 * coefficients of its own precision (Sollya's fpminimax). */
#ifndef MATH_DOUBLE_WORD_H
#define MATH_DOUBLE_WORD_H

#include "math/portable.h"

/* high + low, where low is the smaller but may be well above an ulp of high. */
typedef struct {
    float high, low;
} double_word32;

typedef struct {
    double high, low;
} double_word64;

/* a + b, exactly if a is a multiple of b's ulp, as it is when |a| >= |b| (Dekker's FastTwoSum). */
INLINE double_word32 ordered_sum32(float a, float b) {
    float high = a + b;
    double_word32 sum = {high, (a - high) + b};
    return sum;
}

INLINE double_word64 ordered_sum64(double a, double b) {
    double high = a + b;
    double_word64 sum = {high, (a - high) + b};
    return sum;
}

/* a * b + c, to twice the precision if c - high is exact, as it is when |a * b| <= |c| / 2. */
INLINE double_word32 product_plus32(float a, float b, float c) {
    float high = fmaf(a, b, c);
    double_word32 sum = {high, fmaf(a, b, c - high)};
    return sum;
}

INLINE double_word64 product_plus64(double a, double b, double c) {
    double high = fma(a, b, c);
    double_word64 sum = {high, fma(a, b, c - high)};
    return sum;
}

/* a * b, exactly unless it overflows or underflows. */
INLINE double_word32 full_product32(float a, float b) {
    float high = a * b;
    double_word32 product = {high, fmaf(a, b, -high)};
    return product;
}

INLINE double_word64 full_product64(double a, double b) {
    double high = a * b;
    double_word64 product = {high, fma(a, b, -high)};
    return product;
}

/* A Newton step towards 1 / x, which squares the guess's relative error. On a GPU a division has a
 * branch, which keeps neighbouring elements from sharing their constants. */
INLINE double refine_inverse(double x, double guess) {
    return fma(fma(-x, guess, 1), guess, guess);
}

/* Adding one of these rounds a small number to an integer, and leaves that integer in the sum's
 * low bits. A conversion would be slower on a GPU, and undefined for NaN. */
#define ROUNDER32 0x1.8p23F
#define ROUNDER64 0x1.8p52

/* NVRTC has no math.h. */
#define INFINITY32 float_of_bits(0x7f800000)
#define INFINITY64 double_of_bits(0x7ff0000000000000)
#define NAN32 float_of_bits(0x7fc00000)
#define NAN64 double_of_bits(0x7ff8000000000000)

#define LN2_HIGH32 0x1.62e43p-1F
#define LN2_LOW32 (-0x1.05c61p-29F)
#define LN2_HIGH64 0x1.62e42fefa39efp-1
#define LN2_LOW64 0x1.abc9e3b39803fp-56

#endif
