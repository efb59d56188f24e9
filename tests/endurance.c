/* Memory stays flat, however long a program runs. Other tests must not share the GPU meanwhile.
 * ONEFOLD_TEST_CALLS sets how many calls, and ONEFOLD_TEST_KERNELS how many kernels NVRTC compiles
 * for the formulas. */
#include <malloc.h>
#include <stdio.h>

#include "support/emulated.h"
#include "support/jobs.h"
#include "support/samples.h"

#if __has_include(<cuda.h>)
#include "driver.h"
#endif

typedef struct {
    long heap, resident, gpu, handles;
} footprint;

static emulator_control *emulator;

static footprint measure() {
    struct mallinfo2 heap = mallinfo2();
    size_t left = 0, all = 0;
#if __has_include(<cuda.h>)
    if (on_gpu) {
        emulator = find_emulator();
        use_gpu(0);
        CU(cuMemGetInfo, &left, &all);
    }
#endif
    return (footprint){(long)(heap.uordblks + heap.hblkhd), process_bytes("VmRSS"),
                       (long)(all - left), emulator ? emulator->handles : 0};
}

/* Caches are full after the first half, though what fills them varies in size. */
static void assert_flat(void (*round)(int), int rounds) {
    int done = 0;
    measure();
    while (done < rounds / 2)
        round(done++);
    footprint early = measure();
    while (done < rounds)
        round(done++);
    footprint late = measure();
    print_message("growth: heap %ld, resident %ld, GPU %ld bytes\n", late.heap - early.heap,
                  late.resident - early.resident, late.gpu - early.gpu);
    assert_true(late.heap - early.heap < (on_gpu && !emulator ? 1024 : 128) << 10);
    assert_true(late.resident - early.resident < 8 << 20);
    assert_true(late.gpu <= early.gpu && late.handles <= early.handles);
}

/* ---- Calls ---- */

enum { ROWS = 64, BYTES = ROWS * ROW_BYTES, CALLS_IN_A_ROUND = 10 };

static alignas(16) uint8_t before[BYTES], seen[BYTES];
static void *after[JOBS];
static of_array room;

/* A plan depends on alignment and length, so these need more of them than the cache holds. */
static void mix_calls(int round) {
    job j = round % JOBS;
    int64_t shift = 16 * random_below(8), length = 4 * (100 + random_below(100)), total;
    of_array memory = of_slice(room, 0, shift, shift + BYTES, 1), passing;
    assert_ok(of_copy(context, memory, OF_ARRAY(before)));
    assert_error(do_job(context, j, memory.data, ROWS), status_of_job(j), "");
    assert_ok(of_copy(context, OF_ARRAY(seen), memory));
    assert_memory_equal(seen, after[j], BYTES);

    of_context *with = context;
    if (round % 50 == 0)
        assert_ok(of_open(&with, on_gpu ? "cuda" : "cpu"));
    of_type type;
    of_shape shape;
    assert_ok(of_alloc(with, &passing, OF_INT32, OF_SHAPE(length)));
    assert_ok(of_add(with, passing, passing, OF_VALUE(round)));
    assert_ok(of_sum(with, OF_SCALAR(total), passing));
    assert_int_equal(total, length * round);
    assert_ok(OF_RESULT(with, &type, &shape, "passing / 2", OF_BIND(passing)));
    assert_error(of_add(with, passing, passing, memory), OF_ERROR_SHAPE, "");
    assert_error(OF_EVAL(with, passing, "passing +", OF_BIND(passing)), OF_ERROR_FORMULA, "");
    assert_ok(of_free(with, &passing));
    assert_ok(of_close(with == context ? nullptr : with));
}

TEST(a_million_mixed_calls) {
    seed_random(1);
    fill_rows(before, ROWS);
    for (job j = 0; j < JOBS; j++)
        after[j] = result_of_job(j, ROWS);
    assert_ok(of_alloc(context, &room, OF_UINT8, OF_SHAPE(BYTES + 128)));
    assert_flat(mix_calls, setting("ONEFOLD_TEST_CALLS", 1000000) / CALLS_IN_A_ROUND);
    assert_ok(of_free(context, &room));
    for (job j = 0; j < JOBS; j++)
        free(after[j]);
}

/* The overlap needs a temporary of 72 MB. */
TEST(a_large_temporary_goes_when_calls_stop_needing_it) {
    enum { SIDE = 3000, TEMPORARY = 8 * SIDE * SIDE };
    of_array X;
    int one;
    measure();
    if (emulator) /* for which it is too much work */
        skip();
    assert_ok(of_alloc(context, &X, OF_FLOAT64, OF_SHAPE(SIDE, SIDE)));
    assert_ok(of_copy(context, X, of_transpose(X)));
    footprint full = measure();
    for (int call = 1; call <= 101; call++) {
        assert_ok(of_copy(context, OF_SCALAR(one), OF_VALUE(1)));
        footprint now = measure();
        long freed = on_gpu ? full.gpu - now.gpu : full.heap - now.heap;
        assert_true(call < 100 ? freed < TEMPORARY / 2 : call == 100 || freed > TEMPORARY / 2);
    }
    assert_ok(of_free(context, &X));
}

/* ---- Formulas ---- */

enum { FORMULAS = 10000 };
static int kernels;

/* The digits of a number pick its operations, and no two numbers pick the same. */
static void evaluate_new_formula(int round) {
    static const char *const steps[] = {")+y", ")-y", ")*y", ")/y", ")*x", ")-x", ")/x"};
    double x[] = {3, 3}, y[] = {7, 7}, wanted = 3.0 + round, got[2];
    char text[100], *end = text + sprintf(text, "(((((x+%d", round);
    int digits = round % kernels;
    for (int i = 0; i < 5; i++, digits /= COUNT(steps)) {
        const char *step = steps[digits % COUNT(steps)];
        double other = step[2] == 'x' ? *x : *y;
        end = stpcpy(end, step);
        wanted = step[1] == '+'   ? wanted + other
                 : step[1] == '-' ? wanted - other
                 : step[1] == '*' ? wanted * other
                                  : wanted / other;
    }
    assert_ok(OF_EVAL(context, OF_ARRAY(got), text, {"x", OF_ARRAY(x)}, {"y", OF_ARRAY(y)}));
    assert_true(emulator || (got[0] == wanted && got[1] == wanted));
}

/* The emulator makes blanks, so each can have a kernel of its own. They must stay off the disk. */
TEST(ten_thousand_formulas) {
    measure();
    kernels = on_gpu && !emulator ? setting("ONEFOLD_TEST_KERNELS", 10) : FORMULAS;
    if (emulator) {
        emulator->makes_blanks = true;
        setenv("ONEFOLD_CACHE_DIR", "/dev/null/cache", 1);
    }
    assert_flat(evaluate_new_formula, FORMULAS);
    if (emulator) /* those of the plans, and the unused ones that are kept */
        assert_in_range(emulator->kernels, 128 + 256, 128 + 256 + 1);
}

SUITE(CASE(a_million_mixed_calls), CASE(a_large_temporary_goes_when_calls_stop_needing_it),
      CASE(ten_thousand_formulas))
