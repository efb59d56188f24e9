/* Integer sums, which are exact. */
#include "cpu/kernels/lanes.h"
#include "cpu/kernels/set.h"

INLINE partial add_signed(partial sum, int128 term) {
    return add_integer(sum, term, (uint64_t)(term >> 127));
}

/* Vectors have no carries, but the halves of a run's terms cannot overflow. The sign bit is flipped
 * to make each term 2^63 larger, and so unsigned. */
INLINE int128 sum_words(bool products, const uint64_t *a, const uint64_t *b, int count) {
    uint64_t low = 0, high = 0;
    for (int i = 0; i < count; i++) {
        uint64_t term = products ? a[i] * b[i] : a[i];
        low += term;
        high += (term ^ sign_bit(OF_INT64)) >> 32;
    }
    uint128 coarse = ((uint128)high << 32) - ((uint128)count << 63);
    return (int128)(coarse + (low - (uint64_t)coarse));
}

/* So few terms of 8 or 16 bits cannot overflow 32. */
INLINE int64_t sum_narrow(of_type type, const char *a, int count) {
    enum { BLOCK = 1 << 15 };
    int64_t sum = 0;
    for (int done = 0; done < count; done += BLOCK, a += BLOCK * size_of(type)) {
        lane own = {};
        for (int i = 0, length = (int)smaller(BLOCK, count - done); i < length; i++) {
            int64_t term = load(type, a, i).integer;
            own = lane_sum(own, lane_of(type == OF_BOOL ? term != 0 : term));
        }
        sum += lane_value(size_of(type) < 4 ? 4 : 8, own);
    }
    return sum;
}

INLINE int128 sum_run(of_type type, const void *a, int count) {
    switch (type) {
    case OF_BOOL: return sum_narrow(OF_BOOL, a, count);
    case OF_INT8: return sum_narrow(OF_INT8, a, count);
    case OF_INT16: return sum_narrow(OF_INT16, a, count);
    case OF_INT32: return sum_narrow(OF_INT32, a, count);
    case OF_UINT8: return sum_narrow(OF_UINT8, a, count);
    case OF_UINT16: return sum_narrow(OF_UINT16, a, count);
    case OF_UINT32: return sum_narrow(OF_UINT32, a, count);
    default: return sum_words(false, a, a, count);
    }
}

/* The products' lower and upper words have sums of their own, so that no carry runs far. */
INLINE partial add_long_products(partial sum, const int64_t *a, const int64_t *b, int count) {
    uint128 lower = 0;
    int128 upper = 0;
    for (int i = 0; i < count; i++) {
        int128 product = (int128)a[i] * b[i];
        lower += (uint64_t)product;
        upper += (int64_t)(product >> 64);
    }
    return add_integer(add_integer(sum, lower, 0), (uint128)upper << 64, (uint64_t)(upper >> 64));
}

static void along(const fold_form *given, const terms *t, uint64_t *sums) {
    const fold_form form = {FOLD_SUM, OF_INT64, given->products, given->words, OF_INT64};
    for (int64_t row = 0; row < t->rows; row++) {
        const void *a = t->a.data + row * t->a.pitch * size_of(t->type),
                   *b = t->b.data + row * t->b.pitch * size_of(t->type);
        partial sum = partial_load(form, sums + row, SUMS_PITCH);
        sum = form.words == 3 ? add_long_products(sum, a, b, t->count)
              : form.products ? add_signed(sum, sum_words(true, a, b, t->count))
                              : add_signed(sum, sum_run(t->type, a, t->count));
        partial_store(form, sums + row, SUMS_PITCH, sum);
    }
}

/* Adds so many rows to each column's sum. Vectors have no 128-bit integers, so its words are kept
 * apart. */
INLINE void add_rows(int words, bool products, terms t, int first, int rows,
                     uint64_t *restrict sums) {
    const fold_form form = {FOLD_SUM, OF_INT64, products, words, OF_INT64};
    const int64_t *a = (const int64_t *)t.a.data + first * t.a.pitch,
                  *b = (const int64_t *)t.b.data + first * t.b.pitch;
    INDEPENDENT for (int i = 0; i < t.count; i++) {
        uint64_t low = sums[i], high = words > 1 ? sums[i + SUMS_PITCH] : 0;
        partial sum = partial_load(form, sums + i, SUMS_PITCH);
        for (int row = 0; row < rows; row++) {
            int64_t x = a[i + row * t.a.pitch], y = products ? b[i + row * t.b.pitch] : 1;
            uint64_t term = (uint64_t)x * y;
            low += term;
            high += (low < term) - (term >> 63);
            sum = add_signed(sum, (int128)x * y);
        }
        if (words == 3)
            partial_store(form, sums + i, SUMS_PITCH, sum);
        if (words == 2)
            sums[i + SUMS_PITCH] = high;
        if (words < 3)
            sums[i] = low;
    }
}

/* Several rows at a time keep more lines on their way from memory. */
INLINE void add_across(int words, bool products, terms t, uint64_t *sums) {
    enum { TURN = 4 };
    int row = 0;
    for (; row + TURN <= t.rows; row += TURN)
        add_rows(words, products, t, row, TURN, sums);
    for (; row < t.rows; row++)
        add_rows(words, products, t, row, 1, sums);
}

static void across(const fold_form *form, const terms *t, uint64_t *sums) {
    if (form->words == 3)
        add_across(3, true, *t, sums);
    else if (form->words == 2 && form->products)
        add_across(2, true, *t, sums);
    else if (form->words == 2)
        add_across(2, false, *t, sums);
    else if (form->products)
        add_across(1, true, *t, sums);
    else
        add_across(1, false, *t, sums);
}

fold_kernel *OURS(find_integer_sum)(const fold_form *, bool is_across) {
    return is_across ? across : along;
}
