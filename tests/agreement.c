/* The GPU against the CPU, bit for bit, on matrices too large for MPFR: those that fill a real GPU,
 * with tiles split over many blocks and waves. Each is run often, since a race would vary. */
#include <stdio.h>

#include "support/check.h"

enum { ELEMENTS = 1 << 25, REPEATS = 5 };

static of_context *cpu;

/* Makes the second half of the last axis mirror the first, times `sign`. */
static void reflect(of_array x, int sign) {
    int64_t half = x.shape[x.rank - 1] / 2;
    assert_ok(of_mul(context, of_slice(x, -1, -1, -1 - half, -1), of_slice(x, -1, 0, half, 1),
                     OF_VALUE(sign)));
}

static of_array filled_from(of_array source, of_type type, int64_t count) {
    of_array x;
    assert_ok(of_alloc(context, &x, type, OF_SHAPE(count)));
    assert_ok(of_copy(context, x, of_slice(source, 0, -count, OF_NONE, 1)));
    return x;
}

static void compare(call_kind kind, of_array a, of_array x, of_type type) {
    of_array wanted, got;
    size_t bytes = a.shape[0] * type_bytes(type);
    assert_ok(of_alloc(cpu, &wanted, type, OF_SHAPE(a.shape[0])));
    assert_ok(of_alloc(cpu, &got, type, OF_SHAPE(a.shape[0])));
    assert_ok(call_library(cpu, &(problem){kind, wanted, a, x, 1}));
    for (int repeat = 0; repeat < REPEATS; repeat++) {
        memset(got.data, 0xa5, bytes);
        assert_ok(call_library(context, &(problem){kind, got, a, x, 1}));
        if (memcmp(got.data, wanted.data, bytes) != 0)
            fail_msg("call %d, %ld x %ld, stride %ld, types %d and %d into %d", kind, a.shape[0],
                     a.shape[1], a.strides[0], a.type, x.type, type);
    }
    assert_ok(of_free(cpu, &wanted));
    assert_ok(of_free(cpu, &got));
}

/* Opens `cpu`, and gives random values on the GPU. */
static of_array start(value_kind kind) {
    of_array source;
    seed_random(setting("ONEFOLD_TEST_SEED", 1));
    sample values = make_input(OF_FLOAT64, OF_SHAPE(ELEMENTS), ROW_MAJOR, kind);
    assert_ok(of_open(&cpu, "cpu"));
    assert_ok(of_upload(context, &source, values.view));
    free(values.bytes);
    return source;
}

TEST(large_reductions) {
    of_array source = start(WIDE);
    for (int round = setting("ONEFOLD_TEST_ROUNDS", 60); round > 0; round--) {
        int64_t side = 1 + random_below(2L << random_below(13)), skipped = !random_below(4);
        side += random_below(2) * (-side & 3);
        int64_t other = (ELEMENTS / side - 1) & (random_below(2) ? -1 : -4);
        of_shape shape = random_below(2) ? OF_SHAPE(side, other) : OF_SHAPE(other, side);
        of_array storage = filled_from(source, OF_FLOAT32 + random_below(2), ELEMENTS);
        of_array a = of_reshape(of_slice(storage, 0, skipped, skipped + side * other, 1), shape);
        a = random_below(2) ? a : of_transpose(a);
        of_array x = filled_from(source, random_below(4) ? a.type : OF_FLOAT64, a.shape[1]);
        if (round % 3) { /* all rows cancel, or a few */
            reflect(of_slice(a, 0, 0, OF_NONE, round % 3 == 1 ? 1 : 97), -1);
            reflect(x, 1);
        }
        compare(random_below(3) ? MATVEC : SUM_AXIS, a, x, random_below(4) ? a.type : OF_FLOAT64);
        assert_ok(of_free(context, &storage));
        assert_ok(of_free(context, &x));
    }
    assert_ok(of_free(context, &source));
    assert_ok(of_close(cpu));
}

/* A, B and the 16-bit H are row-major, C is column-major and S is a slice of a wider matrix. All
 * have one shape; x is as long as a row and y as a column. */
static const char *const formulas[] = {
    "A*B + x",
    "A - C",
    "where(S > C, exp(S), tanh(C)) + H",
    "(A + B).T",
    "bfloat16(H*H + sin(A))",
    "int32(A*1000) // (int16(C*100) | 1)",
    "A @ x + y",
    "tanh(y @ S - x)",
    "sqrt(sum((A - C)**2))",
    "A / norm(A)",
    "max(S) - min(C)",
    "argmax(H) - argmin(H.T)",
    "sum(int32(A*1e6)*(B > 0))",
    "(A - mean(A, axis=0)) / std(A, axis=0)",
    "exp(A - max(A, 1, keepdims=True)) / sum(exp(A - max(A, 1, keepdims=True)), 1, keepdims=True)"};

/* Each is followed by an axis. */
static const char *const reductions[] = {"sum(S",
                                         "sum(A*C",
                                         "mean(H",
                                         "nansum(log(A)",
                                         "nanmean(sqrt(C)",
                                         "dot(A, C",
                                         "var(A, ddof=1",
                                         "1 + std(H",
                                         "1/norm(S",
                                         "min(A + C",
                                         "max(H",
                                         "argmin(H",
                                         "2*argmax(floor(100*S)",
                                         "any(A > 0.9999",
                                         "all(C > -0.9999"};

static void compare_formula(const char *formula, const of_binding *bindings, int count) {
    of_type type;
    of_shape shape;
    of_array wanted, got, on_device;
    assert_ok(of_result(context, &type, &shape, formula, bindings, count));
    assert_ok(of_alloc(cpu, &wanted, type, shape));
    assert_ok(of_alloc(cpu, &got, type, shape));
    assert_ok(of_alloc(context, &on_device, type, shape));
    assert_ok(of_eval(cpu, wanted, formula, bindings, count));
    for (int repeat = 0; repeat < REPEATS; repeat++) {
        assert_ok(of_copy(context, on_device, OF_VALUE(repeat)));
        assert_ok(of_eval(context, on_device, formula, bindings, count));
        assert_ok(of_copy(context, got, on_device));
        if (memcmp(got.data, wanted.data, element_count(&got) * type_bytes(type)) != 0)
            fail_msg("%s, %ld x %ld, type %d", formula, bindings->array.shape[0],
                     bindings->array.shape[1], bindings->array.type);
    }
    assert_ok(of_free(cpu, &wanted));
    assert_ok(of_free(cpu, &got));
    assert_ok(of_free(context, &on_device));
}

static of_array matrix_at(of_array storage, int64_t first, int64_t rows, int64_t columns) {
    return of_reshape(of_slice(storage, 0, first, first + rows * columns, 1),
                      OF_SHAPE(rows, columns));
}

static void compare_formulas(of_array source, of_type type, of_type short_type, int64_t rows,
                             int64_t columns) {
    of_array wide = filled_from(source, type, ELEMENTS);
    of_array narrow = filled_from(source, short_type, rows * columns);
    of_binding bindings[] = {
        {"A", matrix_at(wide, 0, rows, columns)},
        {"B", matrix_at(wide, 4096, rows, columns)},
        {"C", of_transpose(matrix_at(wide, 8192, columns, rows))},
        {"S", of_slice(matrix_at(wide, 0, rows, columns + 4), 1, 1, columns + 1, 1)},
        {"H", matrix_at(narrow, 0, rows, columns)},
        {"x", of_slice(wide, 0, -columns, OF_NONE, 1)},
        {"y", of_slice(wide, 0, -rows, OF_NONE, 1)}};
    for (size_t i = 0; i < COUNT(formulas); i++)
        compare_formula(formulas[i], bindings, COUNT(bindings));
    for (size_t i = 0; i < 2 * COUNT(reductions); i++) {
        char formula[64];
        (void)snprintf(formula, sizeof formula, "%s, axis=%zu)", reductions[i / 2], i % 2);
        compare_formula(formula, bindings, COUNT(bindings));
    }
    assert_ok(of_free(context, &wide));
    assert_ok(of_free(context, &narrow));
}

TEST(large_formulas) {
    of_array source = start(ORDINARY);
    compare_formulas(source, OF_FLOAT32, OF_FLOAT16, 4096, 4096);
    compare_formulas(source, OF_FLOAT64, OF_BFLOAT16, 5003, 3331);
    compare_formulas(source, OF_FLOAT32, OF_BFLOAT16, 1290551, 13);
    assert_ok(of_free(context, &source));
    assert_ok(of_close(cpu));
}

SUITE(CASE(large_reductions), CASE(large_formulas))
