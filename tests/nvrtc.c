/* Checks launch shapes, and compiles each kind of kernel with the real NVRTC. Neither needs a GPU.
 */
#include <cuda.h>

#include "cuda/compiler.h"
#include "math/exact.h"
#include "plan/lower.h"

#include "support/samples.h"

static of_array matrix(of_type type, int64_t rows, int64_t columns) {
    return of_view_(ALIGNMENT, SIZE_MAX, 0, type, OF_SHAPE(rows, columns), NULL);
}

static of_array vector(of_type type, int64_t length) {
    return of_index(matrix(type, 1, length), 0, 0);
}

static step lower(operation what, of_array out, of_array a, of_array b) {
    int inputs = b.type ? 2 : 1;
    formula recipe = {inputs + 1,
                      {"out", "a", "b"},
                      inputs + 1,
                      {{OPERATION_INPUT, 1, 0}, {OPERATION_INPUT, 2, 0}}};
    recipe.expressions[inputs] = (expression){what, 0, 1};
    of_array arrays[] = {out, a, b};
    graph typed;
    step s;
    assert_ok(build_graph(&recipe, arrays, &typed));
    lower_graph(&typed, arrays, inputs + 1, &s);
    return s;
}

static launch_shape compile_for(int architecture, operation what, of_array out, of_array a,
                                of_array b) {
    step s = lower(what, out, a, b);
    launch_shape shape = choose_shape(&s, (card){architecture, 132});
    kernel_source source;
    cubin code;
    assert_ok(start_compiler(CUDA_VERSION));
    assert_ok(print_source(&s, &shape, &source));
    assert_ok(compile(&source, architecture, &code));
    assert_memory_equal(code.bytes, "\177ELF", 4);
    free(source.header);
    free(code.bytes);
    return shape;
}

TEST(maps) {
    for (of_type type = OF_INT8; type <= OF_FLOAT64; type++) {
        of_array x = matrix(type, 999, 1000), out = matrix(OF_FLOAT64, 999, 1000);
        operation what = (operation)(type % 4);
        assert_true(compile_for(90, what, out, x, vector(OF_INT16, 1000)).pack > 1);
        assert_int_equal(compile_for(75, OPERATION_COPY,
                                     of_slice(matrix(type, 1000, 1998), 1, 0, OF_NONE, 2),
                                     of_transpose(out), (of_array){0})
                             .pack,
                         1);
    }
}

TEST(reductions) {
    static const int64_t shapes[][2] = {{1, 1 << 24}, {1 << 16, 4096}, {1 << 20, 4}, {999, 1001}};
    static const of_type types[] = {OF_FLOAT32, OF_FLOAT64, OF_INT8, OF_INT32, OF_INT64};
    int kinds_seen = 0;
    for (int i = 0; i < 40; i++) {
        int64_t rows = shapes[i % 4][0], columns = shapes[i % 4][1];
        of_type type = types[i % 5];
        of_array a =
            i < 20 ? matrix(type, rows, columns) : of_transpose(matrix(type, columns, rows));
        bool products = i % 3;
        launch_shape shape =
            compile_for(i % 7 ? 90 : 75, products ? OPERATION_MATVEC : OPERATION_SUM_AXIS,
                        vector(i % 2 ? OF_FLOAT32 : OF_FLOAT64, rows), a,
                        products ? vector(type, columns) : (of_array){0});
        kinds_seen |= 1 << (2 * shape.pack_outputs + shape.split);
    }
    assert_int_equal(kinds_seen, 15);
}

/* What reduce.cu takes for granted, over far more shapes than could be compiled. */
TEST(launch_shapes_suit_the_kernel) {
    seed_random(1);
    for (int round = 0; round < 1000000; round++) {
        int64_t rows = 1 + random_below(1L << random_below(20)),
                columns = 1 + random_below(1L << random_below(34));
        of_type type = OF_INT8 + random_below(10), other = OF_INT8 + random_below(10);
        of_array a =
            round % 2 ? matrix(type, rows, columns) : of_transpose(matrix(type, columns, rows));
        step s = lower(round % 3 ? OPERATION_MATVEC : OPERATION_SUM_AXIS,
                       vector(OF_FLOAT32 + random_below(2), rows), a,
                       round % 3 ? vector(other, columns) : (of_array){0});
        card c = {90, 1 + (int)random_below(200)};
        launch_shape shape = choose_shape(&s, c);
        choose_grid(&s, &shape, (1 + random_below(4)) * c.processors);
        bool warps_share = shape.term_lanes > (shape.pack_outputs ? 1 : 32);
        assert_true(shape.depth > 0 && shape.held > 0 && shape.held <= 32 && shape.blocks > 0);
        assert_true(shape.term_lanes <= shape.threads && shape.batch <= shape.slots &&
                    shape.slots <= shape.threads);
        assert_true(warps_share ? tile_outputs(&shape) <= shape.threads : !shape.split);
        assert_true(!shape.pack_outputs || shape.held % shape.pack == 0);
        assert_true(divide_up(columns, shape.splits) <= EXACT_BATCH);
    }
}

SUITE(CASE(maps), CASE(reductions), CASE(launch_shapes_suit_the_kernel))
