/* Merges and finishes partial sums. The usual forms have loops of their own, which vectorise. */
#include "cpu/kernels/lanes.h"
#include "cpu/kernels/set.h"

INLINE void merge_all(fold_form form, uint64_t *restrict sums, const uint64_t *others, int count) {
    for (int i = 0; i < count; i++)
        partial_store(form, sums + i, SUMS_PITCH,
                      partial_merge(form, partial_load(form, sums + i, SUMS_PITCH),
                                    partial_load(form, others + i, SUMS_PITCH)));
}

void OURS(merge)(const fold_form *form, uint64_t *sums, const uint64_t *others, int count) {
    if (!SUMS_FLOATS(*form))
        merge_all(*form, sums, others, count);
    else if (form->words == 2)
        merge_all((fold_form){FOLD_SUM, OF_FLOAT32, .words = 2}, sums, others, count);
    else
        merge_all((fold_form){FOLD_SUM, OF_FLOAT64, .words = 3}, sums, others, count);
}

/* Its NaNs are the standard one. Divisors that `are_short` fit int32, which vectors can convert. */
INLINE unsigned finish_all(fold_form form, bool are_short, const uint64_t *sums,
                           const int64_t *divisors, void *totals, int count) {
    unsigned faults = 0;
    INDEPENDENT for (int i = 0; i < count; i++) {
        scalar total;
        bool sure = partial_finish(form, partial_load(form, sums + i, SUMS_PITCH),
                                   form.kind != FOLD_MEAN ? 0
                                   : are_short            ? (int32_t)divisors[i]
                                                          : divisors[i],
                                   &total, &faults);
        if (form.result == OF_FLOAT32 || form.result == OF_FLOAT64)
            total = standardise_nan(form.result, total, &faults);
        store_bits(size_of(form.result), totals, i,
                   sure ? bits_of_scalar(form.result, total) : unsure_bits(form.result));
        faults |= sure ? 0 : FAULT_UNSURE;
    }
    return faults;
}

/* A head that is not finite is the terms', as if they were float32s; see HEAD_LIMIT. */
static fold_form as_summed(fold_form form) {
    form.terms = SUMS_FLOATS(form) ? OF_FLOAT32 : form.terms;
    return form;
}

OUT_OF_LINE unsigned finish_any(const fold_form *form, const uint64_t *sums,
                                const int64_t *divisors, void *totals, int count) {
    return finish_all(as_summed(*form), false, sums, divisors, totals, count);
}

/* X(kind, terms, words, result) */
#define USUAL_FORMS(X)                                                                             \
    X(SUM, FLOAT32, 2, FLOAT32)                                                                    \
    X(SUM, FLOAT32, 3, FLOAT64)                                                                    \
    X(SUM, FLOAT32, 3, FLOAT32)                                                                    \
    X(SUM, FLOAT32, 3, FLOAT16)                                                                    \
    X(SUM, FLOAT32, 2, FLOAT16)                                                                    \
    X(MEAN, FLOAT32, 2, FLOAT32)                                                                   \
    X(MEAN, FLOAT32, 3, FLOAT64)                                                                   \
    X(NORM, FLOAT32, 3, FLOAT64)                                                                   \
    X(SUM, INT64, 1, INT64)                                                                        \
    X(SUM, INT64, 2, INT64)                                                                        \
    X(ARGMAX, INT64, 1, INT64)                                                                     \
    X(ARGMAX, INT64, 2, INT64)                                                                     \
    EXTREME_FORMS(X, MIN)                                                                          \
    EXTREME_FORMS(X, MAX)
#define EXTREME_FORMS(X, kind)                                                                     \
    X(kind, FLOAT32, 1, FLOAT32)                                                                   \
    X(kind, FLOAT64, 1, FLOAT64)                                                                   \
    X(kind, INT32, 1, INT8)                                                                        \
    X(kind, INT32, 1, INT16)                                                                       \
    X(kind, INT32, 1, INT32)                                                                       \
    X(kind, INT32, 1, INT64)                                                                       \
    X(kind, INT64, 1, INT64)

#define KERNEL(kind, type, words, result)                                                          \
    static unsigned kind##_##type##words##_##result(const fold_form *given, const uint64_t *sums,  \
                                                    const int64_t *divisors, void *totals,         \
                                                    int count) {                                   \
        fold_form form = {FOLD_##kind, OF_##type, false, words, OF_##result};                      \
        if (FOLD_##kind == FOLD_MEAN && widest(divisors, count) > 31)                              \
            return finish_any(given, sums, divisors, totals, count);                               \
        return count == 1 ? finish_all(form, true, sums, divisors, totals, 1)                      \
                          : finish_all(form, true, sums, divisors, totals, count);                 \
    }
USUAL_FORMS(KERNEL)

finish_kernel *OURS(find_finish)(const fold_form *given) {
    fold_form form = as_summed(*given);
    form.kind = form.kind == FOLD_CUMSUM || form.kind == FOLD_SCATTER ? FOLD_SUM : form.kind;
    if (HAS_POSITIONS(form.kind)) /* finishing those takes only the position */
        form = (fold_form){FOLD_ARGMAX, OF_INT64, false, form.words, form.result};
    if (IS_EXTREME(form.kind) && !is_float(form.result)) /* the result fits, so its size decides */
        form.result = OF_INT8 + __builtin_ctz(size_of(form.result));
#define OFFER(its_kind, type, its_words, its_result)                                               \
    if (form.kind == FOLD_##its_kind && form.terms == OF_##type && form.words == (its_words) &&    \
        form.result == OF_##its_result)                                                            \
        return its_kind##_##type##its_words##_##its_result;
    USUAL_FORMS(OFFER)
    return finish_any;
}
