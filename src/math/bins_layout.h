/* What is known of a scatter's memory before its values are; see bins.h. */
#ifndef MATH_BINS_LAYOUT_H
#define MATH_BINS_LAYOUT_H

#include "math/portable.h"

typedef struct {
    int64_t rows, columns;
    /* If few rows get any values, those have their slots at their entries in a hash table. */
    int64_t entries;
    int64_t slots, words;
    int digit_bits;
    /* Rows of floats that are wide, or get few values each, would spend their time on their slots.
     * They have none: the indices are grouped by row, and each row is summed as a reduction would
     * be. */
    bool by_rows;
} bins_layout;

#endif
