/* The exact tier of a reduction. */
#ifndef CPU_REDO_H
#define CPU_REDO_H

#include "cpu/program.h"

/* Sums again those of a run of outputs that are marked unsure, and rounds them into `totals`. */
void redo_exactly(work *w, team helpers, const patch *outputs, const bool *unsure,
                  const int64_t *divisors, char *totals);

#endif
