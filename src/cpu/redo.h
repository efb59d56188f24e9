/* The exact tier of a reduction. */
#ifndef CPU_REDO_H
#define CPU_REDO_H

#include "cpu/program.h"

/* Sums again those of a run of outputs whose totals are unsure, and rounds them into their
 * places. A total that is recorded is always summed. */
void redo_exactly(work *w, team helpers, const patch *outputs, const int64_t *divisors,
                  char *totals);

#endif
