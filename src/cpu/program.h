#ifndef CPU_PROGRAM_H
#define CPU_PROGRAM_H

#include "cpu/tile.h"

terms evaluate_terms(desk *d, const patch *p);

/* Runs the outputs' program, on a reduction's totals if there are any, and stores its results. */
void write_outputs(desk *d, const patch *p, const void *totals);

#endif
