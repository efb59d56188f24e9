/* Integer sums and extremes. */
#include "cpu/kernels/set.h"

INLINE partial sum_at(fold_form form, const uint64_t *sums, int i) {
    return partial_load(form, sums + i, SUMS_PITCH);
}

INLINE partial add_term(fold_form form, partial sum, const char *a, const char *b, int i) {
    return partial_add_exactly(form, sum, load(form.terms, a, i),
                               load(HAS_POSITIONS(form.kind) ? OF_INT64 : form.terms, b, i));
}

/* Vectors have no carries, but the halves of a run's terms cannot overflow. The sign bit is flipped
 * to make each term 2^63 larger, and so unsigned. */
INLINE partial add_integers(fold_form form, partial sum, const uint64_t *a, const uint64_t *b,
                            int count) {
    uint64_t wrapped = 0, high = 0;
    for (int i = 0; i < count; i++) {
        uint64_t term = form.products ? a[i] * b[i] : a[i];
        wrapped += term;
        high += (term ^ sign_bit(OF_INT64)) >> 32;
    }
    uint128 coarse = ((uint128)high << 32) - ((uint128)count << 63);
    return add_integer(sum, form.words == 1 ? wrapped : coarse + (wrapped - (uint64_t)coarse), 0);
}

/* Finds the run's extreme, and only if that has a chance, its first position. */
INLINE partial add_extremes(fold_form form, partial sum, const char *a, const int64_t *positions,
                            int count) {
    uint64_t best = 0;
    uint32_t short_best = 0;
    for (int i = 0; i < count; i++) {
        uint64_t key = order_key(form, load(form.terms, a, i));
        if (size_of(form.terms) == 8)
            best = key > best ? key : best;
        else
            short_best = (uint32_t)key > short_best ? (uint32_t)key : short_best;
    }
    best |= short_best;
    int64_t first = 0;
    if (HAS_POSITIONS(form.kind) && standing_at(form, best, 0) > sum.low) {
        first = INT64_MAX;
        for (int i = 0; i < count; i++) {
            bool is_best = order_key(form, load(form.terms, a, i)) == best;
            first = smaller(first, positions[i] | (is_best ? 0 : INT64_MAX));
        }
    }
    sum.low = higher_standing(form, sum.low, standing_at(form, best, first));
    return sum;
}

INLINE partial add_row(fold_form form, partial sum, const void *a, const void *b, int count) {
    if (IS_EXTREME(form.kind))
        return add_extremes(form, sum, a, b, count);
    if (form.words < 3)
        return add_integers(form, sum, a, b, count);
    for (int i = 0; i < count; i++)
        sum = add_term(form, sum, a, b, i);
    return sum;
}

/* Vectors have no 128-bit integers, so this takes a sum's two words apart. */
INLINE void add_to_pair(fold_form form, uint64_t *sum, const char *a, const char *b, int i) {
    if (IS_EXTREME(form.kind)) {
        uint64_t high = order_key(form, load(form.terms, a, i)), low = ~load_bits(8, b, i);
        bool wins = (high > sum[SUMS_PITCH]) | ((high == sum[SUMS_PITCH]) & (low > sum[0]));
        sum[0] = wins ? low : sum[0];
        sum[SUMS_PITCH] = wins ? high : sum[SUMS_PITCH];
    } else {
        uint64_t low = load_bits(8, a, i) * (form.products ? load_bits(8, b, i) : 1);
        sum[0] += low;
        sum[SUMS_PITCH] += (sum[0] < low) - (low >> 63);
    }
}

INLINE void fold_rows(fold_form form, bool across, terms t, uint64_t *restrict sums) {
    for (int row = 0; row < t.rows; row++) {
        if (!across)
            partial_store(form, sums + row, SUMS_PITCH,
                          add_row(form, sum_at(form, sums, row), t.a.data, t.b.data, t.count));
        INDEPENDENT for (int i = 0; i < (across ? t.count : 0); i++) {
            if (form.words == 2)
                add_to_pair(form, sums + i, t.a.data, t.b.data, i);
            else
                partial_store(form, sums + i, SUMS_PITCH,
                              add_term(form, sum_at(form, sums, i), t.a.data, t.b.data, i));
        }
        t.a.data += t.a.pitch * size_of(form.terms);
        t.b.data += t.b.pitch * (HAS_POSITIONS(form.kind) ? 8 : size_of(form.terms));
    }
}

/* X(kind, terms, products, words). Means add as sums do. */
#define POSITION_FORMS(X, terms, words)                                                            \
    X(ARGMIN, terms, false, words) X(ARGMAX, terms, false, words)
#define EXTREME_FORMS(X, terms)                                                                    \
    X(MIN, terms, false, 1) X(MAX, terms, false, 1) POSITION_FORMS(X, terms, 2)
#define ALL_FORMS(X)                                                                               \
    X(SUM, INT64, false, 1)                                                                        \
    X(SUM, INT64, false, 2)                                                                        \
    X(SUM, INT64, true, 1)                                                                         \
    X(SUM, INT64, true, 2)                                                                         \
    X(SUM, INT64, true, 3)                                                                         \
    EXTREME_FORMS(X, FLOAT32)                                                                      \
    EXTREME_FORMS(X, FLOAT64)                                                                      \
    EXTREME_FORMS(X, INT32)                                                                        \
    EXTREME_FORMS(X, INT64)                                                                        \
    POSITION_FORMS(X, FLOAT32, 1)                                                                  \
    POSITION_FORMS(X, INT32, 1)

#define KERNEL(way, across, kind, type, products, words)                                           \
    static void way##_##kind##_##type##_##products##words(const terms *t, uint64_t *sums) {        \
        fold_rows((fold_form){FOLD_##kind, OF_##type, products, words, OF_##type}, across, *t,     \
                  sums);                                                                           \
    }
#define KERNELS(...) KERNEL(along, false, __VA_ARGS__) KERNEL(across, true, __VA_ARGS__)
ALL_FORMS(KERNELS)

fold_kernel *OURS(find_other_fold)(const fold_form *form, bool across) {
#define KEY(kind, type, products, words) ((((kind) * 16 + (type)) * 2 + (products)) * 4 + (words))
#define CASE(kind, type, products, words)                                                          \
    case KEY(FOLD_##kind, OF_##type, products, words):                                             \
        return across ? across_##kind##_##type##_##products##words                                 \
                      : along_##kind##_##type##_##products##words;
    fold_kind kind = IS_EXTREME(form->kind) ? form->kind : FOLD_SUM;
    switch (KEY(kind, form->terms, form->products, form->words)) {
        ALL_FORMS(CASE)
    default: return nullptr;
    }
}
