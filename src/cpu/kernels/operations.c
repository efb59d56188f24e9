/* The elementwise operations: src/math's arithmetic in loops that the compiler vectorises. */
#include "cpu/kernels/lanes.h"
#include "cpu/kernels/set.h"
#include "math/elementary.h"

/* Choices go by size alone. */
INLINE bool has_kernel(typing rule, of_type type) {
    if (is_float(type))
        return rule != TYPING_CHOICE && rule != TYPING_BITS;
    return rule != TYPING_CHOICE && rule != TYPING_QUOTIENT && rule != TYPING_REAL;
}

#define KERNEL_PARAMETERS                                                                          \
    void *out, const void *a, UNUSED const void *b, UNUSED const void *c, int count
#define EACH_ELEMENT INDEPENDENT for (int i = 0; i < count; i++)

/* ---- Where the general form has a branch, a run with only usual values takes a short one ---- */

INLINE bool has_huge_angle(of_type type, const void *a, int count) {
    lane found = {};
    for (int i = 0; i < count; i++) {
        scalar x = load(type, a, i);
        found = with_bits(found, type == OF_FLOAT32 ? is_huge_angle32(x.float32)
                                                    : is_huge_angle64(x.float64));
    }
    return lane_value(size_of(type), found);
}

INLINE bool take_sinusoids(of_type type, bool is_cosine, void *out, const void *a, int count) {
    if (has_huge_angle(type, a, count))
        return false;
    EACH_ELEMENT {
        scalar x = load(type, a, i);
        store(type, out, i,
              type == OF_FLOAT32 ? float32_scalar(sinusoid32(x.float32, is_cosine, false))
                                 : float64_scalar(sinusoid64(x.float64, is_cosine, false)));
    }
    return true;
}

INLINE bool take_products(int64_t *out, const int64_t *a, const int64_t *b, int count) {
    uint64_t beyond = 0; /* int32, whose products vectors have an instruction for */
    for (int i = 0; i < count; i++)
        beyond |= ((uint64_t)a[i] + (1U << 31)) | ((uint64_t)b[i] + (1U << 31));
    if (!(beyond >> 32)) {
        EACH_ELEMENT {
            out[i] = (int64_t)(int32_t)a[i] * (int32_t)b[i];
        }
        return true;
    }
    if (widest(a, count) + widest(b, count) > 62)
        return false;
    EACH_ELEMENT {
        out[i] = a[i] * b[i];
    }
    return true;
}

/* A quotient of such integers is too far from any whole number but itself to be rounded to one. */
INLINE bool take_quotients(bool rests, int64_t *out, const int64_t *a, const int64_t *b,
                           int count) {
    uint64_t zeros = 0;
    for (int i = 0; i < count; i++)
        zeros |= !b[i];
    if (zeros || widest(a, count) > 30 || widest(b, count) > 30)
        return false;
    EACH_ELEMENT {
        int32_t x = (int32_t)a[i], y = (int32_t)b[i], quotient = (int32_t)floor((double)x / y);
        out[i] = rests ? x - (int64_t)quotient * y : quotient;
    }
    return true;
}

/* While a quotient's whole part is exact, rounding can only make it one too large. Either way, what
 * it leaves over is a multiple of b's last place and less than b, so the fused operation is exact.
 */
INLINE scalar short_rest(of_type type, scalar a, scalar b) {
    unsigned none = 0;
    scalar x = absolute(type, a, &none), y = absolute(type, b, &none), zero = {};
    scalar whole = round_down(type, divide(type, x, y, &none), &none);
    scalar rest = fused_multiply_add(type, negate(type, whole, &none), y, x, &none);
    rest = COMPARE(type, rest, <, zero) ? add(type, rest, y, &none) : rest;
    return (scalar){0, copysignf(rest.float32, a.float32), copysign(rest.float64, a.float64)};
}

INLINE bool take_float_quotients(of_type type, bool rests, void *out, const void *a, const void *b,
                                 int count) {
    lane unusual = {};
    for (int i = 0; i < count; i++) {
        scalar x = load(type, a, i), y = load(type, b, i);
        bool is_usual =
            type == OF_FLOAT32
                ? (fabsf(x.float32) < fabsf(y.float32) * 0x1p23F) & (fabsf(y.float32) < INFINITY)
                : (fabs(x.float64) < fabs(y.float64) * 0x1p52) & (fabs(y.float64) < INFINITY);
        unusual = with_bits(unusual, !is_usual);
    }
    if (lane_value(size_of(type), unusual))
        return false;
    EACH_ELEMENT {
        unsigned none = 0;
        scalar x = load(type, a, i), y = load(type, b, i), rest = short_rest(type, x, y);
        store(type, out, i,
              rests ? modulo_of_rest(type, rest, y, &none)
                    : quotient_of_rest(type, x, rest, y, &none));
    }
    return true;
}

INLINE bool takes_usual(operation what, of_type type, KERNEL_PARAMETERS) {
    if (is_float(type) && (what == OPERATION_SIN || what == OPERATION_COS))
        return take_sinusoids(type, what == OPERATION_COS, out, a, count);
    if (what == OPERATION_FLOOR_DIVIDE || what == OPERATION_MODULO)
        return is_float(type)
                   ? take_float_quotients(type, what == OPERATION_MODULO, out, a, b, count)
                   : take_quotients(what == OPERATION_MODULO, out, a, b, count);
    return what == OPERATION_MULTIPLY && type == OF_INT64 && take_products(out, a, b, count);
}

/* ---- The kernels ---- */

#define OPERANDS_1(type) load(type, a, i)
#define OPERANDS_2(type) OPERANDS_1(type), load(type, b, i)
#define OPERANDS_3(type) OPERANDS_2(type), load(type, c, i)
#define LOOP(length, type, standard, name, function, arity, typing)                                \
    if (!takes_usual(name, type, out, a, b, c, length)) {                                          \
        INDEPENDENT for (int i = 0; i < (length); i++) {                                           \
            unsigned own = 0;                                                                      \
            scalar x = function(type, OPERANDS_##arity(type), &own);                               \
            store((typing) == TYPING_TEST ? OF_BOOL : (type), out, i,                              \
                  (standard) ? standardise_nan(type, x, &own) : x);                                \
            faults |= own;                                                                         \
        }                                                                                          \
    }

/* The briefest operations wait for memory, so they go by blocks and prefetch. */
#define KERNEL(symbol, type, standard, name, function, arity, typing, cost)                        \
    static unsigned symbol(KERNEL_PARAMETERS) {                                                    \
        const int block = BLOCK_BYTES / size_of(type);                                             \
        uint64_t faults = 0;                                                                       \
        if (!has_kernel(typing, type))                                                             \
            return 0;                                                                              \
        for (; (cost) <= 4 && (arity) < 3 && count >= block; count -= block) {                     \
            prefetch_block(a);                                                                     \
            if ((arity) > 1)                                                                       \
                prefetch_block(b);                                                                 \
            if ((standard) || ((type) == OF_INT64 && (typing) != TYPING_TEST))                     \
                prefetch_block(out);                                                               \
            LOOP(block, type, standard, name, function, arity, typing)                             \
            out = (char *)out + ((typing) == TYPING_TEST ? block : BLOCK_BYTES);                   \
            a = (const char *)a + BLOCK_BYTES;                                                     \
            b = (arity) > 1 ? (const char *)b + BLOCK_BYTES : b;                                   \
        }                                                                                          \
        LOOP(count, type, standard, name, function, arity, typing)                                 \
        return (unsigned)faults;                                                                   \
    }

#define IN_EACH_TYPE(name, function, spelling, arity, typing, growth, cost)                        \
    KERNEL(function##_int64, OF_INT64, false, OPERATION_##name, function, arity, TYPING_##typing,  \
           cost)                                                                                   \
    IN_FLOATS(function, false, OPERATION_##name, function, arity, TYPING_##typing, cost)
#define IN_FLOATS(symbol, ...)                                                                     \
    KERNEL(symbol##_in32, OF_FLOAT32, __VA_ARGS__) KERNEL(symbol##_in64, OF_FLOAT64, __VA_ARGS__)
#define ALL_OPERATIONS(X)                                                                          \
    ELEMENT_OPERATIONS(X) X(STANDARDISE_NAN, standardise_nan, "", 1, REAL, NOT, 2)
ALL_OPERATIONS(IN_EACH_TYPE)

/* Some are so brief that a pass of its own for the NaNs would show. */
#define IS_BRIEF(typing, cost) ((cost) <= 8 && (typing) < TYPING_BITS)
#define STANDARDISING(name, function, spelling, arity, typing, growth, cost)                       \
    IN_FLOATS(standard_##function, true, OPERATION_##name, function, arity, TYPING_##typing, cost)
ELEMENT_OPERATIONS(STANDARDISING)

#define CHOICE(bits)                                                                               \
    static unsigned choose_##bits(KERNEL_PARAMETERS) {                                             \
        EACH_ELEMENT {                                                                             \
            uint##bits##_t x = load_bits((bits) / 8, b, i), y = load_bits((bits) / 8, c, i);       \
            store_bits((bits) / 8, out, i, load_bits(1, a, i) ? x : y);                            \
        }                                                                                          \
        return 0;                                                                                  \
    }
CHOICE(8)
CHOICE(16)
CHOICE(32)
CHOICE(64)

element_kernel *OURS(find_operation)(operation what, of_type type, bool standard) {
#define PLAIN_ROW(name, function, ...)                                                             \
    [OPERATION_##name] = {function##_int64, function##_in32, function##_in64},
#define STANDARD_ROW(name, function, spelling, arity, typing, growth, cost)                        \
    [OPERATION_##name] = {nullptr,                                                                 \
                          IS_BRIEF(TYPING_##typing, cost) ? standard_##function##_in32 : nullptr,  \
                          IS_BRIEF(TYPING_##typing, cost) ? standard_##function##_in64 : nullptr},
    static element_kernel *const table[2][OPERATION_CONVERT][3] = {
        {ALL_OPERATIONS(PLAIN_ROW)}, {ELEMENT_OPERATIONS(STANDARD_ROW)}};
    static element_kernel *const choices[] = {
        [1] = choose_8, [2] = choose_16, [4] = choose_32, [8] = choose_64};
    if (what == OPERATION_CHOOSE && !standard)
        return choices[size_of(type)];
    return table[standard][what][type == OF_FLOAT32 ? 1 : type == OF_FLOAT64 ? 2 : 0];
}
