/* Integer sums, which are exact. */
#include "cpu/kernels/lanes.h"
#include "cpu/kernels/set.h"

INLINE partial add_signed(partial sum, int128 term) {
    return add_integer(sum, term, (uint64_t)(term >> 127));
}

INLINE int64_t factor_at(of_type type, const void *factors, int i) {
    int64_t x = load(type, factors, i).integer;
    return type == OF_BOOL ? x != 0 : x;
}

/* Vectors have no carries, but the halves of a run's terms cannot overflow. The sign bit is flipped
 * to make each term 2^63 larger, and so unsigned. Short terms need no halves. */
INLINE int128 sum_terms(of_type type, bool products, const void *a, const void *b, int count) {
    int bytes = size_of(type) * (1 + products);
    lane low = {};
    uint64_t high = 0;
    for (int i = 0; i < count; i++) {
        int64_t term = factor_at(type, a, i) * (products ? factor_at(type, b, i) : 1);
        low = lane_sum(low, lane_of(term));
        high += (term ^ sign_bit(OF_INT64)) >> 32;
    }
    if (bytes < 8)
        return lane_value(2 * bytes > 4 ? 8 : 4, low);
    uint128 coarse = ((uint128)high << 32) - ((uint128)count << 63);
    return (int128)(coarse + ((uint64_t)low.in64 - (uint64_t)coarse));
}

/* So few terms of 16 bits cannot overflow 32. */
enum { MOST_TERMS = 1 << 15 };

INLINE int128 sum_run(of_type type, bool products, const void *a, const void *b, int count) {
    switch (type) {
    case OF_BOOL: return sum_terms(OF_BOOL, products, a, b, count);
    case OF_INT8: return sum_terms(OF_INT8, products, a, b, count);
    case OF_INT16: return sum_terms(OF_INT16, products, a, b, count);
    case OF_INT32: return sum_terms(OF_INT32, products, a, b, count);
    case OF_UINT8: return sum_terms(OF_UINT8, products, a, b, count);
    case OF_UINT16: return sum_terms(OF_UINT16, products, a, b, count);
    case OF_UINT32: return sum_terms(OF_UINT32, products, a, b, count);
    default: return sum_terms(OF_INT64, products, a, b, count);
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

/* Most int64s are far smaller than they might be, and then a block's sum takes only one word. */
static partial add_products(partial sum, const int64_t *a, const int64_t *b, int count) {
    enum { BLOCK = 256 };
    int done = 0;
    for (int length; done < count; done += length) {
        length = (int)smaller(BLOCK, count - done);
        uint64_t own = 0, sizes[2] = {};
        for (int i = done; i < done + length; i++) {
            own += (uint64_t)a[i] * b[i];
            sizes[0] |= a[i] ^ a[i] >> 63;
            sizes[1] |= b[i] ^ b[i] >> 63;
        }
        if (widest((int64_t *)sizes, 1) + widest((int64_t *)sizes + 1, 1) >= leading_zeros(BLOCK))
            break;
        sum = add_signed(sum, (int64_t)own);
    }
    return add_long_products(sum, a + done, b + done, count - done);
}

static void along(const fold_form *given, const terms *t, uint64_t *sums) {
    const fold_form form = {FOLD_SUM, OF_INT64, given->products, given->words, OF_INT64};
    for (int64_t row = 0, size = size_of(t->type); row < t->rows; row++) {
        const char *a = t->a.data + row * t->a.pitch * size,
                   *b = t->b.data + row * t->b.pitch * size;
        partial sum = partial_load(form, sums + row, SUMS_PITCH);
        for (int64_t done = 0; done < t->count; done += MOST_TERMS) {
            const void *x = a + done * size, *y = b + done * size;
            int count = (int)smaller(MOST_TERMS, t->count - done);
            sum = form.words == 3 ? add_products(sum, x, y, count)
                  : form.products ? add_signed(sum, sum_run(t->type, true, x, y, count))
                                  : add_signed(sum, sum_run(t->type, false, x, x, count));
        }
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

INLINE int widest_in(grid g, int count, int rows) {
    int bits = 0;
    for (int64_t row = 0; row < rows; row++)
        bits = (int)larger(bits, widest((const int64_t *)g.data + row * g.pitch, count));
    return bits;
}

/* As in add_products, a patch's sums usually take only one word. */
static void add_long_across(const terms *t, uint64_t *sums) {
    alignas(LINE_BYTES) uint64_t own[GROUP];
    memset(own, 0, t->count * sizeof *own);
    add_across(1, true, *t, own);
    if (widest_in(t->a, t->count, t->rows) + widest_in(t->b, t->count, t->rows) >=
        leading_zeros(t->rows)) {
        add_across(3, true, *t, sums);
        return;
    }
    INDEPENDENT for (int i = 0; i < t->count; i++) {
        uint64_t sign = -(own[i] >> 63), low = sums[i] + own[i], carry = sign + (low < own[i]);
        uint64_t middle = sums[i + SUMS_PITCH] + carry;
        sums[i + 2 * SUMS_PITCH] += (middle < carry) - (carry >> 63);
        sums[i + SUMS_PITCH] = middle;
        sums[i] = low;
    }
}

static void across(const fold_form *form, const terms *t, uint64_t *sums) {
    if (form->words == 3)
        add_long_across(t, sums);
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
