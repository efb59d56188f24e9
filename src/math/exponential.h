/* exp and tanh, from e^x = 2^k e^r with k the integer nearest x / ln 2. */
#ifndef MATH_EXPONENTIAL_H
#define MATH_EXPONENTIAL_H

#include "math/double_word.h"

/* 2^k (high + low), with the sum between 0.7 and 1.42. The low bits of `exponent` hold k plus twice
 * the type's exponent bias, which is positive even where 2^k underflows. */
typedef struct {
    float high, low;
    uint32_t exponent;
} scaled_word32;

typedef struct {
    double high, low;
    uint64_t exponent;
} scaled_word64;

/* e^r - 1 = r + r^2 p(r) on |r| <= 0.3467, within 2^-30.9. */
INLINE float exp_polynomial32(float r) {
    float p = fmaf(0x1.9e0c28p-13F, r, 0x1.6d4372p-10F);
    p = fmaf(p, r, 0x1.111306p-7F);
    p = fmaf(p, r, 0x1.5554fp-5F);
    p = fmaf(p, r, 0x1.555554p-3F);
    return fmaf(p, r, 0.5F);
}

/* The same, within 2^-61.5. */
INLINE double exp_polynomial64(double r) {
    double p = fma(0x1.1f1a36b0a9e8ap-29, r, 0x1.af5f2c464c9c2p-26);
    p = fma(p, r, 0x1.27e51339881a6p-22);
    p = fma(p, r, 0x1.71ddf80f86bfep-19);
    p = fma(p, r, 0x1.a01a018e0f1d8p-16);
    p = fma(p, r, 0x1.a01a01b0036d9p-13);
    p = fma(p, r, 0x1.6c16c16c1aafep-10);
    p = fma(p, r, 0x1.111111110f655p-7);
    p = fma(p, r, 0x1.555555555554dp-5);
    p = fma(p, r, 0x1.5555555555559p-3);
    return fma(p, r, 0.5);
}

/* e^x for |x| <= 104. x - k LN2_HIGH is exact, since it is under 1/2 and, unless k is 0, a multiple
 * of 2^-25. 1 + r is exact too, which leaves three roundings in r^2 p(r) < 0.07: 0.17 ulp. */
INLINE scaled_word32 exp_unrounded32(float x) {
    float rounder = ROUNDER32 + 2 * 127;
    float rounded = fmaf(x, 0x1.715476p0F, rounder), k = rounded - rounder;
    double_word32 r = product_plus32(k, -LN2_LOW32, fmaf(k, -LN2_HIGH32, x));
    double_word32 linear = ordered_sum32(1, r.high);
    float low = fmaf(r.low, linear.high, linear.low);
    low = fmaf(r.high * r.high, exp_polynomial32(r.high), low);
    scaled_word32 result = {linear.high, low, bits_of_float(rounded)};
    return result;
}

/* Likewise e^(x + rest), for |x| <= 746 and |rest| < 2^-30. */
INLINE scaled_word64 exp_unrounded64(double x, double rest) {
    double rounder = ROUNDER64 + 2 * 1023;
    double rounded = fma(x, 0x1.71547652b82fep0, rounder), k = rounded - rounder;
    double_word64 r = ordered_sum64(fma(k, -LN2_HIGH64, x), fma(k, -LN2_LOW64, rest));
    double_word64 linear = ordered_sum64(1, r.high);
    double low = fma(r.low, linear.high, linear.low);
    low = fma(r.high * r.high, exp_polynomial64(r.high), low);
    scaled_word64 result = {linear.high, low, bits_of_double(rounded)};
    return result;
}

/* Within 0.67 ulp. 2^k is applied as two normal factors, so only the last product can round: a
 * subnormal result is within 0.5 + 0.67 / 2 ulp. */
INLINE float exp_float32(float x) {
    scaled_word32 e = exp_unrounded32(fabsf(x) > 104 ? copysignf(104, x) : x);
    uint32_t half = e.exponent >> 1 << 23;
    return (e.high + e.low) * float_of_bits(half) * float_of_bits((e.exponent << 23) - half);
}

/* e^(x + rest), with the same bounds. Where x is out of range, rest may be anything. */
INLINE double exp_of_sum64(double x, double rest) {
    bool beyond = fabs(x) > 746;
    scaled_word64 e = exp_unrounded64(beyond ? copysign(746.0, x) : x, beyond ? 0 : rest);
    uint64_t half = e.exponent >> 1 << 52;
    return (e.high + e.low) * double_of_bits(half) * double_of_bits((e.exponent << 52) - half);
}

INLINE double exp_float64(double x) {
    return exp_of_sum64(x, 0);
}

/* 1 / d on [1, 2]: a cubic within 2^-9.1, and Newton steps to 2^-18 and 2^-36. */
INLINE float tanh_inverse32(float d) {
    float p = fmaf(-0x1.c65256p-3F, d, 0x1.54bdcap0F);
    p = fmaf(p, d, -0x1.783c44p1F);
    p = fmaf(p, d, 0x1.6a09bap1F);
    return fmaf(fmaf(-d, p, 1), p, p);
}

INLINE double tanh_inverse64(double d) {
    double p = fma(-0x1.c65256p-3, d, 0x1.54bdcap0);
    p = fma(p, d, -0x1.783c44p1);
    p = fma(p, d, 0x1.6a09bap1);
    return refine_inverse(d, refine_inverse(d, p));
}

/* tanh |x| = (2 - d) / d, where d = 1 + e^(-2|x|) is held in two words. 2 - d.high is exact, and
 * the quotient is corrected by its residual, so besides the last rounding only the exponential's
 * error counts. It weighs most near |x| = 1/8, a third of an ulp: within 0.85 ulp in all.
 * Below 2^-12, x itself is within 1/3 ulp. From 10 on, the result rounds to 1. */
INLINE float tanh_float32(float x) {
    float size = fabsf(x);
    scaled_word32 e = exp_unrounded32(-2 * (size > 10 ? 10 : size));
    float scale = float_of_bits((e.exponent - 127) << 23);
    float high = fmaf(scale, e.high + e.low, 1);
    float low = fmaf(scale, e.low, fmaf(scale, e.high, 1 - high));
    float inverse = tanh_inverse32(high), quotient = (2 - high) * inverse;
    float residual = fmaf(-low, 1 + quotient, fmaf(-quotient, high, 2 - high));
    return copysignf(size < 0x1p-12F ? size : fmaf(residual, inverse, quotient), x);
}

INLINE double tanh_float64(double x) {
    double size = fabs(x);
    scaled_word64 e = exp_unrounded64(-2 * (size > 20 ? 20 : size), 0);
    double scale = double_of_bits((e.exponent - 1023) << 52);
    double high = fma(scale, e.high + e.low, 1);
    double low = fma(scale, e.low, fma(scale, e.high, 1 - high));
    double inverse = tanh_inverse64(high), quotient = (2 - high) * inverse;
    double residual = fma(-low, 1 + quotient, fma(-quotient, high, 2 - high));
    return copysign(size < 0x1p-27 ? size : fma(residual, inverse, quotient), x);
}

#endif
