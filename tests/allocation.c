/* What calls take from the host's heap, and that any of it may be refused. */
#include <pthread.h>
#include <stdio.h>

#include "heap.h"
#include "support/jobs.h"
#include "sweep.h"

static atomic_long locks;

/* NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp) */
int __real_pthread_mutex_lock(pthread_mutex_t *lock);

int __wrap_pthread_mutex_lock(pthread_mutex_t *lock) {
    locks++;
    return __real_pthread_mutex_lock(lock);
}
/* NOLINTEND(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp) */

static of_array ones(of_shape shape) {
    of_array x;
    assert_ok(of_alloc(context, &x, OF_FLOAT64, shape));
    assert_ok(of_copy(context, x, OF_VALUE(1)));
    return x;
}

TEST(only_inner_results_are_stored) {
    if (on_gpu) /* whose memory this cannot see */
        skip();
    of_array X = ones(OF_SHAPE(2000, 500)), out = ones(OF_SHAPE(2000, 500));
    heap.requested_bytes = 0;
    assert_ok(
        OF_EVAL(context, out, "(2*X - mean(2*X, axis=0)) / (1 + std(X + 1, axis=0))", OF_BIND(X)));
    assert_in_range(heap.requested_bytes, 2 * 500 * 8, 2000 * 500 * 8 / 20);
    assert_ok(of_free(context, &X));
    assert_ok(of_free(context, &out));
}

TEST(a_chain_of_passes_reuses_its_results_memory) {
    if (on_gpu)
        skip();
    of_array X = ones(OF_SHAPE(100000, 1));
    double total;
    heap.requested_bytes = 0;
    assert_ok(
        OF_EVAL(context, OF_SCALAR(total),
                "sum(max(X + max(X + max(X + max(X + max(X + max(X, ()), ()), ()), ()), ()), ()))",
                OF_BIND(X)));
    assert_in_range(heap.requested_bytes, 2 * 800000, 3 * 800000);
    assert_true(total == 600000);
    assert_ok(of_free(context, &X));
}

/* The values span all of float64, so no one round could hold their sums. */
TEST(a_scatter_keeps_to_its_memory) {
    if (on_gpu)
        skip();
    enum { BINS = 1 << 20 };
    of_array bins = ones(OF_SHAPE(BINS)), values = ones(OF_SHAPE(BINS)), index;
    assert_ok(of_alloc(context, &index, OF_INT32, OF_SHAPE(BINS)));
    assert_ok(of_copy(context, of_slice(values, 0, 0, 3, 1),
                      OF_ARRAY(((double[]){1e308, 5e-324, -1e308}))));
    heap.requested_bytes = 0;
    assert_ok(
        of_scatter_add(context, bins, of_slice(index, 0, 0, 3, 1), of_slice(values, 0, 0, 3, 1)));
    assert_in_range(heap.requested_bytes, 0, BINS / 4);
    assert_ok(of_scatter_add(context, bins, index, values));
    assert_in_range(heap.requested_bytes, BINS, 32 * BINS + (256 << 20));
    heap.requests = 0;
    assert_ok(of_scatter_add(context, bins, index, values));
    assert_true(!heap.requests && *(double *)bins.data == 2 * (BINS - 3) + 1);
    assert_false(of_free(context, &bins) || of_free(context, &values) || of_free(context, &index));
}

/* On the CPU, the overlap needs a temporary larger than those that are always kept. */
TEST(a_repeated_call_allocates_nothing) {
    int side = on_gpu ? 100 : 3000;
    of_array X = ones(OF_SHAPE(side, side));
    double total;
    of_type type;
    of_shape shape;
    for (int round = 0; round < 3; round++) {
        heap.requests = 0;
        assert_ok(OF_RESULT(context, &type, &shape, "X.T + 1", OF_BIND(X)));
        assert_ok(OF_EVAL(context, X, "X.T + k / max(X)", OF_BIND(X), {"k", OF_VALUE(round)}));
        assert_ok(of_sum(context, OF_SCALAR(total), X));
        assert_true(round ? !heap.requests : heap.requests > 0);
    }
    assert_true(total == 3.0 * side * side);
    assert_ok(of_free(context, &X));
}

TEST(a_repeated_small_call_takes_no_lock) {
    if (on_gpu)
        skip();
    float x[] = {1, 2, 3}, total;
    for (int round = 0; round < 2; round++) {
        locks = heap.requests = 0;
        assert_ok(of_add(context, OF_ARRAY(x), OF_ARRAY(x), OF_VALUE(1)));
        assert_ok(OF_EVAL(context, OF_SCALAR(total), "sum(x) * var(x)", {"x", OF_ARRAY(x)}));
    }
    assert_true(total == 8 && !locks && !heap.requests);
}

/* ---- Refusals ---- */

enum { ROWS = 1024 };
static job current_job;
static void *before, *after;

static void do_job_in_new_context() {
    static int32_t memory[ROWS * ROW_BYTES / 4];
    of_context *with;
    of_status usual = status_of_job(current_job);
    memcpy(memory, before, sizeof memory);
    PERSIST(of_open(&with, "cpu"));
    arm();
    if (was_stopped(do_job(with, current_job, memory, ROWS), usual)) {
        assert_memory_equal(memory, before, sizeof memory);
        assert_error(do_job(with, current_job, memory, ROWS), usual, "");
    }
    assert_memory_equal(memory, after, sizeof memory);
    PERSIST(of_close(with));
}

/* Its explanation outgrows any first buffer. */
static void use_a_long_formula() {
    static char formula[2000], *wanted;
    char *end = stpcpy(formula, "where(x > 1.5, x * sum(x), -x)"), *text;
    for (int i = 0; i < 60; i++)
        end += sprintf(end, "+x*%d-x*%d", i, i);
    of_context *with;
    of_array x, out;
    of_type type;
    of_shape shape;
    assert_ok(of_open(&with, "cpu"));
    PERSIST(of_upload(with, &x, OF_ARRAY(((int[]){1, 2, 3}))));
    PERSIST(OF_RESULT(with, &type, &shape, formula, OF_BIND(x)));
    PERSIST(of_alloc(with, &out, type, shape));
    PERSIST(OF_EVAL(with, out, formula, OF_BIND(x)));
    assert_same((int64_t *)out.data, -1, 12, 18);
    PERSIST(OF_EXPLAIN(with, &text, out, formula, OF_BIND(x)));
    assert_string_equal(text, wanted = wanted ? wanted : text);
    free(text == wanted ? nullptr : text);
    PERSIST(of_free(with, &x));
    assert_ok(of_free(with, &out) || of_close(with));
}

TEST(any_request_may_fail) {
    if (on_gpu) /* faults.c has those */
        skip();
    fill_rows(before = malloc(ROWS * ROW_BYTES), ROWS);
    for (fault_kind kind = ONE_ALLOCATION; kind <= ALL_ALLOCATIONS; kind++) {
        for (current_job = 0; current_job < JOBS; current_job++) {
            after = result_of_job(current_job, ROWS);
            sweep(kind, do_job_in_new_context);
            free(after);
        }
        sweep(kind, use_a_long_formula);
    }
    free(before);
}

SUITE(CASE(a_scatter_keeps_to_its_memory), CASE(only_inner_results_are_stored),
      CASE(a_chain_of_passes_reuses_its_results_memory), CASE(a_repeated_call_allocates_nothing),
      CASE(a_repeated_small_call_takes_no_lock), SWEEP_CASE(any_request_may_fail))
