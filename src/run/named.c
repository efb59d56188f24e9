/* The named calls are ready-made formulas. */
#include "run/call.h"

#define UNARY(operation, axis)                                                                     \
    { 2, {"out", "x"}, 2, {{OPERATION_INPUT, 1, 0}, {operation, 0, axis}}, }
#define BINARY(operation, ...)                                                                     \
    { 3, {__VA_ARGS__}, 3, {{OPERATION_INPUT, 1, 0}, {OPERATION_INPUT, 2, 0}, {operation, 0, 1}}, }

const formula copy_formula = UNARY(OPERATION_COPY, 0);

static of_status call_named(of_context *context, const char *name, const formula *recipe,
                            of_array *arrays) {
    of_status status = begin_call(&context);
    return end_call(context, name, status ? status : compute(context, recipe, arrays));
}

of_status of_copy(of_context *context, of_array out, of_array x) {
    return call_named(context, __func__, &copy_formula, (of_array[]){out, x});
}

of_status of_add(of_context *context, of_array out, of_array a, of_array b) {
    static const formula recipe = BINARY(OPERATION_ADD, "out", "a", "b");
    return call_named(context, __func__, &recipe, (of_array[]){out, a, b});
}

of_status of_sub(of_context *context, of_array out, of_array a, of_array b) {
    static const formula recipe = BINARY(OPERATION_SUBTRACT, "out", "a", "b");
    return call_named(context, __func__, &recipe, (of_array[]){out, a, b});
}

of_status of_mul(of_context *context, of_array out, of_array a, of_array b) {
    static const formula recipe = BINARY(OPERATION_MULTIPLY, "out", "a", "b");
    return call_named(context, __func__, &recipe, (of_array[]){out, a, b});
}

of_status of_div(of_context *context, of_array out, of_array a, of_array b) {
    static const formula recipe = BINARY(OPERATION_DIVIDE, "out", "a", "b");
    return call_named(context, __func__, &recipe, (of_array[]){out, a, b});
}

of_status of_sum(of_context *context, of_array out, of_array x) {
    static const formula recipe = UNARY(OPERATION_SUM, 0);
    return call_named(context, __func__, &recipe, (of_array[]){out, x});
}

of_status of_sum_axis(of_context *context, of_array out, of_array x, int axis) {
    const formula recipe = UNARY(OPERATION_SUM_AXIS, axis);
    return call_named(context, __func__, &recipe, (of_array[]){out, x});
}

of_status of_dot(of_context *context, of_array out, of_array a, of_array b) {
    static const formula recipe = BINARY(OPERATION_DOT, "out", "a", "b");
    return call_named(context, __func__, &recipe, (of_array[]){out, a, b});
}

of_status of_matvec(of_context *context, of_array y, of_array A, of_array x) {
    static const formula recipe = BINARY(OPERATION_MATVEC, "y", "A", "x");
    return call_named(context, __func__, &recipe, (of_array[]){y, A, x});
}
