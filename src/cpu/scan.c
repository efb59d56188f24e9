/* Scans a cell's outputs at a time. If those cells are few, threads share each one's terms too:
 * they sum a segment each, and then scan it from the sum of the segments before it. */
#include "cpu/program.h"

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

/* Moves a patch to a term, and gives how many it has from there. Short runs of one output's terms
 * are taken several at a time; their prefixes lie in one. */
static int move_patch(const work *w, patch *p, int most, int64_t term, int64_t end) {
    const walk *all = &w->step->walks[TERMS];
    const int64_t *at = p->at + FIRST_TERM;
    move_to_term(p, w->step, term);
    int64_t left = smaller(most, end - term);
    int run = p->size[terms_side(p)] = (int)smaller(left, all->length[0] - at[0]);
    if (all->rank == 1)
        return run;
    p->axes[ROWS] = FIRST_TERM + 1;
    p->size[ROWS] = run == all->length[0] && run < WIDE_RUN
                        ? (int)smaller(left / run, all->length[1] - at[1])
                        : 1;
    return run * p->size[ROWS];
}

static terms terms_of(desk *d, const patch *p) {
    terms t = evaluate_terms(d, p);
    if (level_of(p->axes[ROWS]) == level_of(p->axes[RUN]))
        join_rows(&t);
    return t;
}

/* Runs what follows with the patch `p` at each part of a stretch, which starts at `term`. */
#define EACH_PATCH(s, p, most)                                                                     \
    for (int64_t term = (s)->begin, taken;                                                         \
         term < (s)->end && (taken = move_patch((s)->work, &(p), most, term, (s)->end));           \
         term += taken)

/* ---- The exact tier ---- */

/* The exact sum of one output's terms before `next`. */
typedef struct {
    exact_sum sum;
    int64_t next;
} progress;

/* Adds the terms up to the last unsure prefix, and gives their number. */
INLINE int redo_run(of_type type, of_type limbs_type, exact_sum *sum, const char *values, grid out,
                    int from, int count) {
    const fold_form form = {FOLD_SUM, limbs_type, false, 3, sum->form.result};
    const fold_form *given = &(fold_form){FOLD_SUM, type, false, 3, form.result};
    int added = 0;
    for (int i = from; i < count; i++) {
        if (!is_unsure(form.result, out.data, i * out.step))
            continue;
        if (i - added >= LEAST_BINNED / 2) {
            kernels.add_exactly(given, sum, values + added * size_of(type), values, i - added);
            added = i;
        }
        if (sum->waiting)
            kernels.settle(sum);
        for (; added <= i && !(sum->flags & SAW_NAN); added++) {
            scalar x = float_to_float(type, limbs_type, load(type, values, added), nullptr);
            sum->flags |= exact_add(form, sum->limbs, x, x);
        }
        store(form.result, out.data, i * out.step, exact_round(form, sum->limbs, sum->flags, 0));
    }
    return added;
}

/* Redoes one output's unsure prefixes in a stretch. It sums the terms before them as a reduction
 * would, so threads may repeat each other's work, but none waits. */
static void redo_prefixes(stretch s, desk *d, int output, progress *done) {
    work *w = s.work;
    const fold_form *form = &w->step->fold;
    exact_sum *sum = &done->sum;
    patch p = s.cell;
    p.axes[ROWS] = s.cell.axes[!terms_side(&s.cell)];
    p.axes[RUN] = FIRST_TERM;
    p.at[p.axes[ROWS]] += output;
    p.size[ROWS] = 1;
    if (!done->next)
        start_exact_sum(sum, *form, w->step->walks[TERMS].count >= LEAST_BINNED);
    int64_t first = s.begin;
    s.begin = done->next;
    EACH_PATCH(&s, p, w->schedule->tile) {
        const char *values = terms_of(d, &p).a.data;
        grid out = locate(w, 0, &p);
        int from = clamp(first - term, 0, taken), count = (int)taken;
        int added = form->terms == OF_FLOAT64
                        ? redo_run(OF_FLOAT64, OF_FLOAT64, sum, values, out, from, count)
                    : sum->binned ? redo_run(OF_FLOAT32, OF_FLOAT64, sum, values, out, from, count)
                                  : redo_run(OF_FLOAT32, OF_FLOAT32, sum, values, out, from, count);
        kernels.add_exactly(form, sum, values + added * size_of(form->terms), values,
                            count - added);
        if (from < count)
            kernels.settle(sum);
    }
    done->next = s.end;
    w->exact_tier = true;
}

/* A first tier that has lost its way goes on from the exact sum, which must be settled. */
static void restart_from(const exact_sum *sum, uint64_t *words) {
    const fold_form form = {FOLD_SUM, OF_FLOAT64, false, 3, OF_FLOAT64};
    int64_t rest[EXACT_LIMBS(OF_FLOAT64, false)];
    double parts[3];
    memcpy(rest, sum->limbs, sizeof rest);
    for (int i = 0; i < 3; i++) {
        parts[i] = exact_round(form, rest, sum->flags, 0).float64;
        exact_add(form, rest, float64_scalar(-parts[i]), float64_scalar(0));
    }
    enclosure doubt = {-2 * fabs(parts[2]), 2 * fabs(parts[2])};
    if (!(fabs(parts[0]) < HEAD_LIMIT) && !(sum->flags & ~SAW_OTHER_THAN_MINUS_ZERO)) {
        parts[0] = 0;
        parts[1] = NAN;
    }
    partial_store(form, words, SUMS_PITCH,
                  (partial){.head = parts[0], .tail = enclose_sum(enclose_point(parts[1]), doubt)});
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
        w->schedule->fold(form, &t, sums->words);
        unsigned own = w->schedule->finish(form, sums->words, nullptr, prefixes, t.count);
        for (int i = 0; own & FAULT_UNSURE && i < t.count; i++)
            ever_unsure[i] |= is_unsure(form->result, prefixes, i);
        faults |= own;
    }
    return faults;
}

/* Gives a bit for each row that has unsure prefixes. */
static unsigned scan_along(work *w, const terms *t, partials *sums, const grid *prefixes) {
    const fold_form *form = &w->step->fold;
    unsigned unsure = 0;
    for (int row = 0; row < t->rows; row++) {
        unsigned faults = w->schedule->scan(
            form, t->a.data + row * t->a.pitch * size_of(form->terms), t->count, sums->words + row,
            prefixes->data + row * prefixes->pitch * size_of(form->result));
        unsure |= faults & FAULT_UNSURE ? 1U << row : 0;
        note_faults(w, faults & ~FAULT_UNSURE);
    }
    return unsure;
}

/* Rows are put right patch by patch, and columns at the end. */
static void scan_stretch(const stretch *s, desk *d, partials *sums) {
    work *w = s->work;
    patch p = s->cell;
    bool unsure_columns[GROUP];
    memset(unsure_columns, false, width_of(&p));
    progress done[EXACT_ROWS];
    for (int row = 0; row < EXACT_ROWS; row++)
        done[row].next = 0;
    EACH_PATCH(s, p, w->schedule->tiling.patch[terms_side(&p)]) {
        alignas(LINE_BYTES) int64_t buffer[GROUP];
        terms t = terms_of(d, &p);
        grid out = locate(w, 0, &p),
             made = out.step == 1 ? out : (grid){(char *)buffer, 1, t.count};
        unsigned unsure_rows = 0;
        if (terms_side(&p) == RUN)
            unsure_rows = scan_along(w, &t, sums, &made);
        else
            note_faults(w, scan_across(w, t, sums, made.data, made.pitch, unsure_columns) &
                               ~FAULT_UNSURE);
        if (out.step != 1)
            kernels.copy(size_of(w->step->fold.result), &out, &made, t.count, t.rows);
        for (; unsure_rows; unsure_rows &= unsure_rows - 1) {
            int row = __builtin_ctz(unsure_rows);
            redo_prefixes((stretch){w, s->cell, term, term + taken, 0}, d, row, &done[row]);
            if (done[row].sum.binned && term + taken < s->end)
                restart_from(&done[row].sum, sums->words + row);
        }
    }
    for (int output = 0; output < width_of(&s->cell); output++) {
        done->next = 0;
        if (unsure_columns[output])
            redo_prefixes(*s, d, output, done);
    }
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
        clear_partials(w->step->fold, &sums, width_of(&s.cell));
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
        clear_partials(w->step->fold, sums, width_of(&p));
        EACH_PATCH(&s, p, w->schedule->tiling.patch[terms_side(&p)]) {
            terms t = terms_of(&d, &p);
            w->schedule->fold(&w->step->fold, &t, sums->words);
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
        clear_partials(w->step->fold, sums, width_of(&s.cell));
        run_team(w->team, segments - 1, sum_segments, &s);
        for (int i = 2; i < segments; i++)
            kernels.merge(&w->step->fold, sums[i].words, sums[i - 1].words, width_of(&s.cell));
        run_team(w->team, segments, scan_segments, &s);
    }
}
