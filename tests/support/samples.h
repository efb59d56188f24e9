/* Seeded random arrays, and the check of a call on them against the oracle. */
#ifndef TESTS_SAMPLES_H
#define TESTS_SAMPLES_H

#include "oracle.h"

void seed_random(uint64_t seed);
int64_t random_below(int64_t limit);

typedef enum {
    ORDINARY, /* floats near 1 with every bit in use; integers of half their type's width */
    SMALL,    /* whole numbers from 0 to 7 */
    TIES,     /* few bits, spread over a little more than the type's precision */
    WIDE,     /* floats over 100 binades; integers of any size */
    HUGE_VALUES,
    TINY_VALUES,
    ZEROS,   /* mostly negative ones */
    SPECIAL, /* ordinary, with a few infinities and NaNs */
    ANY_BITS,
    VALUE_KINDS
} value_kind;

typedef enum { ROW_MAJOR, COLUMN_MAJOR, SHIFTED, TANGLED } layout_kind;

/* A host array in a buffer of its own. Only an output has guard bytes after its last element, so
 * that memory checkers see reads past an input's end. */
typedef struct {
    unsigned char *bytes;
    size_t size;
    of_array view;
    bool stays_on_host; /* else a GPU is given a copy of the buffer */
} sample;

sample make_input(of_type type, of_shape shape, layout_kind layout, value_kind values);
sample make_output(of_type type, of_shape shape, layout_kind layout);
/* Makes the second half along an axis mirror the first, negated or not, at every `period`-th
 * position of the other axes. */
void mirror(const of_array *x, int axis, bool negate, int period);

/* Compares the status, and all the bytes of the output's buffer, with the oracle's. Samples may
 * share a buffer. Frees them, and returns how the call ran. */
of_report check_call(call_kind kind, sample out, sample a, sample b, int axis);

#endif
