/* The first tier of a scan along a row.
 *
 * Each float of a block is cut in three: a coarse part, a fine part and a rest. Adding and then
 * subtracting a large constant rounds to a multiple of that constant's last place. The constants
 * are so large that all sums of the coarse parts are exact, and so are those of the fine ones. A
 * prefix is then coarse + fine, give or take the rests' magnitudes. Ordinary data leaves no rests.
 */
#include <stdckdint.h>

#include "cpu/kernels/lanes.h"
#include "cpu/kernels/set.h"
#include "cpu/kernels/vector.h"

enum { BLOCK = 256 };

typedef struct {
    doubles large, small; /* the constants */
    doubles coarse, fine; /* the sums so far, in every lane */
    doubles rests, slack; /* each lane's sum of the rests, and of their magnitudes */
} splitter;

typedef struct {
    alignas(LINE_BYTES) double coarse[BLOCK], fine[BLOCK];
    double doubt; /* how far a prefix can be from its two parts */
} split_prefixes;

/* Gives each lane's prefix, and adds all the lanes to the sum. */
INLINE doubles scan_lanes(doubles *sum, doubles x) {
    doubles prefixes = x;
    for (int distance = 1; distance < LANES; distance *= 2) {
        doubles other = swap_lanes(x, distance);
        prefixes += (doubles)((words)other & (words)((LANE_NUMBERS & distance) != 0));
        x += other;
    }
    prefixes += *sum;
    *sum += x;
    return prefixes;
}

INLINE void split_and_scan(splitter *s, doubles x, double *coarse, double *fine) {
    doubles high = (x + s->large) - s->large, low = x - high, middle = (low + s->small) - s->small;
    s->rests += low - middle;
    s->slack += magnitudes(low - middle);
    high = scan_lanes(&s->coarse, high);
    middle = scan_lanes(&s->fine, middle);
    memcpy(coarse, &high, sizeof high);
    memcpy(fine, &middle, sizeof middle);
}

INLINE double sum_lanes(doubles x) {
    doubles sum = {};
    scan_lanes(&sum, x);
    return sum[0];
}

INLINE double largest_magnitude(of_type type, const void *values, int count) {
    lane largest = {};
    for (int i = 0; i < count; i++)
        largest = at_least(largest, (int64_t)magnitude_of(type, load(type, values, i)));
    return widened(type, scalar_of_bits(type, lane_value(size_of(type), largest)));
}

/* Says whether the values were finite, and not near to overflowing. */
INLINE bool split_block(of_type type, const char *values, int count, partial *sum,
                        split_prefixes *parts) {
    if (!is_finite(sum->head))
        return false;
    double width = add_up(sum->tail.upper, -sum->tail.lower);
    double reach =
        fabs(sum->head) + fabs(sum->tail.upper) + count * largest_magnitude(type, values, count);
    if (!(reach + width < HEAD_LIMIT))
        return false;
    /* This is over 3 * reach. The fine parts add up to less than 2^8 of its last places. */
    double large =
        6 * double_of_bits(larger((int64_t)bits_of_double(reach ? reach : 1) >> 52, 1) << 52);
    splitter s = {.large = spread(large), .small = spread(large * 0x1p-42)};
    split_and_scan(&s, (doubles){sum->head, sum->tail.upper}, parts->coarse, parts->fine);
    for (int at = 0, size = size_of(type); at < count; at += LANES)
        split_and_scan(&s, load_some(size, values + at * size, count - at), parts->coarse + at,
                       parts->fine + at);
    /* The rests were rounded fewer than 2^9 times. */
    double rests = sum_lanes(s.rests), slack = sum_lanes(s.slack), doubt = slack * 0x1p-42;
    sum->head = s.coarse[0] + s.fine[0];
    sum->tail = enclose_point(addition_error(s.coarse[0], s.fine[0], sum->head));
    /* With room for the rounding of a fine part plus this. */
    parts->doubt = slack || width ? 2 * (slack + width) + s.small[0] * 0x1p-52 : 0;
    if (!parts->doubt)
        return true;
    sum->tail = enclose_sum(
        sum->tail, enclose_sum(enclose_point(rests), (enclosure){add_down(-doubt, -width), doubt}));
    return true;
}

INLINE uint64_t rounded_bits(of_type type, double coarse, double fine) {
    return bits_of_scalar(
        type, round_double(type, type == OF_FLOAT64 ? coarse + fine : add_to_odd(coarse, fine)));
}

INLINE unsigned round_block(of_type type, const split_prefixes *parts, int count, void *prefixes) {
    const double doubt = parts->doubt;
    if (!doubt) {
        INDEPENDENT for (int i = 0; i < count; i++) {
            store_bits(size_of(type), prefixes, i,
                       rounded_bits(type, parts->coarse[i], parts->fine[i]));
        }
        return 0;
    }
    uint64_t differences = 0;
    INDEPENDENT for (int i = 0; i < count; i++) {
        uint64_t lower = rounded_bits(type, parts->coarse[i], parts->fine[i] - doubt);
        uint64_t upper = rounded_bits(type, parts->coarse[i], parts->fine[i] + doubt);
        store_bits(size_of(type), prefixes, i, lower == upper ? upper : unsure_bits(type));
        differences |= lower ^ upper;
    }
    return differences ? FAULT_UNSURE : 0;
}

OUT_OF_LINE unsigned round_any_block(of_type type, const split_prefixes *parts, int count,
                                     void *prefixes) {
    switch (type) {
    case OF_FLOAT64: return round_block(OF_FLOAT64, parts, count, prefixes);
    case OF_FLOAT32: return round_block(OF_FLOAT32, parts, count, prefixes);
    default:
        return round_block(type == OF_FLOAT16 ? OF_FLOAT16 : OF_BFLOAT16, parts, count, prefixes);
    }
}

INLINE int count_finite(of_type type, const char *values, int count) {
    int finite = 0;
    while (finite < count && is_finite(widened(type, load(type, values, finite))))
        finite++;
    return finite;
}

/* From the first infinity or NaN on, nothing else counts. Says how many prefixes are the same. */
INLINE int scan_special(of_type type, of_type result, const char *values, int count, double *head,
                        void *prefixes) {
    double first = widened(type, load(type, values, 0));
    *head += is_finite(first) ? 0 : first;
    if (!isnan(*head))
        count = 1 + count_finite(type, values + size_of(type), count - 1);
    uint64_t bits = isnan(*head) ? nan_bits(result)
                                 : infinity_bits(result) | (*head < 0 ? sign_bit(result) : 0);
    OURS(fill)(size_of(result), prefixes, bits, 0, count);
    return count;
}

/* No sum of parts is -0, so the prefixes that are come first, by themselves. */
INLINE unsigned scan_floats(of_type type, of_type result, const char *values, int count,
                            uint64_t *held, char *prefixes) {
    const fold_form form = {FOLD_SUM, type, false, 3, result};
    partial sum = partial_load(form, held, SUMS_PITCH);
    int done = 0;
    if (bits_of_double(sum.head) == sign_bit(OF_FLOAT64) && !sum.tail.lower && !sum.tail.upper)
        for (; done < count && load_bits(size_of(type), values, done) == sign_bit(type); done++)
            store_bits(size_of(result), prefixes, done, sign_bit(result));
    unsigned faults = 0;
    split_prefixes parts;
    for (int length, end = count; done < count; done += length) {
        length = (int)smaller((done < end ? end : count) - done, BLOCK);
        for (int byte = 0; byte < length * size_of(type); byte += LINE_BYTES)
            __builtin_prefetch(values + (done + 2 * BLOCK) * size_of(type) + byte);
        char *next = prefixes + done * size_of(result);
        const char *from = values + done * size_of(type);
        if (split_block(type, from, length, &sum, &parts)) {
            faults |= round_any_block(result, &parts, length, next);
            continue;
        }
        int finite = is_finite(sum.head) ? count_finite(type, from, length) : 0;
        if (!finite) {
            length = scan_special(type, result, from, count - done, &sum.head, next);
        } else if (finite < length) { /* those make a block of their own */
            end = done + finite;
            length = 0;
        } else {
            sum.tail.upper = NAN;
            OURS(fill)(size_of(result), next, unsure_bits(result), 0, length);
            faults |= FAULT_UNSURE;
        }
    }
    partial_store(form, held, SUMS_PITCH, sum);
    return faults;
}

/* A prefix that leaves int64 is a fault, and then those after it do not matter. */
static unsigned scan_words(const int64_t *values, int count, uint64_t *held, int64_t *prefixes) {
    int64_t sum = (int64_t)*held;
    bool overflows = false;
#pragma GCC unroll 4
    for (int i = 0; i < count; i++) {
        overflows |= ckd_add(&sum, sum, values[i]);
        prefixes[i] = sum;
    }
    held[0] = sum;
    held[SUMS_PITCH] = sum >> 63;
    return overflows ? FAULT_RANGE : 0;
}

static unsigned scan_pairs(of_type result, const int64_t *values, int count, uint64_t *held,
                           void *prefixes) {
    const fold_form form = {FOLD_SUM, OF_INT64, false, 2, result};
    partial sum = partial_load(form, held, SUMS_PITCH);
    unsigned faults = 0;
    for (int i = 0; i < count; i++) {
        sum = partial_add_exactly(form, sum, integer_scalar(values[i]), integer_scalar(0));
        store(form.result, prefixes, i, finish_integer(form, sum, &faults));
    }
    partial_store(form, held, SUMS_PITCH, sum);
    return faults;
}

static unsigned scan_float32(const fold_form *form, const void *values, int count, uint64_t *sum,
                             void *prefixes) {
    return scan_floats(OF_FLOAT32, form->result, values, count, sum, prefixes);
}

static unsigned scan_float64(const fold_form *form, const void *values, int count, uint64_t *sum,
                             void *prefixes) {
    return scan_floats(OF_FLOAT64, form->result, values, count, sum, prefixes);
}

/* Sums that surely fit int64 are converted afterwards, in vectors. */
static unsigned scan_int64(const fold_form *form, const void *values, int count, uint64_t *sum,
                           void *prefixes) {
    if (form->result == OF_INT64)
        return scan_words(values, count, sum, prefixes);
    if (form->words > 1)
        return scan_pairs(form->result, values, count, sum, prefixes);
    int64_t whole[GROUP];
    scan_words(values, count, sum, whole);
    return OURS(find_conversion)(OF_INT64, form->result)(prefixes, whole, whole, whole, count);
}

scan_kernel *OURS(find_scan)(const fold_form *form) {
    return form->terms == OF_FLOAT32   ? scan_float32
           : form->terms == OF_FLOAT64 ? scan_float64
                                       : scan_int64;
}
