/* Ten times the input costs about ten times as much. The whole is compared with its ten tenths,
 * which take the same trips to memory. Quadratic work would make it ten times as dear, and the
 * bound lies between. Only this thread's own time counts, and the best of several tries. */
#include <stdio.h>
#include <time.h>

#include "support/jobs.h"

enum { MOST_RATIO = 4, TRIES = 10 };

static double seconds() {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* `work` takes so many tenths, from one on. The first try also compiles and allocates. */
static void assert_linear(void (*work)(int variant, int first, int tenths), int variant) {
    double parts = INFINITY, whole = INFINITY;
    for (int try = 0; try < TRIES && (try < 2 || whole > MOST_RATIO * parts); try++) {
        double start = seconds();
        for (int tenth = 0; tenth < 10; tenth++)
            work(variant, tenth, 1);
        double middle = seconds();
        work(variant, 0, 10);
        whole = fmin(whole, seconds() - middle);
        parts = fmin(parts, middle - start);
    }
    print_message("%d: ten times the input took %.1f times as long\n", variant, 10 * whole / parts);
    assert_true(whole <= MOST_RATIO * parts);
}

/* ---- Arrays ---- */

static int64_t rows; /* in a tenth */
static of_array tenths_memory, whole_memory;

static char *memory_for(int first, int tenths) {
    return (char *)(tenths == 1 ? tenths_memory : whole_memory).data + first * rows * ROW_BYTES;
}

static void do_some_job(int j, int first, int tenths) {
    assert_error(do_job(context, j, memory_for(first, tenths), tenths * rows), status_of_job(j),
                 "");
}

/* Each eight rows cancel, so all the many results need the exact tier. */
static void do_short_sums(int scans, int first, int tenths) {
    float *floats = (float *)memory_for(first, tenths);
    int64_t groups = tenths * rows / 8;
    of_array x = of_view(floats + 32 * groups, OF_FLOAT32, OF_SHAPE(groups, 8, 4), nullptr);
    assert_ok(scans ? of_cumsum(context,
                                of_view(floats, OF_FLOAT32, OF_SHAPE(groups, 8, 4), nullptr), x, 1)
                    : of_sum_axis(context, OF_MATRIX(floats, groups, 4), x, 1));
    assert_true(of_last_call(context).exact_tier);
}

static of_array bin_numbers;

static void do_many_bins(int, int first, int tenths) {
    float *floats = (float *)memory_for(first, tenths);
    int64_t count = 4 * tenths * rows;
    assert_ok(of_scatter_add(context, OF_VECTOR(floats, count),
                             of_slice(bin_numbers, 0, 0, count, 1),
                             OF_VECTOR(floats + count, count)));
}

TEST(longer_arrays) {
    rows = on_gpu ? 1 << 17 : 1 << 13;
    int64_t bytes = 10 * rows * ROW_BYTES;
    uint8_t *host = malloc(bytes);
    assert_ok(of_set_threads(context, 1));
    for (int tenth = 0; tenth < 10; tenth++)
        fill_rows(host + tenth * bytes / 10, rows);
    assert_ok(of_upload(context, &tenths_memory, OF_VECTOR(host, bytes)));
    fill_rows(host, 10 * rows);
    assert_ok(of_upload(context, &whole_memory, OF_VECTOR(host, bytes)));
    for (int i = 0; i < 40 * rows; i++)
        ((int32_t *)host)[i] = i / 32 * 31;
    assert_ok(of_upload(context, &bin_numbers, OF_VECTOR((int32_t *)host, 40 * rows)));
    for (int scans = 0; scans < 2; scans++)
        assert_linear(do_short_sums, scans);
    assert_linear(do_many_bins, 0);
    for (int j = JOBS - 1; j >= 0; j--) /* so those that change their inputs come last */
        assert_linear(do_some_job, j);
    assert_ok(of_free(context, &tenths_memory) || of_free(context, &whole_memory) ||
              of_free(context, &bin_numbers));
    free(host);
}

/* ---- Formulas ---- */

/* Each %d counts up. Ten times as many come near a limit. */
static const struct {
    const char *before, *after;
    int times;
} growths[] = {{"x+", "", 3000},
               {"x*%d+", "", 800},
               {"x*%d+", "-x*%d", 400},
               {"max(x*%d)+", "", 30},
               {"", ".T", 3000},
               {"var(x+", ")", 19},
               {"where(n>%d,n//n,", ")", 19},
               {"nansum(x*%d+", ").T", 19}};

static void evaluate_grown(int variant, int, int tenths) {
    static char text[1 << 16];
    char *end = stpcpy(text, "sum(");
    double x[] = {1, 2}, total;
    int n[] = {1, 2}, times = tenths * growths[variant].times;
    of_context *fresh;
    for (int i = 0; i < times; i++)
        end += sprintf(end, growths[variant].before, i);
    end = stpcpy(end, "x");
    for (int i = 0; i < times; i++)
        end += sprintf(end, growths[variant].after, i);
    stpcpy(end, ")");
    assert_ok(of_open(&fresh, "cpu"));
    assert_ok(OF_EVAL(fresh, OF_SCALAR(total), text, {"x", OF_ARRAY(x)}, {"n", OF_ARRAY(n)}));
    assert_ok(of_close(fresh));
}

TEST(longer_formulas) {
    for (size_t variant = 0; variant < COUNT(growths); variant++)
        assert_linear(evaluate_grown, (int)variant);
}

SUITE(CASE(longer_arrays), CASE(longer_formulas))
