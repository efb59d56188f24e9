#include "arithmetic.h"

#include <mpfr.h>

enum {
    NUMBER_BITS = 64,
    EXACT_BITS = 4400 /* hold any sum of products of doubles */
};

/* Completes a rounding to odd, after which rounding again to 62 bits or fewer is as good as
 * rounding once: the last bit tells an inexact result from a tie. */
static number made_odd(mpfr_t truncated, int inexact) {
    if (inexact && mpfr_min_prec(truncated) < NUMBER_BITS)
        (mpfr_signbit(truncated) ? mpfr_nextbelow : mpfr_nextabove)(truncated);
    return mpfr_get_ld(truncated, MPFR_RNDN);
}

static number rounded(number x, of_type type) {
    cast_number(&x, type);
    return x;
}

/* ---- Elementwise ---- */

static number with_mpfr(node_kind kind, number a, number b, number c) {
    static int (*const unary[NODE_KIND_COUNT])(mpfr_ptr, mpfr_srcptr, mpfr_rnd_t) = {
        [NODE_SQRT] = mpfr_sqrt, [NODE_EXP] = mpfr_exp, [NODE_LOG] = mpfr_log,
        [NODE_SIN] = mpfr_sin,   [NODE_COS] = mpfr_cos, [NODE_TANH] = mpfr_tanh};
    static int (*const binary[NODE_KIND_COUNT])(mpfr_ptr, mpfr_srcptr, mpfr_srcptr, mpfr_rnd_t) = {
        [NODE_ADD] = mpfr_add,    [NODE_SUBTRACT] = mpfr_sub,   [NODE_MULTIPLY] = mpfr_mul,
        [NODE_DIVIDE] = mpfr_div, [NODE_REMAINDER] = mpfr_fmod, [NODE_POWER] = mpfr_pow};
    MPFR_DECL_INIT(x, NUMBER_BITS);
    MPFR_DECL_INIT(y, NUMBER_BITS);
    MPFR_DECL_INIT(z, NUMBER_BITS);
    mpfr_set_ld(x, a, MPFR_RNDN);
    if (unary[kind])
        return made_odd(x, unary[kind](x, x, MPFR_RNDZ));
    mpfr_set_ld(y, b, MPFR_RNDN);
    if (binary[kind])
        return made_odd(x, binary[kind](x, x, y, MPFR_RNDZ));
    mpfr_set_ld(z, c, MPFR_RNDN);
    return made_odd(x, mpfr_fma(x, x, y, z, MPFR_RNDZ));
}

static number in_type(of_type type, node_kind kind, number a, number b) {
    return rounded(with_mpfr(kind, a, b, 0), type);
}

/* NumPy's npy_divmod. */
static number float_division(node_kind kind, of_type type, number a, number b) {
    number rest = in_type(type, NODE_REMAINDER, a, b), plain = in_type(type, NODE_DIVIDE, a, b);
    if (b == 0)
        return kind == NODE_REMAINDER ? rest : plain;
    bool wrong_side = rest != 0 && (b < 0) != (rest < 0);
    if (kind == NODE_REMAINDER)
        return wrong_side ? in_type(type, NODE_ADD, rest, b) : rest != 0 ? rest : copysignl(0, b);
    number quotient = in_type(type, NODE_DIVIDE, in_type(type, NODE_SUBTRACT, a, rest), b);
    if (wrong_side)
        quotient = in_type(type, NODE_SUBTRACT, quotient, 1);
    if (quotient == 0)
        return copysignl(0, plain);
    number whole = floorl(quotient);
    return in_type(type, NODE_SUBTRACT, quotient, whole) > 0.5 ? whole + 1 : whole;
}

static number on_floats(const node *n, const number *x) {
    if (n->kind == NODE_FLOOR_DIVIDE || n->kind == NODE_REMAINDER)
        return float_division(n->kind, n->operand_type, x[0], x[1]);
    return with_mpfr(n->kind, x[0], x[1], x[2]);
}

static number on_integers(const node *n, const number *x) {
    __int128 a = (int64_t)x[0], b = (int64_t)x[1];
    bool wrong_side = b && a % b && (a < 0) != (b < 0);
    __int128 quotient = b ? a / b - wrong_side : 0;
    const type_facts *facts = &facts_of[n->type];
    switch (n->kind) {
    case NODE_ADD: return (number)(a + b);
    case NODE_SUBTRACT: return (number)(a - b);
    case NODE_MULTIPLY: return (number)(a * b);
    case NODE_FLOOR_DIVIDE: return b ? (number)quotient : NAN;
    case NODE_REMAINDER: return b ? (number)(a - quotient * b) : NAN;
    case NODE_POWER: return b < 0 ? NAN : with_mpfr(NODE_POWER, x[0], x[1], 0);
    case NODE_INVERT: return facts->lowest + facts->highest - x[0];
    case NODE_AND: return (number)(a & b);
    case NODE_OR: return (number)(a | b);
    default: return a * b == (int64_t)(a * b) ? (number)(a * b + (int64_t)x[2]) : NAN;
    }
}

static bool is_below(number a, number b) {
    return a < b || (a == b && signbit(a) && !signbit(b));
}

/* Whether a minimum, or a maximum, gives up the value that it holds for the next. */
static bool gives_way(bool minimum, number held, number next) {
    return !isnan(held) && (isnan(next) || (minimum ? is_below(next, held) : is_below(held, next)));
}

static number extreme(bool minimum, number a, number b) {
    return gives_way(minimum, a, b) ? b : a;
}

number operate(const node *n, const number *operands) {
    number a = operands[0], b = operands[1];
    switch (n->kind) {
    case NODE_CAST: return cast_number(&a, n->type) ? a : NAN;
    case NODE_PLUS: return a;
    case NODE_NEGATE: return -a;
    case NODE_LESS: return a < b;
    case NODE_AT_MOST: return a <= b;
    case NODE_GREATER: return a > b;
    case NODE_AT_LEAST: return a >= b;
    case NODE_EQUAL: return a == b;
    case NODE_UNEQUAL: return a != b;
    case NODE_MINIMUM: return extreme(true, a, b);
    case NODE_MAXIMUM: return extreme(false, a, b);
    case NODE_CLIP: return extreme(true, extreme(false, a, b), operands[2]);
    case NODE_ABS: return fabsl(a);
    case NODE_FLOOR: return floorl(a);
    case NODE_CEIL: return ceill(a);
    case NODE_ISNAN: return isnan(a) != 0;
    case NODE_ISFINITE: return isfinite(a) != 0;
    default: return (n->operand_type == OF_INT64 ? on_integers : on_floats)(n, operands);
    }
}

/* ---- Reductions ---- */

static number exact_sum(const number *terms, const number *factors, int64_t count,
                        int64_t divisor) {
    MPFR_DECL_INIT(total, EXACT_BITS);
    MPFR_DECL_INIT(term, 2 * NUMBER_BITS);
    MPFR_DECL_INIT(other, NUMBER_BITS);
    mpfr_set_zero(total, count ? -1 : 1);
    for (int64_t at = 0; at < count; at++) {
        mpfr_set_ld(term, terms[at], MPFR_RNDN);
        if (factors) {
            mpfr_set_ld(other, factors[at], MPFR_RNDN);
            mpfr_mul(term, term, other, MPFR_RNDN);
        }
        mpfr_add(total, total, term, MPFR_RNDN);
    }
    return made_odd(other, mpfr_div_si(other, total, divisor, MPFR_RNDZ));
}

void sum_prefixes(number *terms, int64_t count, bool integers) {
    MPFR_DECL_INIT(total, EXACT_BITS / 2 + 100); /* as there are no products */
    MPFR_DECL_INIT(other, NUMBER_BITS);
    mpfr_set_zero(total, integers ? 1 : -1);
    for (int64_t at = 0; at < count; at++) {
        mpfr_set_ld(other, terms[at], MPFR_RNDN);
        mpfr_add(total, total, other, MPFR_RNDN);
        terms[at] = made_odd(other, mpfr_set(other, total, MPFR_RNDZ));
    }
}

static number sum_or_mean(const node *n, number *terms, const number *factors, int64_t count) {
    bool skips = n->kind == NODE_NANSUM || n->kind == NODE_NANMEAN;
    int64_t counted = count;
    for (int64_t at = 0; skips && at < count; at++)
        if (isnan(terms[at])) {
            terms[at] = 0;
            counted--;
        }
    number result = exact_sum(terms, factors, count, kinds[n->kind].rule == TOTAL ? 1 : counted);
    return n->operand_type == OF_INT64 && result == 0 ? 0 : result;
}

static number variance(number *terms, int64_t count, int ddof) {
    number mean = rounded(exact_sum(terms, nullptr, count, count), OF_FLOAT64);
    for (int64_t at = 0; at < count; at++)
        terms[at] = in_type(OF_FLOAT64, NODE_SUBTRACT, rounded(terms[at], OF_FLOAT64), mean);
    number squares = rounded(exact_sum(terms, terms, count, 1), OF_FLOAT64);
    return in_type(OF_FLOAT64, NODE_DIVIDE, squares, count > ddof ? count - ddof : 0);
}

static number norm(const number *terms, int64_t count) {
    int exponent = 0;
    number fraction = frexpl(exact_sum(terms, terms, count, 1), &exponent);
    return in_type(OF_FLOAT64, NODE_SQRT, ldexpl(rounded(fraction, OF_FLOAT64), exponent), 0);
}

static int64_t place_of_extreme(bool minimum, const number *terms, int64_t count) {
    int64_t place = 0;
    for (int64_t at = 1; at < count; at++)
        place = gives_way(minimum, terms[place], terms[at]) ? at : place;
    return place;
}

static int64_t count_true(const number *terms, int64_t count) {
    int64_t found = 0;
    for (int64_t at = 0; at < count; at++)
        found += terms[at] != 0;
    return found;
}

number reduce_terms(const node *n, number *terms, const number *factors, int64_t count) {
    switch (n->kind) {
    case NODE_VAR: return variance(terms, count, n->ddof);
    case NODE_STD: return in_type(OF_FLOAT64, NODE_SQRT, variance(terms, count, n->ddof), 0);
    case NODE_NORM: return norm(terms, count);
    case NODE_MIN:
    case NODE_MAX: return terms[place_of_extreme(n->kind == NODE_MIN, terms, count)];
    case NODE_ARGMIN:
    case NODE_ARGMAX: return place_of_extreme(n->kind == NODE_ARGMIN, terms, count);
    case NODE_ANY: return count_true(terms, count) > 0;
    case NODE_ALL: return count_true(terms, count) == count;
    default: return sum_or_mean(n, terms, factors, count);
    }
}
