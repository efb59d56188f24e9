/* Host arrays that pass through a GPU in chunks, against the CPU, bit for bit. */
#include "driver.h"
#include "support/samples.h"

static of_context *cpu, *chunked;

TEST(the_size_of_chunks_is_checked) {
    use_gpu(0);
    assert_ok(of_open(&cpu, "cpu"));
    setenv("ONEFOLD_CHUNK_BYTES", "100", 1);
    assert_error(of_open(&chunked, "cuda"), OF_ERROR_ARGUMENT, "from 4096");
    setenv("ONEFOLD_CHUNK_BYTES", "16384", 1);
    assert_ok(of_open(&chunked, "cuda"));
    unsetenv("ONEFOLD_CHUNK_BYTES");
}

static void assert_equal_arrays(of_array a, of_array b) {
    bool same = false;
    assert_ok(OF_EVAL(cpu, OF_SCALAR(same), "all(a == b)", OF_BIND(a), OF_BIND(b)));
    assert_true(same);
}

/* Gives whether the GPU needed the exact tier. */
static bool compare(const char *formula, of_array A, of_array B, bool output_on_gpu) {
    of_binding bindings[] = {OF_BIND(A), OF_BIND(B)};
    of_type type;
    of_shape shape;
    of_array wanted, got;
    assert_ok(of_result(cpu, &type, &shape, formula, bindings, 2));
    assert_ok(of_alloc(cpu, &wanted, type, shape));
    assert_ok(of_alloc(output_on_gpu ? chunked : cpu, &got, type, shape));
    assert_ok(of_eval(cpu, wanted, formula, bindings, 2));
    assert_ok(of_eval(chunked, got, formula, bindings, 2));
    assert_ok(of_sync(chunked));
    assert_equal_arrays(got, wanted);
    assert_ok(of_free(cpu, &wanted));
    assert_ok(of_free(cpu, &got));
    return of_last_call(chunked).exact_tier;
}

/* The last chunk is shorter than the others, and so is launched in another shape. */
TEST(chunks_of_a_scatter_share_their_words) {
    enum { TERMS = 5000 };
    static int index[TERMS];
    static double got[TERMS], wanted[TERMS];
    seed_random(5);
    sample values = make_input(OF_FLOAT64, OF_SHAPE(TERMS), ROW_MAJOR, ORDINARY);
    for (int64_t bins = 500; bins < 1500; bins += 250) {
        for (int i = 0; i < TERMS; i++)
            index[i] = (int)random_below(bins);
        of_array x = values.view, at = OF_ARRAY(index);
        assert_ok(of_scatter_add(cpu, OF_VECTOR(wanted, bins), at, x));
        assert_ok(of_scatter_add(chunked, OF_VECTOR(got, bins), at, x));
        assert_memory_equal(got, wanted, sizeof got);
    }
    free(values.bytes);
}

TEST(formulas_of_several_passes) {
    seed_random(1);
    sample A = make_input(OF_FLOAT32, OF_SHAPE(8192, 4), ROW_MAJOR, ORDINARY);
    sample B = make_input(OF_FLOAT32, OF_SHAPE(8192, 4), TANGLED, ORDINARY);
    of_array on_device;
    assert_ok(of_upload(chunked, &on_device, B.view));
    compare("A - mean(A*B, axis=0)", A.view, B.view, false);
    compare("argmax(A + B)", A.view, on_device, false);
    compare("sum(max(A, axis=()) * B, axis=1)", A.view, on_device, true); /* a large inner result */
    of_array windows = of_view(A.view.data, OF_FLOAT32, OF_SHAPE(16384, 4), (int64_t[]){1, 2});
    compare("sum(A * B, axis=1)", windows, of_index(B.view, 0, 0), false);
    compare("min(max(A + B.T, axis=()), axis=1)", of_slice(A.view, 0, 0, 4, 1),
            of_view(A.view.data, OF_FLOAT32, OF_SHAPE(1, 1, 1024), nullptr),
            false); /* only that is large */
    char *text;
    assert_ok(OF_EXPLAIN(chunked, &text, A.view, "-B", {"B", on_device}));
    assert_non_null(strstr(text, "in chunks"));
    free(text);
    assert_ok(of_free(chunked, &on_device));
    free(A.bytes);
    free(B.bytes);
}

/* What cancels lies in different chunks. A queued call cannot start again, so it keeps up the exact
 * tier all the way. */
TEST(sums_stay_exact_across_chunks) {
    CUstream stream;
    seed_random(2);
    sample A = make_input(OF_FLOAT64, OF_SHAPE(4096, 4), ROW_MAJOR, WIDE);
    sample B = make_input(OF_FLOAT64, OF_SHAPE(4096, 4), ROW_MAJOR, SMALL);
    mirror(&A.view, 0, true, 2);
    assert_false(compare("sum(A, axis=0)", B.view, B.view, false));
    assert_true(compare("sum(A, axis=0)", A.view, B.view, false));
    CU(cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING);
    assert_ok(of_set_stream(chunked, stream));
    assert_true(compare("sum(A, axis=0)", A.view, B.view, true));
    assert_false(compare("sum(A, axis=0)", B.view, B.view, true));

    CUgraph graph;
    CU(cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    assert_error(of_add(chunked, B.view, A.view, A.view), OF_ERROR_ARGUMENT, "captured");
    CU(cuStreamEndCapture, stream, &graph);
    CU(cuGraphDestroy, graph);
    assert_ok(of_set_stream(chunked, nullptr));
    CU(cuStreamDestroy, stream);
    free(A.bytes);
    free(B.bytes);
}

static void overlap_in(int *x, int count) {
    of_array whole = OF_VECTOR(x, count), backwards = of_slice(whole, 0, OF_NONE, OF_NONE, -1);
    for (int i = 0; i < count; i++)
        x[i] = i;
    assert_ok(of_add(chunked, whole, whole, whole));
    assert_ok(of_add(chunked, whole, backwards, backwards));
    x[count - 1] = INT32_MAX;
    assert_error(of_add(chunked, whole, whole, whole), OF_ERROR_OVERFLOW, "fit");
    assert_error(of_add(chunked, whole, backwards, backwards), OF_ERROR_OVERFLOW, "fit");
    for (int i = 0; i < count - 1; i++)
        assert_int_equal(x[i], 4 * (count - 1 - i));
}

TEST(outputs_may_overlap_inputs_in_ordinary_and_pinned_memory) {
    enum { LENGTH = 1 << 15 };
    static int ordinary[LENGTH];
    void *pinned;
    CU(cuMemHostAlloc, &pinned, sizeof ordinary, 0);
    overlap_in(ordinary, LENGTH);
    overlap_in(pinned, LENGTH);
    CU(cuMemFreeHost, pinned);
}

TEST(copies_of_any_length) {
    static uint8_t bytes[300007], back[COUNT(bytes)];
    for (size_t i = 0; i < COUNT(bytes); i++)
        bytes[i] = i % 251;
    for (int64_t length = 8191; length < (int64_t)COUNT(bytes); length = 2 * length + 99) {
        of_array x;
        memset(back, 0, sizeof back);
        assert_ok(of_upload(chunked, &x, OF_VECTOR(bytes + 1, length)));
        assert_ok(of_copy(chunked, OF_VECTOR(back, length), x));
        assert_memory_equal(back, bytes + 1, length);
        assert_int_equal(back[length], 0);
        assert_ok(of_free(chunked, &x));
    }
    assert_ok(of_close(chunked) || of_close(cpu));
}

/* With the usual chunks, so too slow for the emulator. It would starve tests that run beside it. */
TEST(data_may_be_larger_than_the_gpus_free_memory) {
    enum { SIDE = 1 << 14, LEFT = 256 << 20 };
    if (!setting("ONEFOLD_TEST_FILLS_GPU", 0))
        skip();
    double *x = calloc((size_t)SIDE * SIDE, sizeof *x), *sums = calloc(SIDE, sizeof *x);
    size_t free_bytes, total_bytes;
    CUdeviceptr ballast;
    CU(cuMemGetInfo, &free_bytes, &total_bytes);
    CU(cuMemAlloc, &ballast, free_bytes - LEFT);
    of_array A = OF_MATRIX(x, SIDE, SIDE);
    for (int64_t i = 0; i < SIDE; i++) {
        x[i] = 0x1p200;
        x[5000L * SIDE + i] = 0x1p100;
        x[9000L * SIDE + i] = (double)i;
        x[12000L * SIDE + i] = -0x1p100;
        x[(SIDE - 1L) * SIDE + i] = -0x1p200;
    }
    assert_ok(OF_EVAL(context, A, "2 * A.T", OF_BIND(A)));
    assert_ok(of_sum_axis(context, OF_VECTOR(sums, SIDE), A, 1));
    assert_ok(of_sum_axis(context, OF_VECTOR(x, SIDE), of_transpose(A), 0));
    assert_true(of_last_call(context).gpu == 0 && of_last_call(context).exact_tier);
    for (int i = 0; i < SIDE; i++)
        assert_true(sums[i] == 2 * i && x[i] == 2 * i);
    CU(cuMemFree, ballast);
    free(x);
    free(sums);
}

SUITE(CASE(the_size_of_chunks_is_checked), CASE(chunks_of_a_scatter_share_their_words),
      CASE(formulas_of_several_passes), CASE(sums_stay_exact_across_chunks),
      CASE(outputs_may_overlap_inputs_in_ordinary_and_pinned_memory), CASE(copies_of_any_length),
      CASE(data_may_be_larger_than_the_gpus_free_memory))
