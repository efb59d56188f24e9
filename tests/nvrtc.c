/* Compiles each kind of kernel with the real NVRTC, which needs no GPU. */
#include <cuda.h>

#include "cuda/compiler.h"
#include "plan/lower.h"

#include "support/suite.h"

static of_array matrix(of_type type, int64_t rows, int64_t columns) {
    return of_view_(ALIGNMENT, SIZE_MAX, 0, type, OF_SHAPE(rows, columns), NULL);
}

static of_array vector(of_type type, int64_t length) {
    return of_index(matrix(type, 1, length), 0, 0);
}

static launch_shape compile_for(int architecture, operation what, of_array out, of_array a,
                                of_array b) {
    int inputs = b.type ? 2 : 1;
    formula recipe = {inputs + 1,
                      {"out", "a", "b"},
                      inputs + 1,
                      {{OPERATION_INPUT, 1, 0}, {OPERATION_INPUT, 2, 0}}};
    recipe.expressions[inputs] = (expression){what, 0, 1};
    of_array arrays[] = {out, a, b};
    graph typed;
    step s;
    kernel_source source;
    cubin code;
    assert_ok(start_compiler(CUDA_VERSION));
    assert_ok(build_graph(&recipe, arrays, &typed));
    lower_graph(&typed, arrays, inputs + 1, &s);
    launch_shape shape = choose_shape(&s, (card){architecture, 132});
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

SUITE(CASE(maps), CASE(reductions))
