/* min, max, argmin and argmax. The loops over terms find the highest rank: a signed number as wide
 * as a term, in the order of math/extreme.h's keys. Only the winners become standings. */
#include "cpu/kernels/lanes.h"
#include "cpu/kernels/set.h"

enum { SEARCHED_BYTES = 2048, MOST_ROWS = 128 };

/* Here a signed type stands for the unsigned one too. */
typedef struct {
    of_type type;
    int64_t flip;    /* of a term's bits, so that the wanted end is highest */
    int64_t top;     /* rank that no term can beat */
    uint64_t offset; /* from a rank to its key */
} ranking;

INLINE ranking ranking_for(const fold_form *form, of_type type, of_type given) {
    int64_t least = -(int64_t)WANTS_LEAST(form->kind);
    int64_t bias = is_unsigned(given) && type != OF_BOOL ? (int64_t)sign_bit(type) : 0;
    int64_t top = type == OF_BOOL ? least | 1 : (int64_t)(sign_bit(type) - 1);
    return (ranking){type, least ^ bias, top, sign_bit(form->terms) + (least ? -bias : bias)};
}

INLINE int64_t signed_in(int size, uint64_t bits) {
    return lane_value(size, lane_of((int64_t)bits));
}

INLINE int64_t rank_at(ranking r, const void *a, int64_t i) {
    int size = size_of(r.type);
    uint64_t bits = load_bits(size, a, i);
    if (is_float(r.type)) {
        uint64_t negative =
            size == 4 ? (uint32_t)((int32_t)bits >> 31) : (uint64_t)((int64_t)bits >> 63);
        uint64_t nan = -(uint64_t)is_nan(r.type, scalar_of_bits(r.type, bits)),
                 sign = sign_bit(r.type);
        return signed_in(size, ((bits ^ (negative | sign) ^ r.flip) | nan) ^ sign);
    }
    return signed_in(size, (r.type == OF_BOOL ? bits != 0 : bits) ^ r.flip);
}

/* ---- Along rows ---- */

INLINE int64_t highest_rank(ranking r, const char *a, int count) {
    int size = size_of(r.type);
    lane best = lane_of(-(int64_t)(sign_bit(r.type) - 1) - 1);
    for (int i = 0; i < count; i++)
        best = at_least(best, rank_at(r, a, i));
    return lane_value(size, best);
}

/* The first term that has the rank, or else the last. Short stretches let the terms be counted in
 * lanes of their own size. */
INLINE int find_rank(ranking r, const char *a, int count, int64_t rank, bool last) {
    enum { STRETCH = 128 };
    int size = size_of(r.type), stretches = (int)divide_up(count, STRETCH);
    for (int at = last ? (stretches - 1) * STRETCH : 0;; at += last ? -STRETCH : STRETCH) {
        lane found = lane_of(-1), place = lane_of(last ? 0 : STRETCH - 1),
             pace = lane_of(last ? 1 : -1), wanted = lane_of(rank);
        for (int i = 0, length = (int)smaller(STRETCH, count - at); i < length; i++) {
            bool differs = rank_at(r, a + at * size, i) != lane_value(size, wanted);
            found = at_least(found, lane_value(size, place) | -(int64_t)differs);
            place = lane_sum(place, pace);
        }
        int best = (int)lane_value(size, found);
        if (best >= 0)
            return at + (last ? best : STRETCH - 1 - best);
        if (last ? !at : at + STRETCH >= count) /* another thread has changed the terms */
            return at;
    }
}

/* Goes by blocks in the order of their positions, until none can matter. Only the one that wins is
 * searched. */
INLINE uint128 add_row(const fold_form *form, ranking r, uint128 standing, const char *a, int count,
                       int64_t position, int64_t pace) {
    int size = size_of(r.type), block = SEARCHED_BYTES / size, winner = 0;
    int64_t least = position + smaller(0, (count - 1) * pace), best = INT64_MIN;
    if (standing_at(*form, r.top + r.offset, least) <= standing)
        return standing;
    for (int done = 0; done < count && best != r.top; done += block) {
        int at = pace < 0 ? (count - 1 - done) / block * block : done;
        int64_t rank = highest_rank(r, a + (int64_t)at * size, (int)smaller(block, count - at));
        winner = rank > best || !done ? at : winner;
        best = larger(best, rank);
    }
    if (HAS_POSITIONS(form->kind) && standing_at(*form, best + r.offset, least) > standing)
        least = position +
                pace * (winner + find_rank(r, a + (int64_t)winner * size,
                                           (int)smaller(block, count - winner), best, pace < 0));
    uint128 own = standing_at(*form, best + r.offset, least);
    return own > standing ? own : standing;
}

INLINE void add_along(of_type type, const fold_form *given, terms t, uint64_t *sums) {
    const fold_form form = *given;
    ranking r = ranking_for(&form, type, t.type);
    for (int64_t row = 0; row < t.rows; row++) {
        partial sum = partial_load(form, sums + row, SUMS_PITCH);
        sum.low =
            add_row(&form, r, sum.low, t.a.data + row * t.a.pitch * size_of(type), t.count,
                    (int64_t)t.b.data + row * t.b.pitch, HAS_POSITIONS(form.kind) ? t.b.step : 0);
        partial_store(form, sums + row, SUMS_PITCH, sum);
    }
}

/* ---- Across rows ---- */

/* Each column's highest rank in some rows, and the first row that has it. */
typedef struct {
    alignas(LINE_BYTES) int64_t ranks[GROUP], rows[GROUP];
} winners;

/* Several rows at a time keep more lines on their way from memory. The last may count twice. */
INLINE void find_winners(ranking r, bool has_rows, const terms *t, winners *restrict w) {
    enum { TURN = 4 };
    const int size = size_of(r.type), count = t->count;
    for (int first = 0; first < t->rows; first += TURN) {
        const char *rows[TURN];
        for (int k = 0; k < TURN; k++)
            rows[k] = t->a.data + smaller(first + k, t->rows - 1) * t->a.pitch * size;
        INDEPENDENT for (int i = 0; i < count; i++) {
            lane best = lane_of((int64_t)load_bits(size, w->ranks, i)),
                 row = lane_of(has_rows ? (int64_t)load_bits(size, w->rows, i) : 0);
            for (int k = 0; k < TURN; k++) {
                int64_t rank = rank_at(r, rows[k], i);
                row = chosen(rank > lane_value(size, best), lane_of(first + k), row);
                best = at_least(best, rank);
            }
            store_bits(size, w->ranks, i, lane_value(size, best));
            if (has_rows)
                store_bits(size, w->rows, i, lane_value(size, row));
        }
    }
}

/* Vectors have no 128-bit integers, so this takes a standing's two words apart. */
INLINE void add_standings(int words, bool has_positions, uint64_t offset, terms t, const winners *w,
                          uint64_t *restrict sums) {
    uint64_t position = (uintptr_t)t.b.data;
    for (int i = 0; i < t.count; i++, position += t.b.step) {
        uint64_t key = w->ranks[i] + offset;
        uint64_t low =
            has_positions ? ~(position + (uint64_t)(uint32_t)w->rows[i] * t.b.pitch) : key;
        if (words == 1) {
            low = has_positions ? key << 32 | (uint32_t)low : low;
            sums[i] = low > sums[i] ? low : sums[i];
            continue;
        }
        uint64_t high = sums[i + SUMS_PITCH];
        bool wins = (key > high) | ((key == high) & (low > sums[i]));
        sums[i] = wins ? low : sums[i];
        sums[i + SUMS_PITCH] = wins ? key : high;
    }
}

OUT_OF_LINE void add_winners(const fold_form *form, int size, uint64_t offset, const terms *t,
                             const winners *w, uint64_t *sums) {
    winners wide;
    if (size < 8) {
        element_kernel *widen = OURS(find_conversion)(OF_INT8 + __builtin_ctz(size), OF_INT64);
        widen(wide.ranks, w->ranks, nullptr, nullptr, t->count);
        widen(wide.rows, w->rows, nullptr, nullptr, HAS_POSITIONS(form->kind) ? t->count : 0);
        w = &wide;
    }
    if (!HAS_POSITIONS(form->kind))
        add_standings(1, false, offset, *t, w, sums);
    else if (form->words == 1)
        add_standings(1, true, offset, *t, w, sums);
    else
        add_standings(2, true, offset, *t, w, sums);
}

INLINE void skip_rows(terms *t, int64_t rows) {
    t->a.data += rows * t->a.pitch * size_of(t->type);
    t->b.data = (char *)((uintptr_t)t->b.data + rows * t->b.pitch);
}

INLINE void add_across(of_type type, const fold_form *form, terms t, uint64_t *sums) {
    ranking r = ranking_for(form, type, t.type);
    winners w;
    if (HAS_POSITIONS(form->kind) && t.b.pitch < 0) {
        skip_rows(&t, t.rows - 1);
        t.a.pitch = -t.a.pitch;
        t.b.pitch = -t.b.pitch;
    }
    for (int left = t.rows; left; left -= t.rows, skip_rows(&t, t.rows)) {
        t.rows = (int)smaller(left, MOST_ROWS);
        OURS(fill)(size_of(type), w.ranks, sign_bit(type), 0, t.count);
        if (HAS_POSITIONS(form->kind)) {
            memset(w.rows, 0, (size_t)t.count * size_of(type));
            find_winners(r, true, &t, &w);
        } else {
            find_winners(r, false, &t, &w);
        }
        add_winners(form, size_of(type), r.offset, &t, &w, sums);
    }
}

/* ---- Types ---- */

INLINE void add_terms(of_type type, bool across, const fold_form *form, const terms *t,
                      uint64_t *sums) {
    if (across)
        add_across(type, form, *t, sums);
    else
        add_along(type, form, *t, sums);
}

INLINE void add_any(bool across, const fold_form *form, const terms *t, uint64_t *sums) {
    switch (t->type) {
    case OF_BOOL: add_terms(OF_BOOL, across, form, t, sums); break;
    case OF_INT8:
    case OF_UINT8: add_terms(OF_INT8, across, form, t, sums); break;
    case OF_INT16:
    case OF_UINT16: add_terms(OF_INT16, across, form, t, sums); break;
    case OF_INT32:
    case OF_UINT32: add_terms(OF_INT32, across, form, t, sums); break;
    case OF_FLOAT32: add_terms(OF_FLOAT32, across, form, t, sums); break;
    case OF_FLOAT64: add_terms(OF_FLOAT64, across, form, t, sums); break;
    default: add_terms(OF_INT64, across, form, t, sums);
    }
}

static void along(const fold_form *form, const terms *t, uint64_t *sums) {
    add_any(false, form, t, sums);
}

static void across(const fold_form *form, const terms *t, uint64_t *sums) {
    add_any(true, form, t, sums);
}

fold_kernel *OURS(find_extreme)(const fold_form *, bool is_across) {
    return is_across ? across : along;
}
