/* Many threads in the library at once. make test also runs this under ThreadSanitizer. */
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <unistd.h>

#include "support/emulated.h"
#include "support/jobs.h"

enum { THREADS = 16, FEW_ROWS = 64, MANY_ROWS = 1 << 14, CORES = 6 };

/* So that the pool hires several helpers on any machine. */
/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int sched_getaffinity(pid_t, size_t bytes, cpu_set_t *cores) {
    CPU_ZERO_S(bytes, cores);
    for (int core = 0; core < CORES; core++)
        CPU_SET_S(core, bytes, cores);
    return 0;
}

static struct {
    int64_t rows;
    void *before, *after[JOBS];
} sizes[] = {{.rows = FEW_ROWS}, {.rows = MANY_ROWS}};

/* cmocka's own checks are for its thread alone. */
static atomic_int mishaps;

static void check(bool holds) {
    if (!holds && !mishaps++)
        print_error("a thread failed; its latest error is \"%s\"\n", of_error());
}

/* An array that each thread leaves for the next to free. */
static of_array *_Atomic handed_on;

static void hand_on(of_context *with, of_array *array) {
    array = atomic_exchange(&handed_on, array);
    check(!array || !of_free(with, array));
    free(array);
}

static void do_checked_job(of_context *with, job j, bool is_large) {
    typeof(*sizes) *size = &sizes[is_large && !on_gpu];
    int64_t bytes = size->rows * ROW_BYTES;
    uint8_t *seen = malloc(bytes);
    of_array *memory = calloc(1, sizeof *memory);
    check(!of_upload(with, memory, OF_VECTOR((uint8_t *)size->before, bytes)));
    check(do_job(with, j, memory->data, size->rows) == status_of_job(j));
    check(!status_of_job(j) || strstr(of_error(), j == OVERFLOWING_JOB ? "of_mul" : "of_eval"));
    check(!of_copy(with, OF_VECTOR(seen, bytes), *memory) && !memcmp(seen, size->after[j], bytes));
    hand_on(with, memory);
    free(seen);
}

static void *use_own_context(void *number) {
    of_context *own;
    check(!of_open(&own, on_gpu ? "cuda" : "cpu"));
    for (int turn = 0; turn < JOBS; turn++)
        do_checked_job(own, ((intptr_t)number + turn) % JOBS, turn == 1);
    check(!of_close(own));
    return nullptr;
}

static void *use_default_context(void *number) {
    do_checked_job(nullptr, (intptr_t)number % JOBS, (intptr_t)number % 13 == 0);
    return nullptr;
}

/* Each that ends is replaced at once, until there have been `count`. */
static void run_threads(void *(*function)(void *), int count) {
    pthread_t threads[THREADS];
    for (intptr_t i = 0; i < count + THREADS; i++) {
        if (i >= THREADS)
            assert_int_equal(pthread_join(threads[i % THREADS], nullptr), 0);
        if (i < count)
            assert_int_equal(pthread_create(&threads[i % THREADS], nullptr, function, (void *)i),
                             0);
    }
    hand_on(context, nullptr);
    assert_int_equal(mishaps, 0);
}

/* With no other caller, the first results are sure to come from the pool. */
TEST(helpers_agree_with_one_thread) {
    for (size_t i = 0; i < COUNT(sizes); i++) {
        fill_rows(sizes[i].before = malloc(sizes[i].rows * ROW_BYTES), sizes[i].rows);
        for (job j = 0; j < JOBS; j++)
            sizes[i].after[j] = result_of_job(j, sizes[i].rows);
    }
    if (on_gpu) /* whose kernels the threads should be the first to ask for */
        skip();
    assert_ok(of_set_threads(context, 1));
    for (job j = 0; j < JOBS; j++)
        do_checked_job(context, j, true);
    assert_int_equal(mishaps, 0);
}

TEST(sixteen_threads_with_their_own_contexts) {
    run_threads(use_own_context, THREADS);
}

TEST(threads_come_and_go_on_the_default_context) {
    emulator_control *emulator = on_gpu ? find_emulator() : nullptr;
    long handles = emulator ? emulator->handles : 0;
    setenv("ONEFOLD_DEVICE", on_gpu ? "cuda" : "cpu", 1);
    run_threads(use_default_context, 6 * THREADS);
    assert_true(!emulator || emulator->handles == handles);
}

static atomic_int compiles, refusals;

/* The other threads have time to arrive. */
static int compile_slowly_and_fail_once(const char *function) {
    return !strcmp(function, "nvrtcCompileProgram") && (usleep(50000), !compiles++);
}

static void *want_new_kernel(void *) {
    double x[] = {1, 2}, y[2] = {};
    of_status status = of_sub(nullptr, OF_ARRAY(y), OF_VALUE(5), OF_ARRAY(x));
    refusals += status != OF_OK;
    check(status || (y[0] == 4 && y[1] == 3));
    return nullptr;
}

TEST(threads_that_want_one_kernel_share_its_compile) {
    emulator_control *emulator = on_gpu ? find_emulator() : nullptr;
    if (!emulator) {
        skip();
        return;
    }
    setenv("ONEFOLD_DEVICE", "cuda", 1);
    setenv("ONEFOLD_CACHE_DIR", "/dev/null/cache", 1);
    emulator->refuse = compile_slowly_and_fail_once;
    run_threads(want_new_kernel, THREADS);
    assert_true(compiles == 2 && refusals == 1);
}

SUITE(CASE(helpers_agree_with_one_thread), CASE(sixteen_threads_with_their_own_contexts),
      CASE(threads_come_and_go_on_the_default_context),
      CASE(threads_that_want_one_kernel_share_its_compile))
