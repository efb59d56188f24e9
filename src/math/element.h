/* The arithmetic of single elements. Floats follow IEEE 754; integers are checked int64. */
#ifndef MATH_ELEMENT_H
#define MATH_ELEMENT_H

#include "math/scalar.h"

/* What went wrong with an integer. Functions add these to a mask and carry on. */
enum {
    FAULT_OVERFLOW = 1, /* arithmetic left int64 */
    FAULT_RANGE = 2,    /* a value does not fit the type that it is converted to */
    FAULT_UINT64 = 4    /* a uint64 above INT64_MAX went to a signed type */
};

/* X(NAME, function, gives floats for integers). Each works in int64, float32 and float64. */
#define BINARY_OPERATIONS(X)                                                                       \
    X(ADD, add, false)                                                                             \
    X(SUBTRACT, subtract, false)                                                                   \
    X(MULTIPLY, multiply, false)                                                                   \
    X(DIVIDE, divide, true)

INLINE scalar add(of_type type, scalar a, scalar b, unsigned *faults) {
    if (type == OF_FLOAT32)
        return float32_scalar(a.float32 + b.float32);
    if (type == OF_FLOAT64)
        return float64_scalar(a.float64 + b.float64);
    int64_t sum = (int64_t)((uint64_t)a.integer + (uint64_t)b.integer);
    *faults |= ((a.integer ^ sum) & (b.integer ^ sum)) < 0 ? FAULT_OVERFLOW : 0;
    return integer_scalar(sum);
}

INLINE scalar subtract(of_type type, scalar a, scalar b, unsigned *faults) {
    if (type == OF_FLOAT32)
        return float32_scalar(a.float32 - b.float32);
    if (type == OF_FLOAT64)
        return float64_scalar(a.float64 - b.float64);
    int64_t difference = (int64_t)((uint64_t)a.integer - (uint64_t)b.integer);
    *faults |= ((a.integer ^ b.integer) & (a.integer ^ difference)) < 0 ? FAULT_OVERFLOW : 0;
    return integer_scalar(difference);
}

INLINE scalar multiply(of_type type, scalar a, scalar b, unsigned *faults) {
    if (type == OF_FLOAT32)
        return float32_scalar(a.float32 * b.float32);
    if (type == OF_FLOAT64)
        return float64_scalar(a.float64 * b.float64);
    int128 product = (int128)a.integer * b.integer;
    *faults |= product != (int64_t)product ? FAULT_OVERFLOW : 0;
    return integer_scalar((int64_t)product);
}

INLINE scalar divide(of_type type, scalar a, scalar b, const unsigned *faults) {
    (void)faults;
    if (type == OF_FLOAT32)
        return float32_scalar(a.float32 / b.float32);
    return float64_scalar(a.float64 / b.float64);
}

INLINE double widened(of_type type, scalar value) {
    return type == OF_FLOAT32 ? (double)value.float32 : value.float64;
}

INLINE scalar convert_to_float(of_type from, of_type to, scalar value) {
    if (to == OF_FLOAT32) {
        if (from == OF_FLOAT64)
            return float32_scalar((float)value.float64);
        return float32_scalar(from == OF_UINT64 ? (float)(uint64_t)value.integer
                                                : (float)value.integer);
    }
    if (from == OF_FLOAT32)
        return float64_scalar(value.float32);
    return float64_scalar(from == OF_UINT64 ? (double)(uint64_t)value.integer
                                            : (double)value.integer);
}

INLINE scalar truncate_to_integer(of_type to, double value, unsigned *faults) {
    double limit = 2 * (double)((uint64_t)1 << (magnitude_bits(to) - 1));
    double whole = trunc(value);
    bool fits = whole >= (is_unsigned(to) ? 0 : -limit) && whole < limit; /* false for NaN */
    *faults |= fits ? 0 : FAULT_RANGE;
    whole = fits ? whole : 0;
    return integer_scalar(to == OF_UINT64 ? (int64_t)(uint64_t)whole : (int64_t)whole);
}

/* Rounds to nearest into a float; truncates into an integer, which must hold the value. */
INLINE scalar convert(of_type from, of_type to, scalar value, unsigned *faults) {
    if (from == to)
        return value;
    if (is_float(to))
        return convert_to_float(from, to, value);
    if (is_float(from))
        return truncate_to_integer(to, widened(from, value), faults);
    scalar result = scalar_of_bits(to, (uint64_t)value.integer);
    if (from == OF_UINT64 && value.integer < 0)
        *faults |= to == OF_INT64 ? FAULT_UINT64 : FAULT_RANGE;
    else if (result.integer != value.integer || (to == OF_UINT64 && value.integer < 0))
        *faults |= FAULT_RANGE;
    return result;
}

/* Processors disagree on the sign and payload of the NaNs that they make. */
INLINE scalar standardise_nan(of_type type, scalar value) {
    bool nan = type == OF_FLOAT32 ? value.float32 != value.float32 : value.float64 != value.float64;
    return scalar_of_bits(type, nan ? nan_bits(type) : bits_of_scalar(type, value));
}

#endif
