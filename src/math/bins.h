/* The exact sums of a scatter-add, in as little memory as the values' range allows.
 *
 * A first pass surveys the values. That fixes a window of planes: plane k counts units of
 * 2^(top - (k + 1) digit_bits), and the last reaches every value's last bit. Each bin has a slot,
 * which is an int64 in each plane. A value adds at most 2^(digit_bits + 1) to each, and a bin gets
 * so few that none can overflow. So the additions need no carries, and can be atomic. If the slots
 * do not all fit the memory, they take turns, in rounds. */
#ifndef MATH_BINS_H
#define MATH_BINS_H

#include "math/bins_layout.h"
#include "math/exact.h"

#define MOST_DIGIT_BITS 50
#define MOST_PLANES 530       /* for 2^57 values of every size */
#define SPARE_WORDS (1 << 24) /* that any scatter may take, however few its bins */

/* All are zero at first, and are merged by their maximum; flags and faults by their union. */
typedef struct {
    uint64_t largest;      /* magnitude, as a finite value's bits */
    uint64_t not_smallest; /* the same, negated, but for zeros */
    uint64_t not_position; /* the complement of that of an index outside the bins */
    unsigned flags, faults;
} survey;

/* The survey, the table and the words lie one after another. */
#define SURVEY_BYTES 128

INLINE int64_t scatter_bytes(const bins_layout *b) {
    return SURVEY_BYTES + 8 * (b->entries + b->words);
}

enum { HAS_SPECIAL_VALUES = 1, HAS_ODD_BINS = 2 };

/* After the planes of digits come those that count such values, as far as the survey calls for
 * them. A NaN counts as both infinities. */
enum { PLUS_INFINITIES, MINUS_INFINITIES, MINUS_ZEROS, OTHER_VALUES, ALL_COUNTS };

typedef struct {
    int top, digit_bits;
    int digits, planes;
    int64_t round_slots;
} window;

/* ---- Surveying ---- */

/* Of a float, its bits without the sign. */
INLINE uint64_t magnitude_of(of_type type, scalar term) {
    if (is_float(type))
        return bits_of_scalar(type, term) & (sign_bit(type) - 1);
    return term.integer < 0 ? -(uint64_t)term.integer : (uint64_t)term.integer;
}

INLINE uint64_t higher(uint64_t a, uint64_t b) {
    return a > b ? a : b;
}

/* float32 has its own case, to keep to 32-bit instructions. */
INLINE void survey_value(of_type type, survey *s, scalar term) {
    uint64_t magnitude = magnitude_of(type, term);
    bool special = is_float(type) && magnitude >= infinity_bits(type);
    s->flags |= special ? HAS_SPECIAL_VALUES : 0;
    magnitude = special ? 0 : magnitude;
    if (type == OF_FLOAT32) {
        uint32_t own = (uint32_t)magnitude, largest = (uint32_t)s->largest,
                 other = (uint32_t)s->not_smallest;
        s->largest = own > largest ? own : largest;
        s->not_smallest = -own > other ? -own : other;
    } else {
        s->largest = higher(s->largest, magnitude);
        s->not_smallest = higher(s->not_smallest, -magnitude);
    }
}

/* Even values that add up to nothing change a bin that is -0, or a NaN that is not the standard. */
INLINE unsigned survey_bin(of_type type, uint64_t bits) {
    bool odd = bits == sign_bit(type) ||
               (((bits & (sign_bit(type) - 1)) > infinity_bits(type)) && bits != nan_bits(type));
    return is_float(type) && odd ? HAS_ODD_BINS : 0;
}

INLINE uint64_t faults_of(const survey *s) {
    return s->not_position ? ~s->not_position << POSITION_SHIFT | FAULT_INDEX : s->faults;
}

INLINE window window_for(fold_form form, survey s, const bins_layout *b) {
    window w = {s.largest ? 64 - leading_zeros(s.largest) : 0, b->digit_bits, 1, 0, 0};
    int bottom = 0;
    if (is_float(form.terms) && s.largest) {
        w.top = unpack(form.terms, scalar_of_bits(form.terms, s.largest)).exponent +
                precision_of(form.terms);
        bottom = unpack(form.terms, scalar_of_bits(form.terms, -s.not_smallest)).exponent;
    }
    w.digits = (int)larger((w.top - bottom + w.digit_bits - 1) / w.digit_bits, 1);
    w.top = is_float(form.terms) ? w.top : w.digits * w.digit_bits;
    w.planes = w.digits + (s.flags & HAS_ODD_BINS ? ALL_COUNTS : s.flags ? MINUS_ZEROS : 0);
    w.round_slots = smaller(b->words / w.planes, b->slots);
    return w;
}

INLINE int most_planes(fold_form form, int digit_bits) {
    int range = form.terms == OF_FLOAT64 ? 1024 + 1074 : form.terms == OF_FLOAT32 ? 128 + 149 : 64;
    return (range + digit_bits - 1) / digit_bits + (is_float(form.result) ? ALL_COUNTS : 0);
}

/* ---- The table ---- */

/* An entry holds its row plus 1. A row's search starts here, and goes on to the next ones. */
INLINE int64_t first_entry(const bins_layout *b, int64_t row) {
    uint64_t mixed = (uint64_t)row * 0x9e3779b97f4a7c15;
    mixed = (mixed ^ mixed >> 32) * 0xbf58476d1ce4e5b9;
    return (int64_t)((uint128)mixed * (uint64_t)b->entries >> 64);
}

INLINE int64_t next_entry(const bins_layout *b, int64_t entry) {
    return entry + 1 < b->entries ? entry + 1 : 0;
}

#ifdef __CUDACC__
#define fill_vacancy(entry, key) (int64_t)atomicCAS((unsigned long long *)(entry), 0ULL, key)
#else
#define fill_vacancy(entry, key) __sync_val_compare_and_swap(entry, 0, key)
#endif

INLINE void enter_row(const bins_layout *b, int64_t *table, int64_t row) {
    for (int64_t entry = first_entry(b, row);; entry = next_entry(b, entry)) {
        int64_t holder = fill_vacancy(&table[entry], row + 1);
        if (!holder || holder == row + 1)
            return;
    }
}

/* It ends at a vacancy too, in case the caller has changed the index meanwhile. */
INLINE int64_t entry_of(const bins_layout *b, const int64_t *table, int64_t row) {
    int64_t entry = first_entry(b, row);
    while (table[entry] && table[entry] != row + 1)
        entry = next_entry(b, entry);
    return entry;
}

/* ---- Adding ---- */

INLINE int unit_of(const window *w, int plane) {
    return w->top - (plane + 1) * w->digit_bits;
}

INLINE double power_of_two(int exponent) {
    return double_of_bits((uint64_t)(exponent + 1023) << 52);
}

/* Whether doubles can hold each plane's unit, and sums of the words. */
INLINE bool units_suit_doubles(const window *w) {
    return unit_of(w, 0) <= 950 && unit_of(w, w->digits - 1) >= -1022;
}

/* 1.5 * 2^52 of a plane's units. Adding it rounds a value to whole units, and leaves their number
 * in its last bits. So a few additions give a float's digits for the first two planes, and a rest
 * that is seldom more than zero. */
INLINE double rounder_for(const window *w, int plane) {
    return double_of_bits((uint64_t)(unit_of(w, plane) + 52 + 1023) << 52 | (uint64_t)1 << 51);
}

/* Whether floats can be cut up that way, or integers need not be. */
INLINE bool is_quick(of_type type, const window *w) {
    return is_float(type) ? w->planes == w->digits && unit_of(w, 0) <= 960 && unit_of(w, 1) >= -1070
                          : w->planes == 1;
}

/* What is left to add of a value, from its last bits up. */
typedef struct {
    uint64_t rest;
    int plane, shift;
    bool negative;
} digits;

/* An infinity or NaN has none. */
INLINE digits digits_of(of_type type, const window *w, scalar term) {
    digits d = {magnitude_of(type, term), w->digits - 1, 0, term.integer < 0};
    if (is_float(type)) {
        unpacked x = unpack(type, term);
        int below = unit_of(w, 0) - x.exponent;
        d.rest = x.special ? 0 : x.significand;
        d.plane = below > 0 && d.rest
                      ? (int)((unsigned)(below + w->digit_bits - 1) / (unsigned)w->digit_bits)
                      : 0;
        d.shift = x.exponent - unit_of(w, d.plane);
        d.negative = x.negative;
    }
    return d;
}

/* Gives the amount for *plane, which need not exist if that is zero. */
INLINE int64_t next_digit(const window *w, digits *d, int *plane) {
    int64_t digit = (int64_t)(d->rest << d->shift & (((uint64_t)1 << w->digit_bits) - 1));
    d->rest >>= w->digit_bits - d->shift;
    d->shift = 0;
    *plane = d->plane--;
    return d->negative ? -digit : digit;
}

/* A bit for each of the window's counts that a value adds 1 to. */
INLINE unsigned counts_of(of_type type, const window *w, scalar term) {
    unsigned counts = 1U << OTHER_VALUES;
    if (is_float(type)) {
        uint64_t bits = bits_of_scalar(type, term), magnitude = magnitude_of(type, term);
        counts = bits == sign_bit(type)            ? 1U << MINUS_ZEROS
                 : magnitude > infinity_bits(type) ? 1U << PLUS_INFINITIES | 1U << MINUS_INFINITIES
                 : magnitude == infinity_bits(type)
                     ? 1U << (bits == magnitude ? PLUS_INFINITIES : MINUS_INFINITIES)
                     : counts;
    }
    return counts & ((1U << (w->planes - w->digits)) - 1);
}

#endif
