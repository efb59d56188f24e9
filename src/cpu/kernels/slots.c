/* A scatter's work on each term; see math/bins.h. */
#include "cpu/kernels/set.h"
#include "cpu/kernels/vector.h"

enum { RUN = 256 };

INLINE bool survey_rows(of_type type, survey *found, const terms *t, int64_t limit) {
    survey own = *found;
    uint64_t outside = 0;
    for (int64_t row = 0; row < t->rows; row++) {
        const char *values = t->a.data + row * t->a.pitch * size_of(type);
        const uint64_t *rows = (const uint64_t *)t->b.data + row * t->b.pitch;
        for (int i = 0, count = t->count; i < count; i++) {
            survey_value(type, &own, load(type, values, i));
            outside |= rows[i] | (limit - 1 - rows[i]);
        }
    }
    *found = own;
    return !(outside >> 63);
}

bool OURS(survey_terms)(of_type type, survey *found, const terms *t, int64_t limit) {
    return type == OF_FLOAT32   ? survey_rows(OF_FLOAT32, found, t, limit)
           : type == OF_FLOAT64 ? survey_rows(OF_FLOAT64, found, t, limit)
                                : survey_rows(OF_INT64, found, t, limit);
}

INLINE void add_digits(of_type type, const window *w, scalar value, int64_t *slot) {
    for (digits d = digits_of(type, w, value); d.rest;) {
        int plane;
        int64_t amount = next_digit(w, &d, &plane);
        if (amount && (unsigned)plane < (unsigned)w->digits)
            slot[plane] += amount;
    }
}

INLINE void add_singly(of_type type, window w, slotted run, int64_t *all) {
    for (int i = 0; i < run.count; i++) {
        scalar value = load(type, run.values, i);
        int64_t *slot = all + run.slots[i] * w.planes;
        add_digits(type, &w, value, slot);
        for (unsigned counts = counts_of(type, &w, value); counts; counts &= counts - 1)
            slot[w.digits + __builtin_ctz(counts)]++;
    }
}

/* Vectors cut each value into digits for two planes, and one addition puts both in the slot. With
 * one plane, the second is zero and goes to the next slot. */
INLINE void add_in_pairs(of_type type, const window *w, slotted run, int64_t *all) {
    words pairs[2][RUN / LANES];
    alignas(LINE_BYTES) double rests[RUN];
    doubles first = spread(rounder_for(w, 0)), second = spread(rounder_for(w, 1)), left = {};
    for (int at = 0, size = size_of(type); at < run.count; at += LANES) {
        const char *from = (const char *)run.values + at * size;
        doubles x = run.count - at < LANES ? load_first(size, from, run.count - at)
                    : size == 4            ? load_floats(from)
                                           : load_doubles(from);
        doubles high = x + first, below = x - (high - first), low = below + second;
        doubles rest = *(doubles *)&rests[at] = below - (low - second);
        left = (doubles)((words)left | (words)rest);
        for (int odd = 0; odd < 2; odd++)
            pairs[odd][at / LANES] =
                interleave(8, (words)high - (words)first, (words)low - (words)second, odd);
    }
    int64_t planes = w->planes;
#pragma GCC unroll 4
    for (int i = 0; i < run.count; i++) {
        int64_t *slot = all + run.slots[i] * planes;
        piece sum = load_piece(slot) + ((const piece *)pairs[i & 1])[i >> 1];
        memcpy(slot, &sum, sizeof sum);
    }
    uint64_t any = 0;
    for (int lane = 0; lane < LANES; lane++)
        any |= bits_of_double(left[lane]) << 1;
    for (int i = 0; any && i < run.count; i++)
        if (rests[i])
            add_digits(OF_FLOAT64, w, float64_scalar(rests[i]), all + run.slots[i] * planes);
}

INLINE void add_floats(of_type type, const window *w, slotted run, int64_t *all) {
    if (!suits_rounders(w)) {
        add_singly(type, *w, run, all);
        return;
    }
    for (int done = 0; done < run.count; done += RUN) {
        slotted part = {(const char *)run.values + done * size_of(type), run.slots + done,
                        (int)smaller(RUN, run.count - done)};
        add_in_pairs(type, w, part, all);
    }
}

void OURS(add_to_slots)(of_type type, const window *w, slotted run, int64_t *all) {
    if (type == OF_FLOAT32)
        add_floats(OF_FLOAT32, w, run, all);
    else if (type == OF_FLOAT64)
        add_floats(OF_FLOAT64, w, run, all);
    else if (w->planes > 1)
        add_singly(OF_INT64, *w, run, all);
    else
        for (int i = 0; i < run.count; i++)
            all[run.slots[i]] += ((const int64_t *)run.values)[i];
}
