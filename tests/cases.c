/* Problems with known answers: the five basic jobs, and faults reported against other libraries. */
#include <float.h>

#include "support/modes.h"
#include "support/suite.h"

#define FLOATS(...) OF_ARRAY(((float[]){__VA_ARGS__}))
#define DOUBLES(...) OF_ARRAY(((double[]){__VA_ARGS__}))

static float sum32(of_array x) {
    float total = 99;
    assert_ok(of_sum(context, OF_SCALAR(total), x));
    return total;
}

static double sum64(of_array x) {
    double total = 99;
    assert_ok(of_sum(context, OF_SCALAR(total), x));
    return total;
}

static double dot64(of_array a, of_array b) {
    double total = 99;
    assert_ok(of_dot(context, OF_SCALAR(total), a, b));
    return total;
}

#define assert_bits(value, wanted) assert_same(((typeof(value)[]){value}), wanted)

TEST(five_basic_jobs) {
    assert_bits(sum32(FLOATS(1, 1, 1, 1, 1, 1, 1, 1, 1, 1)), 10);
    assert_int_equal(of_last_call(context).gpu, on_gpu ? 0 : -1);
    assert_bits(sum32(FLOATS(0, .5F, 1, 1.5F, 2, 2.5F, 3, 3.5F, 4, 4.5F)), 22.5F);

    int ones[2][2] = {{1, 1}, {1, 1}}, x[] = {4, 6}, y[2];
    assert_ok(of_matvec(context, OF_ARRAY(y), OF_ARRAY2(ones), OF_ARRAY(x)));
    assert_same(y, 10, 10);

    int a[3][3] = {{1, 2, 3}, {4, 5, 6}, {7, 8, 9}}, b[] = {10, 20, 30, 40, 50, 60, 70, 80, 90},
        c[9];
    int (*rows)[3] = a;
    assert_ok(of_add(context, OF_MATRIX(c, 3, 3), OF_ROWS(rows, 3), OF_MATRIX(b, 3, 3)));
    assert_same(c, 11, 22, 33, 44, 55, 66, 77, 88, 99);

    float p[] = {11, 21, 31, 41, 51}, q[] = {1, 3, 5, 7, 11};
    double r[5];
    assert_ok(of_add(context, OF_ARRAY(r), OF_ARRAY(p), OF_ARRAY(q)));
    assert_same(r, 12, 24, 36, 48, 62);
    assert_ok(of_sub(context, OF_ARRAY(r), OF_ARRAY(p), OF_ARRAY(q)));
    assert_same(r, 10, 18, 26, 34, 40);
    assert_ok(of_mul(context, OF_ARRAY(r), OF_ARRAY(p), OF_ARRAY(q)));
    assert_same(r, 11, 63, 155, 287, 561);
    assert_ok(of_div(context, OF_ARRAY(r), OF_ARRAY(p), OF_ARRAY(q)));
    assert_bits(r[2], 6.199999809265137);
}

TEST(sums_round_once) {
    float matrix[3][2] = {{0x1p24F, 0}, {1, 0}, {1, 0}}, columns[2];
    assert_ok(of_sum_axis(context, OF_ARRAY(columns), OF_ARRAY2(matrix), 0));
    assert_same(columns, 16777218, 0);
    assert_bits(sum32(FLOATS(0x1p30F, 1, -0x1p30F)), 1);
    assert_bits(sum32(FLOATS(1, 0x1p-24F, 0x1p-80F)), 0x1.000002p0F);
    assert_bits(sum32(FLOATS(1, 0x1p-24F, 0)), 1);
    assert_bits(sum32(DOUBLES(1, 0x1p-24, 0x1p-80)), 0x1.000002p0F);
    assert_bits(sum64(DOUBLES(1, 0x1p-53, 0x1p-1074)), 0x1.0000000000001p0);
    assert_bits(dot64(DOUBLES(1 + 0x1p-30, 1), DOUBLES(1 - 0x1p-30, -1)), -0x1p-60);
}

TEST(means_round_once) {
    float matrix[3][2] = {{0x1p24F, 0x1p24F}, {1, 5}, {1, 0}}, columns[2], mean;
    assert_ok(OF_EVAL(context, OF_ARRAY(columns), "mean(x, axis=0)", {"x", OF_ARRAY2(matrix)}));
    assert_same(columns, 5592406, 5592407);
    assert_ok(OF_EVAL(context, OF_SCALAR(mean), "mean(x)", {"x", FLOATS(0x1p24F, 5, 0)}));
    assert_bits(mean, 5592407);
    assert_ok(
        OF_EVAL(context, OF_SCALAR(mean), "mean(x)", {"x", FLOATS(FLT_MAX, FLT_MAX, FLT_MAX)}));
    assert_bits(mean, FLT_MAX);
    double zero;
    of_array cancelling = DOUBLES(0x1p-1073, 0x1p-500, -0x1p-500, -0x1p-1073);
    assert_ok(OF_EVAL(context, OF_SCALAR(zero), "mean(x)", {"x", cancelling}));
    assert_bits(zero, 0.0);
}

TEST(range_along_the_way_does_not_matter) {
    assert_bits(sum64(DOUBLES(1e308, 1e308, -1e308)), 1e308);
    assert_bits(dot64(DOUBLES(1e200, 1e200, 1), DOUBLES(1e200, -1e200, 3)), 3);
    of_array tiny = DOUBLES(0x1p-538, 0x1p-538, 0x1p-538);
    assert_bits(dot64(tiny, tiny), 0x1p-1074);
    assert_bits(dot64(DOUBLES(0x1p-538, 0, 0), DOUBLES(0x1p-537, 0, 0)), 0);
    assert_bits(dot64(DOUBLES(-1e-200, 0, 0), DOUBLES(1e-200, 0, 0)), -0.0);
    assert_bits(sum64(DOUBLES(DBL_MAX, 0x1p970, 0)), INFINITY);
    assert_bits(sum64(DOUBLES(DBL_MAX, 0x1p970, -0x1p-1074)), DBL_MAX);
    assert_bits(sum32(FLOATS(FLT_MAX, 0x1p103F, -0x1p-149F)), FLT_MAX);
}

TEST(special_sums) {
    assert_bits(sum32(FLOATS(INFINITY, 3)), INFINITY);
    assert_bits(sum32(FLOATS(INFINITY, -INFINITY)), NAN);
    assert_bits(sum32(FLOATS(0.0F, -0.0F)), 0.0F);
    assert_bits(sum32(FLOATS(-0.0F, -0.0F)), -0.0F);
    assert_bits(sum32(FLOATS(1, -1)), 0.0F);
    assert_bits(sum64(DOUBLES(-1e308, -1e308, INFINITY)), INFINITY);
    assert_bits(sum64(DOUBLES(-0.0, -0.0, -0.0)), -0.0);
    assert_bits(dot64(DOUBLES(INFINITY, 1, 1), DOUBLES(0, 1, 1)), NAN);
}

TEST(division_is_ieee) {
    float quotients[2];
    assert_ok(of_div(context, OF_ARRAY(quotients), FLOATS(49.5F, 0x1p-126F), FLOATS(50, 2)));
    assert_same(quotients, 0x1.fae148p-1F, 0x1p-127F);
    int numerators[] = {1, 0, 7}, denominators[] = {0, 0, 2};
    double wide[3];
    assert_ok(of_div(context, OF_ARRAY(wide), OF_ARRAY(numerators), OF_ARRAY(denominators)));
    assert_same(wide, INFINITY, NAN, 3.5);
}

TEST(literals_are_weak_and_scalars_are_not) {
    double tenth = 0.1, out[2];
    assert_ok(of_mul(context, OF_ARRAY(out), FLOATS(3, 1), OF_VALUE(0.1)));
    assert_same(out, 3 * 0.1F, 0.1F);
    assert_ok(of_mul(context, OF_ARRAY(out), FLOATS(3, 1), OF_SCALAR(tenth)));
    assert_same(out, 3 * 0.1, 0.1);
}

TEST(integers_never_wrap) {
    uint8_t a[] = {200, 100}, ones[] = {1, 1}, small;
    int64_t total, big[] = {INT64_MAX, INT64_MAX, INT64_MIN}, signs[] = {INT64_MAX, -INT64_MAX, 0};
    uint64_t natural;
    assert_ok(of_dot(context, OF_SCALAR(total), OF_ARRAY(a), OF_ARRAY(ones)));
    assert_int_equal(total, 300);
    assert_error(of_dot(context, OF_SCALAR(small), OF_ARRAY(a), OF_ARRAY(ones)), OF_ERROR_OVERFLOW,
                 "does not fit out, which is uint8");
    assert_ok(of_sum(context, OF_SCALAR(total), OF_ARRAY(big)));
    assert_int_equal(total, INT64_MAX - 1);
    assert_ok(of_sum(context, OF_SCALAR(natural), OF_VECTOR(big, 2)));
    assert_int_equal(natural, UINT64_MAX - 1);
    assert_ok(of_dot(context, OF_SCALAR(total), OF_ARRAY(big), OF_ARRAY(signs)));
    assert_int_equal(total, 0);
    assert_bits(dot64(OF_ARRAY(big), OF_ARRAY(big)), 0x3p126);
    assert_error(of_add(context, OF_SCALAR(total), OF_SCALAR(natural), OF_VALUE(0)),
                 OF_ERROR_OVERFLOW, "a has a uint64");
    assert_error(of_add(context, OF_ARRAY(big), OF_ARRAY(big), OF_VALUE(-1)), OF_ERROR_OVERFLOW,
                 "int64");
    assert_same(big, INT64_MAX, INT64_MAX, INT64_MIN);
    assert_error(of_add(context, OF_SCALAR(big[0]), OF_SCALAR(big[0]), OF_VALUE(1)),
                 OF_ERROR_OVERFLOW, "int64");
    assert_int_equal(big[0], INT64_MAX);
}

TEST(overlap_in_place) {
    float values[2][2] = {{0, 1}, {2, 3}}, result[4];
    of_array a;
    assert_ok(of_upload(context, &a, OF_ARRAY2(values)));
    assert_ok(of_add(context, a, a, of_transpose(a)));
    assert_ok(of_copy(context, OF_MATRIX(result, 2, 2), a));
    assert_same(result, 0, 3, 3, 6);
    assert_ok(OF_EVAL(context, a, "a.T - sum(a, axis=1)", OF_BIND(a)));
    assert_ok(of_copy(context, OF_MATRIX(result, 2, 2), a));
    assert_same(result, -3, -6, 0, -3);
    assert_ok(of_free(context, &a));
}

TEST(long_sums_of_negative_zeros) {
    static double zeros[20000];
    double total;
    assert_ok(of_copy(nullptr, OF_ARRAY(zeros), OF_VALUE(-0.0)));
    assert_ok(of_sum(context, OF_SCALAR(total), OF_ARRAY(zeros)));
    assert_true(total == 0 && signbit(total));
    zeros[5] = 0;
    assert_ok(of_sum(context, OF_SCALAR(total), OF_ARRAY(zeros)));
    assert_true(total == 0 && !signbit(total));
}

TEST(empty_input) {
    float y[] = {7, 7, 7}, *nothing = nullptr;
    assert_ok(of_matvec(context, OF_ARRAY(y), OF_MATRIX(nothing, 3, 0), OF_VECTOR(nothing, 0)));
    assert_same(y, 0, 0, 0);
    assert_bits(sum32(OF_VECTOR(nothing, 0)), 0.0F);
}

TEST(callers_modes_change_nothing) {
    for (int i = 0; i < ODD_MODES; i++) {
        float quotients[3];
        int set = set_odd_modes(i);
        of_status status =
            of_div(context, OF_ARRAY(quotients), FLOATS(1, -1, 0x1p-140F), FLOATS(3, 3, 2));
        float total = sum32(FLOATS(1, 0x1p-24F, 0x1p-149F));
        int direction = fegetround();
        fesetenv(FE_DFL_ENV);
        assert_ok(status);
        assert_int_equal(direction, set);
        assert_same(quotients, 0x1.555556p-2F, -0x1.555556p-2F, 0x1p-141F);
        assert_bits(total, 0x1.000002p0F);
    }
}

/* Walks that go in bands, and rows that each have their own alignment, under the exact tier. */
TEST(awkward_layouts_cancel_exactly) {
    static double cells[3 * 5001];
    double total, totals[3];
    for (size_t i = 0; i < COUNT(cells); i++)
        cells[i] = ldexp(1 + (double)i / 7, (int)(i * i % 400));
    for (int side = 101; side <= 120; side += 19) {
        assert_ok(OF_EVAL(context, OF_SCALAR(total), "mean(A - A.T) + 1",
                          {"A", OF_MATRIX(cells, side, side)}));
        assert_true(total == 1 && of_last_call(context).exact_tier);
    }
    for (int i = 0; i < 3 * 5001; i++) {
        int row = i / 5001, column = i % 5001;
        cells[i] = column == 5000 ? row + 1 : column >= 2500 ? -cells[i - 2500] : cells[i];
    }
    assert_ok(
        OF_EVAL(context, OF_ARRAY(totals), "2 * sum(A, 1)", {"A", OF_MATRIX(cells, 3, 5001)}));
    assert_true(of_last_call(context).exact_tier);
    assert_same(totals, 2, 4, 6);
}

TEST(int64_overflows_at_either_end) {
    int64_t edges[] = {INT64_MAX, INT64_MIN}, out[2];
    for (int i = 0; i < 2; i++) {
        of_array pair = OF_ARRAY(((int64_t[]){edges[i], 0}));
        int outwards = i ? -1 : 1;
        assert_error(of_add(context, OF_ARRAY(out), pair, OF_VALUE(outwards)), OF_ERROR_OVERFLOW,
                     "int64");
        assert_error(of_sub(context, OF_ARRAY(out), pair, OF_VALUE(-outwards)), OF_ERROR_OVERFLOW,
                     "int64");
        assert_error(of_mul(context, OF_ARRAY(out), pair, OF_VALUE(3)), OF_ERROR_OVERFLOW, "int64");
    }
}

/* Whatever is left at either end, beside the whole vectors. */
TEST(loose_ends_are_neither_lost_nor_overrun) {
    enum { LEAST = 2048, ROOM = LEAST + 16 };
    float seen[ROOM];
    double total;
    of_array all;
    assert_ok(of_alloc(context, &all, OF_FLOAT32, OF_SHAPE(ROOM)));
    for (int variant = 0; variant < 4 * 9; variant++) {
        int start = variant % 4, stop = LEAST + variant / 4;
        of_array part = of_slice(all, 0, start, stop, 1);
        assert_ok(of_copy(context, all, OF_VALUE(1)));
        assert_ok(of_add(context, part, part, part));
        assert_ok(of_sum(context, OF_SCALAR(total), part));
        assert_true(total == 2 * (stop - start));
        assert_ok(of_copy(context, OF_ARRAY(seen), all));
        for (int i = 0; i < ROOM; i++)
            assert_true(seen[i] == (i >= start && i < stop ? 2 : 1));
    }
    assert_ok(of_free(context, &all));
}

SUITE(CASE(int64_overflows_at_either_end), CASE(loose_ends_are_neither_lost_nor_overrun),
      CASE(five_basic_jobs), CASE(sums_round_once), CASE(means_round_once),
      CASE(range_along_the_way_does_not_matter), CASE(special_sums), CASE(division_is_ieee),
      CASE(literals_are_weak_and_scalars_are_not), CASE(integers_never_wrap),
      CASE(overlap_in_place), CASE(long_sums_of_negative_zeros), CASE(empty_input),
      CASE(awkward_layouts_cancel_exactly), CASE(callers_modes_change_nothing))
