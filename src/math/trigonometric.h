/* sin and cos, from |x| = k pi/2 + r with k the integer nearest |x| / (pi/2).
 *
 * No float is nearer than 2^-30 to a multiple of pi/2 other than 0, and no double nearer than
 * 2^-61, so r is needed to that many bits more than the type has. */
#ifndef MATH_TRIGONOMETRIC_H
#define MATH_TRIGONOMETRIC_H

#include "math/double_word.h"

/* Only the lowest two bits of k count. r.low is small enough for its square to be ignored. */
typedef struct {
    double_word32 r;
    uint32_t k;
} angle32;

typedef struct {
    double_word64 r;
    uint64_t k;
} angle64;

#define HALF_PI_HIGH64 0x1.921fb54442d18p0
#define HALF_PI_MIDDLE64 0x1.1a62633145c07p-54

/* Whether x is beyond the reduction by three words of pi/2. */
INLINE bool is_huge_angle32(float x) {
    return fabsf(x) >= 0x1p19F;
}

INLINE bool is_huge_angle64(double x) {
    return fabs(x) >= 0x1p40;
}

/* Cody and Waite's reduction, for x >= 0. The first difference is exact, being a multiple of 2^-24
 * under 1; the second is held in two words; only the rest, under 2^-29, is rounded. */
INLINE angle32 reduce_angle32(float x) {
    float rounded = fmaf(x, 0x1.45f306p-1F, ROUNDER32), k = rounded - ROUNDER32;
    double_word32 middle = full_product32(k, 0x1.777a5cp-25F);
    double_word32 r = ordered_sum32(fmaf(k, -0x1.921fb6p0F, x), middle.high);
    angle32 angle = {{r.high, r.low + fmaf(k, 0x1.ee59dap-50F, middle.low)},
                     bits_of_float(rounded)};
    return angle;
}

/* Likewise; the rest is under 2^-66. */
INLINE angle64 reduce_angle64(double x) {
    double rounded = fma(x, 0x1.45f306dc9c883p-1, ROUNDER64), k = rounded - ROUNDER64;
    double_word64 middle = full_product64(k, -HALF_PI_MIDDLE64);
    double_word64 r = ordered_sum64(fma(k, -HALF_PI_HIGH64, x), middle.high);
    angle64 angle = {{r.high, r.low + fma(k, 0x1.f1976b7ed8fbcp-110, middle.low)},
                     bits_of_double(rounded)};
    return angle;
}

/* 2/pi in binary, from 64 places before the point. */
TABLE uint64_t two_over_pi_words[] = {
    0x0000000000000000, 0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041,
    0xfe5163abdebbc561, 0xb7246e3a424dd2e0, 0x06492eea09d1921c, 0xfe1deb1cb129a73e,
    0xe88235f52ebb4484, 0xe99c7026b45f7e41, 0x3991d639835339f4, 0x9c845f8bbdf9283b,
    0x1ff897ffde05980f, 0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, 0x4f463f669e5fea2d,
    0x7527bac7ebe5f17b, 0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b6bab};

/* The 64 bits of that table that follow the first `skipped`. */
INLINE uint64_t two_over_pi_bits(uint32_t skipped) {
    const uint64_t *words = two_over_pi_words + skipped / 64;
    return words[0] << skipped % 64 | words[1] >> 1 >> (63 - skipped % 64);
}

/* Payne and Hanek's reduction, for x >= 1. With x = m 2^e and m an integer, bits of 2/pi worth
 * 2^(2-e) or more add whole turns, and those after the next 192 add under 2^-137 quarter turns. */
OUT_OF_LINE angle64 reduce_huge_angle64(double x) {
    uint64_t m = (bits_of_double(x) & 0xfffffffffffff) | 0x10000000000000;
    uint32_t skipped = (uint32_t)(bits_of_double(x) >> 52) - 1075 + 62;
    /* In units of 2^-126 quarter turns. The added half makes truncation round to nearest. */
    uint128 turns = ((uint128)m * two_over_pi_bits(skipped + 128) >> 64) +
                    (uint128)m * two_over_pi_bits(skipped + 64) +
                    ((uint128)(m * two_over_pi_bits(skipped) + 0x2000000000000000) << 64);
    uint64_t upper = (uint64_t)(turns >> 64), lower = (uint64_t)turns;
    double first = fma((double)(int64_t)(upper << 2 >> 11), 0x1p-53, -0.5);
    double second = (double)(int64_t)((upper & 0x1ff) << 44 | lower >> 20) * 0x1p-106;
    double_word64 fraction = ordered_sum64(first, second);
    fraction.low = fma((double)(int32_t)(lower & 0xfffff), 0x1p-126, fraction.low);
    angle64 angle = {full_product64(fraction.high, HALF_PI_HIGH64), upper >> 62};
    angle.r.low += fma(fraction.low, HALF_PI_HIGH64, fraction.high * HALF_PI_MIDDLE64);
    angle.r.high += x - x; /* NaN for infinity. NOLINT(misc-redundant-expression) */
    return angle;
}

OUT_OF_LINE angle32 reduce_huge_angle32(float x) {
    angle64 wide = reduce_huge_angle64(x);
    float high = (float)wide.r.high;
    angle32 angle = {{high, (float)(wide.r.high - high + wide.r.low)}, (uint32_t)wide.k};
    return angle;
}

/* sin(k pi/2 + r). On |r| <= 0.83, sin r = r + r^3 s(r^2) and cos r = 1 - r^2 / 2 + r^4 c(r^2),
 * both within 2^-32. The terms before s and c are held exactly. r^3 s is up to an eighth of the
 * sine and takes four roundings, which sets the bound: 0.8 ulp. */
INLINE float sine_of_angle32(double_word32 r, uint32_t k) {
    float square = r.high * r.high;
    float s = fmaf(0x1.748a12p-19F, square, -0x1.a03c7p-13F);
    s = fmaf(s, square, 0x1.11115ap-7F);
    s = fmaf(s, square, -0x1.555556p-3F);
    float c = fmaf(0x1.993c9ep-16F, square, -0x1.6c09c2p-10F);
    c = fmaf(c, square, 0x1.555546p-5F);
    double_word32 parabola = product_plus32(-0.5F * r.high, r.high, 1);
    float even = r.high + fmaf(square * r.high, s, r.low * parabola.high);
    float odd = parabola.high + fmaf(square * square, c, fmaf(-r.low, even, parabola.low));
    return float_of_bits(bits_of_float(k & 1 ? odd : even) ^ k >> 1 << 31);
}

/* Likewise on |r| <= 0.786, with the sine within 2^-57.8 and the cosine within 2^-63.9. */
INLINE double sine_of_angle64(double_word64 r, uint64_t k) {
    double square = r.high * r.high;
    double s = fma(0x1.5d8d6e1091e0bp-33, square, -0x1.ae5e52092adc7p-26);
    s = fma(s, square, 0x1.71de355c5f14p-19);
    s = fma(s, square, -0x1.a01a019befb93p-13);
    s = fma(s, square, 0x1.111111110f751p-7);
    s = fma(s, square, -0x1.5555555555548p-3);
    double c = fma(-0x1.8fa5c165deabdp-37, square, 0x1.1ee9da88f4795p-29);
    c = fma(c, square, -0x1.27e4f7f008783p-22);
    c = fma(c, square, 0x1.a01a019c8d949p-16);
    c = fma(c, square, -0x1.6c16c16c1500cp-10);
    c = fma(c, square, 0x1.555555555554bp-5);
    double_word64 parabola = product_plus64(-0.5 * r.high, r.high, 1);
    double even = r.high + fma(square * r.high, s, r.low * parabola.high);
    double odd = parabola.high + fma(square * square, c, fma(-r.low, even, parabola.low));
    return double_of_bits(bits_of_double(k & 1 ? odd : even) ^ k >> 1 << 63);
}

/* cos x or sin x, where `huge` is is_huge_angle32(x). A loop that knows it to be false for all its
 * elements has no branch left, and vectorises. */
INLINE float sinusoid32(float x, bool is_cosine, bool huge) {
    angle32 angle = huge ? reduce_huge_angle32(fabsf(x)) : reduce_angle32(fabsf(x));
    uint32_t quarters = is_cosine ? 1 : bits_of_float(x) >> 31 << 1;
    return sine_of_angle32(angle.r, angle.k + quarters);
}

INLINE double sinusoid64(double x, bool is_cosine, bool huge) {
    angle64 angle = huge ? reduce_huge_angle64(fabs(x)) : reduce_angle64(fabs(x));
    uint64_t quarters = is_cosine ? 1 : bits_of_double(x) >> 63 << 1;
    return sine_of_angle64(angle.r, angle.k + quarters);
}

INLINE float sin_float32(float x) {
    return sinusoid32(x, false, is_huge_angle32(x));
}

INLINE float cos_float32(float x) {
    return sinusoid32(x, true, is_huge_angle32(x));
}

INLINE double sin_float64(double x) {
    return sinusoid64(x, false, is_huge_angle64(x));
}

INLINE double cos_float64(double x) {
    return sinusoid64(x, true, is_huge_angle64(x));
}

#endif
