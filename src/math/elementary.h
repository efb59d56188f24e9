/* The elementary functions, as operations on elements. Only kernels that use one include this. */
#ifndef MATH_ELEMENTARY_H
#define MATH_ELEMENTARY_H

#include "math/element.h"
#include "math/exponential.h"
#include "math/logarithm.h"
#include "math/power.h"
#include "math/trigonometric.h"

INLINE scalar exponential(of_type type, scalar a, UNUSED unsigned *faults) {
    return type == OF_FLOAT32 ? float32_scalar(exp_float32(a.float32))
                              : float64_scalar(exp_float64(a.float64));
}

INLINE scalar logarithm(of_type type, scalar a, UNUSED unsigned *faults) {
    return type == OF_FLOAT32 ? float32_scalar(log_float32(a.float32))
                              : float64_scalar(log_float64(a.float64));
}

INLINE scalar sine(of_type type, scalar a, UNUSED unsigned *faults) {
    return type == OF_FLOAT32 ? float32_scalar(sin_float32(a.float32))
                              : float64_scalar(sin_float64(a.float64));
}

INLINE scalar cosine(of_type type, scalar a, UNUSED unsigned *faults) {
    return type == OF_FLOAT32 ? float32_scalar(cos_float32(a.float32))
                              : float64_scalar(cos_float64(a.float64));
}

INLINE scalar hyperbolic_tangent(of_type type, scalar a, UNUSED unsigned *faults) {
    return type == OF_FLOAT32 ? float32_scalar(tanh_float32(a.float32))
                              : float64_scalar(tanh_float64(a.float64));
}

/* Integers: a square is taken only if a later bit needs it, so it overflows only if the power does.
 */
INLINE scalar power(of_type type, scalar a, scalar b, unsigned *faults) {
    if (type == OF_FLOAT32)
        return float32_scalar(pow_float32(a.float32, b.float32));
    if (type == OF_FLOAT64)
        return float64_scalar(pow_float64(a.float64, b.float64));
    scalar product = integer_scalar(1);
    *faults |= b.integer < 0 ? FAULT_POWER : 0;
    ROLLED for (int64_t bits = b.integer; bits > 0; bits >>= 1) {
        product = bits & 1 ? multiply(type, product, a, faults) : product;
        a = bits > 1 ? multiply(type, a, a, faults) : a;
    }
    return product;
}

#endif
