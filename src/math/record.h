/* An exact total, as a reduction hands it to an accumulator: from whichever tier had it. */
#ifndef MATH_RECORD_H
#define MATH_RECORD_H

#include "math/exact.h"

typedef enum { RECORD_EMPTY, RECORD_DOUBLES, RECORD_INTEGER, RECORD_LIMBS } record_kind;

typedef struct {
    int64_t kind;
    int64_t flags, base, count; /* of limbs */
    /* Two doubles to add, of which a second that is zero has no sign; or 192 bits; or limbs. */
    int64_t words[EXACT_MOST_LIMBS];
} record;

/* Says whether the partial sum was exact. With `special`, a head that is not finite is the terms'.
 */
INLINE bool record_partial(fold_form form, partial sum, bool special, record *r) {
    if (!is_float(form.terms)) {
        sum.low = form.words == 1 ? (uint128)(int128)(int64_t)sum.low : sum.low;
        r->kind = RECORD_INTEGER;
        r->words[0] = (int64_t)sum.low;
        r->words[1] = (int64_t)(sum.low >> 64);
        r->words[2] = form.words == 3 ? (int64_t)sum.high : (int64_t)(sum.low >> 64) >> 63;
        return true;
    }
    r->kind = RECORD_DOUBLES;
    r->words[0] = (int64_t)bits_of_double(sum.head);
    r->words[1] = is_finite(sum.head) ? (int64_t)bits_of_double(sum.tail.upper) : 0;
    return is_finite(sum.head) ? sum.tail.lower == sum.tail.upper && is_finite(sum.tail.upper)
                               : special;
}

INLINE void record_limbs(fold_form form, limbs sum, unsigned flags, record *r) {
    r->kind = RECORD_LIMBS;
    r->flags = flags;
    r->base = exact_base(form);
    r->count = exact_limbs(form);
    ROLLED for (int k = 0; k < exact_limbs(form); k++) {
        r->words[k] = exact_carried(form, sum, k);
    }
}

#endif
