#include "cpu/kernels.h"

#include "core/type.h"
#include "math/exact.h"

INLINE unsigned convert_tile(of_type from, of_type to, void *out, const void *a, int count) {
    unsigned faults = 0;
    for (int i = 0; i < count; i++)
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

INLINE unsigned compute_tile(operation what, of_type type, void *out, const void *a, const void *b,
                             int count) {
    unsigned faults = 0;
#define BINARY(name, function, ...)                                                                \
    case OPERATION_##name:                                                                         \
        for (int i = 0; i < count; i++)                                                            \
            store(type, out, i, function(type, load(type, a, i), load(type, b, i), &faults));      \
        break;
    switch (what) {
        BINARY_OPERATIONS(BINARY)
    default:
        for (int i = 0; i < count; i++)
            store(type, out, i, standardise_nan(type, load(type, a, i)));
    }
    return faults;
}

unsigned apply_instruction(const instruction *i, of_type from, void *out, const void *a,
                           const void *b, int count) {
    if (i->operation == OPERATION_ZERO) {
        memset(out, 0, (size_t)count * size_of(i->type));
        return 0;
    }
    if (i->operation == OPERATION_CONVERT)
        return convert_any(from, i->type, out, a, count);
    switch (i->type) {
    case OF_FLOAT32: return compute_tile(i->operation, OF_FLOAT32, out, a, b, count);
    case OF_FLOAT64: return compute_tile(i->operation, OF_FLOAT64, out, a, b, count);
    default: return compute_tile(i->operation, OF_INT64, out, a, b, count);
    }
}

INLINE void copy_sized(int size, void *to, int64_t to_stride, const void *from, int64_t from_stride,
                       int count) {
    for (int i = 0; i < count; i++)
        store_bits(size, to, i * to_stride, load_bits(size, from, i * from_stride));
}

void copy_strided(int size, void *to, int64_t to_stride, const void *from, int64_t from_stride,
                  int count) {
    if (to_stride == 1 && from_stride == 1) {
        memmove(to, from, (size_t)count * size);
        return;
    }
    switch (size) {
    case 1: copy_sized(1, to, to_stride, from, from_stride, count); break;
    case 2: copy_sized(2, to, to_stride, from, from_stride, count); break;
    case 4: copy_sized(4, to, to_stride, from, from_stride, count); break;
    default: copy_sized(8, to, to_stride, from, from_stride, count);
    }
}

INLINE void add_in_form(sum_form form, partial_tile *restrict sums, int width, const void *a,
                        const void *b, int count) {
    for (int first = 0; first < count; first += width) {
        int lanes = (int)smaller(width, count - first);
        for (int lane = 0; lane < lanes; lane++) {
            uint64_t *words = &sums->words[0][lane];
            partial sum =
                partial_add(form, partial_load(form, words, TILE),
                            load(form.terms, a, first + lane), load(form.terms, b, first + lane));
            partial_store(form, words, TILE, sum);
        }
    }
}

/* X(terms, products, words) */
#define ALL_FORMS(X)                                                                               \
    X(OF_FLOAT32, false, 2)                                                                        \
    X(OF_FLOAT32, true, 2)                                                                         \
    X(OF_FLOAT32, false, 3)                                                                        \
    X(OF_FLOAT32, true, 3)                                                                         \
    X(OF_FLOAT64, false, 3)                                                                        \
    X(OF_FLOAT64, true, 3)                                                                         \
    X(OF_INT64, false, 1)                                                                          \
    X(OF_INT64, true, 1)                                                                           \
    X(OF_INT64, false, 2)                                                                          \
    X(OF_INT64, true, 2)                                                                           \
    X(OF_INT64, true, 3)

void add_terms(sum_form form, partial_tile *sums, int width, const void *a, const void *b,
               int count) {
#define ADD(type, has_products, word_count)                                                        \
    if (form.terms == (type) && form.products == (has_products) && form.words == (word_count))     \
        add_in_form((sum_form){type, has_products, word_count, type}, sums, width, a, b, count);
    ALL_FORMS(ADD)
}

INLINE unsigned add_exactly_in(of_type terms, bool products, int64_t *sum, const void *a,
                               const void *b, int count) {
    sum_form form = {terms, products, 3, terms};
    unsigned flags = 0;
    for (int i = 0; i < count; i++)
        flags |= exact_add(form, sum, load(terms, a, i), load(terms, b, i));
    return flags;
}

unsigned add_terms_exactly(sum_form form, int64_t *sum, const void *a, const void *b, int count) {
    if (form.terms == OF_FLOAT32)
        return form.products ? add_exactly_in(OF_FLOAT32, true, sum, a, b, count)
                             : add_exactly_in(OF_FLOAT32, false, sum, a, b, count);
    return form.products ? add_exactly_in(OF_FLOAT64, true, sum, a, b, count)
                         : add_exactly_in(OF_FLOAT64, false, sum, a, b, count);
}
