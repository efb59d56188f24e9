/* A call like an earlier one takes a short road. It must still see all that is new in it. */
#include "support/suite.h"

TEST(addresses_are_checked_again) {
    double x[] = {1, 2, 3, 4}, total;
    for (int round = 0; round < 3; round++) {
        assert_ok(of_sum(context, OF_SCALAR(total), OF_VECTOR(x + round % 2, 3)));
        assert_true(total == (round % 2 ? 9 : 6));
    }
    of_array moved = OF_VECTOR(x, 3);
    moved.data = nullptr;
    assert_error(of_sum(context, OF_SCALAR(total), moved), OF_ERROR_ARGUMENT, "null");
    moved.data = (char *)x + 4;
    assert_error(of_sum(context, OF_SCALAR(total), moved), OF_ERROR_ARGUMENT, "not aligned");
    moved.data = (void *)(UINTPTR_MAX - 7);
    assert_error(of_sum(context, OF_SCALAR(total), moved), OF_ERROR_ARGUMENT, "address range");
    const double fixed = 0;
    assert_error(of_sum(context, OF_SCALAR(fixed), OF_VECTOR(x, 3)), OF_ERROR_ARGUMENT,
                 "read-only");
}

TEST(numbers_are_read_again) {
    float x[] = {1, 2}, y[2];
    for (int round = 0; round < 3; round++) {
        float k = (float)round;
        assert_ok(OF_EVAL(context, OF_ARRAY(y), "x * (j + 1) + k", {"x", OF_ARRAY(x)},
                          {"j", OF_VALUE(round)}, {"k", OF_SCALAR(k)}));
        assert_same(y, 2 * k + 1, 3 * k + 2);
    }
}

/* Each is tried just after the same call on arrays that lie apart, and after itself. */
TEST(every_overlap_is_noticed) {
    enum { N = 40 };
    for (int variant = 0; variant < 4 * (2 * N + 3); variant++) {
        int shift = variant / 4 - N - 1, step = variant & 1 ? -1 : 1;
        float cells[3 * N + 2], apart[N];
        of_array x = of_slice(OF_VECTOR(cells + N + 1, N), 0, OF_NONE, OF_NONE, step);
        float *out = cells + N + 1 + shift;
        for (int round = 0; round < 2; round++) {
            for (size_t i = 0; i < COUNT(cells); i++)
                cells[i] = (float)i;
            assert_ok(of_add(context, OF_VECTOR(round || variant & 2 ? out : apart, N), x, x));
        }
        for (int i = 0; i < N; i++)
            assert_true(out[i] == (float)(2 * (N + 1 + (step > 0 ? i : N - 1 - i))));
    }
}

TEST(a_fault_in_place_spares_the_input) {
    int x[] = {1, INT32_MAX / 4}, y[2];
    assert_ok(of_add(context, OF_ARRAY(y), OF_ARRAY(x), OF_ARRAY(x)));
    for (int round = 0; round < 2; round++)
        assert_ok(of_add(context, OF_ARRAY(x), OF_ARRAY(x), OF_ARRAY(x)));
    assert_error(of_add(context, OF_ARRAY(x), OF_ARRAY(x), OF_ARRAY(x)), OF_ERROR_OVERFLOW, "fit");
    assert_same(x, 4, INT32_MAX / 4 * 4);
}

TEST(a_plan_may_leave_the_cache_meanwhile) {
    static double x[400] = {1, 2};
    double total;
    for (int64_t length = 3; length < 400; length++) {
        assert_ok(of_sum(context, OF_SCALAR(total), OF_VECTOR(x, length % 150 ? length : 2)));
        assert_true(total == 3);
    }
}

SUITE(CASE(addresses_are_checked_again), CASE(numbers_are_read_again),
      CASE(every_overlap_is_noticed), CASE(a_fault_in_place_spares_the_input),
      CASE(a_plan_may_leave_the_cache_meanwhile))
