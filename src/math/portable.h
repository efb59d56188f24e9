/* What lets the files of src/math compile both as host C and, under NVRTC, as CUDA C.
 *
 * Their functions take types and forms as ordinary arguments. Callers pass constants and everything
 * is inlined, so each use compiles to the one case that it needs. */
#ifndef MATH_PORTABLE_H
#define MATH_PORTABLE_H

#include "onefold/type.h"

#ifdef __CUDACC_RTC__
typedef signed char int8_t;
typedef short int16_t;
typedef int int32_t;
typedef long int64_t;
typedef unsigned char uint8_t;
typedef unsigned short uint16_t;
typedef unsigned uint32_t;
typedef unsigned long uint64_t;
#define INLINE static __device__ __forceinline__
#define OUT_OF_LINE static __device__ __noinline__
#define TABLE static __device__ const
#define UNROLL _Pragma("unroll")
#define UNROLL_A_LITTLE _Pragma("unroll 4")
#define ROLLED _Pragma("unroll 1")
#define leading_zeros __clzll
#else
#include <math.h>
#include <stdint.h>
#include <string.h>
#define INLINE static inline __attribute__((always_inline))
#define OUT_OF_LINE static __attribute__((noinline, unused))
#define TABLE static const
#define UNROLL
#define UNROLL_A_LITTLE
#define ROLLED
#define leading_zeros __builtin_clzll
#endif

#define UNUSED __attribute__((unused))

typedef __int128_t int128;
typedef __uint128_t uint128;

INLINE uint32_t bits_of_float(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

INLINE uint64_t bits_of_double(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

INLINE float float_of_bits(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

INLINE double double_of_bits(uint64_t bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

INLINE int64_t smaller(int64_t a, int64_t b) {
    return a < b ? a : b;
}

INLINE int64_t larger(int64_t a, int64_t b) {
    return a > b ? a : b;
}

INLINE int64_t divide_up(int64_t count, int64_t group) {
    return count / group + (count % group != 0);
}

#endif
