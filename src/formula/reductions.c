/* Every reduction and product, as folds with elementwise work around them. */
#include "formula/builder.h"

typedef struct {
    builder *builder;
    graph *graph;
    int terms, factors;
    of_shape domain;
    unsigned axes;
    int64_t count; /* of each result's terms */
} reduction;

/* ---- Axes ---- */

static of_status find_axes(reduction *r, const expression *e) {
    int rank = r->domain.rank;
    r->axes = e->stated == AXES_LISTED ? 0 : (1U << rank) - 1;
    for (const int *axis = e->axes; axis < e->axes + e->axis_count; axis++) {
        if (*axis < -rank || *axis >= rank)
            return fail(OF_ERROR_SHAPE, "%.64s has shape %s and so no axis %d; axes count from 0",
                        r->factors ? "the product" : operand_name(r->builder, e, 0),
                        print_shape(&r->domain).text, *axis);
        unsigned bit = 1U << (*axis < 0 ? -1 - *axis : rank - 1 - *axis);
        if (r->axes & bit)
            return fail(OF_ERROR_SHAPE, "axis %d is listed twice; list it once", *axis);
        r->axes |= bit;
    }
    return OF_OK;
}

static const char *product_rule(syntax kind, int left_rank, int right_rank) {
    if (kind == SYNTAX_VECTOR_DOT)
        return "pass two vectors of one length, or use of_matvec for a matrix";
    if (kind == SYNTAX_MATVEC)
        return "pass a matrix and a vector as long as its rows, or of_transpose the matrix to go "
               "along its columns";
    if (left_rank == 1 && right_rank == 1)
        return "two vectors must have one length";
    if (left_rank > 1 && right_rank > 1)
        return "onefold does not multiply two matrices, so use BLAS or cuBLAS (gemm); "
               "dot(a, b, axis=None) sums the products of their elements";
    return left_rank && right_rank ? "the first one's rows must be as long as the second one's "
                                     "columns; .T transposes a matrix"
                                   : "multiply by a scalar with *";
}

/* A vector on the left of a matrix becomes a column. */
static of_status find_product_axis(reduction *r, const expression *e) {
    of_shape left = shape_at(r->builder, r->terms), right = shape_at(r->builder, r->factors);
    int axis = right.rank > 1;
    bool ranks_suit = e->syntax == SYNTAX_VECTOR_DOT ? left.rank == 1 && right.rank == 1
                      : e->syntax == SYNTAX_MATVEC   ? left.rank == 2 && right.rank == 1
                                                     : smaller(left.rank, right.rank) == 1;
    if (!ranks_suit || length_of(&left, 0) != length_of(&right, axis))
        return fail_shapes(r->builder, e, 0, 1, product_rule(e->syntax, left.rank, right.rank));
    if (axis)
        r->terms = add_view(r->graph, r->terms, with_axis(SAME_AXES, 0, 1), 2);
    r->domain = axis ? right : left;
    r->axes = 1U << axis;
    return OF_OK;
}

static of_status find_domain(reduction *r, const expression *e) {
    r->domain = shape_at(r->builder, r->terms);
    if (e->arity == 1)
        return find_axes(r, e);
    if (e->stated == AXES_UNSTATED)
        return find_product_axis(r, e);
    TRY(check_broadcast(r->builder, e, 0, 1));
    broadcast(&r->domain, &r->graph->nodes[r->factors].shape, &r->domain);
    return find_axes(r, e);
}

static int drop_axes(const reduction *r, int x) {
    axis_map map = SAME_AXES;
    int rank = 0;
    for (int axis = 0; axis < r->domain.rank; axis++)
        map = with_axis(map, axis, r->axes >> axis & 1 ? NO_AXIS : rank++);
    return add_view(r->graph, x, map, rank);
}

/* ---- Folds ---- */

/* `of_nothing` is the result's bits if there are no terms. */
static int fold(const reduction *r, fold_kind kind, of_type type, const int in[MAX_ARITY],
                uint64_t of_nothing) {
    if (r->count)
        return add_fold(r->graph, kind, type, r->axes, in[0], in[1], in[2]);
    return add_node(r->graph, (node){.operation = OPERATION_CONSTANT,
                                     .type = type,
                                     .detail = of_nothing,
                                     .shape = collapsed(r->domain, r->axes)});
}

static int sum(const reduction *r, of_type type, int terms, int factors) {
    return fold(r, FOLD_SUM, type, (int[]){terms, factors, NO_NODE}, 0);
}

static int mean(const reduction *r, of_type type, int terms, int count) {
    if (!count)
        count = add_number(r->builder, OF_INT64, r->count);
    return fold(r, FOLD_MEAN, type, (int[]){terms, NO_NODE, count}, nan_bits(type));
}

static int unary(const reduction *r, operation what, int x) {
    return add_operation(r->graph, what, x, NO_NODE, NO_NODE);
}

static int without_nans(const reduction *r) {
    of_type type = r->graph->nodes[r->terms].type;
    if (!is_float(type))
        return r->terms;
    int nans = unary(r, OPERATION_IS_NAN, r->terms);
    return add_operation(r->graph, OPERATION_CHOOSE, nans, add_constant(r->graph, type, 0),
                         r->terms);
}

static int count_numbers(const reduction *r) {
    if (!is_float(r->graph->nodes[r->terms].type))
        return NO_NODE;
    int numbers = add_operation(r->graph, OPERATION_EQUAL, r->terms, r->terms, NO_NODE);
    return sum(r, OF_INT64, add_conversion(r->graph, numbers, OF_INT64), NO_NODE);
}

static int variance(const reduction *r, int64_t ddof) {
    graph *g = r->graph;
    int centre = mean(r, OF_FLOAT64, r->terms, NO_NODE);
    int d = add_operation(g, OPERATION_SUBTRACT, add_conversion(g, r->terms, OF_FLOAT64), centre,
                          NO_NODE);
    int squares = sum(r, OF_FLOAT64, d, d);
    int divisor = add_number(r->builder, OF_INT64, r->count ? larger(r->count - ddof, 0) : 0);
    return add_operation(g, OPERATION_DIVIDE, squares, add_conversion(g, divisor, OF_FLOAT64),
                         NO_NODE);
}

static int norm(const reduction *r) {
    if (r->graph->nodes[r->terms].type == OF_FLOAT64)
        return fold(r, FOLD_NORM, OF_FLOAT64, (int[]){r->terms, r->terms, NO_NODE}, 0);
    return unary(r, OPERATION_SQRT, sum(r, OF_FLOAT64, r->terms, r->terms));
}

static int extreme(const reduction *r, fold_kind kind, int terms, uint64_t of_nothing) {
    graph *g = r->graph;
    of_type type = g->nodes[terms].type;
    if (!is_float(type) && g->nodes[terms].bits <= 31)
        terms = add_conversion(g, terms, OF_INT32);
    if (!HAS_POSITIONS(kind))
        return fold(r, kind, type, (int[]){terms, NO_NODE, NO_NODE}, of_nothing);
    int positions = add_positions(g, r->domain, r->axes);
    return fold(r, kind, OF_INT64, (int[]){terms, positions, NO_NODE}, of_nothing);
}

/* Without an axis, it runs through all the elements in row-major order. */
static of_status cumulative_sum(const reduction *r, const expression *e, of_type type,
                                int *result) {
    if (e->stated == AXES_LISTED && e->axis_count != 1)
        return fail(OF_ERROR_SHAPE, "cumsum runs along one axis; give a number, or None for all");
    node scan = {.operation = OPERATION_FOLD,
                 .type = type,
                 .in = {r->terms},
                 .fold = FOLD_CUMSUM,
                 .detail = r->axes,
                 .shape = e->axis_count ? r->domain : (of_shape){1, {r->count}}};
    *result = add_node(
        r->graph, r->count
                      ? scan
                      : (node){.operation = OPERATION_CONSTANT, .type = type, .shape = scan.shape});
    return r->graph->status;
}

/* ---- Types ---- */

static of_type result_type(syntax kind, of_type terms) {
    switch (kind) {
    case SYNTAX_MIN:
    case SYNTAX_MAX: return terms;
    case SYNTAX_ARGMIN:
    case SYNTAX_ARGMAX: return OF_INT64;
    case SYNTAX_ANY:
    case SYNTAX_ALL: return OF_BOOL;
    case SYNTAX_MEAN:
    case SYNTAX_NANMEAN:
    case SYNTAX_VAR:
    case SYNTAX_STD:
    case SYNTAX_NORM: return is_float(terms) ? terms : OF_FLOAT64;
    default: return is_float(terms) ? terms : OF_INT64;
    }
}

static int reduce(const reduction *r, const expression *e, of_type type) {
    graph *g = r->graph;
    switch (e->syntax) {
    case SYNTAX_MEAN: return mean(r, type, r->terms, NO_NODE);
    case SYNTAX_NANSUM: return sum(r, type, without_nans(r), NO_NODE);
    case SYNTAX_NANMEAN: return mean(r, type, without_nans(r), count_numbers(r));
    case SYNTAX_VAR: return add_conversion(g, variance(r, (int64_t)e->detail), type);
    case SYNTAX_STD:
        return add_conversion(g, unary(r, OPERATION_SQRT, variance(r, (int64_t)e->detail)), type);
    case SYNTAX_NORM: return add_conversion(g, norm(r), type);
    case SYNTAX_MIN: return extreme(r, FOLD_MIN, r->terms, 0);
    case SYNTAX_MAX: return extreme(r, FOLD_MAX, r->terms, 0);
    case SYNTAX_ARGMIN: return extreme(r, FOLD_ARGMIN, r->terms, 0);
    case SYNTAX_ARGMAX: return extreme(r, FOLD_ARGMAX, r->terms, 0);
    case SYNTAX_ANY: return extreme(r, FOLD_MAX, truth_of(g, r->terms), 0);
    case SYNTAX_ALL: return extreme(r, FOLD_MIN, truth_of(g, r->terms), 1);
    default: return sum(r, type, r->terms, r->factors);
    }
}

static of_status start_reduction(builder *b, const expression *e, reduction *r, of_type *common) {
    value operands[] = {operand_of(b, e, 0), operand_of(b, e, e->arity - 1)};
    *common = common_type(operands, 2);
    *r = (reduction){.builder = b, .graph = b->graph};
    r->terms = add_conversion(r->graph, operands[0].node, computing_type(*common));
    if (e->arity > 1)
        r->factors = add_conversion(r->graph, operands[1].node, computing_type(*common));
    TRY(r->graph->status);
    TRY(find_domain(r, e));
    r->count = count_over(&r->domain, r->axes);
    return OF_OK;
}

of_status type_reduction(builder *b, const expression *e, of_type output, value *result) {
    reduction r;
    of_type common;
    TRY(start_reduction(b, e, &r, &common));
    if (!r.count && e->syntax >= SYNTAX_MIN && e->syntax <= SYNTAX_ARGMAX)
        return fail(OF_ERROR_SHAPE,
                    "%.64s has shape %s, and an empty axis has no least or greatest "
                    "element; check for that first",
                    operand_name(b, e, 0), print_shape(&r.domain).text);
    *result = (value){.type = result_type(e->syntax, common)};
    bool suits = output && (is_float(output) || !is_float(result->type));
    of_type held = suits ? output : computing_type(result->type);
    if (e->syntax == SYNTAX_CUMSUM)
        return cumulative_sum(&r, e, held, &result->node);
    int folded = reduce(&r, e, held);
    TRY(r.graph->status);
    result->node = e->keepdims ? folded : drop_axes(&r, folded);
    return OF_OK;
}

of_status type_total(builder *b, const expression *e, value *result) {
    graph *g = b->graph;
    reduction r = {.domain = shape_at(b, result->node)};
    if (e->syntax == SYNTAX_SUM || e->syntax == SYNTAX_NANSUM || e->syntax == SYNTAX_DOT ||
        e->syntax == SYNTAX_MATMUL)
        TRY(start_reduction(b, e, &r, &(of_type){}));
    else
        r.terms = add_conversion(g, result->node, computing_type(g->nodes[result->node].type));
    node total = {.operation = OPERATION_FOLD,
                  .type = g->arrays->type,
                  .in = {e->syntax == SYNTAX_NANSUM ? without_nans(&r) : r.terms, r.factors},
                  .fold = FOLD_TOTAL,
                  .detail = (1U << OF_MAX_RANK) - 1};
    result->node = count_over(&r.domain, ~0U) ? add_node(g, total) : NO_NODE;
    return g->status;
}
