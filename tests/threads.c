/* The pool of threads, among a program's own. */
#include <dirent.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "support/suite.h"

enum { LONG = 1 << 21, CALLERS = 8, PROMISED_STACK = 256 << 10 };
static float ramp[LONG];

/* Long enough for several threads; 0 if the answer is right. */
static int sum_ramp() {
    double total = 0;
    return of_sum(nullptr, OF_SCALAR(total), OF_ARRAY(ramp)) || total != (LONG - 1.0) * LONG / 2;
}

/* Counts the other threads, and those that may run outside `cores`. */
static int count_helpers(const cpu_set_t *cores, int *strays) {
    DIR *tasks = opendir("/proc/self/task");
    int count = 0;
    for (struct dirent *task; tasks && (task = readdir(tasks));) {
        pid_t id = (pid_t)strtol(task->d_name, nullptr, 10);
        cpu_set_t own;
        if (id && id != gettid() && !sched_getaffinity(id, sizeof own, &own)) {
            count++;
            *strays += !CPU_EQUAL(&own, cores);
        }
    }
    assert_int_equal(tasks ? closedir(tasks) : -1, 0);
    return count;
}

TEST(helpers_are_hired_only_where_they_pay_and_may_run) {
    cpu_set_t all, fewer;
    int strays = 0;
    double total;
    for (int i = 0; i < LONG; i++)
        ramp[i] = (float)i;
    assert_int_equal(sched_getaffinity(0, sizeof all, &all), 0);
    for (int round = 0; round < 1000; round++)
        assert_ok(of_sum(context, OF_SCALAR(total), OF_VECTOR(ramp, 1000)));
    CPU_ZERO(&fewer);
    CPU_SET(sched_getcpu(), &fewer);
    assert_int_equal(sched_setaffinity(0, sizeof fewer, &fewer), 0);
    assert_int_equal(sum_ramp(), 0);
    assert_int_equal(count_helpers(&fewer, &strays), 0);

    assert_int_equal(sched_setaffinity(0, sizeof all, &all), 0);
    assert_int_equal(sum_ramp(), 0);
    assert_in_range(count_helpers(&all, &strays), CPU_COUNT(&all) > 1, CPU_COUNT(&all) - 1);
    CPU_XOR(&fewer, &all, &fewer);
    if (CPU_COUNT(&fewer) > 1) {
        assert_int_equal(sched_setaffinity(0, sizeof fewer, &fewer), 0);
        assert_int_equal(sum_ramp(), 0);
        count_helpers(&fewer, &strays);
        assert_int_equal(sched_setaffinity(0, sizeof all, &all), 0);
    }
    assert_int_equal(strays, 0);
}

/* One that kept spinning would use all of the pause. */
TEST(idle_helpers_sleep) {
    assert_int_equal(sum_ramp(), 0);
    usleep(50000);
    clock_t before = clock();
    usleep(200000);
    assert_in_range(clock() - before, 0, CLOCKS_PER_SEC / 50);
}

TEST(any_limit_gives_the_same_answer) {
    for (int count = 3; count >= 0; count--) {
        assert_ok(of_set_threads(nullptr, count));
        assert_int_equal(sum_ramp(), 0);
    }
}

static pthread_barrier_t together;

/* As in a parallel region, all call at once. The cancelling columns take the most stack. */
static void *call_in_step(void *failed) {
    enum { WIDTH = 2048 };
    float totals[WIDTH];
    for (int round = 0; round < 10; round++) {
        pthread_barrier_wait(&together);
        *(int *)failed |= sum_ramp();
    }
    *(int *)failed |=
        OF_EVAL(nullptr, OF_ARRAY(totals), "1 + mean((A - 100000)**3 * s, axis=(0, 1))",
                {"A", OF_MATRIX(ramp, 256, WIDTH)},
                {"s", of_view(((float[]){1e10F, -1e10F, 1e-30F, -1e-30F}), OF_FLOAT32,
                              OF_SHAPE(4, 1, 1), nullptr)}) ||
        !of_last_call(nullptr).exact_tier || totals[WIDTH - 1] != 1;
    return nullptr;
}

TEST(many_threads_call_at_once_on_small_stacks) {
    pthread_t threads[CALLERS];
    pthread_attr_t small;
    int failed[CALLERS] = {};
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, PROMISED_STACK);
    pthread_barrier_init(&together, nullptr, CALLERS);
    for (int i = 0; i < CALLERS; i++)
        pthread_create(&threads[i], &small, call_in_step, &failed[i]);
    for (int i = 0; i < CALLERS; i++)
        pthread_join(threads[i], nullptr);
    assert_same(failed, 0, 0, 0, 0, 0, 0, 0, 0);
}

/* All its terms are held at once. */
static void *add_and_take_away(void *failed) {
    enum { TERMS = 3000 };
    static char formula[64 << 10];
    char *end = stpcpy(formula, "sum(x");
    for (int i = 0; i < 2 * TERMS; i++)
        end +=
            sprintf(end, i == TERMS ? "-(x*%d" : "+x*%d", 2 + (i < TERMS ? i : 2 * TERMS - 1 - i));
    stpcpy(end, "))");
    double x[] = {1, 2}, total;
    *(int *)failed = OF_EVAL(nullptr, OF_SCALAR(total), formula, {"x", OF_ARRAY(x)}) || total != 3;
    return nullptr;
}

TEST(a_long_formula_fits_a_small_stack) {
    pthread_t thread;
    pthread_attr_t small;
    int failed = 1;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, PROMISED_STACK);
    pthread_create(&thread, &small, add_and_take_away, &failed);
    pthread_join(thread, nullptr);
    assert_int_equal(failed, 0);
}

static int add_and_sum() {
    int x = 1;
    return of_add(nullptr, OF_SCALAR(x), OF_SCALAR(x), OF_SCALAR(x)) || x != 2 || sum_ramp();
}

static void *keep_calling(void *stop) {
    while (!*(atomic_bool *)stop && !add_and_sum()) {
    }
    return nullptr;
}

TEST(a_fork_may_come_during_another_threads_call) {
    pthread_t thread;
    atomic_bool stop = false;
    int failed = 0;
    pthread_create(&thread, nullptr, keep_calling, &stop);
    for (int round = 0; round < 200 && !failed; round++)
        failed = in_child(add_and_sum);
    stop = true;
    pthread_join(thread, nullptr);
    assert_int_equal(failed, 0);
}

/* Helpers are caught at every stage between spinning and sleeping. */
TEST(jobs_may_come_at_any_interval) {
    static float sums[512];
    for (int round = 0; round < 3000; round++) {
        int64_t rows = 64 + round % 7 * 100, row_sum = rows * (rows - 1) / 2;
        assert_ok(of_sum_axis(context, OF_ARRAY(sums), OF_MATRIX(ramp, rows, 512), 0));
        assert_true(sums[511] == (float)(512 * row_sum + 511 * rows));
        if (round % 5 == 0)
            usleep(round % 100);
    }
}

SUITE(CASE(helpers_are_hired_only_where_they_pay_and_may_run), CASE(idle_helpers_sleep),
      CASE(any_limit_gives_the_same_answer), CASE(many_threads_call_at_once_on_small_stacks),
      CASE(a_long_formula_fits_a_small_stack), CASE(a_fork_may_come_during_another_threads_call),
      CASE(jobs_may_come_at_any_interval))
