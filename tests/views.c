/* The view macros and functions, and the sentence for each kind of bad input. */
#include "support/samples.h"

TEST(macros_know_their_types) {
    const volatile short one = 1;
    unsigned long long many[3];
    const float matrix[2][5] = {{}};
    of_array scalar = OF_SCALAR(one), vector = OF_ARRAY(many), rows = OF_ARRAY2(matrix);
    assert_true(scalar.type == OF_INT16 && !scalar.rank && scalar.flags == OF_READ_ONLY);
    assert_true(vector.type == OF_UINT64 && vector.shape[0] == 3 && !vector.flags);
    assert_true(rows.type == OF_FLOAT32 && rows.rank == 2 && rows.flags == OF_READ_ONLY);
    assert_same(rows.shape, 2, 5);
    assert_same(rows.strides, 5, 1);
    assert_int_equal(of_view((const void *)many, OF_INT8, OF_SHAPE(2), nullptr).flags,
                     OF_READ_ONLY);
}

static void expect_elements(of_array x, const int *wanted, int count) {
    int got[12];
    assert_ok(of_copy(context, OF_VECTOR(got, count), x));
    assert_memory_equal(got, wanted, count * sizeof *got);
}
#define assert_elements(x, ...)                                                                    \
    expect_elements(x, (int[]){__VA_ARGS__}, COUNT(((int[]){__VA_ARGS__})))

TEST(views_of_views) {
    int values[] = {0, 1, 2, 3, 4, 5};
    of_array x = OF_ARRAY(values), matrix = of_reshape(x, OF_SHAPE(-1, 3));
    assert_elements(of_slice(x, 0, 1, -1, 2), 1, 3);
    assert_elements(of_slice(x, -1, OF_NONE, OF_NONE, -1), 5, 4, 3, 2, 1, 0);
    assert_elements(of_slice(x, 0, 99, 1, -3), 5, 2);
    assert_elements(of_slice(x, 0, -99, 99, INT64_MAX), 0);
    assert_int_equal(of_slice(x, 0, 4, 2, 1).shape[0], 0);
    assert_elements(of_index(matrix, 0, -1), 3, 4, 5);
    assert_elements(of_index(of_transpose(matrix), 0, 1), 1, 4);
    assert_same(of_expand(matrix, -1).shape, 2, 3, 1);
    assert_same(of_expand(matrix, 1).shape, 2, 1, 3);
}

TEST(reshape_keeps_the_order_or_refuses) {
    int kept = 0, refused = 0;
    seed_random(1);
    for (int round = 0; round < 2000; round++) {
        static const int64_t shapes[][4] = {
            {2, 3, 4, 1}, {6, 1, 2, 2}, {1, 24, 1, 1}, {4, 6, 1, 1}};
        sample s = make_input(OF_INT8, of_shape_(4, shapes[random_below(4)]),
                              (layout_kind)random_below(4), SMALL);
        of_array y = of_reshape(s.view, of_shape_(4, shapes[random_below(4)]));
        *(y.type ? &kept : &refused) += 1;
        for (int at = 0; at < 24 && y.type; at++)
            assert_ptr_equal(element_at(&y, &y, at), element_at(&s.view, &s.view, at));
        free(s.bytes);
    }
    assert_true(kept > 1000 && refused > 100);
}

static float data[6], out[6];

static void expect_refusal(of_array x, of_status status, const char *words) {
    out[0] = 42;
    assert_error(of_sum(context, OF_SCALAR(out[0]), x), status, words);
    assert_non_null(strstr(of_error(), "of_sum: x "));
    assert_true(out[0] == 42);
}

TEST(bad_views_are_named) {
    of_array x = OF_ARRAY(data), matrix = OF_MATRIX(data, 2, 3);
    float *volatile unknown = data;
    expect_refusal((of_array){.data = data}, OF_ERROR_ARGUMENT, "raw pointer");
    expect_refusal(OF_VECTOR((float *)nullptr, 3), OF_ERROR_ARGUMENT, "null pointer");
    expect_refusal(OF_VECTOR(data, sizeof data), OF_ERROR_ARGUMENT,
                   "96 bytes, but its object has only 24");
    expect_refusal(OF_VECTOR(data, -1), OF_ERROR_SHAPE, "length -1");
    expect_refusal(OF_MATRIX(unknown, 1L << 40, 1L << 40), OF_ERROR_ARGUMENT, "overflow");
    expect_refusal(of_view(unknown, OF_FLOAT32, OF_SHAPE(3), (int64_t[]){(1L << 62) - 1}),
                   OF_ERROR_ARGUMENT, "overflow");
    expect_refusal(of_view((char *)data + 1, OF_FLOAT32, OF_SHAPE(2), nullptr), OF_ERROR_ARGUMENT,
                   "aligned");
    expect_refusal(of_view(data, OF_FLOAT32, OF_SHAPE(1, 1, 1, 1, 1, 1, 1, 1, 1), nullptr),
                   OF_ERROR_SHAPE, "9 axes");
    expect_refusal(of_transpose(of_index(x, 0, 6)), OF_ERROR_INDEX,
                   "index 6 on an axis of length 6");
    expect_refusal(of_slice(x, 1, 0, 1, 1), OF_ERROR_SHAPE, "axis 1");
    expect_refusal(of_slice(x, 0, 0, 1, 0), OF_ERROR_ARGUMENT, "step 0");
    expect_refusal(of_reshape(x, OF_SHAPE(4, -1)), OF_ERROR_SHAPE, "6 elements");
    expect_refusal(of_reshape(of_transpose(matrix), OF_SHAPE(6)), OF_ERROR_SHAPE, "of_copy");
}

TEST(mismatches_leave_the_output_untouched) {
    of_array x = OF_ARRAY(data), y = OF_ARRAY(out), matrix = OF_MATRIX(data, 2, 3);
    int whole[6] = {9};
    assert_ok(of_copy(context, y, OF_VALUE(9)));
    assert_error(of_add(context, y, x, matrix), OF_ERROR_SHAPE,
                 "a has shape (6) and b has shape (2, 3)");
    assert_error(of_add(context, y, matrix, matrix), OF_ERROR_SHAPE, "result has shape (2, 3)");
    assert_error(of_copy(context, y, matrix), OF_ERROR_SHAPE, "cannot fill");
    assert_error(of_sum(context, OF_VECTOR(out, 1), x), OF_ERROR_SHAPE, "OF_SCALAR");
    assert_error(of_sum_axis(context, y, matrix, -3), OF_ERROR_SHAPE, "no axis -3");
    assert_error(of_dot(context, OF_SCALAR(out[0]), x, OF_VECTOR(data, 1)), OF_ERROR_SHAPE,
                 "one length");
    assert_error(of_matvec(context, OF_VECTOR(out, 2), matrix, x), OF_ERROR_SHAPE,
                 "A has shape (2, 3)");
    assert_error(of_add(context, OF_ARRAY(whole), x, x), OF_ERROR_TYPE, "out is int32");
    assert_error(of_copy(context, OF_VECTOR((const float *)out, 6), x), OF_ERROR_ARGUMENT,
                 "read-only");
    assert_error(of_sum(context, OF_VALUE(1.0), x), OF_ERROR_ARGUMENT, "read-only");
    assert_same(out, 9, 9, 9, 9, 9, 9);
    assert_same(whole, 9, 0, 0, 0, 0, 0);
}

TEST(outputs_are_refused_exactly_if_they_overlap_themselves) {
    seed_random(2);
    for (int round = 0; round < 3000; round++) {
        int8_t buffer[200] = {};
        int64_t strides[] = {random_below(15) - 7, random_below(15) - 7, random_below(15) - 7};
        of_array x = of_view(
            buffer + 100, OF_INT8,
            OF_SHAPE(1 + random_below(3), 1 + random_below(3), 1 + random_below(4)), strides);
        bool repeats = false;
        for (int64_t at = 0; at < element_count(&x); at++)
            repeats |= (*(int8_t *)element_at(&x, &x, at))++;
        assert_error(of_copy(context, x, OF_VALUE(0)), repeats ? OF_ERROR_ARGUMENT : OF_OK,
                     repeats ? "overlaps itself" : "");
    }
}

SUITE(CASE(macros_know_their_types), CASE(views_of_views), CASE(reshape_keeps_the_order_or_refuses),
      CASE(bad_views_are_named), CASE(mismatches_leave_the_output_untouched),
      CASE(outputs_are_refused_exactly_if_they_overlap_themselves))
