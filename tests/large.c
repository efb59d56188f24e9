/* Past 2^31 elements. A GPU gets real arrays; the CPU mostly gets views that repeat a little
 * memory. */
#include "support/suite.h"

static of_array ones(of_type type, of_shape shape) {
    of_array x;
    of_status status = of_alloc(context, &x, type, on_gpu ? shape : (of_shape){});
    if (status == OF_ERROR_MEMORY && !setting("ONEFOLD_REQUIRE_GPU", 0))
        skip();
    assert_ok(status);
    assert_ok(of_copy(context, x, OF_VALUE(1)));
    x.rank = shape.rank;
    memcpy(x.shape, shape.lengths, sizeof x.shape);
    return x;
}

TEST(sum_of_many_ones) {
    of_array x = ones(OF_FLOAT64, OF_SHAPE(INT32_MAX));
    double total;
    assert_ok(of_sum(context, OF_SCALAR(total), x));
    assert_true(total == 2147483647);
    assert_ok(of_free(context, &x));
}

TEST(prefixes_of_many_zeros) {
    of_array x, out;
    of_shape shape = OF_SHAPE((1L << 32) + 1);
    assert_ok(of_alloc(context, &x, OF_INT8, shape));
    assert_ok(of_alloc(context, &out, OF_INT8, shape));
    assert_ok(of_copy(context, of_slice(x, 0, 0, OF_NONE, 1L << 32), OF_VALUE(1)));
    assert_ok(of_cumsum(context, out, x, 0));
    int ends[2];
    assert_ok(of_copy(context, OF_ARRAY(ends), of_slice(out, 0, -2, OF_NONE, 1)));
    assert_same(ends, 1, 2);
    assert_ok(of_free(context, &x));
    assert_ok(of_free(context, &out));
}

TEST(one_bin_for_very_many) {
    of_array zeros =
        of_view(&(int){}, OF_INT32, OF_SHAPE((1L << (on_gpu ? 32 : 26)) + 1), (int64_t[]){0});
    double bin[] = {0};
    assert_ok(of_scatter_add(context, OF_ARRAY(bin), zeros, OF_VALUE(-0x1.fffffp0)));
    assert_true(bin[0] == -0x1.fffffp0 * (double)zeros.shape[0]);
}

TEST(product_with_a_huge_matrix) {
    enum { N = 46341 };
    static float y[N];
    of_array matrix = ones(OF_FLOAT32, OF_SHAPE(N, N)), x = ones(OF_FLOAT32, OF_SHAPE(N));
    for (int transposed = 0; transposed <= on_gpu; transposed++) {
        memset(y, 0, sizeof y);
        assert_ok(of_matvec(context, OF_ARRAY(y), transposed ? of_transpose(matrix) : matrix, x));
        for (int row = 0; row < N; row++)
            assert_true(y[row] == N);
    }
    assert_ok(of_free(context, &matrix));
    assert_ok(of_free(context, &x));
}

TEST(axes_of_every_length) {
    enum { POWER = 24 };
    float *sums = malloc(sizeof *sums << POWER);
    of_array x = ones(OF_FLOAT32, OF_SHAPE(1 << POWER));
    for (int variant = 0; variant <= 2 * POWER + 1; variant++) {
        int axis = variant % 2;
        of_array matrix = of_reshape(x, OF_SHAPE(1 << variant / 2, -1));
        int64_t count = matrix.shape[!axis], right = 0;
        memset(sums, 0, count * sizeof *sums);
        assert_ok(of_sum_axis(context, OF_VECTOR(sums, count), matrix, axis));
        for (int64_t i = 0; i < count; i++)
            right += sums[i] == (float)matrix.shape[axis];
        assert_int_equal(right, count);
    }
    assert_ok(of_free(context, &x));
    free(sums);
}

/* A CPU takes the columns of so large a matrix in several groups at once. Some of them cancel. */
TEST(columns_of_a_wide_matrix) {
    enum { ROWS = 300, COLUMNS = 19001 };
    double *cells = malloc(sizeof *cells * ROWS * COLUMNS), *sums = malloc(sizeof *sums * COLUMNS);
    for (int i = 0; i < ROWS * COLUMNS; i++) {
        int row = i / COLUMNS, column = i % COLUMNS,
            from_end = row < ROWS / 2 ? row : ROWS - 1 - row;
        double huge = column % 1500 ? 0 : ldexp(row < ROWS / 2 ? 1 : -1, 4 * from_end);
        cells[i] = from_end ? huge : column;
    }
    for (int variant = 0; variant < 4; variant++) {
        assert_ok(of_set_threads(context, variant % 2));
        assert_ok(OF_EVAL(context, OF_VECTOR(sums, COLUMNS),
                          variant < 2 ? "2 * sum(A, axis=0)" : "sum(2 * A, axis=0)",
                          {"A", OF_MATRIX(cells, ROWS, COLUMNS)}));
        for (int column = 0; column < COLUMNS; column++)
            assert_true(sums[column] == 4 * column);
    }
    assert_ok(of_set_threads(context, 0));
    free(cells);
    free(sums);
}

TEST(elementwise_reaches_the_end) {
    int64_t count = (on_gpu ? (int64_t)1 << 32 : (int64_t)1 << 31) + 5, total;
    of_array x;
    assert_ok(of_alloc(context, &x, OF_UINT8, OF_SHAPE(count)));
    assert_ok(of_copy(context, of_index(x, 0, -1), OF_VALUE(7)));
    if (on_gpu)
        assert_ok(of_add(context, x, x, OF_VALUE(1)));
    assert_ok(of_sum(context, OF_SCALAR(total), x));
    assert_int_equal(total, on_gpu ? count + 7 : 7);
    assert_ok(of_free(context, &x));
}

/* The products are too small for the first tier. Each fills the same limbs, which would wrap if
 * they did not carry. */
TEST(exact_tier_carries) {
    if (!on_gpu && setting("ONEFOLD_TEST_BRIEF", 0)) /* it takes half a minute */
        skip();
    double a = 0x1.fffffffffffffp-530, b = 0x1p-530, total;
    of_shape shape = OF_SHAPE(((int64_t)1 << 31) + (1 << 20));
    assert_ok(of_dot(context, OF_SCALAR(total), of_view(&a, OF_FLOAT64, shape, (int64_t[]){0}),
                     of_view(&b, OF_FLOAT64, shape, (int64_t[]){0})));
    assert_true(of_last_call(context).exact_tier);
    assert_true(total == 0x1p-1028 + 0x1p-1039);
}

/* Its rows are so far apart that offsets along a walk of two axes need more than 32 bits. */
TEST(formulas_on_a_scattered_matrix) {
    enum { SIDE = 70 };
    of_array storage;
    int8_t values[SIDE][SIDE];
    int64_t total, place, wanted = 0;
    for (int i = 0; i < SIDE * SIDE; i++)
        values[i / SIDE][i % SIDE] = (int8_t)(i == 4800 ? 100 : i % 11);
    for (int i = 0; i < SIDE * SIDE; i++)
        wanted += values[i / SIDE][i % SIDE] * values[i % SIDE][i / SIDE];
    assert_ok(of_alloc(context, &storage, OF_INT8, OF_SHAPE(SIDE, 1 << 26)));
    of_array A = of_slice(storage, 1, 0, SIDE, 1);
    assert_ok(OF_EVAL(context, A, "V.T", {"V", OF_ARRAY2(values)}));
    assert_ok(OF_EVAL(context, OF_SCALAR(total), "sum(A * A.T)", OF_BIND(A)));
    assert_ok(OF_EVAL(context, OF_SCALAR(place), "argmax(A.T)", OF_BIND(A)));
    assert_true(total == wanted && place == 4800);
    assert_ok(of_free(context, &storage));
}

SUITE(CASE(prefixes_of_many_zeros), CASE(one_bin_for_very_many), CASE(sum_of_many_ones),
      CASE(product_with_a_huge_matrix), CASE(axes_of_every_length), CASE(columns_of_a_wide_matrix),
      CASE(elementwise_reaches_the_end), CASE(exact_tier_carries),
      CASE(formulas_on_a_scattered_matrix))
