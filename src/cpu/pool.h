/* One small pool of threads for the process. They sleep when idle. */
#ifndef CPU_POOL_H
#define CPU_POOL_H

#include <stdint.h>

typedef void range_task(void *data, int64_t begin, int64_t end);

/* From 1 up to `useful`, within a limit (0: none) and the calling thread's affinity mask. */
int limit_threads(int64_t useful, int limit);

/* Calls task on ranges that cover 0 to count and begin at multiples of grain. If the pool is busy,
 * as it is for a nested call, the caller does all the work itself. */
void parallel_for(int threads, int64_t count, int64_t grain, range_task *task, void *data);

#endif
