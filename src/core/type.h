#ifndef CORE_TYPE_H
#define CORE_TYPE_H

#include "math/scalar.h"
#include "onefold.h"

/* X(NAME, name), for OF_NAME. */
#define ALL_TYPES(X)                                                                               \
    X(INT8, int8)                                                                                  \
    X(INT16, int16)                                                                                \
    X(INT32, int32)                                                                                \
    X(INT64, int64)                                                                                \
    X(UINT8, uint8)                                                                                \
    X(UINT16, uint16)                                                                              \
    X(UINT32, uint32)                                                                              \
    X(UINT64, uint64)                                                                              \
    X(FLOAT32, float32)                                                                            \
    X(FLOAT64, float64)                                                                            \
    X(FLOAT16, float16)                                                                            \
    X(BFLOAT16, bfloat16)                                                                          \
    X(BOOL, bool)

INLINE bool is_type(of_type type) {
    return type >= OF_INT8 && type <= OF_BOOL;
}

const char *type_constant(of_type type); /* "OF_FLOAT32" */

/* NumPy's promotion, except that integers never become floats: uint64 beside a signed type gives
 * int64, in which all integer arithmetic is done anyway. */
of_type promote(of_type a, of_type b);

/* The type in which arithmetic on this one is done. */
INLINE of_type computing_type(of_type type) {
    return !is_float(type) ? OF_INT64 : type == OF_FLOAT64 ? OF_FLOAT64 : OF_FLOAT32;
}

#endif
