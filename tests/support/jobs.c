#include "jobs.h"

enum { WIDTH = 4 };

void fill_rows(void *host_memory, int64_t rows) {
    static const float cancelling[8] = {0x1p100F, 0x1p40F, 0, -0x1p100F, -0x1p40F};
    float *out = host_memory, *x = out + rows * WIDTH;
    int32_t *n = (int32_t *)(x + rows * WIDTH);
    for (int64_t i = 0; i < rows * WIDTH; i++) {
        float large = cancelling[i / WIDTH % 8];
        out[i] = -1;
        x[i] = large ? large : (float)(i % 101) * 0x1p-40F;
        n[i] = (int32_t)(i % 7);
    }
}

static of_status accumulate(of_context *with, of_array out, of_array x) {
    of_accumulator *total;
    of_status status = of_accumulator_create(&total);
    if (status)
        return status;
    if (!(status = of_accumulator_add(with, total, x)))
        status = of_accumulator_read(with, out, total);
    of_accumulator_destroy(with, total);
    return status;
}

of_status do_job(of_context *with, job j, void *memory, int64_t rows) {
    float *floats = memory;
    int32_t small;
    of_array out = OF_MATRIX(floats, rows, WIDTH), row = OF_VECTOR(floats, WIDTH);
    of_array x = OF_MATRIX(floats + rows * WIDTH, rows, WIDTH);
    of_array n = OF_MATRIX((int32_t *)floats + 2 * rows * WIDTH, rows, WIDTH);
    switch (j) {
    case MAP_JOB: return of_add(with, out, x, OF_VALUE(1));
    case STRIDED_JOB: return of_copy(with, of_slice(out, 1, 0, 3, 1), of_slice(x, 1, 1, 4, 1));
    case IN_PLACE_JOB: return of_mul(with, n, n, OF_VALUE(3));
    case REVERSING_JOB: return of_add(with, x, of_slice(x, 0, OF_NONE, OF_NONE, -1), OF_VALUE(1));
    case OVERFLOWING_JOB: return of_mul(with, n, n, OF_VALUE(INT32_MAX));
    case SUM_JOB: return of_sum(with, OF_SCALAR(*floats), x);
    case COLUMNS_JOB: return of_sum_axis(with, row, x, 0);
    case PASSES_JOB: return OF_EVAL(with, out, "x - sum(x, axis=0) * 0.5", OF_BIND(x));
    case STAGES_JOB: return OF_EVAL(with, out, "x - max(x, axis=1, keepdims=True)", OF_BIND(x));
    case SCAN_JOB: return of_cumsum(with, out, x, 0);
    case SCATTER_JOB: return of_scatter_add(with, OF_VECTOR(floats, 7), n, x);
    case OVERFLOWING_SUM_JOB:
        return OF_EVAL(with, OF_SCALAR(small), "sum(n) * 2147483647", OF_BIND(n));
    default: return accumulate(with, OF_SCALAR(*floats), x);
    }
}

of_status status_of_job(job j) {
    return j == OVERFLOWING_JOB || j == OVERFLOWING_SUM_JOB ? OF_ERROR_OVERFLOW : OF_OK;
}

void *result_of_job(job j, int64_t rows) {
    of_context *cpu;
    void *memory = malloc(rows * ROW_BYTES);
    fill_rows(memory, rows);
    assert_ok(of_open(&cpu, "cpu"));
    assert_error(do_job(cpu, j, memory, rows), status_of_job(j), "");
    assert_ok(of_close(cpu));
    return memory;
}
