/* The natural logarithm, from x = 2^k (1 + f) with 1 + f between the roots of 1/2 and 2. */
#ifndef MATH_LOGARITHM_H
#define MATH_LOGARITHM_H

#include "math/double_word.h"

/* The logarithm of an x that is zero, negative, infinite or NaN; otherwise `ordinary`. */
INLINE float log_or_special32(float x, float ordinary) {
    float positive = x < INFINITY32 ? ordinary : x;
    return x > 0 ? positive : x == 0 ? -INFINITY32 : NAN32;
}

INLINE double log_or_special64(double x, double ordinary) {
    double positive = x < INFINITY64 ? ordinary : x;
    return x > 0 ? positive : x == 0 ? -INFINITY64 : NAN64;
}

/* log(1 + f) = f + f^2 p(f) on [-0.2929, 0.4143], within 2^-27.8. */
INLINE float log_polynomial32(float f) {
    float p = fmaf(-0x1.38378cp-4F, f, 0x1.085d96p-3F);
    p = fmaf(p, f, -0x1.0f40c2p-3F);
    p = fmaf(p, f, 0x1.226e72p-3F);
    p = fmaf(p, f, -0x1.5425bap-3F);
    p = fmaf(p, f, 0x1.99a416p-3F);
    p = fmaf(p, f, -0x1.000432p-2F);
    p = fmaf(p, f, 0x1.55555p-2F);
    return fmaf(p, f, -0x1.fffff8p-2F);
}

/* Within 0.92 ulp: k LN2_HIGH + f is held exactly, and f^2 p(f), which is about a fifth of the
 * result, takes three roundings. */
INLINE float log_float32(float x) {
    bool subnormal = x < 0x1p-126F;
    uint32_t root_half = 0x3f3504f3;
    uint32_t bits = bits_of_float(x * (subnormal ? 0x1p23F : 1)) + (0x3f800000 - root_half);
    float k = float_of_bits(bits_of_float(ROUNDER32) + (bits >> 23)) -
              (subnormal ? ROUNDER32 + 127 + 23 : ROUNDER32 + 127);
    float f = float_of_bits((bits & 0x7fffff) + root_half) - 1;
    float high = fmaf(k, LN2_HIGH32, f);
    float low = fmaf(k, LN2_LOW32, fmaf(k, LN2_HIGH32, -high) + f);
    return log_or_special32(x, high + fmaf(f * f, log_polynomial32(f), low));
}

/* x = 2^k (1 + f), and 1 / (1 + f / 2) within 2^-38.3. */
typedef struct {
    double k, f, inverse;
} log_split;

/* For a normal x > 0. The inverse starts from a quadratic on [0.8535, 1.2072], within 2^-9.59. */
INLINE log_split split_for_log(double x) {
    uint64_t root_half = 0x3fe6a09e00000000;
    uint64_t bits = bits_of_double(x) + (0x3ff0000000000000 - root_half);
    double k = double_of_bits(bits_of_double(ROUNDER64) + (bits >> 52)) - (ROUNDER64 + 1023);
    double f = double_of_bits((bits & 0xfffffffffffff) + root_half) - 1, d = fma(0.5, f, 1);
    double guess = fma(fma(0x1.dea2p-1, d, -0x1.71ep1), d, 0x1.7a4c8p1);
    log_split split = {k, f, refine_inverse(d, refine_inverse(d, guess))};
    return split;
}

/* log x = k ln 2 + 2 atanh(u / 2), with u = f / (1 + f / 2). That series is odd and |u| <= 0.3432,
 * so it needs a third as many terms as the one in f. */
typedef struct {
    double k;
    double_word64 u;
} log_argument;

/* For finite x > 0. The residual f - rough (1 + f / 2) is rounded once, since f - rough is exact.
 * Correcting by it leaves u within 2^-76. */
INLINE log_argument reduce_for_log(double x) {
    bool subnormal = x < 0x1p-1022;
    log_split s = split_for_log(x * (subnormal ? 0x1p52 : 1));
    double rough = s.f * s.inverse, residual = fma(-0.5 * s.f, rough, s.f - rough);
    log_argument reduced = {s.k - (subnormal ? 52 : 0), product_plus64(residual, s.inverse, rough)};
    return reduced;
}

/* k ln 2 + u.high. Unless k is 0, k LN2_HIGH - high is a multiple of 2^-54 under 1/2, so exact. */
INLINE double_word64 log_leading_terms(log_argument a) {
    double high = fma(a.k, LN2_HIGH64, a.u.high);
    double_word64 sum = {high, fma(a.k, LN2_LOW64, fma(a.k, LN2_HIGH64, -high) + a.u.high)};
    return sum;
}

/* 2 atanh(u / 2) = u + u^3 p(u^2) on |u| <= 0.3432, within 2^-59.5. */
INLINE double log_polynomial64(double square) {
    double p = fma(0x1.2f041b8e6ae61p-18, square, 0x1.39a1e2daf37a5p-16);
    p = fma(p, square, 0x1.74663d04574f6p-14);
    p = fma(p, square, 0x1.c71c5214811cdp-12);
    p = fma(p, square, 0x1.24924941e0829p-9);
    p = fma(p, square, 0x1.999999997ff2bp-7);
    return fma(p, square, 0x1.5555555555592p-4);
}

/* Within 0.6 ulp: the leading terms are exact, and the rest is a hundredth of the result. */
INLINE double log_float64(double x) {
    log_argument a = reduce_for_log(x);
    double_word64 sum = log_leading_terms(a);
    double square = a.u.high * a.u.high;
    double low = fma(square * a.u.high, log_polynomial64(square), sum.low + a.u.low);
    return log_or_special64(x, sum.high + low);
}

#endif
