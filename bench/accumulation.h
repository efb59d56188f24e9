/* Scatter-adds and of_atomic_add beside atomicAdd, and prefix sums beside CUB. */
#ifndef BENCH_ACCUMULATION_H
#define BENCH_ACCUMULATION_H

#include "measure.h"

void scatter_adds(of_type type);
void prefix_sums(of_type type);
void atomic_totals(of_type type);

#endif
