/* The CPU back end. It interprets a step's program over patches that stay in the first-level
 * cache. */
#ifndef CPU_CPU_H
#define CPU_CPU_H

#include "cpu/schedule.h"

/* Chooses the process's kernels, by ONEFOLD_ISA or else the processor, before any step runs. */
of_status cpu_start();
/* Their name. */
const char *cpu_path();

/* Runs a step on at most `threads` threads (0: all) and returns its mask of faults. A dry map
 * stores nothing. `scratch` has the schedule's scratch_bytes, aligned. */
uint64_t cpu_run(const step *s, const schedule *cuts, const argument *arguments, void *scratch,
                 int threads, bool dry, of_report *report);

#endif
