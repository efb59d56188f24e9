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
    int first = (BINS_BASE - exact_base(sum->form)) / 32;
    int64_t next = 0, after = 0; /* what earlier bins owe the two limbs that follow theirs */
    for (int k = 0; k < BINS + 2 && sum->binned; k++) {
        int64_t own = next;
        next = after;
        after = 0;
        for (int table = 0; table < BIN_TABLES && k < BINS; table++) {
            own += sum->bins[k][table][0];
            next += (uint32_t)sum->bins[k][table][1];
            after += sum->bins[k][table][1] >> 32;
        }
        sum->limbs[first + k] += own;
    }
    memset(sum->bins, 0, sum->binned ? sizeof sum->bins : 0);
    for (int k = exact_limbs(sum->form) - 1; k >= 0; k--)
        sum->limbs[k] = exact_carried(sum->form, sum->limbs, k);
    sum->waiting = 0;
}

static void make_room(exact_sum *sum, int count) {
    if (sum->waiting + count > MOST_WAITING)
        OURS(settle)(sum);
    sum->waiting += count;
}

/* A vector of doubles, cut up. Lane i's halves are piece i / 2 of pairs[i % 2]. */
typedef struct {
    words pairs[2];
    unsigned_words places; /* of their bins, in bytes */
} cut_terms;

INLINE cut_terms cut_up(unsigned_words bits, unsigned_words field) {
    unsigned_words normal = field - 1 - (unsigned_words)(field == 0);
    unsigned_words significand = (bits & INT64_MAX) - (normal << 52);
    unsigned_words position = normal + (lowest_exponent(OF_FLOAT64) - BINS_BASE),
                   shift = position % 32;
    words sign = (words)((words)bits < 0);
    words low = ((words)(significand << shift & UINT32_MAX) ^ sign) - sign;
    words high = ((words)(significand >> (32 - shift)) ^ sign) - sign;
    return (cut_terms){{interleave(8, low, high, false), interleave(8, low, high, true)},
                       position / 32 * (BIN_TABLES * PIECE_BYTES)};
}

/* Adds nothing and gives false if any is infinite or NaN. Zeros fill the last vectors. */
static bool add_to_bins(exact_sum *sum, const double *values, int count, bool are_terms) {
    enum { TURN = LINE_BYTES / 8 };
    cut_terms cuts[RUN / LANES];
    unsigned_words fields = {}, others = {};
    int padded = (int)divide_up(count, TURN) * TURN;
    for (int i = 0; i < padded; i += LANES) {
        int lanes = (int)larger(count - i, 0);
        unsigned_words bits = (unsigned_words)load_some(8, values + i, lanes);
        cuts[i / LANES] = cut_up(bits, bits << 1 >> 53);
        fields |= (bits << 1 >> 53) + 1;
        others |= (bits ^ sign_bit(OF_FLOAT64)) &
                  (lanes < LANES ? (unsigned_words)(LANE_NUMBERS < lanes) : ~(unsigned_words){});
    }
    uint64_t any_field = 0, any_other = 0;
    for (int lane = 0; lane < LANES; lane++) {
        any_field |= fields[lane];
        any_other |= others[lane];
    }
    if (any_field & 2048)
        return false;
    make_room(sum, padded);
    sum->flags |= are_terms && any_other ? SAW_OTHER_THAN_MINUS_ZERO : 0;
    for (int first = 0; first < padded; first += TURN) {
        __builtin_prefetch(values + first + RUN);
        for (int i = 0; i < TURN; i++) {
            const cut_terms *c = &cuts[first / LANES + i / LANES];
            piece *bin = (piece *)((char *)sum->bins + ((const uint64_t *)&c->places)[i % LANES]);
            bin[i % BIN_TABLES] += ((const piece *)&c->pairs[i % 2])[i % LANES / 2];
        }
    }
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
