#include "formula/graph.h"

#include "core/error.h"

typedef struct {
    const formula *recipe;
    const of_array *arrays;
    graph *graph;
} builder;

static const char *name_of(const builder *b, const node *n) {
    return n->is.operation == OPERATION_INPUT ? b->recipe->names[n->is.a] : "an operand";
}

static of_type common_type(const node *a, const node *b) {
    if (a->weak == b->weak)
        return promote(a->type, b->type);
    const node *strong = a->weak ? b : a, *weak = a->weak ? a : b;
    return is_float(weak->type) && !is_float(strong->type) ? OF_FLOAT64 : strong->type;
}

static bool broadcast(const of_shape *a, const of_shape *b, of_shape *result) {
    *result = a->rank > b->rank ? *a : *b;
    const of_shape *shorter = a->rank > b->rank ? b : a;
    int64_t *aligned = result->lengths + (result->rank - shorter->rank);
    for (int axis = 0; axis < shorter->rank; axis++) {
        if (aligned[axis] == 1)
            aligned[axis] = shorter->lengths[axis];
        else if (shorter->lengths[axis] != 1 && shorter->lengths[axis] != aligned[axis])
            return false;
    }
    return true;
}

static of_status fail_shapes(const builder *b, const node *n, const char *rule) {
    const node *x = &b->graph->nodes[n->is.a], *y = &b->graph->nodes[n->is.b];
    return fail(OF_ERROR_SHAPE, "%s has shape %s and %s has shape %s; %s", name_of(b, x),
                print_shape(&x->shape).text, name_of(b, y), print_shape(&y->shape).text, rule);
}

static of_status type_binary(const builder *b, node *n) {
#define GIVES_FLOATS(name, function, floats) [OPERATION_##name] = (floats),
    static const bool gives_floats[] = {BINARY_OPERATIONS(GIVES_FLOATS)};
    const node *x = &b->graph->nodes[n->is.a], *y = &b->graph->nodes[n->is.b];
    n->type = common_type(x, y);
    n->weak = x->weak && y->weak;
    if (gives_floats[n->is.operation] && !is_float(n->type))
        n->type = OF_FLOAT64;
    if (!broadcast(&x->shape, &y->shape, &n->shape))
        return fail_shapes(b, n, "counted from the last axis, their lengths must be equal or 1");
    return OF_OK;
}

static of_status type_copy(const builder *b, node *n) {
    const node *x = &b->graph->nodes[n->is.a];
    of_shape wanted = shape_of(b->arrays);
    n->type = b->arrays->type;
    if (broadcast(&x->shape, &wanted, &n->shape) && same_shape(&n->shape, &wanted))
        return OF_OK;
    return fail(OF_ERROR_SHAPE,
                "%s has shape %s, which cannot fill the shape %s of %s; counted from the last "
                "axis, each of its lengths must be the output's or 1",
                name_of(b, x), print_shape(&x->shape).text, print_shape(&wanted).text,
                b->recipe->names[0]);
}

static of_status check_product(const builder *b, const node *n) {
    const of_shape *x = &b->graph->nodes[n->is.a].shape, *y = &b->graph->nodes[n->is.b].shape;
    int rank = n->is.operation == OPERATION_DOT ? 1 : 2;
    if (x->rank == rank && y->rank == 1 && x->lengths[rank - 1] == y->lengths[0])
        return OF_OK;
    return fail_shapes(b, n,
                       rank == 1 ? "pass two vectors of one length, or use of_matvec for a matrix"
                                 : "pass a matrix and a vector as long as its rows, or "
                                   "of_transpose the matrix to go along its columns");
}

static of_status type_reduction(const builder *b, node *n) {
    const node *x = &b->graph->nodes[n->is.a];
    int rank = x->shape.rank, axis = n->is.b;
    n->type = x->type;
    if (has_products(n)) {
        TRY(check_product(b, n));
        n->type = common_type(x, &b->graph->nodes[n->is.b]);
        n->summed_axes = 1U << (rank - 1);
    } else if (n->is.operation == OPERATION_SUM) {
        n->summed_axes = (1U << rank) - 1;
    } else if (axis >= -rank && axis < rank) {
        n->summed_axes = 1U << (axis < 0 ? axis + rank : axis);
    } else {
        return fail(OF_ERROR_SHAPE, "%s has shape %s and so no axis %d; axes count from 0",
                    name_of(b, x), print_shape(&x->shape).text, axis);
    }
    for (axis = 0; axis < rank; axis++)
        if (!(n->summed_axes >> axis & 1))
            n->shape.lengths[n->shape.rank++] = x->shape.lengths[axis];
    return OF_OK;
}

static of_status type_node(const builder *b, node *n) {
    if (n->is.operation == OPERATION_INPUT) {
        const of_array *x = &b->arrays[n->is.a];
        n->type = x->type;
        n->weak = x->flags & OF_LITERAL_;
        n->shape = shape_of(x);
        return OF_OK;
    }
    if (n->is.operation == OPERATION_COPY)
        return type_copy(b, n);
    return is_reduction(n) ? type_reduction(b, n) : type_binary(b, n);
}

static of_status check_output(const node *result, const of_array *out, const char *name) {
    of_shape given = shape_of(out);
    if (!same_shape(&given, &result->shape))
        return fail(OF_ERROR_SHAPE, "%s has shape %s, but the result has shape %s; %s", name,
                    print_shape(&given).text, print_shape(&result->shape).text,
                    result->shape.rank ? "give it that shape"
                                       : "pass OF_SCALAR(variable) or OF_SCALAR(*pointer)");
    if (is_float(result->type) && !is_float(out->type))
        return fail(OF_ERROR_TYPE,
                    "%s is %s, but the result is %s; use a float output, and of_copy it to "
                    "integers if you mean to drop the fractions",
                    name, type_name(out->type), type_name(result->type));
    return OF_OK;
}

/* Python's two kinds of number: a literal float counts as a double, however it was written. */
static void settle_literal_types(node *n) {
    if (n->weak)
        n->type = is_float(n->type) ? OF_FLOAT64 : OF_INT64;
}

of_status build_graph(const formula *recipe, const of_array *arrays, graph *result) {
    builder b = {recipe, arrays, result};
    result->length = recipe->length;
    for (int i = 0; i < recipe->length; i++) {
        result->nodes[i] = (node){.is = recipe->expressions[i]};
        TRY(type_node(&b, &result->nodes[i]));
        settle_literal_types(&result->nodes[i]);
    }
    return check_output(&result->nodes[result->length - 1], arrays, recipe->names[0]);
}
