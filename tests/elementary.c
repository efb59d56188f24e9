/* exp, log, sin, cos, tanh and ** against MPFR: each result is one of the two floats around the
 * true value, so within 1 ulp, and exact where it can be. A GPU must also match the CPU's bits.
 * ONEFOLD_TEST_SEED picks other points and ONEFOLD_TEST_ROUNDS sets how many. */
#include <mpfr.h>

#include "support/samples.h"

typedef struct {
    const char *formula;
    int (*reference)(mpfr_ptr, mpfr_srcptr, mpfr_rnd_t); /* null for the power */
} function;

static const function EXP = {"exp(x)", mpfr_exp}, LOG = {"log(x)", mpfr_log},
                      SIN = {"sin(x)", mpfr_sin}, COS = {"cos(x)", mpfr_cos},
                      TANH = {"tanh(x)", mpfr_tanh}, POWER = {"x ** y", nullptr};

/* A type's positive numbers run from 2^lowest to just under 2^highest. */
typedef struct {
    of_type type;
    int precision, lowest, highest;
} format;

static const format formats[] = {{OF_FLOAT32, 24, -149, 128}, {OF_FLOAT64, 53, -1074, 1024}};
#define EACH_FORMAT(f) for (const format *(f) = formats; (f) < formats + COUNT(formats); (f)++)

/* ---- Checking ---- */

/* Points wait here, as doubles that their type can hold, until there are enough for a call. */
enum { BATCH = 4099 };
static struct {
    const function *function;
    const format *format;
    int count;
    double x[BATCH], y[BATCH];
} batch;

static double narrowed(double value) {
    return batch.format->type == OF_FLOAT32 ? (float)value : value;
}

static bool same_bits(double a, double b) {
    uint64_t bits[2];
    memcpy(bits, (double[]){a, b}, sizeof bits);
    return bits[0] == bits[1];
}

static of_array batch_view(double *wide, float *narrow) {
    return batch.format->type == OF_FLOAT32 ? OF_VECTOR(narrow, batch.count)
                                            : OF_VECTOR(wide, batch.count);
}

static void evaluate(of_context *where, double *results) {
    static float x32[BATCH], y32[BATCH], results32[BATCH];
    for (int i = 0; i < batch.count; i++) {
        x32[i] = (float)batch.x[i];
        y32[i] = (float)batch.y[i];
    }
    of_array x = batch_view(batch.x, x32), y = batch_view(batch.y, y32);
    of_array out = batch_view(results, results32);
    if (batch.function == &POWER)
        assert_ok(OF_EVAL(where, out, POWER.formula, {"x", x}, {"y", y}));
    else
        assert_ok(OF_EVAL(where, out, batch.function->formula, {"x", x}));
    for (int i = 0; out.type == OF_FLOAT32 && i < batch.count; i++)
        results[i] = results32[i];
}

static double rounded(mpfr_srcptr value, mpfr_rnd_t direction) {
    return batch.format->type == OF_FLOAT32 ? mpfr_get_flt(value, direction)
                                            : mpfr_get_d(value, direction);
}

/* Rounding twice in one direction is the same as once, so 53 bits are enough. A value well outside
 * the type's range must give infinity or zero. */
static void check_point(double x, double y, double result) {
    MPFR_DECL_INIT(value, 53);
    MPFR_DECL_INIT(exponent, 53);
    mpfr_set_d(value, x, MPFR_RNDN);
    mpfr_set_d(exponent, y, MPFR_RNDN);
    int side = batch.function == &POWER ? mpfr_pow(value, value, exponent, MPFR_RNDZ)
                                        : batch.function->reference(value, value, MPFR_RNDZ);
    double inner = rounded(value, MPFR_RNDZ);
    if (side)
        (side < 0 ? mpfr_nextabove : mpfr_nextbelow)(value);
    double outer = rounded(value, MPFR_RNDA);
    mpfr_exp_t scale = mpfr_regular_p(value) ? mpfr_get_exp(value) : 0;
    if (mpfr_nan_p(value))
        inner = outer = NAN;
    else if (mpfr_inf_p(value) || scale > batch.format->highest)
        inner = outer;
    else if (scale < batch.format->lowest - 1)
        outer = inner;
    if (batch.function == &POWER && y == 2 && !isnan(x))
        inner = outer = narrowed(x * x);
    if (!same_bits(result, inner) && !same_bits(result, outer))
        fail_msg("%s in %d bits, x = %a, y = %a: got %a, wanted %a or %a", batch.function->formula,
                 batch.format->precision, x, y, result, inner, outer);
}

static void compare_with_cpu(const double *results) {
    static double wanted[BATCH];
    of_context *cpu;
    assert_ok(of_open(&cpu, "cpu"));
    evaluate(cpu, wanted);
    assert_ok(of_close(cpu));
    for (int i = 0; i < batch.count; i++)
        if (!same_bits(results[i], wanted[i]))
            fail_msg("%s in %d bits, x = %a, y = %a: the GPU gave %a, the CPU %a",
                     batch.function->formula, batch.format->precision, batch.x[i], batch.y[i],
                     results[i], wanted[i]);
}

static void check_batch() {
    static double results[BATCH];
    evaluate(context, results);
    assert_int_equal(of_last_call(context).gpu >= 0, on_gpu);
    for (int i = 0; i < batch.count; i++)
        check_point(batch.x[i], batch.y[i], results[i]);
    if (on_gpu)
        compare_with_cpu(results);
    batch.count = 0;
}

/* Gives the number of rounds. */
static int start(const function *tested, const format *f) {
    batch.function = tested;
    batch.format = f;
    batch.count = 0;
    seed_random(setting("ONEFOLD_TEST_SEED", 1));
    return 16 * setting("ONEFOLD_TEST_ROUNDS", 1500);
}

static void try_pair(double x, double y) {
    if (batch.count == BATCH)
        check_batch();
    batch.x[batch.count] = narrowed(x);
    batch.y[batch.count++] = narrowed(y);
}

static void try_point(double x) {
    try_pair(x, 0);
}

/* ---- Points ---- */

static double between(double low, double high) {
    return low + (high - low) * ldexp((double)random_below(INT64_MAX), -63);
}

static double either_sign(double value) {
    return random_below(2) ? value : -value;
}

/* From 2^low to 2^high, with every binade as likely. */
static double spread(int low, int high) {
    return ldexp(between(1, 2), low + (int)random_below(high - low));
}

static double any_bits() {
    uint32_t words[] = {(uint32_t)random_below(1L << 32), (uint32_t)random_below(1L << 32)};
    float narrow;
    double wide;
    memcpy(&narrow, words, sizeof narrow);
    memcpy(&wide, words, sizeof wide);
    return batch.format->type == OF_FLOAT32 ? narrow : wide;
}

/* The float that is so many steps above x. */
static double stepped(double x, int steps) {
    float towards = steps < 0 ? -INFINITY : INFINITY;
    for (int i = 0; i < abs(steps); i++)
        x = batch.format->type == OF_FLOAT32 ? nextafterf((float)x, towards)
                                             : nextafter(x, towards);
    return x;
}

static void try_around(double x) {
    for (int steps = -2; steps <= 2; steps++) {
        try_point(stepped(x, steps));
        try_point(-stepped(x, steps));
    }
}

/* What every function of one argument is given: NaN, and the surroundings of zero, infinity and
 * each power of two, which is where methods change over. */
static void try_landmarks() {
    try_point(NAN);
    try_around(0);
    try_around(INFINITY);
    for (int exponent = batch.format->lowest; exponent < batch.format->highest; exponent++)
        try_around(ldexp(1, exponent));
}

/* The numbers q 2^exponent nearest to multiples of pi/2, for whole q that the type can hold: the
 * denominators of the continued fraction of 2^exponent / (pi/2). */
static void try_closest_to_right_angles(int exponent) {
    MPFR_DECL_INIT(rest, 1300);
    mpfr_const_pi(rest, MPFR_RNDN);
    mpfr_ui_div(rest, 2, rest, MPFR_RNDN);
    mpfr_mul_2si(rest, rest, exponent, MPFR_RNDN);
    double earlier = 0, q = 1;
    for (;;) {
        mpfr_frac(rest, rest, MPFR_RNDN);
        mpfr_ui_div(rest, 1, rest, MPFR_RNDN);
        double next = floor(mpfr_get_d(rest, MPFR_RNDZ)) * q + earlier;
        if (next >= ldexp(1, batch.format->precision))
            break;
        earlier = q;
        q = next;
    }
    try_point(ldexp(earlier, exponent));
    try_point(ldexp(q, exponent));
}

/* A power of x whose size is about 2^binade. */
static void try_power_near(double x, double binade) {
    try_pair(x, binade / log2(narrowed(x)));
}

/* ---- Tests ---- */

TEST(exponentials) {
    EACH_FORMAT(f) {
        for (int round = start(&EXP, f); round > 0; round--) {
            try_point(any_bits());
            try_point(either_sign(spread(-f->precision - 2, 4)));
            try_point(M_LN2 * between(f->lowest - 3, f->highest + 1));
            try_point(M_LN2 * between(f->lowest - 3, f->lowest + f->precision + 1));
        }
        for (int halves = 1; halves < 8 - 2 * f->lowest; halves++)
            try_around(M_LN2 * halves / 2);
        try_landmarks();
        check_batch();
    }
}

TEST(logarithms) {
    EACH_FORMAT(f) {
        for (int round = start(&LOG, f); round > 0; round--) {
            try_point(any_bits());
            try_point(between(0.5, 2));
            try_point(1 + either_sign(spread(-f->precision, -1)));
            try_point(spread(f->lowest, f->lowest + f->precision));
            try_point(spread(-10, 10));
        }
        try_around(M_SQRT2);
        try_around(M_SQRT1_2);
        try_landmarks();
        check_batch();
    }
}

static void check_sinusoid(const function *tested) {
    EACH_FORMAT(f) {
        int rounds = start(tested, f);
        /* The moderate angles come first, so that whole batches have no huge one. */
        for (int round = 0; round < rounds; round++) {
            try_point(between(-7, 7));
            try_point(either_sign(spread(-f->precision, 16)));
        }
        for (int round = 0; round < rounds; round++) {
            try_point(any_bits());
            try_point(either_sign(spread(16, f->precision)));
            try_point(M_PI_4 * floor(spread(0, f->precision)));
        }
        for (int exponent = 1 - f->precision; exponent <= f->highest - f->precision; exponent++)
            try_closest_to_right_angles(exponent);
        try_landmarks();
        check_batch();
    }
}

TEST(sines) {
    check_sinusoid(&SIN);
}

TEST(cosines) {
    check_sinusoid(&COS);
}

TEST(hyperbolic_tangents) {
    EACH_FORMAT(f) {
        for (int round = start(&TANH, f); round > 0; round--) {
            try_point(any_bits());
            try_point(between(-0.3, 0.3));
            try_point(between(-21, 21));
            try_point(either_sign(spread(-f->precision, 3)));
        }
        try_landmarks();
        check_batch();
    }
}

TEST(powers) {
    EACH_FORMAT(f) {
        for (int round = start(&POWER, f); round > 0; round--) {
            double anywhere = between(f->lowest - 3, f->highest + 1);
            double edge = random_below(2) ? f->highest + between(-1, 0.1)
                                          : f->lowest + between(-3, f->precision + 1);
            try_pair(any_bits(), any_bits());
            try_pair(any_bits(), 2);
            try_pair(between(0, 10), between(-10, 10));
            try_pair(-spread(-4, 4), (double)(random_below(81) - 40));
            try_power_near(spread(f->lowest, f->highest), anywhere);
            try_power_near(1 + either_sign(spread(-f->precision, -1)), anywhere);
            try_power_near(between(0.7, 1.42), edge);
        }
        check_batch();
    }
}

TEST(representable_powers_are_exact) {
    EACH_FORMAT(f) {
        for (int round = start(&POWER, f); round > 0; round--) {
            double root = (double)random_below(1L << f->precision / 2);
            try_pair(any_bits(), 1);
            try_pair(root * root, 0.5);
        }
        for (int exponent = f->lowest - 2; exponent <= f->highest + 1; exponent++) {
            try_pair(-2, exponent);
            try_pair(0.25, -0.5 * exponent);
            try_pair(ldexp(1, exponent), -1);
        }
        for (int base = 3; base < 100; base++)
            for (int exponent = 1; exponent < 35; exponent++) {
                try_pair(base, exponent);
                try_pair(base * base, 0.5 * exponent);
            }
        check_batch();
    }
}

/* MPFR follows Annex F of C99. Every float from 2^precision on is even. */
TEST(special_powers) {
    EACH_FORMAT(f) {
        start(&POWER, f);
        double least = ldexp(1, f->lowest), most = stepped(INFINITY, -1);
        double even = ldexp(1, f->precision), under_one = stepped(1, -1), over_one = stepped(1, 1);
        const double sizes[] = {0,    least,    0.5,      under_one,      1,        over_one,
                                1.5,  2,        3,        even / 2 - 0.5, even - 1, even,
                                most, even + 2, INFINITY, even / 2 + 1,   NAN};
        for (size_t i = 0; i < 2 * COUNT(sizes); i++)
            for (size_t j = 0; j < 2 * COUNT(sizes); j++)
                try_pair(i % 2 ? -sizes[i / 2] : sizes[i / 2],
                         j % 2 ? -sizes[j / 2] : sizes[j / 2]);
        check_batch();
    }
}

SUITE(CASE(exponentials), CASE(logarithms), CASE(sines), CASE(cosines), CASE(hyperbolic_tangents),
      CASE(powers), CASE(representable_powers_are_exact), CASE(special_powers))
