#include "plan/lower.h"

#include "plan/walks.h"

static int emit(step *s, operation what, of_type type, int a, int b) {
    s->program[s->length] = (instruction){what, type, a, b};
    return s->length++;
}

static bool holds_all(of_type to, of_type from) {
    return is_float(to) || (!is_float(from) && magnitude_bits(to) >= magnitude_bits(from) &&
                            (is_unsigned(from) || !is_unsigned(to)));
}

static int emit_conversion(step *s, int value, of_type type) {
    if (s->program[value].type == type)
        return value;
    s->can_fault |= !holds_all(type, s->program[value].type);
    return emit(s, OPERATION_CONVERT, type, value, 0);
}

static of_type computing_type(const node *n) {
    return is_float(n->type) ? n->type : OF_INT64;
}

/* Arithmetic takes a uint64 only if it fits int64, even beside a float. */
static int emit_operand(step *s, int value, of_type type) {
    if (s->program[value].type == OF_UINT64)
        value = emit_conversion(s, value, OF_INT64);
    return emit_conversion(s, value, type);
}

static int emit_node(step *s, const graph *g, int index) {
    const node *n = &g->nodes[index];
    if (n->is.operation == OPERATION_INPUT)
        return emit(s, OPERATION_INPUT, s->operands[n->is.a].type, n->is.a, 0);
    if (n->is.operation == OPERATION_COPY)
        return emit_node(s, g, n->is.a);
    of_type type = computing_type(n);
    int a = emit_operand(s, emit_node(s, g, n->is.a), type);
    int b = emit_operand(s, emit_node(s, g, n->is.b), type);
    s->can_fault |= !is_float(type);
    return emit(s, n->is.operation, type, a, b);
}

static void emit_map(step *s, const graph *g) {
    of_type type = s->operands[0].type;
    int value = emit_conversion(s, emit_node(s, g, g->length - 1), type);
    const instruction *last = &s->program[value];
    bool from_integer = last->operation == OPERATION_CONVERT && !is_float(s->program[last->a].type);
    if (is_float(type) && last->operation != OPERATION_INPUT && !from_integer)
        value = emit(s, OPERATION_STANDARDISE_NAN, type, value, 0);
    s->results[0] = s->results[1] = value;
}

static int integer_words(int term_bits, int64_t terms) {
    if (term_bits > 63) /* 63 bits is one int64, or int32 times uint32: both fit */
        return 3;
    return term_bits + 64 - leading_zeros(terms) <= 63 ? 1 : 2;
}

static void emit_reduction(step *s, const graph *g) {
    const node *root = &g->nodes[g->length - 1];
    s->sum = (sum_form){computing_type(root), has_products(root), 0, s->operands[0].type};
    int term_bits = 0;
    for (int factor = 0; factor <= s->sum.products; factor++) {
        int value = emit_node(s, g, factor ? root->is.b : root->is.a);
        term_bits += (int)smaller(magnitude_bits(s->program[value].type), 63);
        s->results[factor] = s->results[1] = emit_operand(s, value, s->sum.terms);
    }
    if (is_float(s->sum.terms))
        s->sum.words = s->sum.terms == OF_FLOAT32 && s->sum.result == OF_FLOAT32 ? 2 : 3;
    else
        s->sum.words = integer_words(term_bits, s->terms.count);
    s->can_fault |= !is_float(s->sum.result);
}

static bool is_empty(const of_shape *shape) {
    for (int axis = 0; axis < shape->rank; axis++)
        if (!shape->lengths[axis])
            return true;
    return false;
}

void lower_graph(const graph *g, const of_array *arrays, int operand_count, step *s) {
    const node *root = &g->nodes[g->length - 1];
    *s = (step){.kind = STEP_MAP, .operand_count = operand_count};
    for (int i = 0; i < operand_count; i++)
        s->operands[i] =
            (step_operand){.type = arrays[i].type, .literal = arrays[i].flags & BY_VALUE};

    if (is_empty(&root->shape))
        return; /* no outputs: nothing runs */
    if (!is_reduction(root)) {
        plan_walks(s, arrays, &root->shape, 0);
        emit_map(s, g);
    } else if (is_empty(&g->nodes[root->is.a].shape)) {
        s->operand_count = 1;
        plan_walks(s, arrays, &root->shape, 0);
        emit(s, OPERATION_ZERO, arrays->type, 0, 0);
    } else {
        s->kind = STEP_REDUCE;
        plan_walks(s, arrays, &g->nodes[root->is.a].shape, root->summed_axes);
        emit_reduction(s, g);
    }
}
