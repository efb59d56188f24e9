/* Seeded random arrays. */
#ifndef TESTS_SAMPLES_H
#define TESTS_SAMPLES_H

#include "elements.h"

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
/* An OF_VALUE, which has no buffer. */
sample make_value(of_type type, value_kind values);
/* Moves both into one buffer, with their first elements at one address. */
void overlay(sample *out, sample *input);

#endif
