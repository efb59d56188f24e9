/* What only the CUDA back end has: kinds of memory, streams, resets and fork. */
#include "driver.h"

enum { N = 6000 };
enum { ORDINARY_MEMORY, PINNED, MANAGED, DEVICE, MEMORY_KINDS };

static int *allocate(int kind, size_t count) {
    void *host = nullptr;
    CUdeviceptr device = 0;
    if (kind == ORDINARY_MEMORY)
        host = malloc(count * sizeof(int));
    else if (kind == PINNED)
        CU(cuMemHostAlloc, &host, count * sizeof(int), 0);
    else if (kind == MANAGED)
        CU(cuMemAllocManaged, &device, count * sizeof(int), CU_MEM_ATTACH_GLOBAL);
    else
        CU(cuMemAlloc, &device, count * sizeof(int));
    return host ? host : (int *)device;
}

static void release(int kind, int *memory) {
    if (kind == ORDINARY_MEMORY)
        free(memory);
    else if (kind == PINNED)
        CU(cuMemFreeHost, memory);
    else
        CU(cuMemFree, (CUdeviceptr)memory);
}

static int64_t total_of(of_context *with, of_array x) {
    int64_t total = -1;
    assert_ok(of_sum(with, OF_SCALAR(total), x));
    return total;
}

/* Fills the first array, and has the second made from it, both dense and with gaps. */
static int add_across(of_context *with, int *from, int *to) {
    of_array a = OF_VECTOR(from, 2 * N), out = OF_VECTOR(to, 2 * N);
    assert_ok(of_copy(with, a, OF_VALUE(3)));
    assert_ok(of_copy(with, out, a));
    assert_ok(of_add(with, of_slice(out, 0, 0, OF_NONE, 2), of_slice(a, 0, -1, OF_NONE, -2),
                     OF_VALUE(1)));
    int gpu = of_last_call(with).gpu;
    assert_int_equal(total_of(with, out), 7 * N);
    return gpu;
}

TEST(any_mix_of_memory_on_any_device) {
    const char *devices[] = {"auto", "cpu", "cuda"};
    use_gpu(0);
    for (int device = 0; device < 3; device++) {
        of_context *with;
        assert_ok(of_open(&with, devices[device]));
        for (int mix = 0; mix < MEMORY_KINDS * MEMORY_KINDS; mix++) {
            int first = mix / MEMORY_KINDS, second = mix % MEMORY_KINDS;
            int *from = allocate(first, 2L * N), *to = allocate(second, 2L * N);
            bool wants_gpu = device ? device == 2 : first >= MANAGED || second >= MANAGED;
            assert_int_equal(add_across(with, from, to), wants_gpu ? 0 : -1);
            release(first, from);
            release(second, to);
        }
        assert_ok(of_close(with));
    }
}

TEST(two_gpus) {
    int count;
    CU(cuDeviceGetCount, &count);
    if (count < 2)
        skip();
    use_gpu(0);
    int *from = allocate(DEVICE, 2L * N);
    use_gpu(1);
    int *to = allocate(DEVICE, 2L * N);
    assert_int_equal(add_across(context, from, to), 1);
    use_gpu(0);
    assert_int_equal(add_across(context, from, to), 0);
    assert_int_equal(total_of(nullptr, OF_VECTOR(to, 2 * N)), 7 * N);
    assert_int_equal(of_last_call(nullptr).gpu, 1);
    release(DEVICE, from);
    release(DEVICE, to);
}

TEST(views_stay_inside_their_allocation) {
    use_gpu(0);
    int *x = allocate(DEVICE, N);
    int64_t total = 5;
    assert_error(of_sum(nullptr, OF_SCALAR(total), OF_VECTOR(x + 1, N)), OF_ERROR_ARGUMENT,
                 "x covers bytes 4 to 24004 of a GPU allocation that has only 24000");
    assert_error(of_copy(nullptr, of_view(x, OF_INT32, OF_SHAPE(2), (int64_t[]){-1}), OF_VALUE(0)),
                 OF_ERROR_ARGUMENT, "out covers bytes -4");
    assert_int_equal(total, 5);
    release(DEVICE, x);
}

/* The inner reduction has 2^38 results. */
TEST(a_call_that_runs_out_of_gpu_memory) {
    enum { SIDE = 1 << 19 };
    use_gpu(0);
    int *x = allocate(DEVICE, SIDE);
    int64_t total = 5;
    assert_error(OF_EVAL(context, OF_SCALAR(total), "sum(max(x + y, axis=()))",
                         {"x", OF_VECTOR(x, SIDE)}, {"y", OF_MATRIX(x, SIDE, 1)}),
                 OF_ERROR_MEMORY, "GPU 0 has no memory for 2199023255552 more bytes");
    assert_int_equal(total, 5);
    assert_int_equal(total_of(context, OF_ARRAY(((int[]){1, 2}))), 3);
    release(DEVICE, x);
}

TEST(the_callers_cuda_context_is_restored) {
    CUcontext current;
    CU(cuCtxSetCurrent, nullptr);
    assert_int_equal(total_of(context, OF_ARRAY(((int[]){1, 2}))), 3);
    CU(cuCtxGetCurrent, &current);
    assert_null(current);
}

TEST(queued_calls_keep_order_and_report_late) {
    CUstream streams[2];
    of_array x;
    use_gpu(0);
    int *pinned = allocate(PINNED, N);
    assert_ok(of_alloc(context, &x, OF_INT32, OF_SHAPE(N)));
    for (int i = 0; i < 2; i++)
        CU(cuStreamCreate, &streams[i], CU_STREAM_NON_BLOCKING);
    for (int round = 0; round < 40; round++) {
        for (int i = 0; i < N; i++)
            pinned[i] = round;
        assert_ok(of_set_stream(context, streams[round % 2]));
        assert_ok(of_add(context, x, x, OF_VECTOR(pinned, N)));
    }
    assert_ok(of_add(context, x, x, OF_VALUE(INT32_MAX)));
    assert_ok(of_add(context, x, x, OF_VALUE(1)));
    assert_int_equal(total_of(context, x), (780 + 1) * N);
    assert_error(of_sync(context), OF_ERROR_OVERFLOW, "queued call");
    assert_ok(of_sync(context));

    of_context *other;
    assert_ok(of_open(&other, "auto"));
    assert_ok(of_set_stream(other, streams[0]));
    assert_ok(of_mul(other, x, x, OF_VALUE(INT32_MAX)));
    assert_error(of_close(other), OF_ERROR_OVERFLOW, "of_close");

    assert_ok(of_set_stream(context, nullptr));
    assert_error(of_mul(context, x, x, OF_VALUE(INT32_MAX)), OF_ERROR_OVERFLOW, "of_mul");
    assert_ok(of_free(context, &x));
    release(PINNED, pinned);
    for (int i = 0; i < 2; i++)
        CU(cuStreamDestroy, streams[i]);
}

/* Each sum reads what the call before it wrote, and they alternate between the tiers. */
TEST(queued_sums_feed_each_other) {
    enum { LENGTH = 1 << 17, ROUNDS = 30 };
    CUstream stream;
    of_array x, totals;
    float results[ROUNDS];
    use_gpu(0);
    CU(cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING);
    assert_ok(of_set_stream(context, stream));
    assert_ok(of_alloc(context, &x, OF_FLOAT32, OF_SHAPE(2, LENGTH)));
    assert_ok(of_alloc(context, &totals, OF_FLOAT32, OF_SHAPE(ROUNDS)));
    for (int round = 1; round < ROUNDS; round++) {
        float large = round % 2 ? 0x1p80F : 1;
        assert_ok(of_copy(context, of_index(x, 0, 0), OF_VALUE(large)));
        assert_ok(of_copy(context, of_index(x, 0, 1), OF_VALUE(-large)));
        of_array first = of_index(of_index(x, 0, 0), 0, 0),
                 last = of_index(of_index(x, 0, 1), 0, -1);
        assert_ok(of_copy(context, first, of_index(totals, 0, round - 1)));
        assert_ok(of_copy(context, last, OF_VALUE(1.0F)));
        assert_ok(of_sum(context, of_index(totals, 0, round), x));
    }
    assert_ok(of_sync(context));
    assert_true(of_last_call(context).exact_tier);
    assert_ok(of_copy(context, OF_ARRAY(results), totals));
    for (int round = 0; round < ROUNDS; round++)
        assert_true(results[round] == (float)round);
    assert_ok(of_set_stream(context, nullptr));
    assert_ok(of_free(context, &x));
    assert_ok(of_free(context, &totals));
    CU(cuStreamDestroy, stream);
}

static of_array inherited;

static int work_after_fork() {
    int values[] = {1, 2}, total = 0;
    if (of_sum(context, OF_SCALAR(total), OF_ARRAY(values)) != OF_ERROR_DEVICE ||
        !strstr(of_error(), "fork"))
        return 1;
    if (of_sum(nullptr, OF_SCALAR(total), inherited) != OF_ERROR_DEVICE ||
        !strstr(of_error(), "fork"))
        return 2;
    return of_sum(nullptr, OF_SCALAR(total), OF_ARRAY(values)) || total != 3 || of_close(context)
               ? 3
               : 0;
}

TEST(a_child_of_fork_keeps_the_cpu) {
    assert_ok(of_alloc(context, &inherited, OF_INT32, OF_SHAPE(N)));
    assert_int_equal(in_child(work_after_fork), 0);
    assert_ok(of_free(context, &inherited));
}

TEST(work_goes_on_after_a_reset) {
    of_array before, after;
    for (int round = 0; round < 3; round++) {
        assert_ok(of_alloc(context, &before, OF_INT32, OF_SHAPE(1 << 18)));
        assert_ok(of_copy(context, before, OF_VALUE(2)));
        assert_int_equal(total_of(context, before), 1 << 19);
        CU(cuDevicePrimaryCtxReset, 0);
        if (round == 1)
            use_gpu(0);
        assert_ok(of_alloc(context, &after, OF_INT32, OF_SHAPE(1 << 18)));
        assert_ok(of_free(context, &before)); /* must not free what now has its address */
        assert_int_equal(total_of(context, after), 0);
        assert_ok(of_free(context, &after));
    }
    CU(cuDevicePrimaryCtxReset, 0);
}

SUITE(CASE(any_mix_of_memory_on_any_device), CASE(two_gpus),
      CASE(views_stay_inside_their_allocation), CASE(a_call_that_runs_out_of_gpu_memory),
      CASE(the_callers_cuda_context_is_restored), CASE(queued_calls_keep_order_and_report_late),
      CASE(queued_sums_feed_each_other), CASE(a_child_of_fork_keeps_the_cpu),
      CASE(work_goes_on_after_a_reset))
