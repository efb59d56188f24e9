/* Surveys a scatter's bins, and in the end adds their slots to them. */
#include "cpu/scatter.h"
#include "math/bin_total.h"

/* Whether neighbouring slots have bins at even steps. */
static bool bins_make_a_run(const scatter *s) {
    return !s->bins->entries && s->work->step->walks[OUTPUTS].rank == 1;
}

static grid bins_from(const scatter *s, int64_t bin) {
    return (grid){bin_address(s->work, bin), s->work->step->operands->stride[OUTPUTS][0], 0};
}

INLINE unsigned survey_run(of_type type, grid bins, int64_t count) {
    unsigned flags = 0;
    for (int64_t i = 0; i < count; i++)
        flags |= survey_bin(type, load_bits(size_of(type), bins.data, i * bins.step));
    return flags;
}

void survey_bins(void *data, items *mine) {
    scatter *s = data;
    of_type type = s->work->step->fold.result;
    survey own = {};
    for (int64_t index; next_item(mine, &index);) {
        int64_t first = index * SLOTS_AT_A_TIME,
                end = smaller(first + SLOTS_AT_A_TIME, s->bins->slots);
        int64_t run = bins_make_a_run(s) ? end - first : 1;
        for (int64_t slot = first, bin; slot < end; slot += run)
            if ((bin = bin_of_slot(s, slot)) >= 0)
                own.flags |= type == OF_FLOAT32   ? survey_run(OF_FLOAT32, bins_from(s, bin), run)
                             : type == OF_FLOAT64 ? survey_run(OF_FLOAT64, bins_from(s, bin), run)
                                                  : survey_run(type, bins_from(s, bin), run);
    }
    hand_in(s, own);
}

/* ---- Finishing ---- */

OUT_OF_LINE scalar rare_total(const scatter *s, const int64_t *words, uint64_t old) {
    return rare_bin_total(s->work->step->fold, &s->window, side_by_side(words), old);
}

INLINE unsigned finish_slots(const scatter *s, of_type type, part own, int64_t begin, int64_t end) {
    const window w = s->window;
    fold_form form = s->work->step->fold;
    form.result = type; /* a constant */
    int64_t words[MOST_PLANES] = {};
    unsigned faults = 0;
    for (int64_t slot = begin; slot < end; slot++) {
        for (int plane = 0; plane < w.planes; plane++)
            words[plane] = *word_of(own.all, &w, slot, plane);
        slot_kind kind = kind_of_slot(&w, side_by_side(words));
        if (kind == SLOT_EMPTY)
            continue;
        char *bin = bin_address(s->work, bin_of_slot(s, own.first + slot));
        uint64_t old = load_bits(size_of(type), bin, 0);
        scalar total;
        if (!usual_bin_total(form, kind, &w, side_by_side(words), old, &total, &faults))
            total = rare_total(s, words, old);
        if (s->stores)
            store(type, bin, 0, total);
    }
    return faults;
}

static unsigned finish_singly(const scatter *s, part own, int64_t begin, int64_t end) {
    of_type type = s->work->step->fold.result;
    return type == OF_FLOAT32   ? finish_slots(s, OF_FLOAT32, own, begin, end)
           : type == OF_FLOAT64 ? finish_slots(s, OF_FLOAT64, own, begin, end)
                                : finish_slots(s, type, own, begin, end);
}

/* Writes the old values and the planes as rows of doubles, and sums their columns as a reduction
 * would. An empty slot's bin gets the value that it had. */
static void finish_floats_together(const scatter *s, part own, int64_t begin, int count) {
    enum { MOST_ROWS = 16 };
    const fold_form form = {FOLD_SUM, OF_FLOAT64, false, 3, s->work->step->fold.result};
    alignas(LINE_BYTES) double rows[MOST_ROWS][SLOTS_SIDE_BY_SIDE], totals[SLOTS_SIDE_BY_SIDE];
    grid bins = bins_from(s, own.first + begin), made = {(char *)totals, 1, 0};
    terms t = {.a = {(char *)rows, 1, SLOTS_SIDE_BY_SIDE}, .count = count, .rows = 1};
    t.b = t.a;
    read_bins(form.result, OF_FLOAT64, &bins, count, rows, totals);
    partials sums;
    clear_partials(form, &sums, count);
    for (int plane = 0; plane < s->window.planes; plane++) {
        t.rows += kernels.write_plane(&s->window, own.all, plane, begin, count, rows[t.rows]);
        if (t.rows > MOST_ROWS - 2 || plane == s->window.planes - 1) {
            kernels.find_float_sum(&form, true)(&form, &t, sums.words);
            t.rows = 0;
        }
    }
    bool any = kernels.find_finish(&form)(&form, sums.words, nullptr, totals, count);
    for (int i = 0, size = size_of(form.result); any && i < count; i++) {
        if (is_unsure(form.result, totals, i)) {
            finish_singly(s, own, begin + i, begin + i + 1);
            store_bits(size, totals, i, load_bits(size, bins.data, i * bins.step));
        }
    }
    kernels.copy(size_of(form.result), &bins, &made, count, 1);
}

/* For slots of one word. Wherever int64 will not do, the slots are taken singly. */
static unsigned finish_integers_together(const scatter *s, part own, int64_t begin, int count) {
    of_type type = s->work->step->fold.result;
    alignas(LINE_BYTES) int64_t sums[SLOTS_SIDE_BY_SIDE], totals[SLOTS_SIDE_BY_SIDE];
    grid bins = bins_from(s, own.first + begin);
    read_bins(type, OF_INT64, &bins, count, sums, totals);
    if (kernels.find_operation(OPERATION_ADD, OF_INT64, false)(sums, sums, own.all.words + begin,
                                                               nullptr, count) ||
        kernels.find_conversion(OF_INT64, type)(totals, sums, nullptr, nullptr, count))
        return finish_singly(s, own, begin, begin + count);
    if (s->stores)
        kernels.copy(size_of(type), &bins,
                     &(grid){(char *)(type == OF_INT64 ? sums : totals), 1, 0}, count, 1);
    return 0;
}

static unsigned finish_some(const scatter *s, part own, int64_t begin, int count) {
    of_type type = s->work->step->fold.result;
    bool together = count >= 8 && bins_make_a_run(s);
    if (together && is_float(type) && suits_doubles(&s->window)) {
        finish_floats_together(s, own, begin, count);
        return 0;
    }
    if (together && s->window.planes == 1 && type <= OF_UINT32)
        return finish_integers_together(s, own, begin, count);
    return finish_singly(s, own, begin, begin + count);
}

static void merge_copy(const scatter *s, slot_words to, slot_words from, int64_t begin,
                       int64_t end) {
    int front = front_planes(&s->window);
    for (int plane = 0; plane < smaller(s->window.planes, front + 1); plane += front) {
        int64_t *word = word_of(to, &s->window, begin, plane),
                count = word_of(to, &s->window, end, plane) - word;
        const int64_t *other = from.words + (word - to.words);
        for (int64_t i = 0; i < count; i++)
            word[i] += other[i];
    }
}

void finish_parts(void *data, items *mine) {
    scatter *s = data;
    int64_t pieces = divide_up(s->part_slots, SLOTS_AT_A_TIME);
    for (int64_t index; next_item(mine, &index);) {
        part own = part_at(s, 0, index / pieces);
        int64_t begin = index % pieces * SLOTS_AT_A_TIME,
                end = smaller(begin + SLOTS_AT_A_TIME, own.all.count);
        for (int copy = 1; copy < s->copies; copy++)
            merge_copy(s, own.all, part_at(s, copy, index / pieces).all, begin, end);
        for (; begin < end; begin += SLOTS_SIDE_BY_SIDE)
            note_faults(s->work,
                        finish_some(s, own, begin, (int)smaller(SLOTS_SIDE_BY_SIDE, end - begin)));
    }
}
