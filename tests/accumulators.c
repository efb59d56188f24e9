/* Accumulators: merging, reading, and their saved form. tests/accumulation.c has random totals. */
#include <fenv.h>
#include <float.h>

#include "support/samples.h"

static of_accumulator *holding(of_array x) {
    of_accumulator *a;
    assert_ok(of_accumulator_create(&a));
    assert_ok(of_accumulator_add(context, a, x));
    return a;
}

#define HOLDING(...) holding(OF_ARRAY(((double[]){__VA_ARGS__})))

static double value_of(const of_accumulator *a) {
    double value;
    assert_ok(of_accumulator_read(context, OF_SCALAR(value), a));
    return value;
}

static double last_value_of(of_accumulator *a) {
    double value = value_of(a);
    assert_ok(of_accumulator_destroy(context, a));
    return value;
}

typedef struct {
    size_t size;
    unsigned char bytes[OF_MAX_SAVED_BYTES + 1];
} saved;

static saved last_bytes_of(of_accumulator *a) {
    saved s = {};
    assert_ok(of_accumulator_save(context, a, s.bytes, &s.size));
    assert_ok(of_accumulator_destroy(context, a));
    return s;
}

TEST(any_split_and_order_give_the_same_bytes) {
    seed_random(1);
    for (value_kind values = 0; values < VALUE_KINDS; values++) {
        sample x = make_input(OF_FLOAT32 + values % 2, OF_SHAPE(3000), ROW_MAJOR, values);
        int64_t cut = random_below(3000);
        of_accumulator *tail = holding(of_slice(x.view, 0, cut, OF_NONE, 1)),
                       *head = holding(of_slice(x.view, 0, 0, cut, 1));
        assert_ok(of_accumulator_merge(context, tail, head));
        saved whole = last_bytes_of(holding(x.view)), parts = last_bytes_of(tail);
        assert_memory_equal(&whole, &parts, sizeof whole);
        assert_ok(of_accumulator_load(context, head, whole.bytes, whole.size));
        parts = last_bytes_of(head);
        assert_memory_equal(&whole, &parts, sizeof whole);
        free(x.bytes);
    }
}

TEST(types_mix_and_formulas_add_their_terms) {
    of_accumulator *a = HOLDING(1e308, 1e308, 0x1p-1074);
    assert_true(value_of(a) == INFINITY);
    assert_ok(of_accumulator_add(context, a, OF_ARRAY(((int64_t[]){INT64_MAX, INT64_MAX, 2}))));
    assert_ok(
        OF_ACCUMULATOR_EVAL(context, a, "-x", {"x", OF_ARRAY(((double[]){1e308, 1e308, 0x1p64}))}));
    assert_true(value_of(a) == 0x1p-1074);

    of_array u = OF_ARRAY(((double[]){1 + 0x1p-30, 1})),
             v = OF_ARRAY(((double[]){1 - 0x1p-30, -1}));
    assert_ok(of_accumulator_reset(context, a));
    assert_ok(OF_ACCUMULATOR_EVAL(context, a, "u * v", OF_BIND(u), OF_BIND(v)));
    assert_true(value_of(a) == 0);
    assert_ok(OF_ACCUMULATOR_EVAL(context, a, "dot(u, v)", OF_BIND(u), OF_BIND(v)));
    assert_true(value_of(a) == -0x1p-60);
    assert_ok(
        OF_ACCUMULATOR_EVAL(context, a, "nansum(x)", {"x", OF_ARRAY(((float[]){NAN, 0x1p-59F}))}));
    assert_ok(
        OF_ACCUMULATOR_EVAL(context, a, "cumsum(u - u) + max(v) - max(v)", OF_BIND(u), OF_BIND(v)));
    assert_ok(of_accumulator_merge(context, a, a));
    assert_true(last_value_of(a) == 0x1p-59);
}

TEST(special_values) {
    assert_false(signbit(last_value_of(holding(OF_VECTOR((float *)nullptr, 0)))));
    assert_true(signbit(last_value_of(HOLDING(-0.0, -0.0))));
    assert_false(signbit(last_value_of(HOLDING(-0.0, 1, -1))));
    of_accumulator *a = HOLDING(INFINITY, 3);
    assert_true(value_of(a) == INFINITY);
    assert_ok(of_accumulator_add(context, a, OF_VALUE(-INFINITY)));
    assert_true(isnan(value_of(a)));
    assert_error(of_accumulator_read(context, OF_SCALAR((int){}), a), OF_ERROR_OVERFLOW, "NaN");
    assert_ok(of_accumulator_destroy(context, a));
}

static int64_t as_integer(of_accumulator *a) {
    int64_t value;
    assert_ok(of_accumulator_read(context, OF_SCALAR(value), a));
    assert_ok(of_accumulator_destroy(context, a));
    return value;
}

TEST(reading_rounds_once_to_any_type) {
    assert_int_equal(as_integer(HOLDING(2.5)), 2);
    assert_int_equal(as_integer(HOLDING(2.5, 1e-300)), 3);
    assert_int_equal(as_integer(HOLDING(-3.5)), -4);
    assert_int_equal(as_integer(HOLDING(0x1p63, -1)), INT64_MAX);
    assert_int_equal(as_integer(HOLDING(-0x1p63, -0.5)), INT64_MIN);
    of_accumulator *a = HOLDING(0x1p64, -1);
    uint64_t whole = 0;
    assert_error(of_accumulator_read(context, OF_SCALAR(*(int64_t *)&whole), a), OF_ERROR_OVERFLOW,
                 "int64");
    assert_int_equal(whole, 0);
    assert_ok(of_accumulator_read(context, OF_SCALAR(whole), a));
    assert_int_equal(whole, UINT64_MAX);
    assert_ok(of_accumulator_destroy(context, a));

    a = HOLDING(1, 0x1p-24, 0x1p-80);
    float single;
    assert_int_equal(fesetround(FE_DOWNWARD), 0);
    assert_ok(of_accumulator_read(context, OF_SCALAR(single), a));
    assert_int_equal(fesetround(FE_TONEAREST), 0);
    assert_true(single == 1 + 0x1p-23F);
    assert_ok(of_accumulator_destroy(context, a));
}

TEST(an_error_leaves_the_total) {
    of_accumulator *a = HOLDING(7);
    of_array x = OF_ARRAY(((int[]){1, 0}));
    assert_error(OF_ACCUMULATOR_EVAL(context, a, "1 // x", OF_BIND(x)), OF_ERROR_DIVISION, "zero");
    assert_error(OF_ACCUMULATOR_EVAL(context, a, "y", OF_BIND(x)), OF_ERROR_FORMULA, "named");
    assert_error(of_accumulator_add(context, nullptr, x), OF_ERROR_ARGUMENT, "null");
    assert_error(of_accumulator_merge(context, a, nullptr), OF_ERROR_ARGUMENT, "null");
    assert_error(of_accumulator_read(context, x, a), OF_ERROR_SHAPE, "axes");
    assert_error(of_accumulator_read(context, OF_VALUE(1.0), a), OF_ERROR_ARGUMENT, "read-only");
    assert_true(value_of(a) == 7);

    of_status status = OF_OK;
    int doublings = 0;
    for (; !status; doublings++)
        status = of_accumulator_merge(context, a, a);
    assert_error(status, OF_ERROR_OVERFLOW, "2^2110");
    assert_int_equal(doublings, 2108);
    assert_true(last_value_of(a) == INFINITY);
}

/* Format 1. Every later version must load these. */
TEST(the_saved_form_is_fixed) {
    static const unsigned char empty[] = {'O', 'F', 'A', 'C', 1, 0, 0, 0, 94, 211, 175, 209};
    static const unsigned char minus_five_quarters[] = {
        'O', 'F', 'A', 'C', 1, 152, 67, 2, 0, 0, 0, 64, 1, 0, 0, 0, 143, 105, 154, 59};
    saved s = last_bytes_of(HOLDING(-1.25));
    assert_int_equal(s.size, sizeof minus_five_quarters);
    assert_memory_equal(s.bytes, minus_five_quarters, s.size);
    of_accumulator *a = HOLDING(1);
    assert_ok(of_accumulator_load(context, a, minus_five_quarters, sizeof minus_five_quarters));
    assert_true(value_of(a) == -1.25);
    assert_ok(of_accumulator_load(context, a, empty, sizeof empty));
    assert_true(last_value_of(a) == 0);
}

TEST(damage_is_refused) {
    saved s = last_bytes_of(HOLDING(DBL_MAX, -0x1p-1074));
    of_accumulator *a = HOLDING(7);
    for (size_t bit = 0; bit < 8 * s.size; bit++) {
        s.bytes[bit / 8] ^= 1 << bit % 8;
        assert_error(of_accumulator_load(context, a, s.bytes, s.size), OF_ERROR_ARGUMENT,
                     "the bytes");
        s.bytes[bit / 8] ^= 1 << bit % 8;
    }
    for (size_t size = 0; size <= s.size + 1; size++)
        if (size != s.size)
            assert_error(of_accumulator_load(context, a, s.bytes, size), OF_ERROR_ARGUMENT,
                         "the bytes");
    assert_error(of_accumulator_load(context, a, nullptr, s.size), OF_ERROR_ARGUMENT, "the bytes");
    s.bytes[4]++;
    assert_error(of_accumulator_load(context, a, s.bytes, s.size), OF_ERROR_ARGUMENT,
                 "later onefold");
    assert_true(last_value_of(a) == 7);
}

SUITE(CASE(any_split_and_order_give_the_same_bytes), CASE(types_mix_and_formulas_add_their_terms),
      CASE(special_values), CASE(reading_rounds_once_to_any_type), CASE(an_error_leaves_the_total),
      CASE(the_saved_form_is_fixed), CASE(damage_is_refused))
