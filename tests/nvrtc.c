/* Checks launch shapes, and compiles each kind of kernel with the real NVRTC. Neither needs a GPU.
 */
#include <cuda.h>
#include <fenv.h>

#include "cuda/compiler.h"
#include "math/exact.h"
#include "plan/lower.h"

#include "support/samples.h"

static of_array matrix(of_type type, int64_t rows, int64_t columns) {
    return of_view_(ALIGNMENT, SIZE_MAX, 0, type, OF_SHAPE(rows, columns), nullptr);
}

static of_array vector(of_type type, int64_t length) {
    return of_index(matrix(type, 1, length), 0, 0);
}

/* The formula names a, and then b if it has it. */
static plan lower(const char *text, of_array out, of_array a, of_array b) {
    formula *recipe;
    plan p;
    assert_ok(parse_formula(text, &recipe));
    assert_ok(make_plan(recipe, (of_array[]){out, a, b}, &p));
    free(recipe);
    return p;
}

static launch_shape compile_step(int architecture, bool exact_tier, const step *s) {
    kernel_source generated;
    cubin code;
    launch_shape shape =
        choose_shape(s, (card){0, architecture, 132, 64 << 10, 4 << 20}, exact_tier);
    assert_ok(start_compiler(CUDA_VERSION));
    assert_ok(print_source(s, &shape, &generated));
    assert_ok(compile_text(embedded_text(generated.file), generated.header, architecture, &code));
    assert_memory_equal(code.bytes, "\177ELF", 4);
    free(generated.header);
    free(code.bytes);
    return shape;
}

/* Gives the last pass's shape. */
static launch_shape compile_for(int architecture, bool exact_tier, const char *text, of_array out,
                                of_array a, of_array b) {
    plan p = lower(text, out, a, b);
    launch_shape shape = {};
    for (int i = p.precomputing; i < p.count; i++) {
        p.passes[i].step.carries = architecture < 90; /* so that streaming's code compiles too */
        step_operand operands[p.passes[i].step.operand_count];
        step chained = chain_step(&p.passes[i].step, operands);
        shape = compile_step(architecture, exact_tier, exact_tier ? &p.passes[i].step : &chained);
    }
    free_plan(&p);
    return shape;
}

TEST(maps) {
    static const char *const texts[] = {"a + b",
                                        "a - b",
                                        "a * b",
                                        "a / b",
                                        "a // b % b",
                                        "a**b",
                                        "clip(-a, floor(b), ceil(abs(b)))",
                                        "fma(a, b, sqrt(a))"};
    for (of_type type = OF_INT8; type <= OF_BOOL; type++) {
        of_array x = matrix(type, 999, 1000), out = matrix(OF_FLOAT64, 999, 1000);
        assert_true(
            compile_for(90, false, texts[type % COUNT(texts)], out, x, vector(OF_INT16, 1000))
                .pack > 1);
        of_array gaps = of_slice(matrix(type, 1000, 1998), 1, 0, OF_NONE, 2);
        launch_shape shape =
            compile_for(75, false, type < OF_FLOAT32 || type == OF_BOOL ? "int64(a.T)" : "a.T",
                        gaps, out, (of_array){});
        assert_true(shape.pack == 1 && shape.band_rows > 1);
    }
}

TEST(every_function) {
    for (of_type type = OF_FLOAT32; type <= OF_FLOAT64; type++) {
        of_array x = vector(type, 1000);
        assert_true(
            compile_for(
                75, false,
                "exp(a) + log(a) + sin(a) + cos(a) + tanh(a) + a**b + a // b + a % b + "
                "where(isnan(a) | ~isfinite(b) & (a < b), minimum(a, b), maximum(a, b)) + a**a",
                x, x, x)
                .long_programs);
    }
}

TEST(every_fold) {
    static const char *const texts[] = {"mean(a, 1)", "nanmean(a, 1)", "norm(a, axis=1) + b",
                                        "std(a, 1)",  "min(a, 1)",     "argmax(a, 1)",
                                        "any(a, 1)"};
    static const of_type types[] = {OF_FLOAT32, OF_FLOAT64, OF_INT64};
    for (int i = 0; i < 21; i += 2) {
        of_array a = i % 4 ? matrix(types[i % 3], 999, 70000)
                           : of_transpose(matrix(types[i % 3], 70000, 999));
        launch_shape shape = compile_for(90, i < 14, texts[i % 7], vector(OF_FLOAT32, 999), a,
                                         vector(OF_FLOAT16, 999));
        assert_int_equal(shape.pack_outputs, !(i % 4));
    }
}

TEST(stages) {
    static const char *const texts[] = {
        "exp(a - max(a, 0)) / sum(exp(a - max(a, 0)), 0)",
        "nanmean(a, 1, keepdims=True) * argmax(a, 1, keepdims=True) + a"};
    for (int i = 0; i < 2; i++) {
        of_array a = matrix(i ? OF_FLOAT64 : OF_FLOAT16, 8, 1000);
        plan p = lower(texts[i], a, a, a);
        assert_non_null(p.in_stages);
        assert_int_equal(compile_step(i ? 75 : 90, false, &p.in_stages->step).pack_outputs, !i);
        free_plan(&p);
    }
}

TEST(any_rounding_mode) {
    of_array a = matrix(OF_FLOAT64, 10, 8192);
    assert_int_equal(fesetround(FE_DOWNWARD), 0);
    assert_true(compile_for(90, true, "sum(a, 1)", vector(OF_FLOAT64, 10), a, a).exact_tier);
    assert_int_equal(fegetround(), FE_DOWNWARD);
    assert_int_equal(fesetround(FE_TONEAREST), 0);
}

TEST(sums_and_products) {
    static const int64_t shapes[][2] = {{1, 1 << 24}, {1 << 16, 4096}, {1 << 20, 4}, {999, 1001}};
    static const of_type types[] = {OF_FLOAT32, OF_FLOAT64, OF_INT8, OF_INT32, OF_INT64};
    int kinds_seen = 0;
    for (int i = 0; i < 40; i += 3) {
        int64_t rows = shapes[i % 4][0], columns = shapes[i % 4][1];
        of_type type = types[i % 5];
        of_array a =
            i < 20 ? matrix(type, rows, columns) : of_transpose(matrix(type, columns, rows));
        launch_shape shape =
            compile_for(i % 7 ? 90 : 75, true, i % 3 ? "a @ b" : "sum(a, 1)",
                        vector(i % 2 ? OF_FLOAT32 : OF_FLOAT64, rows), a, vector(type, columns));
        kinds_seen |= 1 << (2 * shape.pack_outputs + shape.split);
    }
    assert_int_equal(kinds_seen, 15);
}

TEST(scans) {
    static const of_type types[] = {OF_FLOAT32, OF_FLOAT64, OF_INT32};
    for (int i = 0; i < 6; i++) {
        of_array a = matrix(types[i % 3], 5000, 999),
                 out = matrix(i == 5 ? OF_FLOAT16 : a.type, 5000, 999);
        launch_shape shape = compile_for(i % 2 ? 75 : 90, i % 4 == 3 || i == 2,
                                         i == 1 ? "cumsum(a, 0)" : "cumsum(a, 1)", out, a, a);
        assert_true(shape.splits > 1);
    }
}

static void compile_with_effect(int architecture, const formula *recipe, const of_array *arrays) {
    plan p;
    assert_ok(make_plan(recipe, arrays, &p));
    assert_true(compile_step(architecture, true, &p.passes->step).threads > 0);
    free_plan(&p);
}

TEST(scatters_and_totals) {
    static const of_type types[] = {OF_FLOAT32, OF_FLOAT64, OF_INT32};
    formula *recipe;
    assert_ok(parse_formula("dot(a, b)", &recipe));
    for (int i = 0; i < 3; i++) {
        of_array x = vector(types[i], 1 << 20);
        recipe->effect = RECORDS_TOTAL;
        compile_with_effect(90, recipe, (of_array[]){vector(OF_INT64, 200), x, x});
    }
    recipe->effect = UPDATES_OUTPUT;
    ((expression *)recipe->expressions)[2].syntax = SYNTAX_SCATTER;
    for (int i = 0; i < 2; i++)
        compile_with_effect(i ? 90 : 75, recipe,
                            (of_array[]){matrix(types[i], 1000, 99), matrix(types[i], 5000, 99),
                                         vector(OF_INT64, 5000)});
    for (int i = 0; i < 3; i++)
        compile_with_effect(i ? 90 : 75, recipe,
                            (of_array[]){matrix(types[i], 1000L << 10 * i, i + 1),
                                         matrix(types[i], 5000, i + 1), vector(OF_INT32, 5000)});
    free(recipe);
}

/* What reduce.cu takes for granted, over far more shapes than could be compiled. */
TEST(launch_shapes_suit_the_kernel) {
    static const char *const texts[] = {"a @ b", "sum(a * b, 1)", "sum(a, 1)", "a @ b",
                                        "argmax(exp(a) + b, 1)"};
    seed_random(1);
    for (int round = 0; round < 40000; round++) {
        int64_t rows = 1 + random_below(1L << random_below(20)),
                columns = 1 + random_below(1L << random_below(34));
        of_type type = OF_INT8 + random_below(OF_BOOL), other = OF_INT8 + random_below(OF_BOOL);
        of_array a =
            round % 2 ? matrix(type, rows, columns) : of_transpose(matrix(type, columns, rows));
        of_array crossed =
            round % 2 ? of_transpose(matrix(other, columns, rows)) : matrix(other, rows, columns);
        plan p = lower(texts[round % 5], vector(OF_FLOAT32 + random_below(2), rows), a,
                       round % 5 == 1 ? crossed : vector(other, columns));
        card c = {.architecture = 90, .processors = 1 + (int)random_below(200)};
        launch_shape shape = choose_shape(&p.passes->step, c, true);
        choose_grid(&p.passes->step, &shape, (1 + random_below(4)) * c.processors);
        free_plan(&p);
        bool warps_share = shape.term_lanes > (shape.pack_outputs ? 1 : 32);
        assert_true(shape.depth > 0 && shape.held > 0 && shape.held <= 32 && shape.blocks > 0);
        assert_true(shape.term_lanes <= shape.threads && shape.batch <= shape.slots &&
                    shape.slots <= shape.threads);
        assert_true(warps_share ? tile_outputs(&shape) <= shape.threads : !shape.split);
        assert_true(!shape.pack_outputs || shape.held % shape.pack == 0);
        assert_true(divide_up(columns, shape.splits) <= EXACT_BATCH);
    }
}

/* The same for stages.cu. */
TEST(stages_suit_their_kernel) {
    static const char *const texts[] = {"a - max(a, 1, keepdims=True)", "var(a * b, 1)"};
    int suited = 0;
    seed_random(2);
    for (int round = 0; round < 10000; round++) {
        int64_t rows = 1 + random_below(1L << random_below(24)),
                columns = 2 + random_below(1L << random_below(16));
        of_array a = matrix(OF_INT8 + random_below(OF_BOOL), rows, columns),
                 out = matrix(OF_FLOAT32, rows, columns);
        if (round % 4 < 2) {
            a = of_transpose(matrix(a.type, columns, rows));
            out = of_transpose(matrix(out.type, columns, rows));
        }
        plan p = lower(texts[round % 2], round % 2 ? vector(OF_FLOAT64, rows) : out, a, a);
        launch_shape shape = choose_shape(&p.in_stages->step, (card){.processors = 132}, false);
        free_plan(&p);
        if (!shape.tiles)
            continue;
        suited++;
        int64_t turn = (int64_t)shape.term_lanes * (shape.pack_outputs ? 1 : shape.pack);
        assert_true((shape.depth - 1) * turn < columns && columns <= shape.depth * turn);
        assert_true(shape.term_lanes <= shape.threads && shape.threads <= 1024);
        assert_true(shape.held == 1 || shape.term_lanes == 1);
        assert_true(shape.term_lanes == 1 || tile_outputs(&shape) <= 128);
    }
    assert_true(suited > 5000);
}

SUITE(CASE(maps), CASE(every_function), CASE(every_fold), CASE(stages), CASE(any_rounding_mode),
      CASE(sums_and_products), CASE(scans), CASE(scatters_and_totals),
      CASE(launch_shapes_suit_the_kernel), CASE(stages_suit_their_kernel))
