/* One call of each kind, for tests that are about what surrounds a call. A job's arrays all lie in
 * one piece of memory, which may be anywhere, so comparing that shows all that the job did. */
#ifndef TESTS_JOBS_H
#define TESTS_JOBS_H

#include "suite.h"

typedef enum {
    MAP_JOB,
    STRIDED_JOB,
    IN_PLACE_JOB,
    REVERSING_JOB,
    OVERFLOWING_JOB,
    SUM_JOB,
    COLUMNS_JOB,
    PASSES_JOB,
    STAGES_JOB,
    SCAN_JOB,
    SCATTER_JOB,
    /* These have results on the host, so they wait, and no graph can hold them. */
    OVERFLOWING_SUM_JOB,
    ACCUMULATOR_JOB,
    JOBS
} job;

enum { ROW_BYTES = 48 };

/* Rows come in eights. The values are such that sums need the exact tier. */
void fill_rows(void *host_memory, int64_t rows);
of_status do_job(of_context *with, job j, void *memory, int64_t rows);
of_status status_of_job(job j);
/* What the job leaves in freshly filled memory, according to the CPU. The caller frees it. */
void *result_of_job(job j, int64_t rows);

#endif
