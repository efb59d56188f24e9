/* The GPU against the CPU, bit for bit, on matrices too large for MPFR: those that fill a real GPU,
 * with tiles split over many blocks and waves. Each is run often, since a race would vary. */
#include "support/samples.h"

enum { ELEMENTS = 1 << 25, REPEATS = 5 };

static of_context *cpu;

/* Makes the second half of the last axis mirror the first, times `sign`. */
static void reflect(of_array x, int sign) {
    int64_t half = x.shape[x.rank - 1] / 2;
    assert_ok(of_mul(context, of_slice(x, -1, -1, -1 - half, -1), of_slice(x, -1, 0, half, 1),
                     OF_VALUE(sign)));
}

static of_array filled_from(of_array source, of_type type, int64_t count) {
    of_array x;
    assert_ok(of_alloc(context, &x, type, OF_SHAPE(count)));
    assert_ok(of_copy(context, x, of_slice(source, 0, -count, OF_NONE, 1)));
    return x;
}

static void compare(call_kind kind, of_array a, of_array x, of_type type) {
    of_array wanted, got;
    size_t bytes = a.shape[0] * type_bytes(type);
    assert_ok(of_alloc(cpu, &wanted, type, OF_SHAPE(a.shape[0])));
    assert_ok(of_alloc(cpu, &got, type, OF_SHAPE(a.shape[0])));
    assert_ok(call_library(cpu, &(problem){kind, wanted, a, x, 1}));
    for (int repeat = 0; repeat < REPEATS; repeat++) {
        memset(got.data, 0xa5, bytes);
        assert_ok(call_library(context, &(problem){kind, got, a, x, 1}));
        if (memcmp(got.data, wanted.data, bytes) != 0)
            fail_msg("call %d, %ld x %ld, stride %ld, types %d and %d into %d", kind, a.shape[0],
                     a.shape[1], a.strides[0], a.type, x.type, type);
    }
    assert_ok(of_free(cpu, &wanted));
    assert_ok(of_free(cpu, &got));
}

TEST(large_reductions) {
    of_array source;
    seed_random(setting("ONEFOLD_TEST_SEED", 1));
    sample values = make_input(OF_FLOAT64, OF_SHAPE(ELEMENTS), ROW_MAJOR, WIDE);
    assert_ok(of_open(&cpu, "cpu"));
    assert_ok(of_upload(context, &source, values.view));
    free(values.bytes);

    for (int round = setting("ONEFOLD_TEST_ROUNDS", 60); round > 0; round--) {
        int64_t side = 1 + random_below(2L << random_below(13)), skipped = !random_below(4);
        side += random_below(2) * (-side & 3);
        int64_t other = (ELEMENTS / side - 1) & (random_below(2) ? -1 : -4);
        of_shape shape = random_below(2) ? OF_SHAPE(side, other) : OF_SHAPE(other, side);
        of_array storage = filled_from(source, OF_FLOAT32 + random_below(2), ELEMENTS);
        of_array a = of_reshape(of_slice(storage, 0, skipped, skipped + side * other, 1), shape);
        a = random_below(2) ? a : of_transpose(a);
        of_array x = filled_from(source, random_below(4) ? a.type : OF_FLOAT64, a.shape[1]);
        if (round % 3) { /* all rows cancel, or a few */
            reflect(of_slice(a, 0, 0, OF_NONE, round % 3 == 1 ? 1 : 97), -1);
            reflect(x, 1);
        }
        compare(random_below(3) ? MATVEC : SUM_AXIS, a, x, random_below(4) ? a.type : OF_FLOAT64);
        assert_ok(of_free(context, &storage));
        assert_ok(of_free(context, &x));
    }
    assert_ok(of_free(context, &source));
    assert_ok(of_close(cpu));
}

SUITE(CASE(large_reductions))
