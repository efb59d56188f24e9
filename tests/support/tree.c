#include "tree.h"

#include <stdio.h>

#define KIND_FACTS(kind, ...) {__VA_ARGS__},
const kind_facts kinds[NODE_KIND_COUNT] = {NODE_KINDS(KIND_FACTS)};

bool is_reduction(node_kind kind) {
    return kind >= NODE_SUM;
}

/* ---- Types ---- */

of_type computed_in(of_type type) {
    return !type_is_float(type) ? OF_INT64 : type == OF_FLOAT64 ? OF_FLOAT64 : OF_FLOAT32;
}

static of_type weak_type(of_type type) {
    return type_is_float(type) ? OF_FLOAT64 : type == OF_BOOL ? OF_BOOL : OF_INT64;
}

static bool holds(of_type wide, of_type narrow) {
    const type_facts *w = &facts_of[wide], *n = &facts_of[narrow];
    if (!type_is_float(wide))
        return w->lowest <= n->lowest && n->highest <= w->highest;
    if (type_is_float(narrow))
        return w->precision >= n->precision && w->top >= n->top;
    return w->bytes > n->bytes;
}

static of_type smallest_holding(const of_type *types, int count, bool floats) {
    static const of_type by_size[] = {OF_BOOL,   OF_INT8,    OF_UINT8,    OF_INT16,
                                      OF_UINT16, OF_INT32,   OF_UINT32,   OF_INT64,
                                      OF_UINT64, OF_FLOAT16, OF_BFLOAT16, OF_FLOAT32};
    for (const of_type *type = by_size; type < by_size + COUNT(by_size); type++) {
        bool suits = type_is_float(*type) == floats;
        for (int i = 0; i < count; i++)
            suits = suits && holds(*type, types[i]);
        if (suits)
            return *type;
    }
    return floats ? OF_FLOAT64 : OF_INT64;
}

static of_type promote(const node *const *operands, int count) {
    of_type strong[3] = {};
    int strong_count = 0;
    bool floats = false;
    for (int i = 0; i < count; i++)
        if (!operands[i]->weak) {
            strong[strong_count++] = operands[i]->type;
            floats |= type_is_float(operands[i]->type);
        }
    of_type type = smallest_holding(strong, strong_count, floats);
    for (int i = 0; i < count; i++)
        if (operands[i]->weak &&
            (type == OF_BOOL || (operands[i]->type == OF_FLOAT64 && !type_is_float(type))))
            type = operands[i]->type;
    return type;
}

static of_type result_type(type_rule rule, of_type promoted) {
    bool floats = type_is_float(promoted);
    switch (rule) {
    case SIGNED: return promoted == OF_BOOL ? OF_INT8 : promoted;
    case QUOTIENT: return floats ? promoted : OF_FLOAT64;
    case FLOATING: return smallest_holding(&promoted, 1, true);
    case TOTAL: return floats ? promoted : OF_INT64;
    case TRUTH: return OF_BOOL;
    case PLACE: return OF_INT64;
    default: return promoted;
    }
}

static void find_type(node *n) {
    const kind_facts *facts = &kinds[n->kind];
    int skipped = n->kind == NODE_WHERE;
    of_type promoted = promote(n->operands + skipped, facts->operands - skipped);
    if (n->kind != NODE_CAST)
        n->type = result_type(facts->rule, promoted);
    n->weak = facts->binds != CALL;
    for (int i = 0; i < facts->operands; i++)
        n->weak = n->weak && n->operands[i]->weak;
    bool counts = n->type == OF_BOOL && facts->rule != TRUTH && facts->rule != BITWISE;
    if (n->weak) /* Python's True + True is an int */
        n->type = counts && n->kind != NODE_TRANSPOSE && n->kind != NODE_PLUS ? OF_INT64
                                                                              : weak_type(n->type);
    n->operand_type =
        computed_in(n->kind == NODE_DIVIDE || facts->rule == FLOATING ? n->type : promoted);
    if (facts->rule == BITWISE && type_is_float(promoted))
        n->refusals |= 1U << OF_ERROR_TYPE;
}

/* ---- Shapes ---- */

int64_t shape_size(of_shape shape) {
    int64_t size = 1;
    for (int axis = 0; axis < shape.rank; axis++)
        size *= shape.lengths[axis];
    return size;
}

bool same_shape(of_shape a, of_shape b) {
    return a.rank == b.rank && !memcmp(a.lengths, b.lengths, a.rank * sizeof *a.lengths);
}

of_shape reversed_shape(of_shape shape) {
    of_shape reversed = {.rank = shape.rank};
    for (int axis = 0; axis < shape.rank; axis++)
        reversed.lengths[axis] = shape.lengths[shape.rank - 1 - axis];
    return reversed;
}

static bool is_vector_times_matrix(const node *n) {
    return n->kind == NODE_PRODUCT && n->operands[1]->shape.rank > 1;
}

of_shape operand_shape(const node *n, int operand) {
    of_shape shape = n->operands[operand]->shape;
    return !operand && is_vector_times_matrix(n) ? OF_SHAPE(shape.lengths[0], 1) : shape;
}

static void broadcast_into(node *n, of_shape shape) {
    of_shape longer = shape.rank > n->domain.rank ? shape : n->domain;
    of_shape shorter = shape.rank > n->domain.rank ? n->domain : shape;
    for (int back = 1; back <= shorter.rank; back++) {
        int64_t *length = &longer.lengths[longer.rank - back];
        int64_t other = shorter.lengths[shorter.rank - back];
        if (*length == 1)
            *length = other;
        else if (other != 1 && other != *length)
            n->refusals |= 1U << OF_ERROR_SHAPE;
    }
    n->domain = longer;
}

static void find_shape(node *n) {
    for (int i = 0; i < kinds[n->kind].operands; i++)
        broadcast_into(n, operand_shape(n, i));
    if (n->kind == NODE_PRODUCT)
        n->axes = (1U << n->domain.rank) >> (is_vector_times_matrix(n) ? 2 : 1);
    bool needs_terms = n->kind >= NODE_MIN && n->kind <= NODE_ARGMAX;
    for (int axis = 0; axis < n->domain.rank; axis++) {
        bool reduced = n->axes >> axis & 1;
        if (!reduced || n->keepdims)
            n->shape.lengths[n->shape.rank++] = reduced ? 1 : n->domain.lengths[axis];
        if (reduced && needs_terms && !n->domain.lengths[axis])
            n->refusals |= 1U << OF_ERROR_SHAPE;
    }
    if (n->kind == NODE_CUMSUM)
        n->shape = __builtin_popcount(n->axes) == 1 ? n->domain : OF_SHAPE(shape_size(n->domain));
    if (n->kind == NODE_TRANSPOSE)
        n->shape = reversed_shape(n->shape);
}

/* ---- Building ---- */

static const node *append(tree *t, node n) {
    assert_true(t->node_count < (int)COUNT(t->nodes));
    t->nodes[t->node_count] = n;
    return &t->nodes[t->node_count++];
}

const node *add_node(tree *t, node n) {
    n.weak = n.kind == NODE_LITERAL;
    if (n.kind != NODE_LITERAL) {
        find_type(&n);
        find_shape(&n);
    }
    for (int i = 0; i < kinds[n.kind].operands; i++)
        n.refusals |= n.operands[i]->refusals;
    return append(t, n);
}

const node *add_input(tree *t, sample input) {
    int index = t->input_count++;
    assert_true(index < OF_MAX_BINDINGS);
    t->inputs[index] = input;
    (void)snprintf(t->names[index], sizeof *t->names, "x%d", index);
    node n = {.kind = NODE_INPUT, .input = index, .weak = input.view.flags & OF_LITERAL_};
    memcpy(n.text, t->names[index], sizeof *t->names);
    n.type = n.weak ? weak_type(input.view.type) : input.view.type;
    n.shape.rank = input.view.rank;
    memcpy(n.shape.lengths, input.view.shape, sizeof n.shape.lengths);
    return append(t, n);
}

/* ---- Text ---- */

static void print_node(FILE *file, const node *n, binding loosest);

static void print_operator(FILE *file, const node *n) {
    const kind_facts *facts = &kinds[n->kind];
    binding binds = facts->binds;
    if (binds == SUFFIX) { /* "2.T" would start with the number "2." */
        print_node(file, n->operands[0], n->operands[0]->kind == NODE_LITERAL ? CALL : SUFFIX);
        fputs(facts->spelling, file);
    } else if (binds == PREFIX) {
        fputs(facts->spelling, file);
        print_node(file, n->operands[0], PREFIX);
    } else {
        print_node(file, n->operands[0], binds + (binds == COMPARING || binds == RAISING));
        fprintf(file, binds >= MULTIPLYING ? "%s" : " %s ", facts->spelling);
        print_node(file, n->operands[1], binds == RAISING ? PREFIX : binds + 1);
    }
}

static void print_call(FILE *file, const node *n) {
    fputs(n->kind == NODE_CAST ? facts_of[n->type].name : kinds[n->kind].spelling, file);
    for (int i = 0; i < kinds[n->kind].operands; i++) {
        fputs(i ? ", " : "(", file);
        print_node(file, n->operands[i], COMPARING);
    }
    fprintf(file, "%s)", n->text);
}

static void print_node(FILE *file, const node *n, binding loosest) {
    const kind_facts *facts = &kinds[n->kind];
    fputs(facts->binds < loosest ? "(" : "", file);
    if (!facts->operands)
        fputs(n->text, file);
    else
        (facts->binds == CALL ? print_call : print_operator)(file, n);
    fputs(facts->binds < loosest ? ")" : "", file);
}

char *print_tree(const tree *t) {
    char *text = nullptr;
    size_t size;
    FILE *file = open_memstream(&text, &size);
    print_node(file, &t->nodes[t->node_count - 1], COMPARING);
    assert_int_equal(fclose(file), 0);
    return text;
}
