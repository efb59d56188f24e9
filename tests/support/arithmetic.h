/* What each node does to numbers. Floats are computed with MPFR, and integers in 128 bits. */
#ifndef TESTS_ARITHMETIC_H
#define TESTS_ARITHMETIC_H

#include "tree.h"

/* An elementwise node, on operands of its operand type. The result is still to be cast to the type
 * that the node is computed in; it is NaN for an integer operation that has none. */
number operate(const node *n, const number *operands);

/* A reduction of `count` terms, or of products if `factors` is given. Its result too is still to be
 * cast, which rounds as if from the exact value. It may overwrite the terms. */
number reduce_terms(const node *n, number *terms, const number *factors, int64_t count);

/* Replaces each term by the sum up to it, which is likewise still to be cast. */
void sum_prefixes(number *terms, int64_t count, bool integers);

#endif
