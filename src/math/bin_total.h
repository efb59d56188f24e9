/* Adds a scatter's slot to its bin's old value, and rounds. */
#ifndef MATH_BIN_TOTAL_H
#define MATH_BIN_TOTAL_H

#include "math/bins.h"

/* A slot's words are `pitch` apart, but the first two may lie elsewhere. */
typedef struct {
    const int64_t *all, *front;
    int64_t pitch, front_pitch;
} word_places;

INLINE word_places side_by_side(const int64_t *words) {
    word_places found = {words, words, 1, 1};
    return found;
}

INLINE int64_t word_in(word_places words, int plane) {
    return plane < 2 ? words.front[plane * words.front_pitch] : words.all[plane * words.pitch];
}

typedef enum { SLOT_EMPTY, SLOT_USUAL, SLOT_RARE } slot_kind;

/* An empty slot's bin stays as it is. A usual one has no infinities, and digits in two planes. */
INLINE slot_kind kind_of_slot(const window *w, word_places words) {
    int64_t any = 0, rare = 0;
    ROLLED for (int plane = 0; plane < w->planes; plane++) {
        any |= word_in(words, plane);
        rare |= plane >= smaller(2, w->digits) && plane < w->digits + MINUS_ZEROS
                    ? word_in(words, plane)
                    : 0;
    }
    return rare ? SLOT_RARE : any ? SLOT_USUAL : SLOT_EMPTY;
}

INLINE scalar integer_bin_total(fold_form form, const window *w, word_places words, scalar old,
                                unsigned *faults) {
    partial sum = partial_empty();
    ROLLED for (int plane = 0; plane < w->digits; plane++) {
        sum.low = (sum.low << w->digit_bits) + (uint128)(int128)word_in(words, plane);
    }
    sum.low += form.result == OF_UINT64 ? (uint128)(uint64_t)old.integer
               : form.result == OF_BOOL ? old.integer != 0
                                        : (uint128)(int128)old.integer;
    return finish_integer(form, sum, faults);
}

/* Sums the words' halves, which doubles hold, as a reduction's first tier would. Says whether that
 * was sure. A slot with infinities or zeros to count is not tried. */
INLINE bool total_in_doubles(of_type type, const window *w, word_places words, double old,
                             scalar *total) {
    if (!is_finite(old) || !units_suit_doubles(w))
        return false;
    partial sum = partial_empty();
    sum.head = old;
    ROLLED for (int plane = 0; plane < w->planes; plane++) {
        int64_t word = word_in(words, plane), low = (uint32_t)word;
        if (!word)
            continue;
        if (plane >= w->digits)
            return false;
        double unit = power_of_two(unit_of(w, plane));
        sum = add_to_head(add_to_head(sum, (double)(word - low) * unit), (double)low * unit);
    }
    return finish_floats(make_form(FOLD_SUM, OF_FLOAT64, false, 3, type), sum, 0, total);
}

/* Takes any slot of a float bin, with limbs only if nothing less decides it. */
INLINE scalar rare_bin_total(fold_form form, const window *w, word_places words,
                             uint64_t old_bits) {
    form.terms = form.terms == OF_FLOAT32 && form.result != OF_FLOAT64 ? OF_FLOAT32 : OF_FLOAT64;
    unsigned no_faults = 0;
    scalar old =
        float_to_float(form.result, form.terms, scalar_of_bits(form.result, old_bits), &no_faults);
    scalar total;
    if (total_in_doubles(form.result, w, words, widened(form.terms, old), &total))
        return total;
    int64_t sum[EXACT_LIMBS(OF_FLOAT64, false)];
    ROLLED for (int k = 0; k < exact_limbs(form); k++) {
        sum[k] = 0;
    }
    unsigned flags = exact_add(form, sum, old, old);
    ROLLED for (int plane = 0; plane < w->planes; plane++) {
        int64_t amount = word_in(words, plane);
        int count = plane - w->digits;
        if (amount && count < 0)
            exact_add_scaled(form, sum, amount, unit_of(w, plane));
        if (amount && count != MINUS_ZEROS)
            flags |= count == PLUS_INFINITIES    ? SAW_PLUS_INFINITY
                     : count == MINUS_INFINITIES ? SAW_MINUS_INFINITY
                                                 : SAW_OTHER_THAN_MINUS_ZERO;
    }
    return exact_round(form, sum, flags, 0);
}

/* Nearly always, a usual slot and the old value fit 128 bits together. Says whether that did. */
INLINE bool total_in_128_bits(of_type type, const window *w, word_places words, uint64_t old_bits,
                              scalar *total) {
    of_type wide = type == OF_FLOAT64 ? OF_FLOAT64 : OF_FLOAT32;
    scalar bin = scalar_of_bits(type, old_bits);
    unpacked old = unpack(wide, is_half(type) ? float32_scalar(widen_half(type, bin)) : bin);
    int shift = old.significand ? old.exponent - unit_of(w, 1) : 0;
    if (old.special || shift < 0 || shift > 126 - precision_of(wide))
        return false;
    uint128 sum = ((uint128)(int128)word_in(words, 0) << w->digit_bits) +
                  (uint128)(int128)(w->digits > 1 ? word_in(words, 1) : 0);
    uint128 flip = -(uint128)old.negative;
    sum += (((uint128)old.significand << shift) ^ flip) - flip;
    flip = (uint128)((int128)sum >> 127);
    *total = sum ? round_binary(type, flip != 0, (sum ^ flip) - flip, false, unit_of(w, 1))
                 : scalar_of_bits(type, 0);
    return sum || old_bits != sign_bit(type);
}

/* Gives the total of a slot that is not empty, or else says that it takes rare_bin_total. Callers
 * keep that out of line. */
INLINE bool usual_bin_total(fold_form form, slot_kind kind, const window *w, word_places words,
                            uint64_t old_bits, scalar *total, unsigned *faults) {
    if (is_float(form.result))
        return kind != SLOT_RARE && total_in_128_bits(form.result, w, words, old_bits, total);
    *total = integer_bin_total(form, w, words, scalar_of_bits(form.result, old_bits), faults);
    return true;
}

#endif
