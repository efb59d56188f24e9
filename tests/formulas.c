/* Formulas with known answers, and the sentences for bad ones. What only concerns the text is left
 * to the CPU, since a GPU compiles each formula. */
#include <fenv.h>
#include <float.h>
#include <locale.h>
#include <stdio.h>

#include "support/suite.h"

#define ARRAY(type, ...) OF_ARRAY(((type[]){__VA_ARGS__}))
#define BITS(type, ...)                                                                            \
    of_view(((uint16_t[]){__VA_ARGS__}), type, OF_SHAPE(COUNT(((uint16_t[]){__VA_ARGS__}))),       \
            nullptr)

static void leave_to_cpu() {
    if (on_gpu)
        skip();
}

/* ---- Values ---- */

typedef struct {
    const char *formula;
    of_type type;
    double first, second; /* elements of the result, converted to double */
} answer;

static bool is_same(double a, double b) {
    return isnan(a) ? isnan(b) : a == b && !signbit(a) == !signbit(b);
}

static void expect_answers(const answer *answers, size_t count, const of_binding *bindings,
                           size_t bound) {
    for (const answer *a = answers; a < answers + count; a++) {
        double out[2] = {};
        of_type type = OF_NO_TYPE;
        of_shape shape;
        if (of_result(context, &type, &shape, a->formula, bindings, (int)bound) ||
            of_eval(context, of_view(out, OF_FLOAT64, shape, nullptr), a->formula, bindings,
                    (int)bound))
            fail_msg("%s: %s", a->formula, of_error());
        if (type != a->type || !is_same(out[0], a->first) || !is_same(out[1], a->second))
            fail_msg("%s gave type %d and %.17g, %.17g", a->formula, type, out[0], out[1]);
    }
}
#define assert_answers(answers, bindings)                                                          \
    expect_answers(answers, COUNT(answers), bindings, COUNT(bindings))

TEST(precedence_is_pythons) {
    static const answer answers[] = {
        {"1 + 2*3", OF_INT64, 7, 0},       {"10 - 4 - 3", OF_INT64, 3, 0},
        {"2**3**2", OF_INT64, 512, 0},     {"-2**2", OF_INT64, -4, 0},
        {"2.0**-1*3", OF_FLOAT64, 1.5, 0}, {"-7//2", OF_INT64, -4, 0},
        {"2*7 % 4", OF_INT64, 2, 0},       {"24/4/2", OF_FLOAT64, 3, 0},
        {"~2 + 1", OF_INT64, -2, 0},       {"1 | 2 & 4", OF_INT64, 1, 0},
        {"6 & 3 + 1", OF_INT64, 4, 0},     {"1 | 2 == 3", OF_BOOL, 1, 0},
        {"- -+3", OF_INT64, 3, 0},         {"M.T @ v", OF_INT64, 31, 42},
        {"v @ M + 1", OF_INT64, 32, 43},   {"v * M @ v", OF_INT64, 201, 403},
        {"M @ v * v", OF_INT64, 21, 430},  {"(M + v).T @ v", OF_INT64, 42, 152}};
    leave_to_cpu();
    of_binding bindings[] = {{"M", of_reshape(ARRAY(int, 1, 2, 3, 4), OF_SHAPE(2, 2))},
                             {"v", ARRAY(int, 1, 10)}};
    assert_answers(answers, bindings);
}

static const answer numbers[] = {{"1_000", OF_INT64, 1000, 0},
                                 {"0xff + 0XA", OF_INT64, 265, 0},
                                 {"0x1e-3", OF_INT64, 27, 0},
                                 {"9223372036854775807 - 9223372036854775806", OF_INT64, 1, 0},
                                 {"2.5", OF_FLOAT64, 2.5, 0},
                                 {".5 + 2.", OF_FLOAT64, 2.5, 0},
                                 {"1_0.2_5E+1", OF_FLOAT64, 102.5, 0},
                                 {"1e-3", OF_FLOAT64, 0x1.0624dd2f1a9fcp-10, 0},
                                 {"0.3", OF_FLOAT64, 0x1.3333333333333p-2, 0},
                                 {"1/3", OF_FLOAT64, 0x1.5555555555555p-2, 0},
                                 {"5e-324", OF_FLOAT64, 0x1p-1074, 0},
                                 {"1e999", OF_FLOAT64, INFINITY, 0},
                                 {"-0.0", OF_FLOAT64, -0.0, 0},
                                 {"maximum(1,5)", OF_INT64, 5, 0},
                                 {"True", OF_BOOL, 1, 0},
                                 {"pi", OF_FLOAT64, M_PI, 0},
                                 {"-inf", OF_FLOAT64, -INFINITY, 0},
                                 {"nan", OF_FLOAT64, NAN, 0}};

/* In a new context, so that no text is already parsed. */
static void expect_numbers() {
    assert_ok(of_close(context));
    assert_ok(of_open(&context, "cpu"));
    expect_answers(numbers, COUNT(numbers), nullptr, 0);
}

TEST(numbers_are_written_as_in_python) {
    leave_to_cpu();
    expect_numbers();
    int three;
    assert_ok(OF_EVAL(context, OF_SCALAR(three), "pi", {"pi", OF_VALUE(3)}));
    assert_int_equal(three, 3);
}

TEST(numbers_ignore_the_rounding_mode) {
    static const int directions[] = {FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};
    leave_to_cpu();
    for (size_t i = 0; i < COUNT(directions); i++) {
        fesetround(directions[i]);
        expect_numbers();
        int direction = fegetround();
        fesetround(FE_TONEAREST);
        assert_int_equal(direction, directions[i]);
    }
}

TEST(numbers_ignore_the_locale) {
    leave_to_cpu();
    if (!setlocale(LC_NUMERIC, "de_DE.UTF-8") && !setlocale(LC_NUMERIC, "fr_FR.UTF-8"))
        skip();
    expect_numbers();
    assert_string_equal(localeconv()->decimal_point, ",");
    assert_non_null(setlocale(LC_NUMERIC, "C"));
}

TEST(types_are_numpys) {
    static const answer answers[] = {{"f/5", OF_FLOAT32, 6.2F, 0.2F},
                                     {"float64(f)/5", OF_FLOAT64, 6.2, 0.2},
                                     {"f*value", OF_FLOAT32, 31 * 0.1F, 0.1F},
                                     {"f*scalar", OF_FLOAT64, 31 * 0.1, 0.1},
                                     {"f/sqrt(4)", OF_FLOAT64, 15.5, 0.5},
                                     {"f/4**0.5", OF_FLOAT32, 15.5, 0.5},
                                     {"small + small", OF_INT8, 200, -14},
                                     {"small*1000", OF_INT8, 100000, -7000},
                                     {"small*0.5", OF_FLOAT64, 50, -3.5},
                                     {"small/8", OF_FLOAT64, 12.5, -0.875},
                                     {"small**2.0", OF_FLOAT64, 10000, 49},
                                     {"small + f", OF_FLOAT32, 131, -6},
                                     {"int32(small) + f", OF_FLOAT64, 131, -6},
                                     {"small + uint8(f)", OF_INT16, 131, -6},
                                     {"small + uint64(f)", OF_INT64, 131, -6},
                                     {"sqrt(small*small)", OF_FLOAT16, 100, 7},
                                     {"float16(f) + bfloat16(f)", OF_FLOAT32, 62, 2},
                                     {"bfloat16(f) + small", OF_BFLOAT16, 131, -6},
                                     {"fma(int16(f), uint16(f), f)", OF_FLOAT32, 992, 2},
                                     {"~uint8(f)", OF_UINT8, 224, 254},
                                     {"floor(small)", OF_INT8, 100, -7},
                                     {"flag + flag", OF_BOOL, 2, 0},
                                     {"-flag", OF_INT8, -1, 0},
                                     {"~flag", OF_BOOL, 0, 1},
                                     {"flag + 1", OF_INT64, 2, 1},
                                     {"sum(flag)", OF_INT64, 1, 0},
                                     {"mean(small)", OF_FLOAT64, 46.5, 0}};
    leave_to_cpu();
    double scalar = 0.1;
    of_binding bindings[] = {
        {"f", ARRAY(float, 31, 1)},
        {"small", ARRAY(int8_t, 100, -7)},
        {"flag", of_view(((uint8_t[]){200, 0}), OF_BOOL, OF_SHAPE(2), nullptr)},
        {"value", OF_VALUE(0.1)},
        {"scalar", OF_SCALAR(scalar)}};
    assert_answers(answers, bindings);
}

TEST(elementwise_corners) {
    static const answer answers[] = {
        {"n // -2 * 10 + n % -2", OF_INT32, -41, 29},
        {"x // 2 * 10 + x % 2", OF_FLOAT64, 31.5, -39.5},
        {"int8(x)", OF_INT8, 7, -7},
        {"minimum(zeros, -zeros)", OF_FLOAT64, -0.0, -0.0},
        {"maximum(zeros, -zeros)", OF_FLOAT64, 0, 0},
        {"clip(gaps, 0, 1)", OF_FLOAT64, NAN, 1},
        {"near*near - 1", OF_FLOAT64, 0x1p-29, -0x1p-29},
        {"fma(near, near, -1)", OF_FLOAT64, 0x1p-29 + 0x1p-60, -0x1p-29 + 0x1p-60},
        {"where(n > 0, 14 // (n + 7), -1)", OF_INT32, 1, -1},
        {"where(all(n + 7), sum(1 // (n + 7)), 5)", OF_INT64, 5, 0}};
    of_binding bindings[] = {{"n", ARRAY(int, 7, -7)},
                             {"x", ARRAY(double, 7.5, -7.5)},
                             {"zeros", ARRAY(double, 0.0, -0.0)},
                             {"gaps", ARRAY(double, NAN, 3)},
                             {"near", ARRAY(double, 1 + 0x1p-30, 1 - 0x1p-30)}};
    assert_answers(answers, bindings);
}

TEST(reduction_corners) {
    static const answer answers[] = {
        {"sum(f)", OF_FLOAT32, 0x1p24 + 1, 0},     {"+sum(f)", OF_FLOAT32, 0x1p24, 0},
        {"a @ b", OF_FLOAT64, -0x1p-60, 0},        {"sum(a*b)", OF_FLOAT64, 0, 0},
        {"nanmean(gaps)", OF_FLOAT64, 2, 0},       {"std(counts)", OF_FLOAT64, 2, 0},
        {"var(counts, ddof=4)", OF_FLOAT64, 8, 0}, {"var(counts, ddof=9)", OF_FLOAT64, INFINITY, 0},
        {"argmax(gaps)", OF_INT64, 1, 0},          {"min(gaps)", OF_FLOAT64, NAN, 0},
        {"argmin(zeros)", OF_INT64, 1, 0}};
    of_binding bindings[] = {{"f", ARRAY(float, 0x1p24F, 1)},
                             {"a", ARRAY(double, 1 + 0x1p-30, 1)},
                             {"b", ARRAY(double, 1 - 0x1p-30, -1)},
                             {"gaps", ARRAY(double, 1, NAN, 3, NAN)},
                             {"zeros", ARRAY(double, 0.0, -0.0, -0.0, 0.0)},
                             {"counts", ARRAY(int, 2, 4, 4, 4, 5, 5, 7, 9)}};
    assert_answers(answers, bindings);
}

TEST(reductions_of_nothing) {
    static const answer answers[] = {
        {"sum(x)", OF_FLOAT32, 0, 0},    {"nansum(x)", OF_FLOAT32, 0, 0},
        {"mean(x)", OF_FLOAT32, NAN, 0}, {"nanmean(x)", OF_FLOAT32, NAN, 0},
        {"var(x)", OF_FLOAT32, NAN, 0},  {"norm(x, axis=1)", OF_FLOAT32, 0, 0},
        {"any(x)", OF_BOOL, 0, 0},       {"all(x, 1)", OF_BOOL, 1, 1}};
    leave_to_cpu();
    of_binding bindings[] = {{"x", OF_MATRIX((float *)nullptr, 2, 0)}};
    assert_answers(answers, bindings);
}

static double norm_of(double a, double b) {
    double x[] = {a, b}, length = 0;
    assert_ok(OF_EVAL(context, OF_SCALAR(length), "norm(x)", {"x", OF_ARRAY(x)}));
    return length;
}

TEST(norm_overflows_only_if_its_result_does) {
    assert_true(norm_of(1e200, 0) == 1e200 && norm_of(0, -1e-200) == 1e-200);
    assert_true(norm_of(0x3p664, 0x4p664) == 0x5p664 && norm_of(0x3p-664, 0x4p-664) == 0x5p-664);
    assert_true(norm_of(0x3p-1074, 0x4p-1074) == 0x5p-1074);
    assert_true(norm_of(0x7ep-1031, 0xc2p-1031) == 0x73a9ce524cdc5p-1074);
    assert_true(norm_of(DBL_MAX, 1) == DBL_MAX && isinf(norm_of(DBL_MAX, DBL_MAX)));
}

TEST(a_nan_term_needs_no_exact_tier) {
    static const char *const texts[] = {"sum(x)", "mean(x)", "norm(x)", "dot(x, x)"};
    for (size_t i = 0; i < COUNT(texts); i++) {
        double total = 0;
        assert_ok(OF_EVAL(context, OF_SCALAR(total), texts[i], {"x", ARRAY(double, 1, NAN, 2)}));
        assert_true(isnan(total) && !(on_gpu && of_last_call(context).exact_tier));
    }
}

TEST(argmax_takes_the_first_tie_in_any_layout) {
    enum { SIDE = 301 };
    static float storage[SIDE][SIDE];
    of_array rows = OF_ARRAY2(storage), backwards = of_slice(rows, 1, OF_NONE, OF_NONE, -1);
    storage[5][290] = storage[5][7] = storage[200][3] = storage[299][3] = 1;
    of_array layouts[] = {rows, of_transpose(rows), backwards};
    int64_t places[3];
    for (int i = 0; i < 3; i++)
        assert_ok(OF_EVAL(context, OF_SCALAR(places[i]), "argmax(x)", {"x", layouts[i]}));
    assert_same(places, 5 * SIDE + 7, 3 * SIDE + 200, 5 * SIDE + 10);
}

TEST(short_floats_round_once) {
    uint16_t bits[3];
    of_array half = of_view(bits, OF_FLOAT16, OF_SHAPE(3), nullptr);
    assert_ok(of_copy(context, half, ARRAY(double, 1 + 0x1p-11 + 0x1p-40, 65520, -NAN)));
    assert_same(bits, 0x3c01, 0x7c00, 0x7e00);
    assert_ok(of_copy(context, of_view(bits, OF_BFLOAT16, OF_SHAPE(3), nullptr),
                      ARRAY(double, 1 + 0x1p-8 + 0x1p-40, 0x1p-133, -NAN)));
    assert_same(bits, 0x3f81, 0x0001, 0x7fc0);
    assert_ok(OF_EVAL(context, half, "x*x/x", {"x", BITS(OF_FLOAT16, 0x7bff, 0x0001, 0xfd01)}));
    assert_same(bits, 0x7bff, 0x0001, 0x7e00);
}

TEST(integer_errors) {
    static const char *const formulas[] = {
        "sum(big) - big", "2**-n",          "big + 1",           "n**64",
        "-(-big - 1)",    "(-big - 1)//-1", "fma(big, 2, -big)", "int8(n*64)",
        "uint8(-n)",      "int64(nan*n)",   "unsigned + 0",      "float64(unsigned) > 0"};
    static const char *const divisions[] = {"n // 0", "n % 0", "where(n, 1//0, 1)"};
    int64_t out[2];
    for (size_t i = 0; i < (on_gpu ? 2 : COUNT(formulas)); i++)
        assert_error(OF_EVAL(context, OF_ARRAY(out), formulas[i], {"n", ARRAY(int, 1, 2)},
                             {"big", ARRAY(int64_t, INT64_MAX, 1)},
                             {"unsigned", ARRAY(uint64_t, 1, UINT64_MAX)}),
                     OF_ERROR_OVERFLOW, "");
    for (size_t i = 0; i < (on_gpu ? 1 : COUNT(divisions)); i++)
        assert_error(OF_EVAL(context, OF_ARRAY(out), divisions[i], {"n", ARRAY(int, 1, 2)}),
                     OF_ERROR_DIVISION, "divided by zero");
    bool flag;
    assert_error(OF_EVAL(context, OF_SCALAR(flag), "True + True"), OF_ERROR_OVERFLOW, "bool");
    int in_place[] = {5, 0};
    assert_error(OF_EVAL(context, OF_ARRAY(in_place), "10 // n", {"n", OF_ARRAY(in_place)}),
                 OF_ERROR_DIVISION, "");
    assert_same(in_place, 5, 0);
}

TEST(new_values_compile_nothing) {
    float x[] = {1, 2}, y[2];
    for (int i = 0; i < 4; i++) {
        char formula[32];
        (void)snprintf(formula, sizeof formula, "x*%d.5 + shift - %d", i, i + 10);
        assert_ok(OF_EVAL(context, OF_ARRAY(y), formula, {"x", OF_ARRAY(x)},
                          {"shift", OF_VALUE(i + 0.25)}));
        assert_same(y, i - 9.25F, 2 * i - 8.75F);
        assert_true(!i || !of_last_call(context).compiled);
    }
}

/* ---- Refusals ---- */

typedef struct {
    const char *formula;
    of_status status;
    int column; /* of the caret, or -1 for anywhere */
    const char *words;
} refusal;

static void expect_refusal(const refusal *r) {
    float out[] = {7, 7, 7}, cells[6] = {};
    of_status status = OF_EVAL(context, OF_ARRAY(out), r->formula, {"x", OF_VECTOR(cells, 3)},
                               {"A", OF_MATRIX(cells, 2, 3)}, {"B", OF_MATRIX(cells, 3, 2)},
                               {"nothing", OF_VECTOR(cells, 0)}, {"speed", OF_VALUE(1)});
    char picture[100];
    (void)snprintf(picture, sizeof picture, r->column < 0 ? "\n  %s\n" : "\n  %s\n  %*s^",
                   r->formula, r->column, "");
    if (status != r->status || !strstr(of_error(), r->words) || !strstr(of_error(), picture))
        fail_msg("%s: status %d: %s", r->formula, status, status ? of_error() : "");
    assert_same(out, 7, 7, 7);
}

TEST(errors_show_where_they_are) {
    static const refusal refusals[] = {
        {"1 + sqr(x)", OF_ERROR_FORMULA, 4,
         "of_eval: there is no function \"sqr\"; did you mean \"sqrt\"?"},
        {"x*sped", OF_ERROR_FORMULA, 2, "\"sped\""},
        {"x ^ 2", OF_ERROR_FORMULA, 2, "**"},
        {"x + * 2", OF_ERROR_FORMULA, 4, ""},
        {"x $ 2", OF_ERROR_FORMULA, 2, ""},
        {"x x", OF_ERROR_FORMULA, 2, ""},
        {"x + 1)", OF_ERROR_FORMULA, 5, ""},
        {"0 < x < 1", OF_ERROR_FORMULA, 6, "&"},
        {"(x + 1", OF_ERROR_FORMULA, -1, ""},
        {"x +", OF_ERROR_FORMULA, -1, ""},
        {"x + 1__0", OF_ERROR_FORMULA, -1, ""},
        {"x + 1e", OF_ERROR_FORMULA, -1, ""},
        {"x + 0x", OF_ERROR_FORMULA, -1, ""},
        {"x.t", OF_ERROR_FORMULA, -1, ""},
        {"sqrt(x, x)", OF_ERROR_FORMULA, -1, "sqrt"},
        {"where(x, 1)", OF_ERROR_FORMULA, -1, "where"},
        {"sum(A, axes=0)", OF_ERROR_FORMULA, 7, "axes"},
        {"sum(A, 0, ddof=1)", OF_ERROR_FORMULA, -1, "ddof"},
        {"norm(A, 0)", OF_ERROR_FORMULA, -1, ""},
        {"A + B", OF_ERROR_SHAPE, 2, "(2, 3)"},
        {"A + B", OF_ERROR_SHAPE, 2, "(3, 2)"},
        {"A @ B", OF_ERROR_SHAPE, 2, "BLAS"},
        {"x @ A", OF_ERROR_SHAPE, 2, "(2, 3)"},
        {"x @ 2", OF_ERROR_SHAPE, 2, ""},
        {"sum(A, axis=2)", OF_ERROR_SHAPE, -1, "axis"},
        {"x + min(nothing)", OF_ERROR_SHAPE, 4, ""},
        {"x + argmax(nothing)", OF_ERROR_SHAPE, 4, ""},
        {"x & 1", OF_ERROR_TYPE, 2, ""},
        {"1 + ~x", OF_ERROR_TYPE, 4, ""}};
    for (size_t i = 0; i < COUNT(refusals); i++)
        expect_refusal(&refusals[i]);
}

TEST(bad_arguments_leave_the_output_untouched) {
    float cells[] = {1, 2, 3};
    int whole[] = {7, 7, 7};
    of_array x = OF_ARRAY(cells), out = OF_ARRAY(whole), raw = {.data = cells};
    assert_error(OF_EVAL(context, out, "x", OF_BIND(x)), OF_ERROR_TYPE, "int32");
    assert_error(OF_EVAL(context, out, "argmax(x)", OF_BIND(x)), OF_ERROR_SHAPE, "shape");
    assert_error(OF_EVAL(context, out, "", OF_BIND(x)), OF_ERROR_FORMULA, "");
    assert_error(OF_EVAL(context, out, nullptr, OF_BIND(x)), OF_ERROR_ARGUMENT, "formula");
    assert_error(of_eval(context, out, "x > 0", nullptr, 1), OF_ERROR_ARGUMENT, "binding");
    assert_error(of_eval(context, out, "x > 0", &(of_binding)OF_BIND(x), -1), OF_ERROR_ARGUMENT,
                 "");
    assert_error(OF_EVAL(context, out, "x > 0", OF_BIND(x), {nullptr, x}), OF_ERROR_ARGUMENT,
                 "name");
    assert_error(OF_EVAL(context, out, "x > 0", OF_BIND(x), OF_BIND(x)), OF_ERROR_ARGUMENT, "x");
    assert_error(OF_EVAL(context, out, "raw > 0", OF_BIND(raw)), OF_ERROR_ARGUMENT, "raw pointer");
    assert_same(whole, 7, 7, 7);
}

/* ---- Limits ---- */

enum { LONGEST = 64 << 10 };

/* Evaluates `middle` between `count` copies of `before` and of `after`, with a = 1. */
static of_status evaluate_repeated(const char *before, const char *middle, const char *after,
                                   int count, int64_t *out) {
    static char text[LONGEST + 8];
    char *end = text;
    for (int i = 0; i < count; i++)
        end = stpcpy(end, before);
    end = stpcpy(end, middle);
    for (int i = 0; i < count; i++)
        end = stpcpy(end, after);
    const int64_t one = 1;
    return OF_EVAL(context, OF_SCALAR(*out), text, {"a", OF_SCALAR(one)});
}

TEST(limits_on_text) {
    int64_t out = 0;
    leave_to_cpu();
    assert_ok(evaluate_repeated("", " a", "+a", LONGEST / 2 - 1, &out));
    assert_int_equal(out, LONGEST / 2);
    assert_error(evaluate_repeated("", "a", "+a", LONGEST / 2, &out), OF_ERROR_FORMULA, "64 KiB");
    assert_ok(evaluate_repeated("(", "a", ")", 200, &out));
    assert_ok(evaluate_repeated("sum(", "a", ")", 200, &out));
    assert_error(evaluate_repeated("(", "a", ")", 201, &out), OF_ERROR_FORMULA, "200");
    assert_error(evaluate_repeated("abs(", "a", ")", 201, &out), OF_ERROR_FORMULA, "200");
    assert_error(evaluate_repeated("-", "a", "", 60000, &out), OF_ERROR_FORMULA, "200");
    assert_error(evaluate_repeated("a**", "a", "", 20000, &out), OF_ERROR_FORMULA, "200");
    assert_ok(evaluate_repeated("", "a", ".T", 30000, &out));
    assert_int_equal(out, 1);
}

TEST(limits_on_operands) {
    char names[OF_MAX_BINDINGS + 1][4], text[9000] = "x0", *end = text + 2;
    of_binding bindings[OF_MAX_BINDINGS + 1];
    int values[OF_MAX_BINDINGS + 1], out = 0;
    for (unsigned char i = 0; i <= OF_MAX_BINDINGS; i++) {
        values[i] = i;
        (void)snprintf(names[i], sizeof *names, "x%d", i);
        bindings[i] = (of_binding){names[i], OF_SCALAR(values[i])};
        if (i && i < OF_MAX_BINDINGS)
            end += sprintf(end, "+x%d", i);
    }
    assert_ok(of_eval(context, OF_SCALAR(out), text, bindings, 64));
    assert_int_equal(out, 63 * 64 / 2);
    assert_error(of_eval(context, OF_SCALAR(out), text, bindings, 65), OF_ERROR_FORMULA, "64");
    if (on_gpu)
        return;
    for (int i = 64; i < 1000; i++)
        end += sprintf(end, "+%d", i);
    assert_ok(of_eval(context, OF_SCALAR(out), text, bindings, 64));
    assert_int_equal(out, 999 * 1000 / 2);
    end = stpcpy(text, "x63");
    bindings[63].array = OF_ARRAY(values);
    for (int i = 0; i < 450; i++)
        end += sprintf(end, "+max(x%d*x%d*x63)", i / 15, 40 + i % 15);
    assert_error(of_eval(context, OF_ARRAY(values), text, bindings, 64), OF_ERROR_FORMULA, "400");
}

/* ---- Explanations ---- */

typedef struct {
    int passes;
    long read, written;
} traffic;

static long bytes_after(const char *line, const char *verb) {
    char *end = nullptr;
    const char *found = strstr(line, verb);
    long bytes = found ? strtol(found + strlen(verb), &end, 10) : 0;
    assert_true(end && !strncmp(end, " bytes", 6));
    return bytes;
}

/* Of vectors with 10 elements and a 10 x 10 matrix. */
static traffic explained(const char *formula, of_type type) {
    static double cells[6][100];
    of_binding bindings[] = {{.name = "a"},
                             {.name = "b"},
                             {.name = "c"},
                             {.name = "x"},
                             {"X", of_view(cells[4], type, OF_SHAPE(10, 10), nullptr)}};
    for (int i = 0; i < 4; i++)
        bindings[i].array = of_view(cells[i], type, OF_SHAPE(10), nullptr);
    of_shape shape;
    char *text = nullptr, *rest = nullptr;
    assert_ok(of_result(context, &type, &shape, formula, bindings, 5));
    cells[5][0] = 7;
    assert_ok(
        of_explain(context, &text, of_view(cells[5], type, shape, nullptr), formula, bindings, 5));
    assert_true(cells[5][0] == 7 && strstr(text, "KERNEL"));
    traffic total = {};
    for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(nullptr, "\n", &rest)) {
        char start[24];
        int length = snprintf(start, sizeof start, "Pass %d:", total.passes + 1);
        if (strncmp(line, start, length) != 0)
            continue;
        total.passes++;
        total.read += bytes_after(line, "reads ");
        total.written += bytes_after(line, "writes ");
    }
    free(text);
    return total;
}

TEST(explanations_count_passes_and_bytes) {
    static const char *const one[] = {"a*b + c*x", "X @ x + b", "sqrt(sum((a - b)**2))"};
    static const char *const two[] = {"x / norm(x)", "var(x)", "nanmean(x)", "max(x) - min(x)"};
    const char *scores = "(X - mean(X, axis=0)) / std(X, axis=0)";
    for (size_t i = 0; i < COUNT(one); i++)
        assert_int_equal(explained(one[i], OF_FLOAT32).passes, 1);
    /* A GPU keeps rows this short in its registers. */
    for (size_t i = 0; i < COUNT(two); i++)
        assert_int_equal(explained(two[i], OF_FLOAT32).passes, on_gpu ? 1 : 2);
    assert_int_equal(explained(scores, OF_FLOAT64).passes, on_gpu ? 1 : 3);
    assert_int_equal(explained(scores, OF_FLOAT32).passes, on_gpu ? 1 : 4);
    assert_int_equal(explained("X - mean(X, axis=1)", OF_FLOAT32).passes, 2);

    traffic moved[] = {explained(one[0], OF_FLOAT32), explained(one[1], OF_FLOAT64),
                       explained(two[0], OF_FLOAT64), explained("a*a + a*a", OF_FLOAT16)};
    long read[4], written[4];
    for (int i = 0; i < 4; i++) {
        read[i] = moved[i].read;
        written[i] = moved[i].written;
    }
    assert_same(read, 160, 960, on_gpu ? 80 : 168, 20);
    assert_same(written, 40, 80, on_gpu ? 80 : 88, 20);
}

SUITE(CASE(precedence_is_pythons), CASE(numbers_are_written_as_in_python),
      CASE(numbers_ignore_the_rounding_mode), CASE(numbers_ignore_the_locale),
      CASE(types_are_numpys), CASE(elementwise_corners), CASE(reduction_corners),
      CASE(reductions_of_nothing), CASE(norm_overflows_only_if_its_result_does),
      CASE(a_nan_term_needs_no_exact_tier), CASE(argmax_takes_the_first_tie_in_any_layout),
      CASE(short_floats_round_once), CASE(integer_errors), CASE(new_values_compile_nothing),
      CASE(errors_show_where_they_are), CASE(bad_arguments_leave_the_output_untouched),
      CASE(limits_on_text), CASE(limits_on_operands), CASE(explanations_count_passes_and_bytes))
