/* The exact value that an accumulator holds: limbs wide enough for any sum of products of doubles.
 */
#ifndef TOTAL_TOTAL_H
#define TOTAL_TOTAL_H

#include "math/record.h"
#include "onefold.h"

enum {
    TOTAL_LIMBS = EXACT_MOST_LIMBS,
    SAW_ANY_TERM = 16, /* beside the flags of math/exact.h; without it a zero is +0 */
    TOTAL_FLAGS = 31
};

/* Between operations it is settled: each limb is from 0 up to 2^32, but the last is an int32. */
typedef struct {
    int64_t limbs[TOTAL_LIMBS];
    unsigned flags;
} total;

INLINE fold_form total_form(of_type result) {
    return (fold_form){FOLD_SUM, OF_FLOAT64, true, 3, result};
}

/* Fails if the magnitude is 2^2110 or more. */
of_status settle_total(total *t);
/* These leave it to be settled. */
void add_record(total *t, const record *r);
void add_total(total *t, const total *other);

/* Gives the sign, and leaves the magnitude. */
bool take_sign(total *t);
/* The nearest value of any type, with ties to even. */
scalar round_total(total t, of_type type, unsigned *faults);

/* See docs/accumulation.md for the form. */
size_t save_total(total t, unsigned char *bytes);
of_status load_total(total *t, const unsigned char *bytes, size_t size);

#endif
