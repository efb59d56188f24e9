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
} bins_layout;

#endif
