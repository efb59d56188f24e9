/* Conversions between element types. Each rounds at most once. */
#ifndef MATH_CONVERT_H
#define MATH_CONVERT_H

#include "math/round.h"

/* What went wrong with an integer. Functions add these to a mask and carry on. */
enum {
    FAULT_OVERFLOW = 1, /* arithmetic left int64 */
    FAULT_RANGE = 2,    /* a value does not fit the type that it is converted to */
    FAULT_UINT64 = 4,   /* a uint64 above INT64_MAX went to a signed type */
    FAULT_DIVISOR = 8,  /* division by zero */
    FAULT_POWER = 16,   /* a negative power */
    FAULT_UNSURE = 32,  /* no error: a kernel without the exact tier met a sum that needs it */
    FAULT_INDEX = 64,   /* an index outside the bins */
    POSITION_SHIFT = 7  /* in a whole step's faults, the first such index's position lies above */
};

INLINE bool is_finite(double value) {
    return fabs(value) <= 0x1.fffffffffffffp1023;
}

/* Of an integer, float32 or float64. */
INLINE bool is_nan(of_type type, scalar value) {
    float narrow = value.float32;
    double wide = value.float64;
    return type == OF_FLOAT32 ? narrow != narrow : type == OF_FLOAT64 && wide != wide;
}

/* Processors disagree on the sign and payload of the NaNs that they make. */
INLINE scalar standardise_nan(of_type type, scalar value, UNUSED unsigned *faults) {
    if (type == OF_FLOAT32)
        return float32_scalar(is_nan(type, value) ? float_of_bits((uint32_t)nan_bits(OF_FLOAT32))
                                                  : value.float32);
    return float64_scalar(is_nan(type, value) ? double_of_bits(nan_bits(OF_FLOAT64))
                                              : value.float64);
}

#ifdef __CUDACC_RTC__

/* From libdevice. The compiler would not see that two uses of an asm give one value. */
extern "C" __device__ float __nv_half2float(unsigned short);
#define float_of_float16 __nv_half2float

INLINE uint16_t float16_of_float(float value) {
    uint16_t bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    return bits;
}

#else

/* No subnormal float32 is an operand, since Intel's processors are slow at those. */
INLINE float float_of_float16(uint16_t bits) {
    int32_t moved = (bits & 0x7fff) << 13;
    float tiny = (float)moved * 0x1p-37F;
    uint32_t other = moved + (moved >= 0x7c00 << 13 ? 224 << 23 : 112 << 23);
    float magnitude = float_of_bits(moved < 0x400 << 13 ? bits_of_float(tiny) : other);
    return bits >> 15 ? -magnitude : magnitude;
}

/* Adding 1/2, whose last place is 2^-24, rounds a subnormal. */
INLINE uint16_t float16_of_float(float value) {
    uint32_t bits = bits_of_float(fabsf(value));
    uint32_t normal = (bits - (112 << 23) + 0xfff + (bits >> 13 & 1)) >> 13;
    uint32_t subnormal = bits_of_float(fabsf(value) + 0.5F) - bits_of_float(0.5F);
    bits = fabsf(value) < 0x1p-14F ? subnormal : normal < 0x7c00 ? normal : 0x7c00;
    return (uint16_t)(bits | (bits_of_float(value) >> 16 & 0x8000));
}

#endif

INLINE float widen_half(of_type type, scalar value) {
    return type == OF_FLOAT16 ? float_of_float16((uint16_t)value.integer)
                              : float_of_bits((uint32_t)value.integer << 16);
}

INLINE scalar round_to_half(of_type type, float value) {
    uint32_t bits = bits_of_float(value);
    bits = type == OF_FLOAT16 ? float16_of_float(value) : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
    return integer_scalar(value != value ? (uint32_t)nan_bits(type) : bits);
}

/* Cuts to a float, and sets its last bit if that lost anything. Rounding this to two or more bits
 * fewer gives what rounding the double would. */
INLINE float round_to_odd(double value) {
    float near = (float)value;
    uint32_t bits = bits_of_float(near) - (fabs((double)near) > fabs(value));
    return float_of_bits(bits | (near != value));
}

INLINE scalar round_double(of_type to, double value) {
    if (is_half(to))
        return round_to_half(to, round_to_odd(value));
    return to == OF_FLOAT32 ? float32_scalar((float)value) : float64_scalar(value);
}

/* Of a float32 or float64. */
INLINE double widened(of_type type, scalar value) {
    return type == OF_FLOAT32 ? (double)value.float32 : value.float64;
}

INLINE scalar float_to_float(of_type from, of_type to, scalar value, UNUSED unsigned *faults) {
    if (from == OF_FLOAT64)
        return round_double(to, value.float64);
    float single = is_half(from) ? widen_half(from, value) : value.float32;
    if (is_half(to))
        return round_to_half(to, single);
    return to == OF_FLOAT32 ? float32_scalar(single) : float64_scalar(single);
}

/* Truncates. The integer type, which is not bool, must hold the result. */
INLINE scalar float_to_integer(of_type from, of_type to, scalar value, unsigned *faults) {
    double limit = 2 * (double)((uint64_t)1 << (magnitude_bits(to) - 1));
    double whole = trunc(float_to_float(from, OF_FLOAT64, value, faults).float64);
    bool fits = (whole >= (is_unsigned(to) ? 0 : -limit)) & (whole < limit); /* false for NaN */
    *faults |= fits ? 0 : FAULT_RANGE;
    whole = fits ? whole : 0;
    if (magnitude_bits(to) <= 31) /* which more processors can do in vectors */
        return integer_scalar((int32_t)whole);
    return integer_scalar(to == OF_UINT64 ? (int64_t)(uint64_t)whole : (int64_t)whole);
}

INLINE scalar integer_to_float(of_type from, of_type to, scalar value, UNUSED unsigned *faults) {
    int64_t whole = from == OF_BOOL ? value.integer != 0 : value.integer;
    if (magnitude_bits(from) <= 31) /* likewise */
        return to == OF_FLOAT32 ? float32_scalar((float)(int32_t)whole)
                                : round_double(to, (int32_t)whole);
    if (to == OF_FLOAT32)
        return float32_scalar(from == OF_UINT64 ? (float)(uint64_t)whole : (float)whole);
    /* Bits that a double could lose lie far below a 16-bit float's: one stands for them all. */
    bool huge = from == OF_UINT64 ? (uint64_t)whole >> 53 : whole >> 53 != whole >> 63;
    if (is_half(to) && huge && whole & 0x7ff)
        whole = (whole & ~0x7ffL) | 0x800;
    return round_double(to, from == OF_UINT64 ? (double)(uint64_t)whole : (double)whole);
}

INLINE scalar integer_to_integer(of_type from, of_type to, scalar value, unsigned *faults) {
    int64_t whole = from == OF_BOOL ? value.integer != 0 : value.integer;
    int64_t kept = to == OF_BOOL ? whole & 1 : scalar_of_bits(to, (uint64_t)whole).integer;
    bool fits = (kept == whole) & ((from != OF_UINT64 && to != OF_UINT64) | (whole >= 0));
    *faults |= fits ? 0 : from == OF_UINT64 && to == OF_INT64 ? FAULT_UINT64 : FAULT_RANGE;
    return integer_scalar(kept);
}

/* Between two different types. It is a macro for the reason that is_float is. */
#define convert(from, to, ...)                                                                     \
    (is_float(from) ? is_float(to) ? float_to_float(from, to, __VA_ARGS__)                         \
                                   : float_to_integer(from, to, __VA_ARGS__)                       \
     : is_float(to) ? integer_to_float(from, to, __VA_ARGS__)                                      \
                    : integer_to_integer(from, to, __VA_ARGS__))

#endif
