/* What a reduction does with its terms. */
#ifndef MATH_FOLD_H
#define MATH_FOLD_H

#include "math/scalar.h"

/* X(NAME, name), for FOLD_NAME. A norm is of float64 products; other types cannot overflow on the
 * way. A total is a sum of all the terms that is not rounded, but recorded. */
#define ALL_FOLDS(X)                                                                               \
    X(SUM, sum)                                                                                    \
    X(CUMSUM, cumsum)                                                                              \
    X(SCATTER, scatter)                                                                            \
    X(TOTAL, total)                                                                                \
    X(MEAN, mean) X(NORM, norm) X(MIN, min) X(MAX, max) X(ARGMIN, argmin) X(ARGMAX, argmax)

#define FOLD_CONSTANT(upper, lower) FOLD_##upper,
typedef enum { ALL_FOLDS(FOLD_CONSTANT) } fold_kind;

#define IS_EXTREME(kind) ((kind) >= FOLD_MIN)
#define HAS_POSITIONS(kind) ((kind) >= FOLD_ARGMIN)
#define SUMS_FLOATS(form) (!IS_EXTREME((form).kind) && is_float((form).terms))

#if defined(__CUDACC_RTC__) && defined(FOLD_KIND) && !defined(SEVERAL_FORMS)
/* Most kernels have one form. As constants, its fields let NVRTC skip all the others' code. */
struct fold_form {
    static constexpr fold_kind kind = FOLD_KIND;
    static constexpr of_type terms = FOLD_TERMS, result = FOLD_RESULT;
    static constexpr bool products = FOLD_PRODUCTS;
    static constexpr int words = FOLD_WORDS;
};
#define THE_FOLD fold_form()
#else
typedef struct {
    fold_kind kind;
    of_type terms; /* OF_INT64, OF_FLOAT32 or OF_FLOAT64; for extremes also OF_INT32, with any
                      result that fits */
    bool products; /* each term is the exact product of two such values */
    /* Integer sums: as many as no sum can overflow; 3 only if a product can exceed int64.
     * Float sums: 2 for float32 into 32 bits or fewer, which a bare enclosure decides, else 3.
     * So many prefixes would find the gaps in that, and a total has to be exact: those have 3.
     * Extremes: as many as a standing needs. */
    int words;
    of_type result;
} fold_form;

INLINE fold_form make_form(fold_kind kind, of_type terms, bool products, int words,
                           of_type result) {
    fold_form form = {kind, terms, products, words, result};
    return form;
}

#define THE_FOLD make_form(FOLD_KIND, FOLD_TERMS, FOLD_PRODUCTS, FOLD_WORDS, FOLD_RESULT)
#endif

#endif
