/* The contract, restated with MPFR. It shares no code with the library, but takes from it the
 * values of functions that are only promised within 1 ulp, and checks that they are. */
#ifndef TESTS_ORACLE_H
#define TESTS_ORACLE_H

#include "tree.h"

/* Each writes what the call must give to `out`, which overlaps no input. All arrays are the host's.
 * They return a bit for each status that the call may give. */
unsigned solve_formula(const tree *t, const of_array *out);
unsigned solve_copy(const of_array *x, const of_array *out);

unsigned solve_scatter(const of_array *index, const of_array *values, const of_array *bins);

#endif
