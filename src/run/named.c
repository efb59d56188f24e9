/* The named calls are ready-made formulas. */
#include "run/call.h"

/* Parsed formulas count their identities up from 1, and never get this far. */
#define IDENTITY(syntax, detail) ((uint64_t)1 << 63 | (uint64_t)(syntax) << 40 | (detail))
#define ARRAY(place) {.syntax = SYNTAX_ARRAY, .detail = (place)}
#define UNARY(kind, key, expressions)                                                              \
    {IDENTITY(kind, key), nullptr, 2, unary_names, 2, expressions, WRITES_OUTPUT}
#define BINARY(name, kind, what, ...)                                                              \
    static const char *const name##_names[] = {__VA_ARGS__};                                       \
    static const expression name##_expressions[] = {                                               \
        ARRAY(1), ARRAY(2), {.syntax = (kind), .operation = (what), .arity = 2, .in = {0, 1}}};    \
    static const formula name = {IDENTITY(kind, what),                                             \
                                 nullptr,                                                          \
                                 3,                                                                \
                                 name##_names,                                                     \
                                 3,                                                                \
                                 name##_expressions,                                               \
                                 (kind) == SYNTAX_SCATTER ? UPDATES_OUTPUT : WRITES_OUTPUT}

static const char *const unary_names[] = {"out", "x"};
static const expression copy[] = {ARRAY(1), {.syntax = SYNTAX_COPY, .arity = 1}};
const formula copy_formula = UNARY(SYNTAX_COPY, 0, copy);

static of_status call_named(of_context *context, const char *name, const formula *recipe,
                            of_array *arrays) {
    of_status status = begin_call(&context);
    return end_call(context, name, status ? status : compute(context, recipe, arrays));
}

of_status of_copy(of_context *context, of_array out, of_array x) {
    return call_named(context, __func__, &copy_formula, (of_array[]){out, x});
}

of_status of_add(of_context *context, of_array out, of_array a, of_array b) {
    BINARY(recipe, SYNTAX_OPERATION, OPERATION_ADD, "out", "a", "b");
    return call_named(context, __func__, &recipe, (of_array[]){out, a, b});
}

of_status of_sub(of_context *context, of_array out, of_array a, of_array b) {
    BINARY(recipe, SYNTAX_OPERATION, OPERATION_SUBTRACT, "out", "a", "b");
    return call_named(context, __func__, &recipe, (of_array[]){out, a, b});
}

of_status of_mul(of_context *context, of_array out, of_array a, of_array b) {
    BINARY(recipe, SYNTAX_OPERATION, OPERATION_MULTIPLY, "out", "a", "b");
    return call_named(context, __func__, &recipe, (of_array[]){out, a, b});
}

of_status of_div(of_context *context, of_array out, of_array a, of_array b) {
    BINARY(recipe, SYNTAX_OPERATION, OPERATION_DIVIDE, "out", "a", "b");
    return call_named(context, __func__, &recipe, (of_array[]){out, a, b});
}

of_status of_sum(of_context *context, of_array out, of_array x) {
    static const expression sum[] = {ARRAY(1), {.syntax = SYNTAX_SUM, .arity = 1}};
    static const formula recipe = UNARY(SYNTAX_SUM, 0, sum);
    return call_named(context, __func__, &recipe, (of_array[]){out, x});
}

static of_status call_along(of_context *context, const char *name, syntax kind, of_array *arrays,
                            int axis) {
    const expression along[] = {
        ARRAY(1),
        {.syntax = kind, .arity = 1, .stated = AXES_LISTED, .axis_count = 1, .axes = {axis}}};
    const formula recipe = UNARY(kind, 1L << 32 | (uint32_t)axis, along);
    return call_named(context, name, &recipe, arrays);
}

of_status of_sum_axis(of_context *context, of_array out, of_array x, int axis) {
    return call_along(context, __func__, SYNTAX_SUM, (of_array[]){out, x}, axis);
}

of_status of_cumsum(of_context *context, of_array out, of_array x, int axis) {
    return call_along(context, __func__, SYNTAX_CUMSUM, (of_array[]){out, x}, axis);
}

of_status of_dot(of_context *context, of_array out, of_array a, of_array b) {
    BINARY(recipe, SYNTAX_VECTOR_DOT, 0, "out", "a", "b");
    return call_named(context, __func__, &recipe, (of_array[]){out, a, b});
}

of_status of_matvec(of_context *context, of_array y, of_array A, of_array x) {
    BINARY(recipe, SYNTAX_MATVEC, 0, "y", "A", "x");
    return call_named(context, __func__, &recipe, (of_array[]){y, A, x});
}

of_status of_scatter_add(of_context *context, of_array bins, of_array index, of_array values) {
    BINARY(recipe, SYNTAX_SCATTER, 0, "bins", "values", "index");
    /* One that is above INT64_MAX turns negative, and so is a bad index like any other. */
    index.type = index.type == OF_UINT64 ? OF_INT64 : index.type;
    return call_named(context, __func__, &recipe, (of_array[]){bins, values, index});
}
