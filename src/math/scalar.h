/* One element of any type: how it is held, loaded and stored. */
#ifndef MATH_SCALAR_H
#define MATH_SCALAR_H

#include "math/portable.h"

/* Only the field for the element's type has meaning. Integers are widened to 64 bits; a uint64, a
 * bool and a 16-bit float keep their bits there. Separate fields optimise better than a union. */
typedef struct {
    int64_t integer;
    float float32;
    double float64;
} scalar;

/* These are macros so that NVRTC drops the cases that a kernel's types rule out before it
 * optimises, which saves much of its time. */
#define is_float(type) ((type) >= OF_FLOAT32 && (type) <= OF_BFLOAT16)
#define is_half(type) ((type) == OF_FLOAT16 || (type) == OF_BFLOAT16)
#define is_unsigned(type) (((type) >= OF_UINT8 && (type) <= OF_UINT64) || (type) == OF_BOOL)

/* The constant has a digit for each type, from the last. */
INLINE int size_of(of_type type) {
    return (int)(0x12284842184210 >> 4 * (type & 15) & 15);
}

/* An integer type's values lie below 2 to this power, and not below its negative. */
INLINE int magnitude_bits(of_type type) {
    return type == OF_BOOL ? 1 : 8 * size_of(type) - !is_unsigned(type);
}

INLINE int precision_of(of_type type) {
    return type == OF_FLOAT64 ? 53 : type == OF_FLOAT32 ? 24 : type == OF_FLOAT16 ? 11 : 8;
}

/* The exponent of a float type's smallest subnormal. */
INLINE int lowest_exponent(of_type type) {
    return type == OF_FLOAT64 ? -1074 : type == OF_FLOAT32 ? -149 : type == OF_FLOAT16 ? -24 : -133;
}

INLINE uint64_t sign_bit(of_type type) {
    return (uint64_t)1 << (8 * size_of(type) - 1);
}

INLINE uint64_t infinity_bits(of_type type) {
    return sign_bit(type) - ((uint64_t)1 << (precision_of(type) - 1));
}

/* The one NaN that is ever stored: positive, quiet, without payload. */
INLINE uint64_t nan_bits(of_type type) {
    return sign_bit(type) - ((uint64_t)1 << (precision_of(type) - 2));
}

/* A scan's first tier stores this NaN for each prefix that it leaves to the second. */
INLINE uint64_t unsure_bits(of_type type) {
    return nan_bits(type) + 1;
}

INLINE scalar integer_scalar(int64_t value) {
    scalar result = {value, 0, 0};
    return result;
}

INLINE scalar float32_scalar(float value) {
    scalar result = {0, value, 0};
    return result;
}

INLINE scalar float64_scalar(double value) {
    scalar result = {0, 0, value};
    return result;
}

/* Bits above the type's width are ignored. */
INLINE scalar scalar_of_bits(of_type type, uint64_t bits) {
    switch (type) {
    case OF_INT8: return integer_scalar((int8_t)bits);
    case OF_INT16: return integer_scalar((int16_t)bits);
    case OF_INT32: return integer_scalar((int32_t)bits);
    case OF_BOOL:
    case OF_UINT8: return integer_scalar((uint8_t)bits);
    case OF_FLOAT16:
    case OF_BFLOAT16:
    case OF_UINT16: return integer_scalar((uint16_t)bits);
    case OF_UINT32: return integer_scalar((uint32_t)bits);
    case OF_FLOAT32: return float32_scalar(float_of_bits((uint32_t)bits));
    case OF_FLOAT64: return float64_scalar(double_of_bits(bits));
    default: return integer_scalar((int64_t)bits);
    }
}

/* Bits above the type's width are zero. */
INLINE uint64_t bits_of_scalar(of_type type, scalar value) {
    if (type == OF_FLOAT32 || type == OF_FLOAT64)
        return type == OF_FLOAT32 ? bits_of_float(value.float32) : bits_of_double(value.float64);
    return (uint64_t)value.integer & ~(uint64_t)0 >> (64 - 8 * size_of(type));
}

INLINE uint64_t load_bits(int size, const void *array, int64_t index) {
    switch (size) {
    case 1: return ((const uint8_t *)array)[index];
    case 2: return ((const uint16_t *)array)[index];
    case 4: return ((const uint32_t *)array)[index];
    default: return ((const uint64_t *)array)[index];
    }
}

INLINE void store_bits(int size, void *array, int64_t index, uint64_t bits) {
    switch (size) {
    case 1: ((uint8_t *)array)[index] = (uint8_t)bits; break;
    case 2: ((uint16_t *)array)[index] = (uint16_t)bits; break;
    case 4: ((uint32_t *)array)[index] = (uint32_t)bits; break;
    default: ((uint64_t *)array)[index] = bits;
    }
}

INLINE scalar load(of_type type, const void *array, int64_t index) {
    return scalar_of_bits(type, load_bits(size_of(type), array, index));
}

INLINE void store(of_type type, void *array, int64_t index, scalar value) {
    store_bits(size_of(type), array, index, bits_of_scalar(type, value));
}

#endif
