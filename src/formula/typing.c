#include <stdlib.h>

#include "formula/builder.h"

const char *operand_name(const builder *b, const expression *e, int i) {
    static const char *const places[] = {"the first operand", "the second operand",
                                         "the third operand"};
    const expression *operand = &b->recipe->expressions[e->in[i]];
    if (operand->syntax == SYNTAX_ARRAY)
        return b->recipe->names[operand->detail];
    return e->arity > 1 ? places[i] : "the operand";
}

of_status fail_shapes(const builder *b, const expression *e, int i, int j, const char *rule) {
    of_shape x = shape_at(b, operand_of(b, e, i).node), y = shape_at(b, operand_of(b, e, j).node);
    return fail(OF_ERROR_SHAPE, "%.64s has shape %s and %.64s has shape %s; %s",
                operand_name(b, e, i), print_shape(&x).text, operand_name(b, e, j),
                print_shape(&y).text, rule);
}

of_status check_broadcast(const builder *b, const expression *e, int i, int j) {
    of_shape x = shape_at(b, operand_of(b, e, i).node), y = shape_at(b, operand_of(b, e, j).node);
    if (!broadcast(&x, &y, &x))
        return fail_shapes(b, e, i, j,
                           "counted from the last axis, their lengths must be equal or 1");
    return OF_OK;
}

static int kind_of(of_type type) {
    return is_float(type) ? 2 : type != OF_BOOL;
}

/* Floats come first, so that the order of three operands does not matter. */
of_type common_type(const value *operands, int count) {
    of_type strong = OF_BOOL, weak = OF_BOOL;
    for (int kind = 2; kind; kind--) {
        for (const value *v = operands; v < operands + count; v++) {
            of_type *common = v->weak ? &weak : &strong;
            *common = kind_of(v->type) == kind ? promote(*common, v->type) : *common;
        }
    }
    return kind_of(weak) > kind_of(strong) ? weak : strong;
}

/* A kernel has room for only so many arguments; further numbers are compiled in. */
int add_number(builder *b, of_type type, uint64_t bits) {
    for (const int *x = b->numbers; x < b->numbers + b->number_count; x++)
        if (b->graph->nodes[*x].type == type && b->graph->nodes[*x].detail == bits)
            return *x;
    if (b->number_count == MOST_NUMBERS)
        return add_constant(b->graph, type, bits);
    return b->numbers[b->number_count++] = add_node(
               b->graph, (node){.operation = OPERATION_NUMBER, .type = type, .detail = bits});
}

int truth_of(graph *g, int x) {
    const node *n = &g->nodes[x];
    if (n->type == OF_BOOL)
        return x;
    if (n->operation == OPERATION_CONVERT && g->nodes[n->in[0]].type == OF_BOOL)
        return n->in[0];
    of_type type = n->type == OF_UINT64 ? OF_FLOAT64 : computing_type(n->type); /* of_copy's */
    x = add_conversion(g, x, type);
    return add_operation(g, OPERATION_NOT_EQUAL, x, add_constant(g, type, 0), NO_NODE);
}

static int add_input(graph *g, int array) {
    const of_array *x = &g->arrays[array];
    return add_node(g, (node){.operation = OPERATION_INPUT,
                              .type = x->type,
                              .detail = array,
                              .shape = shape_of(x)});
}

static value type_array(graph *g, int array) {
    of_type type = g->arrays[array].type;
    value v = {add_conversion(g, add_input(g, array), computing_type(type)), type,
               g->arrays[array].flags & OF_LITERAL_};
    if (v.weak && type != OF_BOOL) /* Python's two kinds of number, however it was written */
        v.type = is_float(type) ? OF_FLOAT64 : OF_INT64;
    return v;
}

static int add_cast(graph *g, int x, of_type type) {
    return type == OF_BOOL ? truth_of(g, x) : add_conversion(g, x, type);
}

static value type_cast(graph *g, value x, of_type type) {
    int cast = add_cast(g, x.node, type);
    return (value){is_float(type) ? cast : add_conversion(g, cast, OF_INT64), type, false};
}

static of_status refuse_floats(const char *spelling, of_type type) {
    if (!is_float(type))
        return OF_OK;
    return fail(OF_ERROR_TYPE,
                "%s takes bool and integers, not %s; put comparisons in parentheses, as in "
                "(a > 0) & (b > 0)",
                spelling, of_type_name(type));
}

/* ~x is the number with all of its type's bits set, minus x. */
static of_status type_inversion(graph *g, value x, value *result) {
    TRY(refuse_floats("~", x.type));
    int ones = is_unsigned(x.type)
                   ? add_constant(g, x.type, UINT64_MAX >> (64 - magnitude_bits(x.type)))
                   : add_constant(g, OF_INT64, UINT64_MAX);
    ones = add_conversion(g, ones, OF_INT64);
    *result = x;
    result->node =
        add_operation(g, OPERATION_SUBTRACT, ones, add_conversion(g, x.node, OF_INT64), NO_NODE);
    return OF_OK;
}

static value type_transpose(builder *b, value x) {
    int rank = shape_at(b, x.node).rank;
    axis_map map = SAME_AXES;
    for (int axis = 0; axis < rank; axis++)
        map = with_axis(map, axis, rank - 1 - axis);
    x.node = rank > 1 ? add_view(b->graph, x.node, map, rank) : x.node;
    return x;
}

static of_type operand_type(typing rule, of_type common) {
    if (is_float(common))
        return common;
    if (rule == TYPING_SIGNED && common == OF_BOOL)
        return OF_INT8;
    return rule == TYPING_QUOTIENT ? OF_FLOAT64
           : rule == TYPING_REAL   ? promote(common, OF_FLOAT16)
                                   : common;
}

static bool is_two(const expression *e) {
    return e->syntax == SYNTAX_NUMBER &&
           e->detail == (e->type == OF_FLOAT64 ? bits_of_double(2) : 2);
}

static int add_elementwise(const builder *b, const expression *e, const int *in) {
    graph *g = b->graph;
    if (e->syntax == SYNTAX_CLIP)
        return add_operation(g, OPERATION_MINIMUM,
                             add_operation(g, OPERATION_MAXIMUM, in[0], in[1], NO_NODE), in[2],
                             NO_NODE);
    if (e->operation == OPERATION_POWER && is_two(&b->recipe->expressions[e->in[1]]))
        return add_operation(g, OPERATION_MULTIPLY, in[0], in[0], NO_NODE);
    if (e->operation == OPERATION_FMA && g->nodes[in[0]].type == OF_INT64)
        return add_operation(g, OPERATION_ADD,
                             add_operation(g, OPERATION_MULTIPLY, in[0], in[1], NO_NODE), in[2],
                             NO_NODE);
    return add_operation(g, e->operation, in[0], in[1], in[2]);
}

static of_status type_elementwise(builder *b, const expression *e, value *result) {
    const operation_facts *facts =
        &operations[e->syntax == SYNTAX_CLIP ? OPERATION_MINIMUM : e->operation];
    int conditions = facts->typing == TYPING_CHOICE, in[MAX_ARITY] = {};
    value operands[MAX_ARITY] = {};
    bool weak = *facts->spelling < 'a' || *facts->spelling > 'z'; /* only operators keep it so */
    for (int i = 0; i < e->arity; i++) {
        operands[i] = operand_of(b, e, i);
        weak &= operands[i].weak;
        for (int j = 0; j < i; j++)
            TRY(check_broadcast(b, e, j, i));
    }
    of_type type = common_type(operands + conditions, e->arity - conditions);
    type = operand_type(facts->typing, type);
    if (facts->typing == TYPING_BITS)
        TRY(refuse_floats(facts->spelling, type));
    for (int i = 0; i < e->arity; i++)
        in[i] = i < conditions ? truth_of(b->graph, operands[i].node)
                               : add_conversion(b->graph, operands[i].node, computing_type(type));
    if (weak && !is_float(type) &&
        facts->typing != TYPING_BITS) /* as in Python, True + True is 2 */
        type = OF_INT64;
    *result =
        (value){add_elementwise(b, e, in), facts->typing == TYPING_TEST ? OF_BOOL : type, weak};
    return OF_OK;
}

static of_status type_copy(builder *b, value *result) {
    graph *g = b->graph;
    of_shape given = shape_of(&g->arrays[1]), wanted = shape_of(g->arrays);
    *result = (value){add_cast(g, add_input(g, 1), g->arrays->type), g->arrays->type, false};
    if (broadcasts_to(&given, &wanted))
        return OF_OK;
    return fail(OF_ERROR_SHAPE,
                "%s has shape %s, which cannot fill the shape %s of %s; counted from the last "
                "axis, each of its lengths must be the output's or 1",
                b->recipe->names[1], print_shape(&given).text, print_shape(&wanted).text,
                b->recipe->names[0]);
}

static of_status type_expression(builder *b, const expression *e, bool outermost, value *v) {
    switch (e->syntax) {
    case SYNTAX_ARRAY: *v = type_array(b->graph, (int)e->detail); return OF_OK;
    case SYNTAX_NUMBER:
        *v = (value){add_number(b, e->type, e->detail), e->type, true};
        return OF_OK;
    case SYNTAX_CAST: *v = type_cast(b->graph, operand_of(b, e, 0), e->type); return OF_OK;
    case SYNTAX_TRANSPOSE: *v = type_transpose(b, operand_of(b, e, 0)); return OF_OK;
    case SYNTAX_PLUS: *v = operand_of(b, e, 0); return OF_OK;
    case SYNTAX_INVERT: return type_inversion(b->graph, operand_of(b, e, 0), v);
    case SYNTAX_COPY: return type_copy(b, v);
    case SYNTAX_SCATTER: return type_scatter(b, e, v);
    case SYNTAX_OPERATION:
    case SYNTAX_CLIP: return type_elementwise(b, e, v);
    default: return type_reduction(b, e, outermost ? b->graph->arrays->type : OF_NO_TYPE, v);
    }
}

static of_status convert_to_output(const builder *b, value *result) {
    graph *g = b->graph;
    const char *name = b->recipe->names[0];
    of_type type = g->arrays->type;
    of_shape given = shape_of(g->arrays), shape = shape_at(b, result->node);
    if (!same_shape(&given, &shape))
        return fail(OF_ERROR_SHAPE, "%s has shape %s, but the result has shape %s; %s", name,
                    print_shape(&given).text, print_shape(&shape).text,
                    shape.rank ? "give it that shape" : "give it no axes, as OF_SCALAR does in C");
    if (is_float(result->type) && !is_float(type))
        return fail(OF_ERROR_TYPE,
                    "%s is %s, but the result is %s; use a float output, %s if you "
                    "mean to drop the fractions",
                    name, of_type_name(type), of_type_name(result->type),
                    b->recipe->text ? "or a cast like int64(x)" : "and of_copy it to integers");
    result->node = add_conversion(g, result->node, type);
    return OF_OK;
}

static of_status type_all(builder *b, value *result) {
    const formula *recipe = b->recipe;
    graph *g = b->graph;
    int last = recipe->length - 1, outermost = last;
    while (recipe->expressions[outermost].syntax == SYNTAX_TRANSPOSE)
        outermost--;
    for (int i = 0; i <= last; i++) {
        const expression *e = &recipe->expressions[i];
        of_status status =
            type_expression(b, e, i == outermost && recipe->effect == WRITES_OUTPUT, &b->values[i]);
        TRY(point_at(recipe->text, e->at, g->status ? g->status : status));
    }
    *result = b->values[last];
    if (recipe->effect == RECORDS_TOTAL)
        return type_total(b, &recipe->expressions[outermost], result);
    if (recipe->effect == UPDATES_OUTPUT)
        return OF_OK;
    if (g->arrays->type && recipe->expressions[last].syntax != SYNTAX_COPY)
        TRY(convert_to_output(b, result));
    const node *n = &g->nodes[result->node];
    if ((n->type == OF_FLOAT32 || n->type == OF_FLOAT64) && !ends_pass(g, n) &&
        (n->operation != OPERATION_INPUT || recipe->text))
        result->node = add_operation(g, OPERATION_STANDARDISE_NAN, result->node, NO_NODE, NO_NODE);
    return g->status;
}

of_status type_formula(const formula *recipe, graph *g, value *result) {
    TRY(start_graph(g));
    builder b = {.recipe = recipe, .graph = g, .values = calloc(recipe->length, sizeof(value))};
    of_status status =
        b.values ? type_all(&b, result) : fail_out_of_memory(recipe->length * sizeof(value));
    free(b.values);
    return status;
}
