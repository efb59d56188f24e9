/* One run of a step, shared by the threads that carry it out. */
#ifndef CPU_WORK_H
#define CPU_WORK_H

#include <stdatomic.h>

#include "core/step.h"

typedef struct {
    const step *step;
    const argument *arguments;
    int threads;
    int slots, tile; /* a thread has room for this many values of this many positions */
    bool dry;
    atomic_uint faults;
    atomic_bool exact_tier;
} work;

void run_map(work *w);
void run_reduction(work *w);

#endif
