/* Prefix sums, scatter-adds and accumulators' totals against MPFR, on seeded random problems.
 * ONEFOLD_TEST_SEED picks other problems and ONEFOLD_TEST_ROUNDS sets how many. */
#include "support/check.h"
#include "support/choices.h"

static const sample none;

static int start_rounds(int salt, int share) {
    return (seeded_rounds(salt, on_gpu ? 60 : 600) + share - 1) / share;
}

static value_kind random_values() {
    return (value_kind)random_below(VALUE_KINDS);
}

/* ---- Prefix sums ---- */

TEST(prefixes) {
    for (int round = start_rounds(11, 2); round; round--) {
        of_shape shape = random_shape((int)fmax(random_rank(), 1), 80000);
        of_type type = random_type();
        sample x = random_input(type, shape, random_values());
        int axis = (int)random_below(shape.rank);
        if (!random_below(3))
            mirror(&x.view, axis, true, random_below(2) ? 1 : 7);
        check_call(CUMSUM, random_output(random_output_type(type_is_float(type)), shape), x, none,
                   round % 2 ? axis : axis - shape.rank);
    }
}

static bool used_exact_tier(of_type type, of_shape shape, layout_kind layout, value_kind values) {
    sample x = make_input(type, shape, layout, values);
    if (values != ORDINARY)
        mirror(&x.view, 1, true, 3);
    return check_call(CUMSUM, make_output(type, shape, layout), x, none, 1).exact_tier;
}

TEST(both_tiers_of_a_scan_run_in_every_layout) {
    static const int64_t shapes[][2] = {{1, 60002}, {3, 10000}, {700, 30}};
    seed_random(12);
    int step = setting("ONEFOLD_TEST_ROUNDS", 60) < 20 ? 3 : 1; /* for the briefest runs */
    for (int variant = 0; variant < 6; variant += step) {
        of_shape shape = OF_SHAPE(shapes[variant % 3][0], shapes[variant % 3][1]);
        of_type type = OF_FLOAT32 + variant % 2;
        layout_kind layout = variant < 3 ? ROW_MAJOR : COLUMN_MAJOR;
        assert_false(used_exact_tier(type, shape, layout, ORDINARY));
        /* Chunks have no first tier to give up. */
        assert_true(used_exact_tier(type, shape, layout, WIDE) ||
                    setting("ONEFOLD_CHUNK_BYTES", 0));
    }
}

/* A CPU's first tier goes on from the exact sum that it needed for the spike. */
TEST(prefixes_after_a_spike) {
    seed_random(19);
    for (int variant = 0; variant < 4; variant++) {
        of_type type = OF_FLOAT32 + variant % 2;
        sample x = make_input(type, OF_SHAPE(9000), ROW_MAJOR, variant < 2 ? ORDINARY : WIDE);
        for (int i = 0; i < 4; i++)
            encode_element(type, element_at(&x.view, &x.view, 1500 + i),
                           (i < 2 ? 1 : -1) * (i % 2 ? 0x1p125L : 0x1p68L));
        assert_true(check_call(CUMSUM, make_output(type, OF_SHAPE(9000), ROW_MAJOR), x, none, 0)
                        .informative);
    }
}

/* ---- Scatter-adds ---- */

static sample random_index(of_shape shape, int64_t bins) {
    of_type type = random_below(2) ? OF_INT64 : OF_INT8 + random_below(8);
    sample index = random_input(type, shape, SMALL);
    int64_t reach = (int64_t)fminl(facts_of[type].highest, bins),
            count = element_count(&index.view);
    bool skewed = !random_below(3);
    for (int64_t at = 0; at < count && reach; at++)
        encode_element(type, element_at(&index.view, &index.view, at),
                       random_below(skewed ? 1 + (reach - 1) / (1L << random_below(20)) : reach));
    if (count && !random_below(12))
        encode_element(type, element_at(&index.view, &index.view, random_below(count)),
                       random_below(2) ? facts_of[type].lowest : facts_of[type].highest);
    return index;
}

static sample random_bins(of_type type, of_shape shape, value_kind values) {
    sample bins = random_output(type, shape), old = make_input(type, shape, ROW_MAJOR, values);
    for (int64_t at = 0, count = element_count(&old.view); at < count; at++)
        memcpy(element_at(&bins.view, &old.view, at), element_at(&old.view, &old.view, at),
               type_bytes(type));
    free(old.bytes);
    return bins;
}

TEST(scatters) {
    int informative = 0, rounds = start_rounds(13, 1);
    for (int round = rounds; round; round--) {
        of_shape bin = random_shape(random_below(2) ? 0 : 1 + (int)random_below(2), 300),
                 shape = random_shape(1, 100000 / (shape_size(bin) + 1));
        of_shape indices = random_shape(random_below(4) ? 1 : (int)random_below(4),
                                        80000 / (shape_size(bin) + 1)),
                 domain = indices;
        for (int axis = 0; axis < bin.rank; axis++)
            shape.lengths[shape.rank++] = domain.lengths[domain.rank++] = bin.lengths[axis];
        of_type type = random_type();
        value_kind kind = random_values();
        sample values = random_below(8) ? random_input(type, random_part(domain), kind)
                                        : make_value(type, kind);
        if (values.view.rank && !random_below(4))
            mirror(&values.view, 0, true, 1);
        sample bins = random_bins(random_output_type(type_is_float(type)), shape,
                                  random_below(2)   ? kind
                                  : random_below(2) ? SMALL
                                                    : random_values());
        informative += check_call(SCATTER, bins, random_index(indices, shape.lengths[0]), values, 0)
                           .informative;
    }
    assert_true(8 * informative >= rounds);
}

/* Wide rows are summed one by one, and on a GPU those with many values in another way. */
TEST(scatters_of_wide_rows) {
    for (int round = start_rounds(17, 5); round; round--) {
        int64_t columns = 16 + random_below(random_below(4) ? 150 : 2000),
                rows = 1 + random_below(40000 / columns);
        int64_t count = 1 + random_below((int64_t)fmin(16 * rows, 80000.0 / columns));
        of_type type = random_float_type();
        value_kind kind = random_values();
        sample values = random_input(
            type, random_below(5) ? OF_SHAPE(count, columns) : OF_SHAPE(columns), kind);
        mirror(&values.view, 0, true, 1 + (int)random_below(9));
        sample bins = random_bins(random_below(3) ? type : random_float_type(),
                                  OF_SHAPE(rows, columns), random_below(2) ? kind : SMALL);
        check_call(SCATTER, bins, random_index(OF_SHAPE(count), round % 3 ? rows : 1), values, 0);
    }
}

/* Several blocks of a GPU share it. */
TEST(scatters_into_one_wide_row) {
    seed_random(18);
    for (int cancels = 0; cancels < 2; cancels++) {
        sample values =
            make_input(OF_FLOAT32, OF_SHAPE(9000, 33), ROW_MAJOR, cancels ? WIDE : ORDINARY);
        sample index = make_input(OF_UINT8, OF_SHAPE(9000), ROW_MAJOR, SMALL);
        if (cancels)
            mirror(&values.view, 0, true, 1);
        memset(index.view.data, 200, cancels ? 9000 : 8500);
        assert_true(check_call(SCATTER, random_bins(OF_FLOAT32, OF_SHAPE(600, 33), ORDINARY), index,
                               values, 0)
                        .informative);
    }
}

/* A CPU guesses the values' range from a few of them. */
TEST(scatters_with_one_surprise) {
    enum { TERMS = 200000, BINS = 50 };
    static const number surprises[] = {1e30L, -100, 1e-30L, NAN, 0x1p62L, 0};
    seed_random(16);
    for (int variant = 0; variant < (on_gpu ? 4 : 18); variant++) {
        of_type type = variant % 3 == 2 ? OF_INT64 : OF_FLOAT32 + variant % 3;
        number surprise = surprises[variant / 3];
        sample values =
            make_input(type, OF_SHAPE(TERMS), ROW_MAJOR, variant % 2 ? SMALL : ORDINARY);
        sample index = make_input(OF_INT16, OF_SHAPE(TERMS), ROW_MAJOR, SMALL);
        if (cast_number(&surprise, type))
            encode_element(type, element_at(&values.view, &values.view, TERMS / 2), surprise);
        ((short *)index.view.data)[TERMS / 2] = variant < 15 ? BINS - 1 : BINS;
        outcome result =
            check_call(SCATTER, random_bins(type, OF_SHAPE(BINS), SMALL), index, values, 0);
        assert_int_equal(result.status, variant < 15 ? OF_OK : OF_ERROR_INDEX);
    }
}

static bool scatters_evenly(int64_t count, int64_t bins, value_kind kind) {
    sample values = make_input(OF_FLOAT64, OF_SHAPE(count), ROW_MAJOR, kind);
    sample index = make_input(OF_INT32, OF_SHAPE(count), ROW_MAJOR, SMALL);
    for (int64_t at = 0; at < count; at++)
        ((int *)index.view.data)[at] = (int)random_below(bins);
    return check_call(SCATTER, random_bins(OF_FLOAT64, OF_SHAPE(bins), kind), index, values, 0)
        .informative;
}

/* So many bins, with values of every size, take several rounds. */
TEST(scatters_in_rounds) {
    seed_random(14);
    assert_true(scatters_evenly(133333, 400000, ANY_BITS));
}

/* A GPU's lanes add these in pairs. */
TEST(scatters_of_doubles_into_many_bins) {
    seed_random(19);
    assert_true(scatters_evenly(30001, 20000, ORDINARY));
    assert_true(scatters_evenly(30001, 20000, WIDE));
    scatters_evenly(30001, 20000, ZEROS);
}

/* ---- Accumulators ---- */

TEST(totals) {
    for (int round = start_rounds(15, 3); round; round--) {
        bool dots = round % 2;
        of_shape shape = random_shape(dots ? 1 : random_rank(), 80000);
        of_type type = random_type();
        sample a = random_input(type, shape, random_values()),
               b = dots ? random_input(type, shape, random_values()) : none;
        if (shape.rank && !random_below(3))
            mirror(&a.view, 0, true, 1);
        sample out = random_output(
            type_is_float(type) ? random_float_type() : random_output_type(false), (of_shape){});
        check_call(dots ? TOTAL_DOT : TOTAL_SUM, out, a, b, 0);
    }
}

SUITE(CASE(prefixes), CASE(prefixes_after_a_spike), CASE(both_tiers_of_a_scan_run_in_every_layout),
      CASE(scatters), CASE(scatters_into_one_wide_row), CASE(scatters_of_wide_rows),
      CASE(scatters_with_one_surprise), CASE(scatters_in_rounds),
      CASE(scatters_of_doubles_into_many_bins), CASE(totals))
