/* Calls that are captured in CUDA graphs. */
#include "driver.h"

enum { N = 1 << 16 };

static CUstream stream;
static of_context *capturing;

static void set_up() {
    use_gpu(0);
    CU(cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING);
    assert_ok(of_open(&capturing, "cuda"));
    assert_ok(of_set_stream(capturing, stream));
}

static void tear_down() {
    assert_ok(of_close(capturing));
    CU(cuStreamDestroy, stream);
}

static of_array filled(of_type type, int64_t length, int value) {
    of_array x;
    assert_ok(of_alloc(context, &x, type, OF_SHAPE(length)));
    assert_ok(of_copy(context, x, OF_VALUE(value)));
    return x;
}

static double element(of_array x, int64_t index) {
    double value;
    assert_ok(of_copy(context, OF_SCALAR(value), of_index(x, 0, index)));
    return value;
}

static void begin_capture() {
    CU(cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
}

static CUgraph end_capture() {
    CUgraph graph;
    CU(cuStreamEndCapture, stream, &graph);
    return graph;
}

/* Gives what of_sync then does. */
static of_status replay(CUgraph graph, int times) {
    CUgraphExec ready;
    CU(cuGraphInstantiateWithFlags, &ready, graph, 0);
    for (int i = 0; i < times; i++)
        CU(cuGraphLaunch, ready, stream);
    of_status status = of_sync(capturing);
    CU(cuGraphExecDestroy, ready);
    return status;
}

/* Pushes the graph's plans out of the cache, and makes the context's own memory grow. */
static void do_other_work() {
    of_array large = filled(OF_FLOAT32, 4L * N, 1), pairs = of_reshape(large, OF_SHAPE(2, -1));
    assert_ok(OF_EVAL(capturing, pairs, "x - sum(x, 0)", {"x", pairs}));
    for (int length = 2; length < 200; length++)
        assert_ok(of_copy(capturing, of_slice(large, 0, 0, 2L * length + 1, 1), OF_VALUE(1)));
    assert_ok(of_sync(capturing));
    assert_ok(of_free(context, &large));
}

TEST(graphs_repeat_formulas_warm_or_not) {
    set_up();
    for (int warm = 0; warm < 2; warm++) {
        of_array x = filled(OF_FLOAT32, N, 1);
        begin_capture();
        assert_ok(
            OF_EVAL(capturing, x, "x + mean(x) * (step + 1)", OF_BIND(x), {"step", OF_VALUE(1.0)}));
        assert_ok(OF_EVAL(capturing, x, "x + 1", {"x", of_slice(x, 0, OF_NONE, OF_NONE, -1)}));
        CUgraph graph = end_capture();
        assert_true(element(x, 0) == 1);
        do_other_work();
        assert_ok(replay(graph, 3));
        assert_true(element(x, 0) == 40 && element(x, -1) == 40);
        assert_ok(
            OF_EVAL(capturing, x, "x + mean(x) * (step + 1)", OF_BIND(x), {"step", OF_VALUE(1.0)}));
        assert_ok(of_sync(capturing));
        CU(cuGraphDestroy, graph);
        assert_ok(of_free(context, &x));
    }
    tear_down();
}

TEST(a_graph_takes_the_exact_tier_when_it_must) {
    set_up();
    of_array x = filled(OF_FLOAT32, N, 1), total = filled(OF_FLOAT32, 1, 0);
    begin_capture();
    assert_ok(OF_EVAL(capturing, total, "sum(x, keepdims=True) + 2", OF_BIND(x)));
    CUgraph graph = end_capture();
    assert_ok(replay(graph, 2));
    assert_true(element(total, 0) == N + 2 && !of_last_call(capturing).exact_tier);
    assert_ok(of_copy(context, of_slice(x, 0, 1, 4, 2), OF_ARRAY(((float[]){0x1p99F, -0x1p99F}))));
    assert_ok(replay(graph, 2));
    assert_true(element(total, 0) == N && of_last_call(capturing).exact_tier);
    CU(cuGraphDestroy, graph);
    assert_ok(of_free(context, &x));
    assert_ok(of_free(context, &total));
    tear_down();
}

TEST(a_graph_reports_errors_and_keeps_its_input) {
    set_up();
    of_array x = filled(OF_INT32, N, 1000);
    begin_capture();
    assert_ok(OF_EVAL(capturing, x, "x * max(x)", OF_BIND(x)));
    CUgraph graph = end_capture();
    assert_ok(replay(graph, 1));
    for (int again = 0; again < 2; again++) {
        assert_error(replay(graph, 1), OF_ERROR_OVERFLOW, "queued call");
        assert_true(element(x, -1) == 1e6);
    }
    CU(cuGraphDestroy, graph);
    assert_ok(of_free(context, &x));
    tear_down();
}

TEST(graphs_scan_and_scatter) {
    set_up();
    of_array x = filled(OF_FLOAT32, N, 1), sums = filled(OF_FLOAT32, N, 0);
    of_array index = filled(OF_INT32, N, 1), bins = filled(OF_FLOAT64, 2, 0);
    begin_capture();
    assert_ok(of_cumsum(capturing, sums, x, 0));
    assert_ok(of_scatter_add(capturing, bins, index, x));
    CUgraph graph = end_capture();
    assert_ok(replay(graph, 2));
    assert_true(element(sums, -1) == N && element(bins, 1) == 2 * N);
    assert_ok(of_copy(context, of_slice(x, 0, 1, 5, 1),
                      OF_ARRAY(((float[]){0x1p120F, 0x1p60F, -0x1p120F, -0x1p60F}))));
    assert_ok(replay(graph, 1));
    assert_true(element(sums, -1) == N - 4 && of_last_call(capturing).exact_tier);
    assert_ok(of_copy(context, of_index(index, 0, 777), OF_VALUE(2)));
    assert_error(replay(graph, 1), OF_ERROR_INDEX, "position 777");
    assert_true(element(bins, 1) == 3 * N - 4);
    CU(cuGraphDestroy, graph);
    assert_false(of_free(context, &x) || of_free(context, &sums) || of_free(context, &index) ||
                 of_free(context, &bins));
    tear_down();
}

TEST(what_cannot_be_captured_is_refused_and_spoils_nothing) {
    set_up();
    of_array x = filled(OF_INT32, N, 1), other;
    int host[2] = {1, 2};
    of_array two = of_slice(x, 0, 0, 2, 1);
    begin_capture();
    assert_error(of_copy(capturing, two, OF_ARRAY(host)), OF_ERROR_ARGUMENT, "captured");
    assert_error(of_add(capturing, two, two, OF_ARRAY(host)), OF_ERROR_ARGUMENT, "captured");
    assert_error(of_sum(capturing, OF_SCALAR(*host), x), OF_ERROR_ARGUMENT, "captured");
    assert_error(of_alloc(capturing, &other, OF_INT8, OF_SHAPE(1)), OF_ERROR_ARGUMENT, "captured");
    assert_error(of_free(capturing, &x), OF_ERROR_ARGUMENT, "captured");
    assert_error(of_sync(capturing), OF_ERROR_ARGUMENT, "captured");
    assert_error(of_close(capturing), OF_ERROR_ARGUMENT, "captured");
    assert_error(of_set_stream(capturing, nullptr), OF_ERROR_ARGUMENT, "captured");
    assert_error(of_set_stream(context, stream), OF_ERROR_ARGUMENT, "captured");
    assert_ok(of_add(capturing, x, x, OF_SCALAR(host[1])));
    CUgraph graph = end_capture();
    assert_ok(replay(graph, 2));
    assert_true(element(x, 0) == 5 && host[0] == 1);
    CU(cuGraphDestroy, graph);
    assert_ok(of_free(context, &x));
    tear_down();
}

SUITE(CASE(graphs_scan_and_scatter), CASE(graphs_repeat_formulas_warm_or_not),
      CASE(a_graph_takes_the_exact_tier_when_it_must),
      CASE(a_graph_reports_errors_and_keeps_its_input),
      CASE(what_cannot_be_captured_is_refused_and_spoils_nothing))
