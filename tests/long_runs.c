/* A CPU takes short cuts wherever a run's values allow: narrow lanes, early exits, quick windows.
 * So these check long runs of tame values, with a few others among them, against MPFR. */
#include <stdio.h>

#include "support/check.h"
#include "support/choices.h"

static int start_rounds(int salt, int rounds) {
    return (seeded_rounds(salt, 900) * rounds + 899) / 900;
}

static void *any_element(const of_array *x) {
    return element_at(x, x, random_below(element_count(x)));
}

/* Near an end of the type's range, or the root of one. */
static number extreme_value(of_type type) {
    static const number floats[] = {NAN, INFINITY, -INFINITY, -0.0L, 0x1p23L, -0x1p52L, 0x1p1015L};
    if (type_is_float(type))
        return floats[random_below(COUNT(floats))];
    number end = random_below(2) ? facts_of[type].lowest : facts_of[type].highest;
    if (random_below(2))
        end = copysignl(ceill(sqrtl(fabsl(end))), end);
    return end - (random_below(2) ? 0 : end > 0 ? 1 : end < 0 ? -1 : 0);
}

static sample spiked(of_type type, of_shape shape, layout_kind layout, value_kind values) {
    sample x = make_input(type, shape, layout, values);
    for (int64_t left = random_below(4); left; left--)
        encode_element(type, any_element(&x.view), extreme_value(type));
    return x;
}

static const node *operation(tree *t, node_kind kind, const node *a, const node *b) {
    return add_node(t,
                    (node){.kind = kind, .operands = {a, kinds[kind].operands > 1 ? b : nullptr}});
}

/* The operands have their extremes in the same places, and the output may be one of them. */
TEST(operations_on_extremes) {
    static const node_kind choices[] = {
        NODE_ADD,     NODE_SUBTRACT, NODE_MULTIPLY, NODE_FLOOR_DIVIDE, NODE_REMAINDER,
        NODE_NEGATE,  NODE_ABS,      NODE_MINIMUM,  NODE_MAXIMUM,      NODE_LESS,
        NODE_AT_MOST, NODE_GREATER,  NODE_EQUAL,    NODE_AT_LEAST,     NODE_UNEQUAL};
    static tree t;
    int informative = 0, rounds = start_rounds(21, 1200);
    for (int round = 0; round < rounds; round++) {
        of_type type = OF_INT8 + random_below(OF_BOOL),
                other = random_below(4) ? type : random_type();
        of_shape shape = OF_SHAPE(1 + random_below(random_below(8) ? 700 : 10000));
        sample a = make_input(type, shape, SHIFTED, random_below(2) ? SMALL : ORDINARY),
               b = make_input(other, shape, ROW_MAJOR, ORDINARY);
        for (int64_t i = 0; i < shape.lengths[0]; i++) {
            void *x = element_at(&a.view, &a.view, i), *y = element_at(&b.view, &b.view, i);
            if (!random_below(shape.lengths[0])) {
                encode_element(type, x, extreme_value(type));
                encode_element(other, y,
                               random_below(3)          ? extreme_value(other)
                               : facts_of[other].lowest ? -1
                                                        : 1);
            }
            if (!decode_element(other, y) && round % 16)
                encode_element(other, y, 1);
        }
        t.node_count = t.input_count = 0;
        const node *x = add_input(&t, a), *y = add_input(&t, b);
        const node *result = operation(&t, choices[round % COUNT(choices)], x, y);
        if (random_below(2))
            result = operation(&t, choices[random_below(COUNT(choices))], result, y);
        of_type wide = type_is_float(result->type) ? result->type : OF_INT64;
        bool in_place = type_is_float(type) == type_is_float(wide) && !random_below(4);
        informative +=
            check_formula(&t, in_place ? a : make_output(wide, shape, ROW_MAJOR)).informative;
    }
    assert_true(2 * informative >= rounds);
}

/* Small values tie all the time. */
TEST(reductions_with_late_extremes) {
    static const node_kind choices[] = {NODE_MIN,    NODE_MAX,  NODE_ARGMIN, NODE_ARGMAX,
                                        NODE_ARGMAX, NODE_ANY,  NODE_ALL,    NODE_SUM,
                                        NODE_MEAN,   NODE_NORM, NODE_CUMSUM};
    static const int64_t widths[] = {1, 1, 3, 11, 40, 300, 1100, 9000};
    static tree t;
    for (int round = start_rounds(22, 130); round; round--) {
        int64_t width = widths[random_below(COUNT(widths))];
        of_shape shape = OF_SHAPE(1 + random_below((round % 7 ? 30000 : 300000) / width), width);
        sample x = spiked(random_type(), shape, random_layout(), random_below(3) ? SMALL : ZEROS);
        int axis = (int)random_below(3);
        t.node_count = t.input_count = 0;
        node n = {.kind = choices[round % COUNT(choices)],
                  .operands = {add_input(&t, x)},
                  .axes = axis + 1};
        if (axis < 2)
            (void)snprintf(n.text, sizeof n.text, ", axis=%d", axis);
        const node *result = add_node(&t, n);
        check_formula(&t, make_output(type_is_float(result->type) ? result->type : OF_INT64,
                                      result->shape, random_layout()));
    }
}

TEST(products_with_extremes) {
    for (int round = start_rounds(23, 60); round; round--) {
        of_type type = round % 3 ? OF_INT8 + random_below(8) : OF_FLOAT64;
        int64_t rows = 1 + random_below(round % 2 ? 2 : 200);
        of_shape shape = OF_SHAPE(rows, 1 + random_below(80000 / rows));
        value_kind values = random_below(2) ? ORDINARY : SMALL;
        check_call(MATVEC, make_output(OF_FLOAT64, OF_SHAPE(rows), ROW_MAJOR),
                   spiked(type, shape, random_layout(), values),
                   spiked(type, OF_SHAPE(shape.lengths[1]), ROW_MAJOR, values), 0);
    }
}

/* Enough terms for the window to be guessed. */
TEST(scatters_of_spread_values) {
    for (int round = start_rounds(24, 12); round; round--) {
        of_type type = round % 4 ? OF_FLOAT32 + round % 2 : OF_INT64;
        of_shape shape = OF_SHAPE(66000 + random_below(9000));
        int64_t bins = round % 3 ? 8 + random_below(200) : 20000;
        sample index = make_input(OF_INT16, shape, ROW_MAJOR, SMALL);
        for (int64_t at = 0; at < shape.lengths[0]; at++)
            ((short *)index.view.data)[at] = (short)random_below(bins);
        check_call(SCATTER, make_input(type, OF_SHAPE(bins), random_layout(), SMALL), index,
                   spiked(type, shape, ROW_MAJOR,
                          type == OF_INT64  ? SMALL
                          : random_below(3) ? WIDE
                                            : TIES),
                   0);
    }
}

SUITE(CASE(operations_on_extremes), CASE(reductions_with_late_extremes),
      CASE(products_with_extremes), CASE(scatters_of_spread_values))
