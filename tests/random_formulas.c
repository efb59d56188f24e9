/* Every back end against MPFR, on seeded random formulas. ONEFOLD_TEST_SEED picks other formulas
 * and ONEFOLD_TEST_ROUNDS sets how many. Each is grown from the shape that it must have. */
#include <stdio.h>

#include "support/check.h"
#include "support/choices.h"

enum { ENOUGH_INPUTS = 12, ENOUGH_NODES = 60 };

static tree formula;
static int64_t most_elements;

static bool one_in(int chances) {
    return !random_below(chances);
}

static node_kind kind_between(node_kind first, node_kind last) {
    return first + random_below(last - first + 1);
}

static const node *unary(node_kind kind, const node *x) {
    return add_node(&formula, (node){.kind = kind, .operands = {x}});
}

static const node *binary(node_kind kind, const node *a, const node *b) {
    return add_node(&formula, (node){.kind = kind, .operands = {a, b}});
}

static const node *ternary(node_kind kind, const node *a, const node *b, const node *c) {
    return add_node(&formula, (node){.kind = kind, .operands = {a, b, c}});
}

static const node *cast(of_type type, const node *x) {
    return add_node(&formula, (node){.kind = NODE_CAST, .type = type, .operands = {x}});
}

/* ---- Leaves ---- */

static const node *whole_number(int64_t value) {
    node n = {.kind = NODE_LITERAL, .type = OF_INT64, .value = value};
    (void)snprintf(n.text, sizeof n.text, one_in(8) ? "0x%lx" : "%ld", value);
    return add_node(&formula, n);
}

static const node *literal() {
    static const struct {
        const char *text;
        of_type type;
        double value;
    } spellings[] = {{"True", OF_BOOL, 1},        {"False", OF_BOOL, 0},
                     {"1_000", OF_INT64, 1000},   {"16777217", OF_INT64, 16777217},
                     {"pi", OF_FLOAT64, M_PI},    {"inf", OF_FLOAT64, INFINITY},
                     {"nan", OF_FLOAT64, NAN},    {"0.1", OF_FLOAT64, 0.1},
                     {".5", OF_FLOAT64, 0.5},     {"2.", OF_FLOAT64, 2},
                     {"0.0", OF_FLOAT64, 0},      {"1e-3", OF_FLOAT64, 1e-3},
                     {"2.5E+2", OF_FLOAT64, 250}, {"1e-40", OF_FLOAT64, 1e-40}};
    if (one_in(3))
        return whole_number(random_below(10));
    node n = {.kind = NODE_LITERAL, .type = OF_FLOAT64};
    if (one_in(2)) {
        n.value = (double)random_below(1L << 53) * 0x1p-51;
        (void)snprintf(n.text, sizeof n.text, "%.16Le", n.value);
    } else {
        int64_t chosen = random_below(COUNT(spellings));
        n.type = spellings[chosen].type;
        n.value = spellings[chosen].value;
        (void)snprintf(n.text, sizeof n.text, "%s", spellings[chosen].text);
    }
    return add_node(&formula, n);
}

static value_kind random_values() {
    return one_in(5) ? (value_kind)random_below(VALUE_KINDS) : one_in(3) ? SMALL : ORDINARY;
}

static const node *array(of_type type, of_shape shape, value_kind values) {
    return add_input(&formula, random_input(type, shape, values));
}

static const node *leaf(of_shape shape) {
    of_type type = random_type();
    if (!shape.rank && one_in(2))
        return literal();
    if (!shape.rank && one_in(2))
        return add_input(&formula, make_value(type, random_values()));
    return array(type, shape, random_values());
}

static const node *earlier_node(of_shape shape) {
    int start = (int)random_below(formula.node_count + 1);
    for (int i = 0; i < formula.node_count; i++) {
        const node *n = &formula.nodes[(start + i) % formula.node_count];
        if (same_shape(n->shape, shape))
            return n;
    }
    return nullptr;
}

/* ---- Reductions ---- */

typedef struct {
    of_shape domain;
    unsigned axes;
    bool keepdims;
} folding;

/* How many terms each element of the shape can be given. */
static int64_t room_for_terms(of_shape shape) {
    int64_t room = most_elements;
    for (int axis = 0; axis < shape.rank; axis++)
        room /= shape.lengths[axis] ? shape.lengths[axis] : 1;
    return room < 3 && shape_size(shape) <= most_elements ? 3 : room < 1 ? 1 : room;
}

static folding folding_to(of_shape shape) {
    folding f = {.domain = shape};
    for (int axis = 0; axis < shape.rank; axis++)
        if (shape.lengths[axis] == 1 && one_in(2)) {
            f.domain.lengths[axis] = random_shape(1, room_for_terms(f.domain)).lengths[0];
            f.axes |= 1U << axis;
            f.keepdims = true;
        }
    int added = f.keepdims || one_in(40) ? 0 : one_in(3) ? 2 + one_in(3) : 1;
    for (; added && f.domain.rank < OF_MAX_RANK; added--) {
        int64_t length = random_shape(1, room_for_terms(f.domain)).lengths[0];
        unsigned place = random_below(f.domain.rank + 1);
        for (unsigned axis = f.domain.rank++; axis > place; axis--)
            f.domain.lengths[axis] = f.domain.lengths[axis - 1];
        f.domain.lengths[place] = length;
        unsigned before = f.axes & ((1U << place) - 1);
        f.axes = before | 1U << place | (f.axes - before) << 1;
    }
    return f;
}

/* One whose result broadcasts back to its domain, as in x - mean(x, axis=0). */
static folding folding_from(of_shape domain) {
    if (one_in(2))
        return (folding){domain, (unsigned)random_below(1 << domain.rank), true};
    return (folding){domain, (1U << (domain.rank ? 1 + random_below(domain.rank) : 0)) - 1, false};
}

static void print_axes(FILE *file, folding f) {
    int rank = f.domain.rank, left = __builtin_popcount(f.axes);
    if (left == rank && one_in(2)) {
        fputs("None", file);
        return;
    }
    bool tuple = left != 1 || one_in(6);
    const char *end = !tuple ? "" : left == 1 ? ",)" : ")";
    fputs(tuple ? "(" : "", file);
    for (int i = 0, start = (int)random_below(OF_MAX_RANK); i < rank; i++) {
        int axis = (start + i) % rank;
        if (f.axes >> axis & 1)
            fprintf(file, --left ? "%d, " : "%d", one_in(3) ? axis - rank : axis);
    }
    fputs(end, file);
}

static const node *reduced(node_kind kind, folding f, const node *a, const node *b) {
    node n = {.kind = kind, .operands = {a, b}, .axes = f.axes, .keepdims = f.keepdims};
    FILE *file = fmemopen(n.text, sizeof n.text, "w");
    if (kind == NODE_DOT || __builtin_popcount(f.axes) < f.domain.rank || one_in(3)) {
        fputs(kind == NODE_DOT || kind == NODE_NORM || one_in(2) ? ", axis=" : ", ", file);
        print_axes(file, f);
    }
    if ((kind == NODE_VAR || kind == NODE_STD) && one_in(2)) {
        n.ddof = (int)random_below(3);
        fprintf(file, ", ddof=%d", n.ddof);
    }
    if (f.keepdims || one_in(10))
        fprintf(file, ", keepdims=%s", f.keepdims ? "True" : "False");
    assert_int_equal(fclose(file), 0);
    return add_node(&formula, n);
}

static const node *grow(of_shape shape, int depth);

/* Terms that the first tier cannot certify: they cancel, or their squares leave the range. */
static const node *hard_terms(folding f, bool negate) {
    value_kind values = one_in(4) ? HUGE_VALUES + one_in(2) : WIDE;
    sample s = random_input(random_float_type(), f.domain, values);
    mirror(&s.view, __builtin_ctz(f.axes), negate, !negate || one_in(2) ? 1 : 3);
    return add_input(&formula, s);
}

static const node *reduction(folding f, int depth) {
    node_kind kind = kind_between(NODE_SUM, one_in(6) ? NODE_MEAN : NODE_DOT);
    bool hard = f.axes && (kind <= NODE_NORM || kind == NODE_DOT) && one_in(4);
    const node *a = hard ? hard_terms(f, true) : grow(f.domain, depth);
    if (kind != NODE_DOT)
        return reduced(kind, f, a, nullptr);
    const node *b = hard ? hard_terms(f, false) : grow(random_part(f.domain), depth);
    return one_in(2) ? reduced(kind, f, a, b) : reduced(kind, f, b, a);
}

static const node *prefixes(int axis, const node *x) {
    node n = {.kind = NODE_CUMSUM,
              .operands = {x},
              .axes = axis < 0 ? (1U << x->shape.rank) - 1 : 1U << axis};
    if (axis >= 0)
        (void)snprintf(n.text, sizeof n.text, one_in(2) ? ", axis=%d" : ", %d", axis);
    return add_node(&formula, n);
}

/* Along one axis, or through all the elements of a matrix. */
static const node *scan(of_shape shape, int depth) {
    int64_t rows = 1 + random_below(8);
    if (shape.rank == 1 && shape.lengths[0] % rows == 0)
        return prefixes(-1, grow(OF_SHAPE(rows, shape.lengths[0] / rows), depth));
    int axis = (int)random_below(shape.rank);
    return prefixes(axis, one_in(4) ? hard_terms((folding){shape, 1U << axis, false}, true)
                                    : grow(shape, depth));
}

static const node *product(of_shape shape, int depth) {
    int64_t terms = random_shape(1, room_for_terms(shape)).lengths[0];
    bool vector_first = shape.rank && one_in(2);
    shape.lengths[shape.rank] = shape.lengths[shape.rank - vector_first];
    shape.lengths[shape.rank - vector_first] = terms;
    shape.rank++;
    const node *matrix = grow(shape, depth), *vector = grow(OF_SHAPE(terms), depth);
    return vector_first ? binary(NODE_PRODUCT, vector, matrix)
                        : binary(NODE_PRODUCT, matrix, vector);
}

/* ---- Elementwise work ---- */

/* An operand that broadcasts to the shape. */
static const node *partner(of_shape shape, int depth) {
    if (depth && one_in(5))
        return reduction(folding_from(shape), depth - 1);
    return grow(one_in(4) ? (of_shape){} : random_part(shape), (int)random_below(depth + 1));
}

static const node *without_floats(const node *x) {
    if (!type_is_float(x->type))
        return x;
    return one_in(2) ? cast(OF_INT64, x) : binary(NODE_GREATER, x, literal());
}

/* Mostly moves an operand to where the operation has an ordinary result. */
static const node *tamed(node_kind kind, int operand, const node *x) {
    if (one_in(12))
        return x;
    if (kinds[kind].rule == BITWISE)
        return without_floats(x);
    if (kind == NODE_SQRT || kind == NODE_LOG ||
        (kind == NODE_POWER && !operand && type_is_float(x->type)))
        return unary(NODE_ABS, x);
    if (type_is_float(x->type) || !operand)
        return x;
    if (kind == NODE_POWER)
        return binary(NODE_REMAINDER, x, whole_number(4));
    if (kind == NODE_FLOOR_DIVIDE || kind == NODE_REMAINDER)
        return binary(NODE_OR, x, whole_number(1));
    return x;
}

static const node *operation(of_shape shape, int depth) {
    node n = {.kind = kind_between(NODE_ADD, one_in(3) ? NODE_DIVIDE : NODE_TANH)};
    int count = kinds[n.kind].operands, first = (int)random_below(count);
    of_shape halves[2] = {shape, shape}; /* that span the shape only together */
    bool outer = count > 1 && one_in(6);
    for (int axis = 0; axis < shape.rank && outer; axis++)
        halves[random_below(2)].lengths[axis] = 1;
    for (int i = 0; i < count; i++) {
        int place = (i + first) % count;
        const node *x = place <= outer ? grow(halves[place], depth) : partner(shape, depth);
        n.operands[i] = tamed(n.kind, i, x);
    }
    return add_node(&formula, n);
}

static const node *random_cast(const node *x) {
    of_type type = OF_INT8 + random_below(OF_BOOL);
    if (type <= OF_UINT64 && !one_in(5)) {
        const node *scaled = binary(NODE_MULTIPLY, x, whole_number(25));
        x = binary(NODE_REMAINDER, scaled, whole_number(127));
    }
    return cast(type, x);
}

/* ---- Integer errors that `where` hides ---- */

typedef struct {
    const node *safe, *value; /* the value is an error, at most, where it is not safe */
} risk;

static risk random_risk(of_shape shape, int depth) {
    switch (random_below(4)) {
    case 0: {
        const node *x = array(random_type(), shape, one_in(2) ? WIDE : SPECIAL);
        const node *size = unary(NODE_ABS, x);
        return (risk){binary(NODE_LESS, size, whole_number(128)), cast(OF_INT8, x)};
    }
    case 1: {
        const node *x = array(OF_INT64, shape, WIDE), *size = unary(NODE_ABS, x);
        const node *safe = binary(NODE_LESS, size, whole_number(1L << 31));
        return (risk){safe, binary(NODE_MULTIPLY, x, x)};
    }
    case 2: {
        const node *x = array(OF_INT8, shape, ORDINARY);
        const node *safe = binary(NODE_AT_LEAST, x, whole_number(0));
        return (risk){safe, binary(NODE_POWER, whole_number(3), x)};
    }
    default: {
        const node *divisor = array(OF_INT8 + random_below(8), shape, SMALL);
        const node *dividend = without_floats(partner(shape, depth));
        return (risk){divisor, binary(NODE_FLOOR_DIVIDE + one_in(2), dividend, divisor)};
    }
    }
}

/* A sum that often does not fit int64, or any reduction of terms at risk. */
static risk reduced_risk(folding f, int depth) {
    if (one_in(4)) {
        const node *x = array(OF_INT64, f.domain, one_in(2) ? ANY_BITS : WIDE);
        const node *size = unary(NODE_ABS, reduced(NODE_SUM, f, cast(OF_FLOAT64, x), nullptr));
        const node *safe = binary(NODE_LESS, size, whole_number(1L << 62));
        return (risk){safe, reduced(NODE_SUM, f, x, nullptr)};
    }
    risk terms = random_risk(f.domain, depth);
    const node *safe = reduced(NODE_ALL, f, terms.safe, nullptr);
    return (risk){safe, reduced(kind_between(NODE_SUM, NODE_ALL), f, terms.value, nullptr)};
}

static const node *guarded(of_shape shape, int depth) {
    risk r = one_in(2) ? reduced_risk(folding_to(shape), depth) : random_risk(shape, depth);
    if (shape.rank && one_in(3)) {
        int axis = (int)random_below(shape.rank);
        const node *dangers = prefixes(axis, binary(NODE_EQUAL, r.safe, whole_number(0)));
        r = (risk){binary(NODE_EQUAL, dangers, whole_number(0)), prefixes(axis, r.value)};
    }
    if (one_in(3))
        r.value = binary(NODE_SUBTRACT, r.value, partner(shape, 0));
    if (one_in(10))
        r.safe = partner(shape, 0);
    const node *other = partner(shape, depth);
    if (one_in(2))
        return ternary(NODE_WHERE, r.safe, r.value, other);
    return ternary(NODE_WHERE, binary(NODE_EQUAL, r.safe, whole_number(0)), other, r.value);
}

/* ---- Formulas ---- */

static const node *grow(of_shape shape, int depth) {
    bool last = !depth || formula.input_count > ENOUGH_INPUTS || formula.node_count > ENOUGH_NODES;
    const node *repeated = one_in(last ? 3 : 8) ? earlier_node(shape) : nullptr;
    if (repeated || last)
        return repeated ? repeated : leaf(shape);
    depth--;
    if (shape.rank && one_in(10))
        return scan(shape, depth);
    int64_t choice = random_below(20);
    if (choice < 4)
        return reduction(folding_to(shape), depth);
    if (choice < 5 && shape.rank < OF_MAX_RANK)
        return product(shape, depth);
    if (choice < 7)
        return unary(NODE_TRANSPOSE, grow(reversed_shape(shape), depth + one_in(2)));
    if (choice < 8)
        return guarded(shape, depth);
    if (choice < 10)
        return random_cast(grow(shape, depth));
    if (choice < 11 && one_in(2)) {
        const node *base = grow(shape, depth);
        return binary(NODE_POWER, base, whole_number(2));
    }
    return operation(shape, depth);
}

static bool repeats_elements(const of_array *x) {
    for (int axis = 0; axis < x->rank; axis++)
        if (!x->strides[axis])
            return true;
    return false;
}

/* Sometimes an input itself, or laid over one. */
static sample output_for(const node *result) {
    bool floats = type_is_float(result->type);
    of_type type = one_in(3) ? result->type : random_output_type(floats);
    if (!floats && one_in(2))
        type = OF_INT64;
    const node *x = &formula.nodes[random_below(formula.node_count)];
    bool overlaps = x->kind == NODE_INPUT && !x->weak && shape_size(x->shape) &&
                    shape_size(result->shape) && one_in(2);
    sample *input = &formula.inputs[x->input];
    if (overlaps && same_shape(x->shape, result->shape) && !repeats_elements(&input->view) &&
        (type_is_float(x->type) || (!floats && x->type == OF_INT64)))
        return *input;
    sample out = random_output(type, result->shape);
    if (overlaps)
        overlay(&out, input);
    return out;
}

static outcome check_random_formula() {
    formula.node_count = formula.input_count = 0;
    most_elements = one_in(on_gpu ? 3 : 25) ? 40000 : one_in(4) ? 2000 : 100;
    int64_t most_outputs = one_in(2) ? most_elements : 1 + random_below(most_elements / 25);
    of_shape shape = random_shape(one_in(8) ? 0 : random_rank(), most_outputs);
    const node *result = grow(shape, 1 + (int)random_below(on_gpu ? 3 : 4));
    assert_true(same_shape(result->shape, shape));
    return check_formula(&formula, output_for(result));
}

TEST(random_formulas) {
    int rounds = seeded_rounds(7, on_gpu ? 40 : 15000), informative = 0, overflows = 0, redone = 0;
    for (int round = 0; round < rounds; round++) {
        void *legacy_stream = (void *)1;
        if (on_gpu)
            assert_ok(of_set_stream(context, round % 2 ? legacy_stream : nullptr));
        outcome result = check_random_formula();
        informative += result.informative;
        overflows += result.status == OF_ERROR_OVERFLOW;
        redone += result.exact_tier;
    }
    print_message("of %d formulas, %d were informative, %d overflowed and %d took the exact tier\n",
                  rounds, informative, overflows, redone);
    assert_true(informative >= (rounds < 500 ? rounds / 4 : rounds / 2));
    assert_true(rounds < 500 || (overflows >= rounds / 50 && redone >= rounds / 100));
}

/* Each reduction takes the same rows, and what the earlier ones made of them. */
static outcome check_shared_rows() {
    formula.node_count = formula.input_count = 0;
    most_elements = one_in(2) ? 40000 : 600;
    of_shape shape = random_shape(1 + (int)random_below(3), most_elements);
    folding f = folding_from(shape);
    const node *x = f.axes && one_in(8) ? hard_terms(f, true) : grow(shape, one_in(3));
    for (int64_t left = 1 + random_below(3); left; left--) {
        node_kind kind = kind_between(NODE_SUM, NODE_DOT);
        const node *total = reduced(kind, f, x, kind == NODE_DOT ? partner(shape, 0) : nullptr);
        x = binary(one_in(3) ? NODE_DIVIDE : NODE_SUBTRACT, x, total);
    }
    if (one_in(3)) {
        f.keepdims = one_in(2);
        x = reduced(kind_between(NODE_SUM, NODE_ALL), f, x, nullptr);
    }
    return check_formula(&formula, random_output(one_in(2) ? OF_FLOAT32 : OF_FLOAT64, x->shape));
}

TEST(reductions_that_share_their_rows) {
    int rounds = seeded_rounds(8, on_gpu ? 40 : 100), informative = 0;
    assert_ok(of_set_stream(context, nullptr));
    for (int round = 0; round < rounds; round++)
        informative += check_shared_rows().informative;
    assert_true(informative >= rounds / 4);
}

TEST(short_reductions_across_their_output) {
    static const int64_t lengths[][3] = {{3, 70, 50}, {68, 1, 10}, {33, 20, 67}};
    for (int i = 0; i < (int)COUNT(lengths); i++) {
        formula.node_count = formula.input_count = 0;
        folding f = {OF_SHAPE(lengths[i][0], lengths[i][1], lengths[i][2]), i ? 2 : 1, false};
        sample x = make_input(OF_FLOAT32, f.domain, COLUMN_MAJOR, WIDE);
        mirror(&x.view, i > 0, true, 3);
        const node *sums = reduced(NODE_SUM, f, add_input(&formula, x), nullptr);
        assert_true(
            check_formula(&formula, make_output(OF_FLOAT32, sums->shape, ROW_MAJOR)).informative);
    }
}

TEST(maps_across_their_output) {
    for (int i = 0; i < 3; i++) {
        formula.node_count = formula.input_count = 0;
        of_type type = OF_FLOAT32 + i;
        of_shape shape = i ? OF_SHAPE(131, 72 + i % 2) : OF_SHAPE(40, 3, 21);
        const node *a = add_input(&formula, make_input(type, shape, COLUMN_MAJOR, ORDINARY));
        const node *b = add_input(&formula, make_input(type, shape, COLUMN_MAJOR, ORDINARY));
        binary(NODE_SUBTRACT, a, b);
        assert_true(check_formula(&formula, make_output(type, shape, ROW_MAJOR)).informative);
    }
}

SUITE(CASE(random_formulas), CASE(reductions_that_share_their_rows),
      CASE(short_reductions_across_their_output), CASE(maps_across_their_output))
