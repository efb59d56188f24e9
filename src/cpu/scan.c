/* Scans a cell's outputs at a time. If those cells are few, threads share each one's terms too:
 * they sum a segment each, and then scan it from the sum of the segments before it. */
#include "cpu/tile.h"

/* A cell's terms from `begin` up to `end`. */
typedef struct {
    work *work;
    patch cell;
    int64_t begin, end;
    int segments;
} stretch;

INLINE int terms_side(const patch *p) {
    return p->axes[RUN] == FIRST_TERM ? RUN : ROWS;
}

INLINE int width_of(const patch *p) {
    return p->size[!terms_side(p)];
}

/* Moves a patch to a term, and gives how many it has from there. */
static int move_patch(const work *w, patch *p, int most, int64_t term, int64_t end) {
    move_to_term(p, w->step, term);
    return p->size[terms_side(p)] = (int)smaller(
               smaller(most, end - term), length_along(w->step, FIRST_TERM) - p->at[FIRST_TERM]);
}

/* Runs what follows with the patch `p` at each part of a stretch, which starts at `term`. */
#define EACH_PATCH(s, p, most)                                                                     \
    for (int64_t term = (s)->begin, taken;                                                         \
         term < (s)->end && (taken = move_patch((s)->work, &(p), most, term, (s)->end));           \
         term += taken)

/* ---- The exact tier ---- */

/* Redoes one output's unsure prefixes in a stretch. It sums the terms before them as a reduction
 * would, so threads may repeat each other's work, but none waits. */
static void redo_prefixes(stretch s, desk *d, int output) {
    work *w = s.work;
    const fold_form *form = &w->step->fold;
    patch p = s.cell;
    p.axes[ROWS] = s.cell.axes[!terms_side(&s.cell)];
    p.axes[RUN] = FIRST_TERM;
    p.at[p.axes[ROWS]] += output;
    p.size[ROWS] = 1;
    exact_sum sum;
    start_exact_sum(&sum, *form, s.end >= LEAST_BINNED);
    int64_t first = s.begin;
    int size = size_of(form->result), term_size = size_of(form->terms);
    s.begin = 0;
    EACH_PATCH(&s, p, w->schedule->tile) {
        const char *values = evaluate_terms(d, &p).a.data;
        grid out = locate(w, 0, &p);
        int added = 0;
        for (int i = clamp(first - term, 0, taken); i < taken; i++) {
            if (load_bits(size, out.data, i * out.step) != unsure_bits(form->result))
                continue;
            for (; added <= i && !(sum.flags & SAW_NAN); added++) {
                scalar x = float_to_float(form->terms, sum.form.terms,
                                          load(form->terms, values, added), nullptr);
                sum.flags |= exact_add(sum.form, sum.limbs, x, x);
            }
            if (sum.waiting)
                kernels.settle(&sum);
            store(form->result, out.data, i * out.step,
                  exact_round(sum.form, sum.limbs, sum.flags, 0));
        }
        kernels.add_exactly(form, &sum, values + added * term_size, values, (int)taken - added);
        if (added)
            kernels.settle(&sum);
    }
}

/* ---- The first tier ---- */

static unsigned scan_across(const work *w, terms t, partials *sums, char *prefixes, int64_t pitch,
                            bool *ever_unsure) {
    const fold_form *form = &w->step->fold;
    unsigned faults = 0;
    int rows = t.rows;
    t.goes_on = false;
    for (t.rows = 1; rows; rows--, t.a.data += t.a.pitch * size_of(form->terms),
        prefixes += pitch * size_of(form->result)) {
        bool unsure[GROUP];
        w->schedule->fold(&t, sums->words);
        unsigned own = w->schedule->finish(form, sums->words, nullptr, prefixes, unsure, t.count);
        for (int i = 0; own & FAULT_UNSURE && i < t.count; i++) {
            ever_unsure[i] |= unsure[i];
            if (unsure[i])
                store_bits(size_of(form->result), prefixes, i, unsure_bits(form->result));
        }
        faults |= own;
    }
    return faults;
}

static void scan_stretch(const stretch *s, desk *d, partials *sums) {
    work *w = s->work;
    const fold_form *form = &w->step->fold;
    patch p = s->cell;
    bool along = terms_side(&p) == RUN, unsure[GROUP];
    memset(unsure, along, width_of(&p));
    unsigned faults = 0;
    EACH_PATCH(s, p, w->schedule->tiling.patch[terms_side(&p)]) {
        alignas(LINE_BYTES) int64_t buffer[GROUP];
        terms t = evaluate_terms(d, &p);
        grid out = locate(w, 0, &p),
             made = out.step == 1 ? out : (grid){(char *)buffer, 1, t.count};
        faults |= along ? w->schedule->scan(form, t.a.data, t.count, sums->words, made.data)
                        : scan_across(w, t, sums, made.data, made.pitch, unsure);
        if (out.step != 1)
            kernels.copy(size_of(form->result), &out, &made, t.count, t.rows);
    }
    note_faults(w, faults & ~FAULT_UNSURE);
    if (!(faults & FAULT_UNSURE))
        return;
    w->exact_tier = true;
    for (int output = 0; output < width_of(&p); output++)
        if (unsure[output])
            redo_prefixes(*s, d, output);
}

static stretch whole_cell(work *w, int64_t index) {
    stretch s = {.work = w, .end = w->step->walks[TERMS].count};
    start_cell(&s.cell, w->step, &w->schedule->tiling);
    move_cell(&s.cell, w->step, &w->schedule->tiling, OUTPUTS, index);
    return s;
}

static void scan_own_cells(void *data, items *mine) {
    work *w = data;
    DESK(d, w);
    partials sums;
    for (int64_t index; next_item(mine, &index);) {
        stretch s = whole_cell(w, index);
        clear_partials(w, &sums, width_of(&s.cell));
        scan_stretch(&s, &d, &sums);
    }
}

/* ---- Segments ---- */

static stretch segment_of(const stretch *whole, int64_t index) {
    stretch s = *whole;
    int64_t length = divide_up(whole->end, 16L * whole->segments) * 16;
    s.begin = smaller(index * length, whole->end);
    s.end = smaller(s.begin + length, whole->end);
    return s;
}

/* Each sum is left at the next segment. */
static void sum_segments(void *data, items *mine) {
    work *w = ((stretch *)data)->work;
    DESK(d, w);
    for (int64_t index; next_item(mine, &index);) {
        stretch s = segment_of(data, index);
        partials *sums = (partials *)w->scratch + index + 1;
        patch p = s.cell;
        clear_partials(w, sums, width_of(&p));
        EACH_PATCH(&s, p, w->schedule->tiling.patch[terms_side(&p)]) {
            terms t = evaluate_terms(&d, &p);
            w->schedule->fold(&t, sums->words);
        }
    }
}

static void scan_segments(void *data, items *mine) {
    work *w = ((stretch *)data)->work;
    DESK(d, w);
    for (int64_t index; next_item(mine, &index);) {
        stretch s = segment_of(data, index);
        scan_stretch(&s, &d, (partials *)w->scratch + index);
    }
}

void run_scan(work *w) {
    int64_t cells = w->schedule->tiling.cells[OUTPUTS];
    int segments = clamp(w->step->walks[TERMS].count / 64, 1, smaller(w->team.size, MOST_SEGMENTS));
    if (4 * cells > 3L * segments ||
        w->schedule->nanoseconds / cells < 8L * NANOSECONDS_PER_THREAD) {
        run_team(w->team, cells, scan_own_cells, w);
        return;
    }
    partials *sums = (partials *)w->scratch;
    for (int64_t index = 0; index < cells; index++) {
        stretch s = whole_cell(w, index);
        s.segments = segments;
        clear_partials(w, sums, width_of(&s.cell));
        run_team(w->team, segments - 1, sum_segments, &s);
        for (int i = 2; i < segments; i++)
            kernels.merge(&w->step->fold, sums[i].words, sums[i - 1].words, width_of(&s.cell));
        run_team(w->team, segments, scan_segments, &s);
    }
}
