/* Prefix sums and scatter-adds with known answers. */
#include "support/samples.h"

#define FLOATS(...) OF_ARRAY(((float[]){__VA_ARGS__}))
#define INTS(...) OF_ARRAY(((int[]){__VA_ARGS__}))

TEST(prefixes_neither_wrap_nor_round_twice) {
    int64_t wide[3];
    int narrow[3];
    assert_ok(of_cumsum(context, OF_ARRAY(wide), INTS(1000000000, 1000000000, 1000000000), 0));
    assert_same(wide, 1000000000, 2000000000, 3000000000);
    assert_error(of_cumsum(context, OF_ARRAY(narrow), OF_ARRAY(wide), 0), OF_ERROR_OVERFLOW,
                 "int32");
    assert_ok(
        of_cumsum(context, OF_ARRAY(wide), of_slice(INTS(1, 2, 3), 0, OF_NONE, OF_NONE, -1), 0));
    assert_same(wide, 3, 5, 6);

    float out[7];
    assert_ok(of_cumsum(context, OF_ARRAY(out),
                        FLOATS(-0.0F, 1, 0x1p-24F, 0x1p-80F, -1, INFINITY, -INFINITY), -1));
    assert_same(out, -0.0F, 1, 1, 1 + 0x1p-23F, 0x1p-24F, INFINITY, NAN);
    of_array four = OF_VECTOR(out, 4); /* an infinity must not hide what was rounded before it */
    assert_ok(of_cumsum(context, four, FLOATS(1e30F, 1, -1e30F, INFINITY), 0));
    assert_same(out, 1e30F, 1e30F, 1, INFINITY);
    double huge[] = {1e308, 1e308, -1e308, 1, -1e308};
    assert_ok(of_cumsum(context, OF_ARRAY(huge), OF_ARRAY(huge), 0));
    assert_same(huge, 1e308, INFINITY, 1e308, 1e308, 1);
}

TEST(prefixes_in_formulas) {
    int64_t out[4];
    of_array m = of_reshape(INTS(1, 2, 3, 4), OF_SHAPE(2, 2)),
             square = of_reshape(OF_ARRAY(out), OF_SHAPE(2, 2));
    assert_ok(OF_EVAL(context, OF_ARRAY(out), "cumsum(m.T)", OF_BIND(m)));
    assert_same(out, 1, 4, 6, 10);
    assert_ok(OF_EVAL(context, square, "cumsum(2 * m, axis=0) - sum(m, 1)", OF_BIND(m)));
    assert_same(out, -1, -3, 5, 5);
    assert_ok(OF_EVAL(context, OF_ARRAY(out), "where(x > 0, cumsum(6 // x), 0)",
                      {"x", INTS(1, 2, 0, 0)}));
    assert_same(out, 6, 9, 0, 0);
    assert_error(OF_EVAL(context, square, "cumsum(m, (0, 1))", OF_BIND(m)), OF_ERROR_SHAPE,
                 "one axis");
    assert_error(OF_EVAL(context, square, "cumsum(m, keepdims=True)", OF_BIND(m)), OF_ERROR_FORMULA,
                 "only axis=");
    assert_error(of_cumsum(context, square, m, 2), OF_ERROR_SHAPE, "no axis 2");
}

TEST(scatters) {
    float bins[] = {0, 0.5F, -0.0F, -0.0F};
    assert_ok(of_scatter_add(context, OF_ARRAY(bins), INTS(0, 0, 0, 2, 2),
                             FLOATS(0x1p30F, 1, -0x1p30F, 1, -1)));
    assert_same(bins, 1, 0.5F, 0, -0.0F);
    assert_ok(of_scatter_add(context, of_reshape(OF_ARRAY(bins), OF_SHAPE(2, 2)), INTS(1, 1, 0),
                             FLOATS(1, 2)));
    assert_same(bins, 2, 2.5F, 2, 4);
    assert_ok(of_scatter_add(context, OF_ARRAY(bins), INTS(3, 2, 1, 0), OF_ARRAY(bins)));
    assert_same(bins, 6, 4.5F, 4.5F, 6);

    int counts[] = {2, 0, 2};
    assert_ok(of_scatter_add(context, OF_ARRAY(counts), OF_ARRAY(counts), OF_VALUE(1)));
    assert_same(counts, 3, 0, 4);
}

TEST(a_scatter_that_fails_changes_nothing) {
    signed char home[] = {1, 2, 100};
    of_array bins;
    assert_ok(of_upload(context, &bins, OF_ARRAY(home)));
    assert_error(of_scatter_add(context, bins, INTS(0, 1, 3, -1), OF_VALUE(1)), OF_ERROR_INDEX,
                 "3 bins at position 2");
    assert_error(
        of_scatter_add(context, bins, OF_ARRAY(((uint64_t[]){0, UINT64_MAX})), OF_VALUE(1)),
        OF_ERROR_INDEX, "position 1");
    assert_error(of_scatter_add(context, of_expand(bins, 0), INTS(0, 0, 0, 1), OF_VALUE(1)),
                 OF_ERROR_INDEX, "position 3");
    assert_error(of_scatter_add(context, of_slice(bins, 0, 0, 0, 1), INTS(0), OF_VALUE(1)),
                 OF_ERROR_INDEX, "0 bins");
    assert_error(of_scatter_add(context, bins, INTS(0, 2), OF_VALUE(100)), OF_ERROR_OVERFLOW,
                 "int8");
    assert_error(of_scatter_add(context, bins, FLOATS(0), OF_VALUE(1)), OF_ERROR_TYPE,
                 "index is float32");
    assert_error(of_scatter_add(context, bins, INTS(0), OF_VALUE(0.5)), OF_ERROR_TYPE,
                 "bins is int8");
    assert_error(of_scatter_add(context, bins, INTS(0, 1), INTS(1, 2, 3)), OF_ERROR_SHAPE,
                 "call for (2)");
    assert_error(of_scatter_add(context, of_index(bins, 0, 0), INTS(0), INTS(1)), OF_ERROR_SHAPE,
                 "no axes");
    assert_ok(of_copy(context, OF_ARRAY(home), bins));
    assert_same(home, 1, 2, 100);
    assert_ok(of_free(context, &bins));
}

TEST(one_hot_bin) {
    enum { ONES = 1 << 20 };
    float bins[16] = {};
    of_array zeros = of_view(&(int){}, OF_INT32, OF_SHAPE(ONES), (int64_t[]){0});
    assert_ok(of_scatter_add(context, OF_ARRAY(bins), zeros, OF_VALUE(1)));
    assert_same(bins, ONES, 0);
}

static of_array uploaded(sample s) {
    of_array copy;
    assert_ok(of_upload(context, &copy, s.view));
    free(s.bytes);
    return copy;
}

/* A race would show as a difference from the CPU in some run. */
TEST(every_run_gives_one_answer) {
    int runs = setting("ONEFOLD_TEST_RUNS", 100), count = runs < 100 ? 50000 : 1000000;
    of_context *cpu;
    assert_ok(of_open(&cpu, "cpu"));
    seed_random(1);
    of_array whole = uploaded(make_input(OF_UINT32, OF_SHAPE(count), ROW_MAJOR, ANY_BITS)), index,
             got, wanted;
    assert_ok(of_alloc(context, &index, OF_INT32, OF_SHAPE(count)));
    for (int variant = 0; variant < (on_gpu && runs > 1 ? 8 : 2); variant++) {
        static const int64_t bins[] = {0, 16, 4096, 1 << 18};
        int64_t length = bins[variant % 4] ? bins[variant % 4] : count;
        of_type type = OF_FLOAT32 + variant / 4;
        of_array x = uploaded(make_input(type, OF_SHAPE(count), ROW_MAJOR, ORDINARY));
        assert_ok(OF_EVAL(context, index, "whole % n", OF_BIND(whole), {"n", OF_VALUE(length)}));
        assert_ok(of_alloc(context, &got, type, OF_SHAPE(length)));
        assert_ok(of_alloc(context, &wanted, type, OF_SHAPE(length)));
        for (int run = -1; run < runs; run++) {
            of_context *with = run < 0 ? cpu : context;
            of_array out = run < 0 ? wanted : got;
            bool same = false;
            assert_ok(of_copy(with, out, OF_VALUE(0.5)));
            assert_ok(length == count ? of_cumsum(with, out, x, 0)
                                      : of_scatter_add(with, out, index, x));
            assert_ok(OF_EVAL(context, OF_SCALAR(same), "all(out == wanted)", OF_BIND(out),
                              OF_BIND(wanted)));
            assert_true(same);
        }
        assert_false(of_free(context, &x) || of_free(context, &got) || of_free(context, &wanted));
    }
    assert_false(of_free(context, &whole) || of_free(context, &index) || of_close(cpu));
}

TEST(a_prefix_that_overflows_is_an_error_though_later_ones_fit) {
    int64_t x[100] = {[40] = INT64_MAX, 1}, prefixes[COUNT(x)];
    assert_error(of_cumsum(context, OF_ARRAY(prefixes), OF_ARRAY(x), 0), OF_ERROR_OVERFLOW, "fit");
    x[42] = -2;
    assert_error(of_cumsum(context, OF_ARRAY(prefixes), OF_ARRAY(x), 0), OF_ERROR_OVERFLOW, "fit");
}

SUITE(CASE(a_prefix_that_overflows_is_an_error_though_later_ones_fit),
      CASE(prefixes_neither_wrap_nor_round_twice), CASE(prefixes_in_formulas), CASE(scatters),
      CASE(a_scatter_that_fails_changes_nothing), CASE(one_hot_bin),
      CASE(every_run_gives_one_answer))
