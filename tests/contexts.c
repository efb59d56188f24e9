/* Contexts, settings and the library's own arrays. */
#include <dlfcn.h>
#include <pthread.h>

#include "support/suite.h"

enum { LONG = 1 << 20 };
static float ramp[LONG];

/* Long enough for several threads; 0 if the answer is right. */
static int sum_ramp() {
    double total = 0;
    return of_sum(nullptr, OF_SCALAR(total), OF_ARRAY(ramp)) || total != (LONG - 1.0) * LONG / 2;
}

TEST(host_arrays_never_start_cuda) {
    for (int i = 0; i < LONG; i++)
        ramp[i] = (float)i;
    assert_int_equal(sum_ramp(), 0);
    assert_int_equal(of_last_call(nullptr).gpu, -1);
    if (!on_gpu)
        assert_null(dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD));
}

static void *expect_bad_setting(void *name) {
    return of_sync(nullptr) == OF_ERROR_ARGUMENT && strstr(of_error(), name) ? name : nullptr;
}

TEST(bad_settings) {
    of_context *other = context;
    assert_error(of_open(&other, "gpu"), OF_ERROR_ARGUMENT, "cuda:1");
    assert_null(other);
    assert_error(of_open(&other, "cuda:-1"), OF_ERROR_ARGUMENT, "not a device");
    assert_error(of_open(nullptr, "cpu"), OF_ERROR_ARGUMENT, "null");
    assert_error(of_set_threads(context, -1), OF_ERROR_ARGUMENT, "threads is -1");
    char *names[] = {"ONEFOLD_DEVICE", "ONEFOLD_THREADS", "ONEFOLD_CHUNK_BYTES"};
    for (size_t i = 0; i < COUNT(names); i++) {
        pthread_t thread;
        void *named;
        setenv(names[i], "2 or so", 1);
        pthread_create(&thread, nullptr, expect_bad_setting, names[i]);
        pthread_join(thread, &named);
        unsetenv(names[i]);
        assert_non_null(named);
    }
}

TEST(arrays_start_as_zeros_and_are_freed_once) {
    of_array x, slice, duplicate;
    int values[2][3] = {{1, 2, 3}, {4, 5, 6}}, back[6];
    assert_ok(of_alloc(context, &x, OF_INT32, OF_SHAPE(3, 2)));
    assert_ok(of_copy(context, OF_MATRIX(back, 3, 2), x));
    assert_same(back, 0, 0, 0, 0, 0, 0);
    slice = of_slice(x, 0, 0, 2, 1);
    duplicate = x;
    assert_error(of_free(context, &slice), OF_ERROR_ARGUMENT, "slice");
    assert_ok(of_free(nullptr, &x));
    assert_null(x.data);
    assert_ok(of_free(context, &x));
    assert_error(of_free(context, &duplicate), OF_ERROR_ARGUMENT, "already freed");
    assert_error(of_copy(context, OF_ARRAY(back), x), OF_ERROR_ARGUMENT, "freed");

    assert_ok(of_upload(context, &x, of_transpose(OF_ARRAY2(values))));
    assert_ok(of_copy(context, OF_ARRAY(back), of_reshape(x, OF_SHAPE(6))));
    assert_same(back, 1, 4, 2, 5, 3, 6);
    assert_ok(of_free(context, &x));
}

TEST(too_much_memory) {
    of_array x = {};
    assert_error(of_alloc(context, &x, OF_FLOAT64, OF_SHAPE(1L << 47)), OF_ERROR_MEMORY,
                 "no memory");
    assert_error(of_alloc(context, &x, OF_FLOAT64, OF_SHAPE(1L << 40, 1L << 40)), OF_ERROR_ARGUMENT,
                 "overflow");
    assert_error(of_alloc(context, &x, OF_NO_TYPE, OF_SHAPE(1)), OF_ERROR_ARGUMENT, "type is 0");
    assert_null(x.data);
}

TEST(more_plans_than_the_cache_holds) {
    for (int pass = 0; pass < 2; pass++) {
        for (int64_t length = 200; length < 500; length++) {
            double total;
            assert_ok(of_sum(context, OF_SCALAR(total), OF_VECTOR(ramp, length * 4)));
            assert_true(total == (double)(length * 4 - 1) * (double)length * 2);
        }
    }
}

TEST(a_missing_gpu_is_never_a_silent_fallback) {
    of_context *other;
    assert_error(of_open(&other, "cuda:999"), OF_ERROR_DEVICE, on_gpu ? "no GPU 999" : "of_open");
}

SUITE(CASE(host_arrays_never_start_cuda), CASE(bad_settings),
      CASE(arrays_start_as_zeros_and_are_freed_once), CASE(too_much_memory),
      CASE(more_plans_than_the_cache_holds), CASE(a_missing_gpu_is_never_a_silent_fallback))
