/* What the kernels need of vectors beyond C's operators, under the same names for each instruction
 * set. The portable one is NEON or SSE2.
 *
 * The functions named `up` round upwards, between start_rounding_up and stop_rounding_up. AVX-512
 * can ask that of each instruction. Elsewhere the mode changes, and C's operators round up too. */
#ifndef CPU_KERNELS_VECTOR_H
#define CPU_KERNELS_VECTOR_H

#include "cpu/environment.h"

#if defined(__aarch64__)
#include <arm_neon.h>
#else
#include <immintrin.h>
#endif

#if defined(__AVX512DQ__)
#define VECTOR_BYTES 64
#define X86(name) _mm512_##name
#elif defined(__AVX2__) && defined(__FMA__)
#define VECTOR_BYTES 32
#define X86(name) _mm256_##name
#else
#define VECTOR_BYTES 16
#define X86(name) _mm_##name
#endif

enum { LANES = VECTOR_BYTES / 8, PIECE_BYTES = 16, PIECES = VECTOR_BYTES / PIECE_BYTES };
typedef double doubles __attribute__((vector_size(VECTOR_BYTES)));
typedef long long words __attribute__((vector_size(VECTOR_BYTES)));
typedef uint64_t unsigned_words __attribute__((vector_size(VECTOR_BYTES)));
typedef long long piece __attribute__((vector_size(PIECE_BYTES)));

INLINE doubles spread(double value) {
    return (doubles)((words){} + (long long)bits_of_double(value));
}

INLINE doubles load_doubles(const void *from) {
    doubles values;
    memcpy(&values, from, sizeof values);
    return values;
}

INLINE piece load_piece(const void *from) {
    piece bytes;
    memcpy(&bytes, from, sizeof bytes);
    return bytes;
}

INLINE doubles magnitudes(doubles values) {
    return (doubles)((words)values & INT64_MAX);
}

INLINE doubles signs(doubles values) {
    return (doubles)((words)values & INT64_MIN);
}

/* Anything, where one is NaN. */
INLINE doubles larger_of(doubles a, doubles b) {
#if defined(__aarch64__)
    return vmaxq_f64(a, b);
#else
    return X86(max_pd)(a, b);
#endif
}

/* Of numbers from 0 to INT32_MAX. */
INLINE words short_products(words a, int b) {
#if defined(__aarch64__)
    return (words)vmull_n_u32(vmovn_u64((uint64x2_t)a), b);
#else
    return X86(mul_epu32)(a, (words){} + b);
#endif
}

/* Of a comparison's result. */
INLINE bool any_lane(words mask) {
#if defined(__aarch64__)
    return mask[0] | mask[1];
#elif VECTOR_BYTES == 64
    return _mm512_movepi64_mask(mask);
#else
    return X86(movemask_pd)((doubles)mask);
#endif
}

#if VECTOR_BYTES == 64

#define ROUNDS_BY_MODE false
#define UP (_MM_FROUND_TO_POS_INF | _MM_FROUND_NO_EXC)

INLINE doubles add_up_all(doubles a, doubles b) {
    return _mm512_add_round_pd(a, b, UP);
}

INLINE doubles subtract_up_all(doubles a, doubles b) {
    return _mm512_sub_round_pd(a, b, UP);
}

/* c + a b and c - a b, rounded once. */
INLINE doubles add_product_up(doubles c, doubles a, doubles b) {
    return _mm512_fmadd_round_pd(a, b, c, UP);
}

INLINE doubles subtract_product_up(doubles c, doubles a, doubles b) {
    return _mm512_fnmadd_round_pd(a, b, c, UP);
}

/* The larger of a magnitude and that of x. */
INLINE doubles grow_to(doubles magnitude, doubles x) {
    return _mm512_range_pd(magnitude, x, 11);
}

/* Like those named `up`, this leaves the inexact flag alone, so the flag can watch the others. */
INLINE doubles add_quietly(doubles a, doubles b) {
    return _mm512_add_round_pd(a, b, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
}

INLINE void clear_inexact() {
    restore_modes((float_modes){.control = _mm_getcsr() & ~_MM_EXCEPT_INEXACT});
}

/* Whether anything has rounded since then, up to the making of these two. */
INLINE bool was_inexact(doubles a, doubles b) {
    uint32_t word;
    __asm__ volatile("stmxcsr %0" : "=m"(word) : "v"(a), "v"(b));
    return word & _MM_EXCEPT_INEXACT;
}

INLINE doubles load_floats(const void *from) {
    return _mm512_cvtps_pd(_mm256_loadu_ps(from));
}

/* The first `count` values, and then +0. */
INLINE doubles load_first(int size, const void *from, int count) {
    __mmask8 mask = (1U << count) - 1;
    return size == 4 ? _mm512_cvtps_pd(_mm256_maskz_loadu_ps(mask, from))
                     : _mm512_maskz_loadu_pd(mask, from);
}

/* Exchanges lanes that are `distance` apart. */
INLINE doubles swap_lanes(doubles x, int distance) {
    return distance == 4   ? __builtin_shufflevector(x, x, 4, 5, 6, 7, 0, 1, 2, 3)
           : distance == 2 ? __builtin_shufflevector(x, x, 2, 3, 0, 1, 6, 7, 4, 5)
                           : __builtin_shufflevector(x, x, 1, 0, 3, 2, 5, 4, 7, 6);
}

INLINE words load_pieces(const char *from, int64_t apart) {
    words all = _mm512_castsi128_si512(load_piece(from));
    all = _mm512_inserti32x4(all, load_piece(from + apart), 1);
    all = _mm512_inserti32x4(all, load_piece(from + 2 * apart), 2);
    return _mm512_inserti32x4(all, load_piece(from + 3 * apart), 3);
}

#define LANE_NUMBERS ((words){0, 1, 2, 3, 4, 5, 6, 7})

#else

#define ROUNDS_BY_MODE true

INLINE doubles add_up_all(doubles a, doubles b) {
    return a + b;
}

/* AMD's processors have multipliers beside their adders, which would otherwise stand idle. */
INLINE doubles subtract_up_all(doubles a, doubles b) {
#if VECTOR_BYTES == 32
    doubles one = spread(1);
    __asm__("" : "+x"(one));
    return _mm256_fnmadd_pd(b, one, a);
#else
    return a - b;
#endif
}

INLINE doubles add_product_up(doubles c, doubles a, doubles b) {
#if defined(__aarch64__)
    return vfmaq_f64(c, a, b);
#elif defined(__FMA__)
    return X86(fmadd_pd)(a, b, c);
#else
    return (doubles){fma(a[0], b[0], c[0]), fma(a[1], b[1], c[1])};
#endif
}

INLINE doubles subtract_product_up(doubles c, doubles a, doubles b) {
    return add_product_up(c, -a, b);
}

INLINE doubles grow_to(doubles magnitude, doubles x) {
    return larger_of(magnitude, magnitudes(x));
}

/* Here every addition sets the flag, so it tells nothing. */
#define add_quietly add_up_all
#define clear_inexact()
#define was_inexact(a, b) true

#endif
#if VECTOR_BYTES == 32

#define LANE_NUMBERS ((words){0, 1, 2, 3})

INLINE doubles load_floats(const void *from) {
    return _mm256_cvtps_pd(_mm_loadu_ps(from));
}

INLINE doubles load_first(int size, const void *from, int count) {
    __m128i narrow = _mm_cmpgt_epi32(_mm_set1_epi32(count), _mm_setr_epi32(0, 1, 2, 3));
    return size == 4 ? _mm256_cvtps_pd(_mm_maskload_ps(from, narrow))
                     : _mm256_maskload_pd(from, (words)(LANE_NUMBERS < count));
}

INLINE doubles swap_lanes(doubles x, int distance) {
    return distance == 2 ? __builtin_shufflevector(x, x, 2, 3, 0, 1)
                         : __builtin_shufflevector(x, x, 1, 0, 3, 2);
}

INLINE words load_pieces(const char *from, int64_t apart) {
    return _mm256_set_m128i(load_piece(from + apart), load_piece(from));
}

#elif VECTOR_BYTES == 16

#define LANE_NUMBERS ((words){0, 1})

INLINE doubles load_floats(const void *from) {
#if defined(__aarch64__)
    return vcvt_f64_f32(vld1_f32(from));
#else
    return _mm_cvtps_pd(_mm_castsi128_ps(_mm_loadu_si64(from)));
#endif
}

INLINE doubles load_first(int size, const void *from, int count) {
    doubles values = {};
    for (int i = 0; i < LANES; i++)
        if (i < count)
            values[i] = size == 4 ? ((const float *)from)[i] : ((const double *)from)[i];
    return values;
}

INLINE doubles swap_lanes(doubles x, int) {
    return __builtin_shufflevector(x, x, 1, 0);
}

INLINE words load_pieces(const char *from, int64_t) {
    return load_piece(from);
}

#endif

/* Floats or doubles, of which there may be too few to fill the lanes. */
INLINE doubles load_some(int size, const void *from, int count) {
    return count < LANES ? load_first(size, from, count)
           : size == 4   ? load_floats(from)
                         : load_doubles(from);
}

/* Within each piece: the elements of a's and b's lower or upper halves, by turns. */
INLINE words interleave(int size, words a, words b, bool upper) {
#if defined(__aarch64__)
#define INTERLEAVED(bits, lanes)                                                                   \
    (words)(upper ? vzip2q_u##bits((uint##bits##x##lanes##_t)a, (uint##bits##x##lanes##_t)b)       \
                  : vzip1q_u##bits((uint##bits##x##lanes##_t)a, (uint##bits##x##lanes##_t)b))
#else
#define INTERLEAVED(bits, lanes)                                                                   \
    (upper ? X86(unpackhi_epi##bits)(a, b) : X86(unpacklo_epi##bits)(a, b))
#endif
    switch (size) {
    case 1: return INTERLEAVED(8, 16);
    case 2: return INTERLEAVED(16, 8);
    case 4: return INTERLEAVED(32, 4);
    default: return INTERLEAVED(64, 2);
    }
}

INLINE float_modes start_rounding_up() {
    return ROUNDS_BY_MODE ? enter_modes(ROUND_UP) : (float_modes){};
}

INLINE void stop_rounding_up(float_modes before) {
    if (ROUNDS_BY_MODE)
        restore_modes(before);
}

#endif
