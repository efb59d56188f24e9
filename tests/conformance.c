/* Every back end against MPFR, on seeded random problems. ONEFOLD_TEST_SEED picks other problems
 * and ONEFOLD_TEST_ROUNDS sets how many. */
#include "support/check.h"
#include "support/choices.h"

static const sample none;

static int start_rounds(int salt, int share) {
    return (seeded_rounds(salt, on_gpu ? 60 : 900) + share - 1) / share;
}

/* Mostly one that the call accepts. */
static of_type output_type(of_type a, of_type b, bool floats) {
    return random_output_type(floats || type_is_float(a) || type_is_float(b));
}

/* One that broadcasts to the shape; sometimes a literal. */
static sample random_operand(of_type type, of_shape shape, value_kind values) {
    if (!random_below(6))
        return make_value(type, values);
    return random_input(type, random_part(shape), values);
}

TEST(elementwise) {
    for (int round = start_rounds(1, 1); round; round--) {
        call_kind kind = (call_kind)random_below(DIV + 1);
        value_kind values = (value_kind)random_below(VALUE_KINDS);
        of_shape shape = random_shape(random_rank(), 30000);
        of_type a = random_type(), b = random_type();
        sample out =
            random_output(kind == COPY ? random_type() : output_type(a, b, kind == DIV), shape);
        sample part = random_operand(b, shape, values);
        if (kind == COPY) {
            check_call(kind, out, part, none, 0);
            continue;
        }
        sample whole = random_input(a, shape, values);
        check_call(kind, out, round % 2 ? whole : part, round % 2 ? part : whole, 0);
    }
}

static of_shape without_axis(of_shape shape, int axis) {
    for (shape.rank--; axis < shape.rank; axis++)
        shape.lengths[axis] = shape.lengths[axis + 1];
    return shape;
}

TEST(sums) {
    for (int round = start_rounds(2, 1); round; round--) {
        of_shape shape = random_shape(random_rank(), 150000);
        of_type type = random_type();
        sample x = random_input(type, shape, (value_kind)random_below(VALUE_KINDS));
        int axis = shape.rank ? (int)random_below(shape.rank) : 0;
        if (shape.rank && !random_below(3))
            mirror(&x.view, axis, true, random_below(2) ? 1 : 7);
        bool all = !shape.rank || !random_below(3);
        sample out = random_output(output_type(type, type, false),
                                   all ? (of_shape){} : without_axis(shape, axis));
        check_call(all ? SUM : SUM_AXIS, out, x, none, round % 2 ? axis : axis - shape.rank);
    }
}

TEST(products) {
    for (int round = start_rounds(3, 1); round; round--) {
        int axis = random_below(3) > 0;
        of_shape shape = random_shape(axis + 1, 150000);
        value_kind values = (value_kind)random_below(VALUE_KINDS);
        of_type type = random_type(), other = random_below(2) ? type : random_type();
        sample a = random_input(type, shape, values);
        sample b = random_input(other, OF_SHAPE(shape.lengths[axis]), values);
        if (!random_below(3)) {
            mirror(&a.view, axis, true, random_below(2) ? 1 : 7);
            mirror(&b.view, 0, false, 1);
        }
        sample out = random_output(output_type(type, other, false), without_axis(shape, axis));
        check_call(axis ? MATVEC : DOT, out, a, b, 0);
    }
}

TEST(outputs_that_overlap_inputs) {
    for (int round = start_rounds(4, 3); round; round--) {
        int64_t n = 2 + random_below(90);
        sample whole = make_input(random_type(), OF_SHAPE(n + 1, n), random_layout(),
                                  random_below(2) ? SMALL : WIDE);
        whole.stays_on_host = !random_below(4);
        sample out = whole, a = whole, b = whole;
        a.view = out.view = of_slice(whole.view, 0, 0, n, 1);
        of_array others[] = {a.view, of_transpose(a.view), of_slice(whole.view, 0, 1, OF_NONE, 1),
                             of_slice(a.view, 1, OF_NONE, OF_NONE, -1), of_index(a.view, 0, 0)};
        b.view = others[random_below(COUNT(others))];
        call_kind calls[] = {COPY, ADD, MUL, SUM_AXIS, MATVEC}, kind = calls[random_below(5)];
        if (kind >= SUM)
            out.view = b.view = of_index(a.view, (int)random_below(2), random_below(n));
        check_call(kind, out, kind == COPY ? b : a, b, (int)random_below(2));
    }
}

/* Whether a problem of this shape needed the exact tier. Every `period`-th output cancels. */
static bool used_exact_tier(call_kind kind, of_type type, of_shape shape, layout_kind layout,
                            int period) {
    sample a = make_input(type, shape, layout, period ? WIDE : SMALL), b = none;
    if (kind == MATVEC)
        b = make_input(type, OF_SHAPE(shape.lengths[1]), ROW_MAJOR, period ? WIDE : SMALL);
    if (period)
        mirror(&a.view, 1, true, period);
    if (period && kind == MATVEC)
        mirror(&b.view, 0, false, 1);
    sample out = make_output(type, OF_SHAPE(shape.lengths[0]), ROW_MAJOR);
    return check_call(kind, out, a, b, 1).exact_tier;
}

TEST(both_tiers_run_in_every_layout) {
    static const int64_t shapes[][2] = {{1, 200002}, {3, 50000}, {600, 300}, {20000, 8}};
    seed_random(5);
    int step = setting("ONEFOLD_TEST_ROUNDS", 900) < 900 ? 5 : 1; /* brief runs take turns */
    for (int variant = setting("ONEFOLD_TEST_SEED", 0) % step; variant < 32; variant += step) {
        const int64_t *lengths = shapes[variant % 4];
        of_shape shape = OF_SHAPE(lengths[0], lengths[1]);
        call_kind kind = variant & 4 ? MATVEC : SUM_AXIS;
        of_type type = variant & 8 ? OF_FLOAT64 : OF_FLOAT32;
        layout_kind layout = variant & 16 ? COLUMN_MAJOR : ROW_MAJOR;
        assert_false(used_exact_tier(kind, type, shape, layout, 0));
        assert_true(used_exact_tier(kind, type, shape, layout, 1));
        assert_true(used_exact_tier(kind, type, shape, layout, 37));
    }
}

/* A CPU splits a row's terms by a guess at their size, and tries first whether anything rounds. So
 * long rows change kind part of the way along. */
TEST(long_rows_that_change) {
    for (int round = start_rounds(7, 10); round; round--) {
        of_type type = OF_FLOAT32 + random_below(2);
        int64_t length = 4000 + random_below(30000), at = random_below(length);
        sample a = make_input(type, OF_SHAPE(length), random_below(2) ? SHIFTED : ROW_MAJOR,
                              (value_kind)random_below(VALUE_KINDS));
        sample b =
            make_input(type, OF_SHAPE(length), ROW_MAJOR, (value_kind)random_below(VALUE_KINDS));
        memcpy(element_at(&a.view, &a.view, at), b.view.data,
               (random_below(2) ? length - at : 1) * type_bytes(type));
        sample out = make_output(random_float_type(), (of_shape){}, ROW_MAJOR);
        if (round % 3)
            free(b.bytes);
        check_call(round % 3 ? SUM : DOT, out, a, round % 3 ? none : b, 0);
    }
}

/* Short sums land exactly between two floats all the time, which must not cost a redo. */
TEST(ordinary_ties_are_certified) {
    seed_random(6);
    for (of_type type = OF_FLOAT32; type <= OF_FLOAT64; type++) {
        sample x = make_input(type, OF_SHAPE(4096, 2), ROW_MAJOR, ORDINARY);
        sample out = make_output(type, OF_SHAPE(4096), ROW_MAJOR);
        assert_false(check_call(SUM_AXIS, out, x, none, 1).exact_tier);
    }
}

SUITE(CASE(elementwise), CASE(sums), CASE(products), CASE(outputs_that_overlap_inputs),
      CASE(both_tiers_run_in_every_layout), CASE(long_rows_that_change),
      CASE(ordinary_ties_are_certified))
