#include "oracle.h"

#include "arithmetic.h"

/* An element of a node's result. An error travels with it, and counts if it reaches the output. */
typedef struct {
    number value;
    bool failed;
} cell;

/* One node's work: all results are row-major. */
typedef struct {
    const node *n;
    cell *result;
    const node *nodes;
    cell *const *results; /* of all the nodes */
    of_shape shapes[3];   /* of the operands */
    int64_t count;
} evaluation;

static cell converted(cell c, of_type type) {
    c.failed |= !cast_number(&c.value, type);
    return c;
}

/* The cell of an operand at a row-major position of the node's domain. */
static cell operand_at(const evaluation *e, int operand, int64_t position) {
    const of_shape *shape = &e->shapes[operand], *domain = &e->n->domain;
    int64_t offset = 0, stride = 1;
    for (int back = 1; back <= shape->rank; back++) {
        int64_t own = shape->lengths[shape->rank - back];
        int64_t length = domain->lengths[domain->rank - back];
        offset += own > 1 ? position % length * stride : 0;
        position /= length;
        stride *= own;
    }
    return e->results[e->n->operands[operand] - e->nodes][offset];
}

/* Converts the operands at a position, and says whether any has failed. */
static bool gather(const evaluation *e, int64_t position, number *values) {
    bool failed = false;
    for (int i = 0; i < kinds[e->n->kind].operands; i++) {
        cell c = converted(operand_at(e, i, position), e->n->operand_type);
        values[i] = c.value;
        failed |= c.failed;
    }
    return failed;
}

static void load(const evaluation *e, const of_array *x) {
    for (int64_t at = 0; at < e->count; at++)
        e->result[at].value = decode_element(x->type, element_at(x, x, at));
}

static void transpose(const evaluation *e) {
    const of_shape *shape = &e->n->shape;
    for (int64_t at = 0; at < e->count; at++) {
        int64_t rest = at, from = 0;
        for (int axis = shape->rank - 1; axis >= 0; axis--) {
            from = from * shape->lengths[axis] + rest % shape->lengths[axis];
            rest /= shape->lengths[axis];
        }
        e->result[at] = operand_at(e, 0, from);
    }
}

static void select_values(const evaluation *e) {
    for (int64_t at = 0; at < e->count; at++) {
        cell condition = operand_at(e, 0, at);
        e->result[at] = operand_at(e, condition.value != 0 ? 1 : 2, at);
        e->result[at].failed |= condition.failed;
    }
}

static void map(const evaluation *e) {
    for (int64_t at = 0; at < e->count; at++) {
        number operands[3] = {};
        e->result[at].failed = gather(e, at, operands);
        e->result[at].value = operate(e->n, operands);
    }
}

static int64_t position_of_term(const node *n, int64_t output, int64_t term) {
    int64_t position = 0, stride = 1;
    for (int axis = n->domain.rank - 1; axis >= 0; axis--) {
        int64_t length = n->domain.lengths[axis], *index = n->axes >> axis & 1 ? &term : &output;
        position += *index % length * stride;
        *index /= length;
        stride *= length;
    }
    return position;
}

static void reduce(const evaluation *e) {
    int64_t count = e->count ? shape_size(e->n->domain) / e->count : 0;
    number *terms = calloc(2 * count + 1, sizeof *terms), *factors = terms + count;
    for (int64_t output = 0; output < e->count; output++) {
        for (int64_t term = 0; term < count; term++) {
            number pair[3] = {};
            e->result[output].failed |= gather(e, position_of_term(e->n, output, term), pair);
            terms[term] = pair[0];
            factors[term] = pair[1];
        }
        e->result[output].value =
            reduce_terms(e->n, terms, e->n->operands[1] ? factors : nullptr, count);
    }
    free(terms);
}

/* An error counts for its own prefix and all later ones. */
static void scan(const evaluation *e, bool outermost) {
    bool has_axis = __builtin_popcount(e->n->axes) == 1;
    int64_t count = has_axis ? e->n->domain.lengths[__builtin_ctz(e->n->axes)] : e->count;
    number *terms = calloc(count + 3, sizeof *terms);
    for (int64_t output = 0; output * count < e->count; output++) {
        for (int64_t term = 0; term < count; term++) {
            int64_t at = position_of_term(e->n, output, term);
            e->result[at].failed = gather(e, at, terms + term);
        }
        sum_prefixes(terms, count, e->n->operand_type == OF_INT64);
        bool failed = false;
        for (int64_t term = 0; term < count; term++) {
            cell *c = &e->result[position_of_term(e->n, output, term)];
            *c = (cell){terms[term], failed | c->failed};
            failed = c->failed |= !outermost && converted(*c, e->n->operand_type).failed;
        }
    }
    free(terms);
}

/* ---- Functions that are not correctly rounded ---- */

static bool is_approximate(const node *n) {
    if (n->kind != NODE_POWER)
        return n->kind >= NODE_EXP && n->kind <= NODE_TANH;
    bool squares = n->operands[1]->kind == NODE_LITERAL && n->operands[1]->value == 2;
    return type_is_float(n->type) && !squares;
}

static bool is_within_an_ulp(number got, number exact, of_type type) {
    if (isnan(got) || isnan(exact))
        return isnan(got) && isnan(exact);
    number limit = ldexpl(1, facts_of[type].top);
    number size = fminl(fabsl(got), limit), exact_size = fminl(fabsl(exact), limit);
    return !signbit(got) == !signbit(exact) &&
           fabsl(size - exact_size) <= spacing_at(fminl(exact_size, limit * 0.75), type);
}

static void adopt_library_values(const evaluation *e) {
    static const char *const formulas[] = {[NODE_POWER] = "x**y", [NODE_EXP] = "exp(x)",
                                           [NODE_LOG] = "log(x)", [NODE_SIN] = "sin(x)",
                                           [NODE_COS] = "cos(x)", [NODE_TANH] = "tanh(x)"};
    static of_context *cpu;
    const char *formula = formulas[e->n->kind];
    of_type type = e->n->operand_type;
    of_array rows;
    if (!cpu)
        assert_ok(of_open(&cpu, "cpu"));
    assert_ok(of_alloc(cpu, &rows, type, OF_SHAPE(3, e->count)));
    of_array x = of_index(rows, 0, 0), y = of_index(rows, 0, 1), out = of_index(rows, 0, 2);
    for (int64_t at = 0; at < e->count; at++) {
        number operands[3] = {};
        gather(e, at, operands);
        encode_element(type, element_at(&x, &x, at), operands[0]);
        encode_element(type, element_at(&y, &y, at), operands[1]);
    }
    assert_ok(OF_EVAL(cpu, out, formula, OF_BIND(x), OF_BIND(y)));
    for (int64_t at = 0; at < e->count; at++) {
        number got = decode_element(type, element_at(&out, &out, at));
        if (!is_within_an_ulp(got, e->result[at].value, type))
            fail_msg("%s of %s x = %La, y = %La is %La, not %La", formula, facts_of[type].name,
                     decode_element(type, element_at(&x, &x, at)),
                     decode_element(type, element_at(&y, &y, at)), got, e->result[at].value);
        e->result[at].value = got;
    }
    assert_ok(of_free(cpu, &rows));
}

/* ---- Whole calls ---- */

static cell *evaluate(const tree *t, const node *n, cell *const *results, bool outermost) {
    evaluation e = {.n = n, .nodes = t->nodes, .results = results, .count = shape_size(n->shape)};
    e.result = calloc(e.count + 1, sizeof *e.result);
    for (int i = 0; i < kinds[n->kind].operands; i++)
        e.shapes[i] = operand_shape(n, i);
    switch (n->kind) {
    case NODE_INPUT: load(&e, &t->inputs[n->input].view); break;
    case NODE_LITERAL: e.result->value = n->value; break;
    case NODE_TRANSPOSE: transpose(&e); return e.result;
    case NODE_CUMSUM: scan(&e, outermost); break;
    case NODE_WHERE: select_values(&e); break;
    default: (is_reduction(n->kind) ? reduce : map)(&e);
    }
    if (is_approximate(n) && e.count)
        adopt_library_values(&e);
    if (!outermost || !is_reduction(n->kind))
        for (int64_t at = 0; at < e.count; at++)
            e.result[at] = converted(e.result[at], computed_in(n->type));
    return e.result;
}

static bool store(number x, const of_array *out, int64_t position) {
    bool fits = cast_number(&x, out->type);
    encode_element(out->type, element_at(out, out, position), isnan(x) ? NAN : x);
    return fits;
}

unsigned solve_formula(const tree *t, const of_array *out) {
    const node *last = &t->nodes[t->node_count - 1], *outermost = last;
    if (type_is_float(last->type) && !type_is_float(out->type))
        return last->refusals | 1U << OF_ERROR_TYPE;
    if (last->refusals)
        return last->refusals;
    while (outermost->kind == NODE_TRANSPOSE)
        outermost = outermost->operands[0];

    cell *results[COUNT(t->nodes)] = {};
    for (int i = 0; i < t->node_count; i++)
        results[i] = evaluate(t, &t->nodes[i], results, &t->nodes[i] == outermost);
    bool fits = true;
    for (int64_t at = 0, count = element_count(out); at < count && fits; at++) {
        cell c = results[t->node_count - 1][at];
        fits = !c.failed && (out->type != OF_BOOL || c.value == 0 || c.value == 1) &&
               store(c.value, out, at);
    }
    unsigned faults = 1U << OF_ERROR_OVERFLOW;
    for (int i = 0; i < t->node_count; i++) {
        bool divides = t->nodes[i].kind == NODE_FLOOR_DIVIDE || t->nodes[i].kind == NODE_REMAINDER;
        faults |= (unsigned)divides << OF_ERROR_DIVISION;
        free(results[i]);
    }
    return fits ? 1U << OF_OK : faults;
}

unsigned solve_copy(const of_array *x, const of_array *out) {
    for (int64_t at = 0, count = element_count(out); at < count; at++) {
        const void *element = element_at(x, out, at);
        if (x->type == out->type)
            memcpy(element_at(out, out, at), element, type_bytes(x->type));
        else if (!store(decode_element(x->type, element), out, at))
            return 1U << OF_ERROR_OVERFLOW;
    }
    return 1U << OF_OK;
}

/* ---- Scatters ---- */

typedef struct {
    int64_t bin;
    number value;
} delivery;

static int by_bin(const void *a, const void *b) {
    int64_t x = ((const delivery *)a)->bin, y = ((const delivery *)b)->bin;
    return (x > y) - (x < y);
}

static unsigned list_deliveries(const of_array *index, const of_array *values, const of_array *bins,
                                const of_array *domain, delivery *all) {
    int64_t count = element_count(domain), columns = count / element_count(index);
    of_type type = computed_in(values->flags & OF_LITERAL_ ? bins->type : values->type);
    unsigned faults = 0;
    for (int64_t at = 0; at < count; at++) {
        number row = decode_element(index->type, element_at(index, index, at / columns));
        number value = decode_element(values->type, element_at(values, domain, at));
        bool fits =
            (type_is_float(values->type) || value <= INT64_MAX) && cast_number(&value, type);
        bool inside = row >= 0 && row < bins->shape[0];
        faults |= (unsigned)!fits << OF_ERROR_OVERFLOW | (unsigned)!inside << OF_ERROR_INDEX;
        all[at] = (delivery){inside ? (int64_t)row * columns + at % columns : 0, value};
    }
    return faults;
}

unsigned solve_scatter(const of_array *index, const of_array *values, const of_array *bins) {
    of_array domain = *index;
    for (int axis = 1; axis < bins->rank; axis++)
        domain.shape[domain.rank++] = bins->shape[axis];
    int64_t count = element_count(&domain);
    if (type_is_float(values->type) && !type_is_float(bins->type))
        return 1U << OF_ERROR_TYPE;
    if (!count)
        return 1U << (element_count(index) && !bins->shape[0] ? OF_ERROR_INDEX : OF_OK);
    delivery *all = calloc(count, sizeof *all);
    number *terms = calloc(count + 1, sizeof *terms);
    unsigned faults = list_deliveries(index, values, bins, &domain, all);
    qsort(all, count, sizeof *all, by_bin);
    for (int64_t at = 0; at < count && !faults;) {
        int64_t bin = all[at].bin, taken = 1;
        for (terms[0] = decode_element(bins->type, element_at(bins, bins, bin));
             at < count && all[at].bin == bin; at++)
            terms[taken++] = all[at].value;
        number sum = reduce_terms(&(node){.kind = NODE_SUM}, terms, nullptr, taken);
        bool fits = (bins->type != OF_BOOL || sum == 0 || sum == 1) && store(sum, bins, bin);
        faults = (unsigned)!fits << OF_ERROR_OVERFLOW;
    }
    free(all);
    free(terms);
    return faults ? faults : 1U << OF_OK;
}
