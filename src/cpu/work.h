/* One run of a step, shared by the threads that carry it out. */
#ifndef CPU_WORK_H
#define CPU_WORK_H

#include <pthread.h>
#include <stdatomic.h>

#include "cpu/pool.h"
#include "cpu/schedule.h"

typedef struct {
    const step *step;
    const schedule *schedule;
    const argument *arguments;
    char *scratch;
    const uint64_t *summed; /* a lone output's partial sum, if that is known already */
    team team;
    pthread_t caller;
    bool dry;
    _Atomic uint64_t faults;
    atomic_bool exact_tier;
} work;

void run_map(work *w);
void run_reduction(work *w);
void run_scan(work *w);
void run_scatter(work *w);
void scatter_by_rows(work *w);

static inline void note_faults(work *w, unsigned faults) {
    if (faults)
        w->faults |= faults;
}

#endif
