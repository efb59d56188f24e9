/* Each call to the emulated driver and NVRTC fails in turn, and so does each allocation beside
 * them.
 */
#include <glob.h>
#include <unistd.h>

#include "driver.h"
#include "support/emulated.h"
#include "support/jobs.h"
#include "sweep.h"

/* ---- In a new process ---- */

static fault_kind kind;
static bool empties_cache;

static void empty_cache() {
    glob_t files;
    if (glob("faults-cache/*", 0, nullptr, &files))
        return;
    for (size_t i = 0; i < files.gl_pathc; i++)
        assert_int_equal(unlink(files.gl_pathv[i]), 0);
    globfree(&files);
}

static void start_cold() {
    of_context *with;
    float x[] = {1, 2}, y[2] = {};
    setenv("ONEFOLD_CACHE_DIR", "faults-cache", 1);
    if (empties_cache)
        empty_cache();
    if (kind == ONE_CUDA_CALL) /* otherwise, loading it may fail too */
        watch_emulator();
    PERSIST(of_open(&with, "cuda"));
    watch_emulator();
    PERSIST(of_add(with, OF_ARRAY(y), OF_ARRAY(x), OF_VALUE(1)));
    assert_same(y, 2, 3);
    assert_ok(of_close(with));
}

TEST(the_first_call_of_a_process) {
    for (int variant = 0; variant < 4; variant++) {
        empties_cache = variant < 2;
        sweep_in_children(kind = variant % 2 ? ONE_CUDA_CALL : ONE_ALLOCATION, start_cold);
    }
}

/* ---- Computing ---- */

typedef enum { STAGED, RESIDENT, QUEUED, CAPTURED, STREAMED, STREAMED_PINNED } way;

static struct trial {
    way way;
    job job;
    int64_t rows;
    size_t bytes;
    void *memory, *before, *after, *seen;
    CUstream stream;
} trial;

static void copy_trial(void *to, const void *from) {
    CU(cuMemcpyAsync, (CUdeviceptr)to, (CUdeviceptr)from, trial.bytes, nullptr);
    CU(cuStreamSynchronize, nullptr);
}

static bool memory_is(const void *wanted) {
    copy_trial(trial.seen, trial.memory);
    return !memcmp(trial.seen, wanted, trial.bytes);
}

static void end_capture(bool launches) {
    CUgraph graph;
    CUgraphExec ready;
    CU(cuStreamEndCapture, trial.stream, &graph);
    CU(cuGraphInstantiateWithFlags, &ready, graph, 0);
    if (launches)
        CU(cuGraphLaunch, ready, trial.stream);
    CU(cuGraphExecDestroy, ready);
    CU(cuGraphDestroy, graph);
}

/* Gives the error that the fault caused, if it did. */
static of_status attempt_job(of_context *with) {
    bool queues = (trial.way == QUEUED || trial.way == CAPTURED) && trial.job < OVERFLOWING_SUM_JOB;
    of_status usual = status_of_job(trial.job);
    copy_trial(trial.memory, trial.before);
    if (trial.way == CAPTURED)
        CU(cuStreamBeginCapture, trial.stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    arm();
    of_status status = do_job(with, trial.job, trial.memory, trial.rows);
    bool stopped = was_stopped(status, queues ? OF_OK : usual);
    if (trial.way == CAPTURED)
        end_capture(!stopped);
    if (queues && !stopped && (arm(), was_stopped(of_sync(with), usual)))
        assert_error(of_sync(with), usual, "");
    return stopped ? status : OF_OK;
}

/* A sum that is not queued stores what it is sure of, and only then needs memory for its exact
 * tier. A small output for the host has not been sent by then. */
static bool may_have_begun() {
    return (trial.job == SUM_JOB || trial.job == COLUMNS_JOB || trial.job == PASSES_JOB ||
            trial.job == SCAN_JOB) &&
           trial.way != STAGED && trial.way != QUEUED && trial.way != CAPTURED;
}

static void compute_in_new_context() {
    of_context *with;
    int two = 0;
    assert_ok(of_open(&with, "cuda"));
    if (trial.way == QUEUED || trial.way == CAPTURED)
        assert_ok(of_set_stream(with, trial.stream));
    of_status status = attempt_job(with);
    if (status) {
        assert_false(find_emulator()->has_work_in_flight && trial.way != QUEUED);
        assert_true(status != OF_ERROR_MEMORY || may_have_begun() || memory_is(trial.before));
    }
    assert_ok(of_copy(with, OF_SCALAR(two), OF_VALUE(2)));
    assert_int_equal(two, 2);
    if (status) {
        status = of_sync(with);
        assert_true(!status || status == status_of_job(trial.job));
        assert_ok(attempt_job(with));
    }
    assert_true(memory_is(trial.after));
    arm();
    was_stopped(of_close(with), OF_OK);
}

static void sweep_all_kinds(void (*story)()) {
    watch_emulator();
    sweep(ONE_ALLOCATION, story);
    sweep(ONE_CUDA_CALL, story);
}

static void sweep_job(way how, job j, int64_t rows) {
    size_t bytes = rows * ROW_BYTES;
    bool is_ordinary = how == STAGED || how == STREAMED;
    trial = (struct trial){.way = how, .job = j, .rows = rows, .bytes = bytes};
    trial.memory = is_ordinary ? malloc(bytes) : nullptr;
    trial.before = malloc(bytes);
    trial.after = result_of_job(j, rows);
    trial.seen = malloc(bytes);
    fill_rows(trial.before, rows);
    use_gpu(0);
    CU(cuStreamCreate, &trial.stream, CU_STREAM_NON_BLOCKING);
    if (how == STREAMED_PINNED)
        CU(cuMemHostAlloc, &trial.memory, bytes, 0);
    else if (!is_ordinary)
        CU(cuMemAlloc, (CUdeviceptr *)&trial.memory, bytes);
    setenv("ONEFOLD_CHUNK_BYTES", how >= STREAMED ? "4096" : "", 1);
    sweep_all_kinds(compute_in_new_context);
    if (is_ordinary)
        free(trial.memory);
    else if (how == STREAMED_PINNED)
        CU(cuMemFreeHost, trial.memory);
    else
        CU(cuMemFree, (CUdeviceptr)trial.memory);
    CU(cuStreamDestroy, trial.stream);
    free(trial.before);
    free(trial.after);
    free(trial.seen);
}

enum { FEW_ROWS = 64, STREAMED_ROWS = 520, SPLIT_ROWS = 4096 };

/* Brief runs leave out the jobs that meet nothing new in this way. */
static void sweep_jobs(way how, int64_t rows, unsigned telling) {
    bool is_brief = setting("ONEFOLD_TEST_ROUNDS", 20) < 20;
    for (job j = 0; j < (how == CAPTURED ? OVERFLOWING_SUM_JOB : JOBS); j++)
        if (!is_brief || telling >> j & 1)
            sweep_job(how, j, rows);
}

TEST(gpu_arrays) {
    sweep_jobs(RESIDENT, FEW_ROWS, ~0U);
    sweep_job(RESIDENT, SUM_JOB, SPLIT_ROWS);
}

TEST(host_arrays) {
    sweep_jobs(STAGED, FEW_ROWS, ~(1U << SCAN_JOB | 1 << PASSES_JOB | 1 << ACCUMULATOR_JOB));
}

TEST(queued_and_captured_calls) {
    sweep_jobs(QUEUED, FEW_ROWS, ~(1U << SCAN_JOB | 1 << ACCUMULATOR_JOB));
    sweep_jobs(CAPTURED, FEW_ROWS, ~0U);
}

TEST(streamed_calls) {
    sweep_jobs(STREAMED, STREAMED_ROWS,
               1 << IN_PLACE_JOB | 1 << REVERSING_JOB | 1 << SUM_JOB | 1 << SCAN_JOB |
                   1 << SCATTER_JOB);
    sweep_job(STREAMED_PINNED, MAP_JOB, STREAMED_ROWS);
}

/* ---- All else ---- */

/* The array is large enough to go through pinned buffers, and visits both GPUs. */
static void manage_memory() {
    enum { N = 1000 };
    of_context *first, *second;
    of_array x, y;
    int values[N] = {[N - 1] = 7}, back[N] = {};
    CU(cuCtxSetCurrent, nullptr);
    PERSIST(of_open(&first, "cuda:0"));
    PERSIST(of_open(&second, "cuda:1"));
    PERSIST(of_upload(first, &x, OF_ARRAY(values)));
    PERSIST(of_alloc(second, &y, OF_INT32, OF_SHAPE(N)));
    PERSIST(of_copy(second, y, x));
    PERSIST(of_copy(second, OF_ARRAY(back), y));
    assert_memory_equal(back, values, sizeof back);
    PERSIST(of_free(second, &x));
    PERSIST(of_free(second, &y));
    assert_ok(of_close(first) || of_close(second));
}

TEST(allocating_moving_and_freeing) {
    setenv("ONEFOLD_CHUNK_BYTES", "8192", 1);
    sweep_all_kinds(manage_memory);
}

/* A context that has seen the same call on host memory must still notice GPU memory. */
static void change_streams_and_places() {
    of_context *with;
    of_array x;
    CUstream stream;
    int values[] = {1, 2}, total = 0;
    use_gpu(1);
    CU(cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING);
    assert_ok(of_open(&with, "auto"));
    PERSIST(of_upload(with, &x, OF_ARRAY(values)));
    PERSIST(of_set_stream(with, stream));
    for (int time = 0; time < 4; time++) {
        PERSIST(of_sum(with, OF_SCALAR(total), OF_VECTOR(time < 2 ? values : (int *)x.data, 2)));
        assert_true(total == 3 && of_last_call(with).gpu == (time < 2 ? -1 : 1));
    }
    PERSIST(of_set_stream(with, nullptr));
    assert_ok(of_free(with, &x) || of_close(with));
    CU(cuStreamDestroy, stream);
}

TEST(streams_and_the_choice_of_device) {
    sweep_all_kinds(change_streams_and_places);
}

static void accumulate_on_gpu() {
    of_context *with;
    of_accumulator *a;
    of_device_accumulator *on_device;
    char *text;
    double total = 0;
    assert_ok(of_open(&with, "cuda"));
    PERSIST(of_accumulator_create(&a));
    PERSIST(of_accumulator_device(with, a, &on_device));
    PERSIST(of_accumulator_reset(with, a));
    PERSIST(of_accumulator_add(with, a, OF_VALUE(1.5)));
    PERSIST(of_accumulator_merge(with, a, a));
    PERSIST(of_accumulator_read(with, OF_SCALAR(total), a));
    assert_true(total == 3);
    PERSIST(of_accumulator_destroy(with, a));
    PERSIST(of_info(&text));
    assert_non_null(strstr(text, "GPU"));
    free(text);
    assert_ok(of_close(with));
}

TEST(accumulators_and_information) {
    sweep_all_kinds(accumulate_on_gpu);
}

/* It opens no context itself, so that its first children find CUDA untouched. */
int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {SWEEP_CASE(the_first_call_of_a_process),
                                       SWEEP_CASE(host_arrays),
                                       SWEEP_CASE(gpu_arrays),

                                       SWEEP_CASE(queued_and_captured_calls),
                                       SWEEP_CASE(streamed_calls),
                                       SWEEP_CASE(allocating_moving_and_freeing),
                                       SWEEP_CASE(streams_and_the_choice_of_device),
                                       SWEEP_CASE(accumulators_and_information)};
    if (argc > 2)
        cmocka_set_test_filter(argv[2]);
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
