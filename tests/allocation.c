/* What calls take from the host's heap. The linker sends the library's requests through here. */
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>

#include "support/suite.h"

static atomic_long requests, requested_bytes, failing_request, locks;

static bool grants(size_t bytes) {
    requested_bytes += (long)bytes;
    return ++requests != failing_request;
}

/* NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp) */
void *__real_malloc(size_t bytes);
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *old, size_t bytes);
int __real_posix_memalign(void **result, size_t alignment, size_t bytes);
int __real_pthread_mutex_lock(pthread_mutex_t *lock);

int __wrap_pthread_mutex_lock(pthread_mutex_t *lock) {
    locks++;
    return __real_pthread_mutex_lock(lock);
}

void *__wrap_malloc(size_t bytes) {
    return grants(bytes) ? __real_malloc(bytes) : nullptr;
}

void *__wrap_calloc(size_t count, size_t size) {
    return grants(count * size) ? __real_calloc(count, size) : nullptr;
}

void *__wrap_realloc(void *old, size_t bytes) {
    return grants(bytes) ? __real_realloc(old, bytes) : nullptr;
}

int __wrap_posix_memalign(void **result, size_t alignment, size_t bytes) {
    return grants(bytes) ? __real_posix_memalign(result, alignment, bytes) : ENOMEM;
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
    requested_bytes = 0;
    assert_ok(
        OF_EVAL(context, out, "(2*X - mean(2*X, axis=0)) / (1 + std(X + 1, axis=0))", OF_BIND(X)));
    assert_in_range(requested_bytes, 2 * 500 * 8, 2000 * 500 * 8 / 20);
    assert_ok(of_free(context, &X));
    assert_ok(of_free(context, &out));
}

TEST(a_chain_of_passes_reuses_its_results_memory) {
    if (on_gpu)
        skip();
    of_array X = ones(OF_SHAPE(100000, 1));
    double total;
    requested_bytes = 0;
    assert_ok(
        OF_EVAL(context, OF_SCALAR(total),
                "sum(max(X + max(X + max(X + max(X + max(X + max(X, ()), ()), ()), ()), ()), ()))",
                OF_BIND(X)));
    assert_in_range(requested_bytes, 2 * 800000, 3 * 800000);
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
    requested_bytes = 0;
    assert_ok(
        of_scatter_add(context, bins, of_slice(index, 0, 0, 3, 1), of_slice(values, 0, 0, 3, 1)));
    assert_in_range(requested_bytes, 0, BINS / 4);
    assert_ok(of_scatter_add(context, bins, index, values));
    assert_in_range(requested_bytes, BINS, 32 * BINS + (256 << 20));
    requests = 0;
    assert_ok(of_scatter_add(context, bins, index, values));
    assert_true(!requests && *(double *)bins.data == 2 * (BINS - 3) + 1);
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
        requests = 0;
        assert_ok(OF_RESULT(context, &type, &shape, "X.T + 1", OF_BIND(X)));
        assert_ok(OF_EVAL(context, X, "X.T + k / max(X)", OF_BIND(X), {"k", OF_VALUE(round)}));
        assert_ok(of_sum(context, OF_SCALAR(total), X));
        assert_true(round ? !requests : requests > 0);
    }
    assert_true(total == 3.0 * side * side);
    assert_ok(of_free(context, &X));
}

TEST(a_repeated_small_call_takes_no_lock) {
    if (on_gpu)
        skip();
    float x[] = {1, 2, 3}, total;
    for (int round = 0; round < 2; round++) {
        locks = requests = 0;
        assert_ok(of_add(context, OF_ARRAY(x), OF_ARRAY(x), OF_VALUE(1)));
        assert_ok(OF_EVAL(context, OF_SCALAR(total), "sum(x) * var(x)", {"x", OF_ARRAY(x)}));
    }
    assert_true(total == 8 && !locks && !requests);
}

TEST(any_request_may_fail) {
    int x[] = {1, 2, 3};
    of_status status = OF_ERROR_MEMORY;
    for (long failing = 1; status; failing++) {
        of_context *fresh;
        assert_ok(of_open(&fresh, "cpu"));
        requests = 0;
        failing_request = failing;
        status = OF_EVAL(fresh, OF_ARRAY(x), "where(x > 1.5, x * sum(x), -x)", {"x", OF_ARRAY(x)});
        failing_request = 0;
        assert_ok(of_close(fresh));
        if (status) {
            assert_error(status, OF_ERROR_MEMORY, "no memory");
            assert_same(x, 1, 2, 3);
        }
    }
    assert_true(requests > 10);
    assert_same(x, -1, 12, 18);
}

SUITE(CASE(a_scatter_keeps_to_its_memory), CASE(only_inner_results_are_stored),
      CASE(a_chain_of_passes_reuses_its_results_memory), CASE(a_repeated_call_allocates_nothing),
      CASE(a_repeated_small_call_takes_no_lock), CASE(any_request_may_fail))
