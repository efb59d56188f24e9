/* A GPU that the rest of the program has filled, or broken. Other tests must not run beside it. */
#include "driver.h"
#include "support/jobs.h"

enum { ROWS = 64, BYTES = ROWS * ROW_BYTES, MOST_PIECES = 4096 };

static alignas(16) uint8_t before[BYTES];
static CUdeviceptr ballast[MOST_PIECES];
static int pieces;

static void fill_gpu() {
    size_t left, all;
    CU(cuMemGetInfo, &left, &all);
    for (size_t bytes = left; bytes && pieces < MOST_PIECES;) {
        if (SYMBOL(cuMemAlloc)(&ballast[pieces], bytes))
            bytes /= 2;
        else
            pieces++;
    }
}

static void empty_gpu() {
    while (pieces)
        CU(cuMemFree, ballast[--pieces]);
}

static void assert_holds(of_array memory, const void *wanted) {
    uint8_t seen[BYTES];
    assert_ok(of_copy(context, OF_ARRAY(seen), memory));
    assert_memory_equal(seen, wanted, BYTES);
}

static void assert_job_works(of_context *with, job j, of_array memory) {
    void *after = result_of_job(j, ROWS);
    assert_ok(of_copy(context, memory, OF_ARRAY(before)));
    assert_error(do_job(with, j, memory.data, ROWS), status_of_job(j), "");
    assert_holds(memory, after);
    free(after);
}

TEST(memory_runs_out_and_comes_back) {
    of_context *fresh[JOBS];
    of_array memory, more = {};
    use_gpu(0);
    fill_rows(before, ROWS);
    assert_ok(of_upload(context, &memory, OF_ARRAY(before)));
    fill_gpu();
    assert_error(of_alloc(context, &more, OF_INT8, OF_SHAPE(1)), OF_ERROR_MEMORY, "no memory");
    assert_error(of_upload(context, &more, memory), OF_ERROR_MEMORY, "no memory");
    assert_null(more.data);
    for (job j = 0; j < JOBS; j++) {
        assert_ok(of_open(&fresh[j], "cuda"));
        assert_error(do_job(fresh[j], j, memory.data, ROWS), OF_ERROR_MEMORY, "memory");
        assert_holds(memory, before);
    }
    empty_gpu();
    for (job j = 0; j < JOBS; j++)
        assert_job_works(fresh[j], j, memory);
    fill_gpu(); /* a repeated call needs no more */
    for (job j = 0; j < JOBS; j++)
        assert_job_works(fresh[j], j, memory);
    empty_gpu();
    for (job j = 0; j < JOBS; j++)
        assert_ok(of_close(fresh[j]));
    assert_ok(of_free(context, &memory));
}

static void start_crashing_kernel() {
    static const char ptx[] = ".version 7.0\n.target sm_70\n.address_size 64\n"
                              ".visible .entry crash() { trap; }\n";
    CUlibrary library;
    CUkernel entry;
    CUfunction function;
    CU(cuLibraryLoadData, &library, ptx, nullptr, nullptr, 0, nullptr, nullptr, 0);
    CU(cuLibraryGetKernel, &entry, library, "crash");
    CU(cuKernelGetFunction, &function, entry);
    CU(cuLaunchKernelEx, &(CUlaunchConfig){1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, 0}, function,
       nullptr, nullptr);
}

#define assert_blames_crash(call) assert_error(call, OF_ERROR_DEVICE, "some kernel crashed")

/* The first call comes while the kernel may still be running, and polls for its result. */
TEST(the_programs_own_kernel_crashes) {
    of_context *queuing, *late;
    of_array memory, more;
    CUstream stream;
    float total, terms[] = {1, 2};
    use_gpu(0);
    fill_rows(before, ROWS);
    CU(cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING);
    assert_ok(of_open(&queuing, "cuda"));
    assert_ok(of_set_stream(queuing, stream));
    assert_ok(of_upload(context, &memory, OF_ARRAY(before)));
    of_array two = OF_VECTOR((float *)memory.data, 2);
    assert_ok(of_sum(context, OF_SCALAR(total), two));
    assert_ok(of_sum(nullptr, OF_SCALAR(total), OF_ARRAY(terms)));

    start_crashing_kernel();
    assert_blames_crash(of_sum(context, OF_SCALAR(total), two));
    assert_blames_crash(of_sum(nullptr, OF_SCALAR(total), two));
    for (job j = 0; j < JOBS; j++) {
        assert_blames_crash(do_job(context, j, memory.data, ROWS));
        assert_blames_crash(do_job(context, j, before, ROWS));
        assert_blames_crash(do_job(queuing, j, memory.data, ROWS));
    }
    assert_blames_crash(of_alloc(context, &more, OF_INT8, OF_SHAPE(1)));
    assert_blames_crash(of_free(context, &memory));
    assert_blames_crash(of_close(queuing));
    if (!of_open(&late, "cuda")) /* which need not ask the GPU itself */
        assert_blames_crash(of_sum(late, OF_SCALAR(total), OF_ARRAY(terms)));
    assert_ok(of_close(late));

    terms[1] = 4;
    assert_ok(of_sum(nullptr, OF_SCALAR(total), OF_ARRAY(terms)));
    assert_true(total == 5);
}

SUITE(CASE(memory_runs_out_and_comes_back), CASE(the_programs_own_kernel_crashes))
