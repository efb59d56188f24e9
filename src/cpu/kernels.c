#include "cpu/kernels.h"

#include "core/type.h"
#include "math/elementary.h"
#include "math/exact.h"

INLINE unsigned convert_tile(of_type from, of_type to, void *out, const void *a, int count) {
    unsigned faults = 0;
    for (int i = 0; i < count && from != to; i++)
        store(to, out, i, convert(from, to, load(from, a, i), &faults));
    return faults;
}

INLINE unsigned convert_from(of_type from, of_type to, void *out, const void *a, int count) {
#define TO(upper, lower)                                                                           \
    case OF_##upper: return convert_tile(from, OF_##upper, out, a, count);
    switch (to) {
        ALL_TYPES(TO)
    default: return 0;
    }
}

static unsigned convert_any(of_type from, of_type to, void *out, const void *a, int count) {
#define FROM(upper, lower)                                                                         \
    case OF_##upper: return convert_from(OF_##upper, to, out, a, count);
    switch (from) {
        ALL_TYPES(FROM)
    default: return 0;
    }
}

#define OPERANDS_1(type) load(type, in[0], i)
#define OPERANDS_2(type) OPERANDS_1(type), load(type, in[1], i)
#define OPERANDS_3(type) OPERANDS_2(type), load(type, in[2], i)
#define COMPUTE(name, function, spelling, arity, typing, ...)                                      \
    case OPERATION_##name:                                                                         \
        for (int i = 0; i < count && has_kernel(TYPING_##typing, type); i++)                       \
            store(TYPING_##typing == TYPING_TEST ? OF_BOOL : type, out, i,                         \
                  function(type, OPERANDS_##arity(type), &faults));                                \
        break;

/* Choices go by size alone. */
INLINE bool has_kernel(typing rule, of_type type) {
    if (is_float(type))
        return rule != TYPING_CHOICE && rule != TYPING_BITS;
    return rule != TYPING_CHOICE && rule != TYPING_QUOTIENT && rule != TYPING_REAL;
}

INLINE unsigned compute_tile(operation what, of_type type, void *restrict out,
                             const void *const *in, int count) {
    unsigned faults = 0;
    switch (what) {
        ELEMENT_OPERATIONS(COMPUTE)
        COMPUTE(STANDARDISE_NAN, standardise_nan, "", 1, REAL, )
    default: break;
    }
    return faults;
}

INLINE void choose_sized(int size, void *restrict out, const void *const *in, int count) {
    for (int i = 0; i < count; i++) {
        uint64_t a = load_bits(size, in[1], i), b = load_bits(size, in[2], i);
        store_bits(size, out, i, load_bits(1, in[0], i) ? a : b);
    }
}

#define FOR_SIZE(size, function, ...)                                                              \
    switch (size) {                                                                                \
    case 1: function(1, __VA_ARGS__); break;                                                       \
    case 2: function(2, __VA_ARGS__); break;                                                       \
    case 4: function(4, __VA_ARGS__); break;                                                       \
    default: function(8, __VA_ARGS__);                                                             \
    }

static unsigned apply_instruction(const instruction *i, of_type from, void *out,
                                  const void *const *in, int count) {
    if (i->operation == OPERATION_CONVERT)
        return convert_any(from, i->type, out, in[0], count);
    if (i->operation == OPERATION_CHOOSE) {
        FOR_SIZE(size_of(i->type), choose_sized, out, in, count)
        return 0;
    }
    switch (from) {
    case OF_FLOAT32: return compute_tile(i->operation, OF_FLOAT32, out, in, count);
    case OF_FLOAT64: return compute_tile(i->operation, OF_FLOAT64, out, in, count);
    default: return compute_tile(i->operation, OF_INT64, out, in, count);
    }
}

INLINE void fill_sized(int size, void *out, uint64_t first, int64_t increase, int count) {
    for (int i = 0; i < count; i++)
        store_bits(size, out, i, first + i * increase);
}

static void fill_tile(int size, void *out, uint64_t first, int64_t increase, int count) {
    FOR_SIZE(size, fill_sized, out, first, increase, count);
}

INLINE void copy_sized(int size, void *to, int64_t to_stride, const void *from, int64_t from_stride,
                       int count) {
    for (int i = 0; i < count; i++)
        store_bits(size, to, i * to_stride, load_bits(size, from, i * from_stride));
}

static void copy_strided(int size, void *to, int64_t to_stride, const void *from,
                         int64_t from_stride, int count) {
    if (to_stride == 1 && from_stride == 1) {
        memmove(to, from, (size_t)count * size);
        return;
    }
    FOR_SIZE(size, copy_sized, to, to_stride, from, from_stride, count)
}

/* Vectors have no carries, but a tile's halves cannot overflow. The sign bit is flipped to make
 * each term 2^63 larger, and so unsigned. */
INLINE void add_integers(fold_form form, partial_tile *sums, const uint64_t *terms, int count) {
    uint64_t wrapped = 0, high = 0;
    for (int i = 0; i < count; i++) {
        wrapped += terms[i];
        high += (terms[i] ^ sign_bit(OF_INT64)) >> 32;
    }
    uint128 coarse = ((uint128)high << 32) - ((uint128)count << 63);
    partial sum = partial_load(form, *sums->words, TILE);
    partial_store(form, *sums->words, TILE,
                  add_integer(sum, coarse + (wrapped - (uint64_t)coarse), 0));
}

INLINE void add_in_form(fold_form form, partial_tile *restrict sums, int width, const void *a,
                        const void *b, int count) {
    if (form.kind == FOLD_SUM && form.terms == OF_INT64 && !form.products && count > width) {
        add_integers(form, sums, a, count);
        return;
    }
    for (int first = 0; first < count; first += width) {
        int lanes = (int)smaller(width, count - first);
        for (int lane = 0; lane < lanes; lane++) {
            uint64_t *words = &sums->words[0][lane];
            partial sum = partial_add(
                form, partial_load(form, words, TILE), load(form.terms, a, first + lane),
                load(HAS_POSITIONS(form.kind) ? OF_INT64 : form.terms, b, first + lane));
            partial_store(form, words, TILE, sum);
        }
    }
}

/* X(kind, terms, products, words). Means and norms add as sums do. */
#define SUM_FORMS(X, terms, words) X(SUM, terms, false, words) X(SUM, terms, true, words)
#define POSITION_FORMS(X, terms, words)                                                            \
    X(ARGMIN, terms, false, words) X(ARGMAX, terms, false, words)
#define EXTREME_FORMS(X, terms)                                                                    \
    X(MIN, terms, false, 1) X(MAX, terms, false, 1) POSITION_FORMS(X, terms, 2)
#define ALL_FORMS(X)                                                                               \
    SUM_FORMS(X, FLOAT32, 2)                                                                       \
    SUM_FORMS(X, FLOAT32, 3)                                                                       \
    SUM_FORMS(X, FLOAT64, 3)                                                                       \
    SUM_FORMS(X, INT64, 1)                                                                         \
    SUM_FORMS(X, INT64, 2)                                                                         \
    X(SUM, INT64, true, 3)                                                                         \
    EXTREME_FORMS(X, FLOAT32)                                                                      \
    EXTREME_FORMS(X, FLOAT64)                                                                      \
    EXTREME_FORMS(X, INT32)                                                                        \
    EXTREME_FORMS(X, INT64)                                                                        \
    POSITION_FORMS(X, FLOAT32, 1)                                                                  \
    POSITION_FORMS(X, INT32, 1)

static void add_terms(fold_form form, partial_tile *sums, int width, const void *a, const void *b,
                      int count) {
#define KEY(kind, terms, products, words) ((((kind) * 16 + (terms)) * 2 + (products)) * 4 + (words))
#define ADD(kind, terms, products, words)                                                          \
    case KEY(FOLD_##kind, OF_##terms, products, words):                                            \
        add_in_form((fold_form){FOLD_##kind, OF_##terms, products, words, OF_##terms}, sums,       \
                    width, a, b, count);                                                           \
        break;
    switch (
        KEY(IS_EXTREME(form.kind) ? form.kind : FOLD_SUM, form.terms, form.products, form.words)) {
        ALL_FORMS(ADD)
    default: break;
    }
}

INLINE unsigned add_exactly_in(of_type terms, bool products, int64_t *sum, const void *a,
                               const void *b, int count) {
    fold_form form = {FOLD_SUM, terms, products, 3, terms};
    unsigned flags = 0;
    for (int i = 0; i < count; i++)
        flags |= exact_add(form, sum, load(terms, a, i), load(terms, b, i));
    return flags;
}

static unsigned add_terms_exactly(fold_form form, int64_t *sum, const void *a, const void *b,
                                  int count) {
    if (form.terms == OF_FLOAT32)
        return form.products ? add_exactly_in(OF_FLOAT32, true, sum, a, b, count)
                             : add_exactly_in(OF_FLOAT32, false, sum, a, b, count);
    return form.products ? add_exactly_in(OF_FLOAT64, true, sum, a, b, count)
                         : add_exactly_in(OF_FLOAT64, false, sum, a, b, count);
}

#ifndef KERNEL_SET
#define KERNEL_SET portable_kernels
#endif
const kernel_set KERNEL_SET = {apply_instruction, fill_tile, copy_strided, add_terms,
                               add_terms_exactly};
