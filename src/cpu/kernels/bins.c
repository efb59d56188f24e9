/* The exact tier for long sums. Vectors cut each double in two at a limb's boundary, and one
 * addition puts both halves in that limb's bin. A product of doubles is two doubles, unless it is
 * extremely large or small. Such products, infinities and NaNs go straight to the limbs. */
#include "cpu/kernels/set.h"
#include "cpu/kernels/vector.h"

enum {
    RUN = 256,
    MOST_WAITING = 1024 * BIN_TABLES, /* an upper half is at most 2^52 */
    BINS_BASE = -1088                 /* the exponent of the first bin's unit */
};

void OURS(settle)(exact_sum *sum) {
    int64_t *first = sum->limbs + (BINS_BASE - exact_base(sum->form)) / 32;
    for (int k = 0; k < BINS && sum->binned; k++) {
        for (int table = 0; table < BIN_TABLES; table++) {
            int64_t *bin = sum->bins[k][table];
            first[k] += bin[0];
            first[k + 1] += (uint32_t)bin[1];
            first[k + 2] += bin[1] >> 32;
            bin[0] = bin[1] = 0;
        }
    }
    for (int k = exact_limbs(sum->form) - 1; k >= 0; k--)
        sum->limbs[k] = exact_carried(sum->form, sum->limbs, k);
    sum->waiting = 0;
}

static void make_room(exact_sum *sum, int count) {
    if (sum->waiting + count > MOST_WAITING)
        OURS(settle)(sum);
    sum->waiting += (int)divide_up(count, BIN_TABLES) * BIN_TABLES;
}

/* Adds nothing and gives false if any is infinite or NaN. */
static bool add_to_bins(exact_sum *sum, const double *values, int count, bool are_terms) {
    alignas(LINE_BYTES) int64_t halves[RUN][2];
    alignas(LINE_BYTES) uint64_t places[RUN];
    uint64_t fields = 0, others = 0;
    for (int i = 0; i < count; i++) {
        uint64_t bits = bits_of_double(values[i]), field = bits << 1 >> 53;
        uint64_t normal = field > 1 ? field - 1 : 0, sign = -(bits >> 63);
        uint64_t significand = (bits & INT64_MAX) - (normal << 52);
        uint64_t position = normal + lowest_exponent(OF_FLOAT64) - BINS_BASE, shift = position % 32;
        halves[i][0] = (int64_t)(((significand << shift & UINT32_MAX) ^ sign) - sign);
        halves[i][1] = (int64_t)((significand >> (32 - shift) ^ sign) - sign);
        places[i] = position / 32 * sizeof *sum->bins;
        fields |= field + 1;
        others |= bits ^ sign_bit(OF_FLOAT64);
    }
    if (fields & 2048)
        return false;
    make_room(sum, count);
    sum->flags |= are_terms && others ? SAW_OTHER_THAN_MINUS_ZERO : 0;
    char *bins = (char *)sum->bins;
    int i = 0;
    for (; i + BIN_TABLES <= count; i += BIN_TABLES)
        for (int table = 0; table < BIN_TABLES; table++)
            ((piece *)(bins + places[i + table]))[table] += *(piece *)halves[i + table];
    for (; i < count; i++)
        ((piece *)(bins + places[i]))[i % BIN_TABLES] += *(piece *)halves[i];
    return true;
}

/* The fused operation gives a product's error exactly unless that underflows, which takes a product
 * under 2^-969. */
static bool add_long_products(exact_sum *sum, const double *a, const double *b, int count) {
    alignas(LINE_BYTES) double products[RUN], errors[RUN];
    uint64_t tiny = 0;
    for (int i = 0; i < count; i++) {
        products[i] = a[i] * b[i];
        errors[i] = fma(a[i], b[i], -products[i]);
        tiny |= (fabs(products[i]) < 0x1p-968) & (a[i] != 0) & (b[i] != 0);
    }
    return !tiny && add_to_bins(sum, products, count, true) &&
           add_to_bins(sum, errors, count, false);
}

INLINE void add_singly(fold_form form, exact_sum *sum, const void *a, const void *b, int count) {
    unsigned flags = 0;
    make_room(sum, count);
    for (int i = 0; i < count; i++)
        flags |= exact_add(form, sum->limbs, load(form.terms, a, i), load(form.terms, b, i));
    sum->flags |= flags;
}

INLINE void add_run(fold_form form, exact_sum *sum, const void *a, const void *b, int count) {
    alignas(LINE_BYTES) double wide[RUN];
    if (sum->binned && form.terms == OF_FLOAT32) {
        for (int i = 0; i < count; i++)
            wide[i] = (double)((const float *)a)[i] * (form.products ? ((const float *)b)[i] : 1);
        if (!add_to_bins(sum, wide, count, true))
            add_singly((fold_form){.terms = OF_FLOAT64}, sum, wide, wide, count);
    } else if (!sum->binned || !(form.products ? add_long_products(sum, a, b, count)
                                               : add_to_bins(sum, a, count, true))) {
        add_singly(form, sum, a, b, count);
    }
}

void OURS(add_exactly)(const fold_form *form, exact_sum *sum, const void *a, const void *b,
                       int count) {
    int size = size_of(form->terms);
    for (int64_t done = 0; done < count && !(sum->flags & SAW_NAN); done += RUN) {
        const char *x = (const char *)a + done * size, *y = (const char *)b + done * size;
        int length = (int)smaller(RUN, count - done);
        if (size == 4 && form->products)
            add_run((fold_form){.terms = OF_FLOAT32, .products = true}, sum, x, y, length);
        else if (size == 4)
            add_run((fold_form){.terms = OF_FLOAT32}, sum, x, y, length);
        else if (form->products)
            add_run((fold_form){.terms = OF_FLOAT64, .products = true}, sum, x, y, length);
        else
            add_run((fold_form){.terms = OF_FLOAT64}, sum, x, y, length);
    }
}
