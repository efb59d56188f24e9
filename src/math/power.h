/* x^y, as the exponential of y log |x|. The product's absolute error is the result's relative
 * error, so the logarithm needs about ten bits more than the result. */
#ifndef MATH_POWER_H
#define MATH_POWER_H

#include "math/exponential.h"
#include "math/logarithm.h"

/* log2 x for a float's value x > 0. 2 atanh(u / 2) / ln 2 = u p(u^2) on |u| <= 0.3432, within
 * 2^-37.7. */
INLINE double short_log2(double x) {
    log_split s = split_for_log(x);
    double u = s.f * s.inverse, square = u * u;
    double p = fma(0x1.5ce98af245069p-11, square, 0x1.a58d78ccb357ep-9);
    p = fma(p, square, 0x1.27778008c1bb3p-6);
    p = fma(p, square, 0x1.ec709d12a711ap-4);
    p = fma(p, square, 0x1.71547652bee11p0);
    return fma(p, u, s.k);
}

/* 2^x, or as good as that once rounded to a float. 2^r = 1 + r p(r) on |r| <= 1/2, within
 * 2^-28.9. */
INLINE double short_exp2(double x) {
    double limited = fabs(x) > 160 ? copysign(160.0, x) : x;
    double rounder = ROUNDER64 + 1023, rounded = limited + rounder;
    double r = limited - (rounded - rounder);
    double p = fma(0x1.41fbbba9723fp-13, r, 0x1.5f3e52f1cca1p-10);
    p = fma(p, r, 0x1.3b2d4cf25c7e4p-7);
    p = fma(p, r, 0x1.c6aee88e9826dp-5);
    p = fma(p, r, 0x1.ebfbdc3c2f83p-3);
    p = fma(p, r, 0x1.62e430af2704cp-1);
    return fma(p, r, 1) * double_of_bits(bits_of_double(rounded) << 52);
}

/* Within 0.55 ulp: a double within 2^-28.4 of the result is rounded once. A zero, infinite or NaN
 * operand comes out right through the product, except where that is zero times infinity or NaN. */
INLINE float pow_float32(float x, float y) {
    double size = fabsf(x);
    float result = (float)short_exp2(y * log_or_special64(size, short_log2(size)));
    bool gives_one = (fabsf(x) == 1) | (y == 0); /* || would be a branch on a GPU */
    bool whole = rintf(y) == y, odd = whole & (rintf(0.5F * y) != 0.5F * y);
    bool not_real = (x < 0) & (x > -INFINITY32) & !whole;
    result = copysignf(gives_one ? 1 : result, odd ? x : 1);
    result = not_real ? NAN32 : result;
    return y == 2 ? x * x : result;
}

/* 2 atanh(u / 2) = u + u^3 (c + u^2 p(u^2)) on |u| <= 0.3432, within 2^-73.9. This is the factor of
 * u^3; c, near 1/12, has two words. */
INLINE double_word64 long_log_polynomial(double_word64 square) {
    double p = fma(0x1.ecf17c5458b63p-23, square.high, 0x1.ddf1ba2993ef7p-21);
    p = fma(p, square.high, 0x1.112297834fe8dp-18);
    p = fma(p, square.high, 0x1.3b1353bafcf5p-16);
    p = fma(p, square.high, 0x1.745d187858611p-14);
    p = fma(p, square.high, 0x1.c71c71c4be5b1p-12);
    p = fma(p, square.high, 0x1.24924924939bep-9);
    p = fma(p, square.high, 0x1.999999999998ep-7);
    double_word64 factor = product_plus64(p, square.high, 0x1.5555555555555p-4);
    factor.low += fma(p, square.low, 0x1.59b68b4972935p-58);
    return factor;
}

/* log x for finite x > 0, within 2^-65 of its size, which is mostly p's rounding times u^4.
 * u.low enters through the slope, 1 / (1 - u^2 / 4). */
INLINE double_word64 long_log(double x) {
    log_argument a = reduce_for_log(x);
    double_word64 square = full_product64(a.u.high, a.u.high);
    double_word64 cube = full_product64(square.high, a.u.high);
    double_word64 factor = long_log_polynomial(square), leading = log_leading_terms(a);
    double_word64 sum = product_plus64(cube.high, factor.high, leading.high);
    double slope = fma(fma(0x1p-4, square.high, 0.25), square.high, 1);
    double low = fma(a.u.low, slope, leading.low);
    low = fma(fma(square.low, a.u.high, cube.low), factor.high, low);
    sum.low += fma(cube.high, factor.low, low);
    return sum;
}

/* Within 0.85 ulp: the exponential's 0.67, and 746 times the logarithm's error. A subnormal result
 * is within 0.5 + 0.85 / 2 ulp. */
INLINE double pow_float64(double x, double y) {
    double size = fabs(x);
    double_word64 log_size = long_log(size);
    double_word64 product = full_product64(y, log_or_special64(size, log_size.high));
    double result = exp_of_sum64(product.high, fma(y, log_size.low, product.low));
    bool gives_one = (size == 1) | (y == 0);
    bool whole = rint(y) == y, odd = whole & (rint(0.5 * y) != 0.5 * y);
    bool not_real = (x < 0) & (x > -INFINITY64) & !whole;
    result = copysign(gives_one ? 1 : result, odd ? x : 1);
    result = not_real ? NAN64 : result;
    return y == 2 ? x * x : result;
}

#endif
