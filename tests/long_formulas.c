/* Formulas far longer or deeper than people type. */
#include <pthread.h>
#include <stdio.h>

#include "support/suite.h"

static char text[65537];

/* The middle, with `times` copies of the others before and after it. */
static char *nested(char *end, const char *before, const char *middle, const char *after,
                    int times) {
    for (int i = 0; i < times; i++)
        end = stpcpy(end, before);
    end = stpcpy(end, middle);
    for (int i = 0; i < times; i++)
        end = stpcpy(end, after);
    return end;
}

/* Every product is needed again after all the others, so each waits in a slot. */
TEST(many_values_at_once) {
    enum { PRODUCTS = 300, N = 1000 };
    static int x[N];
    static int64_t sums[N], total;
    char *end = stpcpy(text, "sum(0");
    for (int i = 0; i < 2 * PRODUCTS; i++)
        end += sprintf(end, "+x*%d", i % PRODUCTS);
    memcpy(end, ")", 2);
    for (int i = 0; i < N; i++)
        x[i] = i;
    assert_ok(OF_EVAL(context, OF_SCALAR(total), text, {"x", OF_ARRAY(x)}));
    assert_int_equal(total, PRODUCTS * (PRODUCTS - 1L) * (N * (N - 1) / 2));
    assert_ok(OF_EVAL(context, OF_ARRAY(sums), text + strlen("sum"), {"x", OF_ARRAY(x)}));
    for (int i = 0; i < N; i++)
        assert_int_equal(sums[i], PRODUCTS * (PRODUCTS - 1) * i);
}

TEST(a_long_program_under_the_exact_tier) {
    float x[1000] = {0x1p60F, 1, -0x1p60F, 0x1p-60F, -1}, total;
    stpcpy(nested(stpcpy(text, "sum("), "", "x", "/2*2", 100), ")");
    assert_ok(OF_EVAL(context, OF_SCALAR(total), text, {"x", OF_ARRAY(x)}));
    assert_true(total == 0x1p-60F && of_last_call(context).exact_tier);
}

TEST(passes_grow_only_as_the_nesting_does) {
    static const char *const levels[] = {"nansum(x+", "nanmean(x+", "var(x+"};
    double x[] = {1, 2}, out;
    int i[] = {1, 0};
    for (size_t level = 0; level < COUNT(levels); level++) {
        char *description;
        stpcpy(nested(stpcpy(text, "where(all(i), "), levels[level], "i//i", ")", 40), ", 7)");
        assert_ok(OF_EXPLAIN(context, &description, OF_SCALAR(out), text, {"x", OF_ARRAY(x)},
                             {"i", OF_ARRAY(i)}));
        assert_in_range(strtol(description, nullptr, 10), 40, 3 * 40);
        free(description);
        assert_ok(OF_EVAL(nullptr, OF_SCALAR(out), text, {"x", OF_ARRAY(x)}, {"i", OF_ARRAY(i)}));
        assert_true(out == 7);
    }
}

static void *evaluate_text(void *out) {
    float x[] = {0x1p60F, 1, 0x1p-60F, -0x1p60F};
    return OF_EVAL(nullptr, OF_SCALAR(*(float *)out), text, {"x", OF_ARRAY(x)}) ? nullptr : out;
}

/* Sanitizers make frames several times as large. */
TEST(the_stated_stack_is_enough) {
#if defined(NDEBUG)
    pthread_attr_t small;
    pthread_t thread;
    float total = 0;
    void *result = nullptr;
    stpcpy(nested(stpcpy(text, "sum(x + 0*"), "abs(0<1|1&1+1*", "1", ")", 199), ")");
    assert_int_equal(pthread_attr_init(&small) || pthread_attr_setstacksize(&small, 256 << 10) ||
                         pthread_create(&thread, &small, evaluate_text, &total) ||
                         pthread_join(thread, &result),
                     0);
    assert_true(result && total == 1);
#else
    (void)evaluate_text;
    skip();
#endif
}

SUITE(CASE(many_values_at_once), CASE(a_long_program_under_the_exact_tier),
      CASE(passes_grow_only_as_the_nesting_does), CASE(the_stated_stack_is_enough))
