/* A scatter-add; see math/bins.h. No two threads add to one word: the terms are shared among copies
 * of the words, and the slots of each copy among parts, whose threads pick out their own terms. */
#include "cpu/scatter.h"

#include "cpu/program.h"

/* The count of the first term in a row of a patch. */
static int64_t term_at(const step *s, patch p, int row) {
    if (level_of(p.axes[ROWS]) == TERMS)
        p.at[p.axes[ROWS]] += row;
    return position_in(&s->walks[TERMS], p.at + FIRST_TERM);
}

/* Calls `visit` with the terms of each patch of some cells. */
INLINE void visit_cells(scatter *s, items *cells,
                        void (*visit)(scatter *, const patch *, const terms *, void *),
                        void *data) {
    work *w = s->work;
    const tiling *t = &w->schedule->tiling;
    DESK(d, w);
    patch cell = {};
    start_cell(&cell, w->step, t);
    for (int64_t index; next_item(cells, &index) && !s->has_failed;) {
        move_cell(&cell, w->step, t, TERMS, index);
        patch p = first_patch(&cell, t->patch);
        do {
            terms values = evaluate_terms(&d, &p);
            visit(s, &p, &values, data);
        } while (next_patch(&p, &cell, t->patch));
    }
}

/* ---- Surveying ---- */

static void survey_patch(scatter *s, const patch *p, const terms *t, void *data) {
    survey *own = data;
    const step *whole = s->work->step;
    for (int64_t row = 0, size = size_of(whole->fold.terms); row < t->rows; row++) {
        const int64_t *rows = (const int64_t *)t->b.data + row * t->b.pitch;
        kernels.survey_values(whole->fold.terms, own, t->a.data + row * t->a.pitch * size,
                              t->count);
        if (!kernels.are_below(rows, t->count, s->bins->rows)) {
            int64_t term = term_at(whole, *p, (int)row);
            while ((uint64_t)*rows++ < (uint64_t)s->bins->rows)
                term++;
            own->not_position = higher(own->not_position, ~(term / s->bins->columns));
            continue;
        }
        for (int i = 0; s->bins->entries && i < t->count; i++)
            if (!i || rows[i] != rows[i - 1])
                enter_row(s->bins, s->table, rows[i]);
    }
}

void hand_in(scatter *s, survey own) {
    pthread_mutex_lock(&s->lock);
    s->found = (survey){
        higher(s->found.largest, own.largest), higher(s->found.not_smallest, own.not_smallest),
        higher(s->found.not_position, own.not_position), s->found.flags | own.flags, 0};
    pthread_mutex_unlock(&s->lock);
}

static void survey_cells(void *data, items *mine) {
    survey own = {};
    visit_cells(data, mine, survey_patch, &own);
    hand_in(data, own);
}

/* ---- Adding ---- */

static void find_slots(const scatter *s, const int64_t *rows, int count, int64_t term,
                       int64_t *slots) {
    int64_t columns = s->bins->columns, column = term % columns;
    for (int i = 0, length; i < count; i += length, column = 0) {
        length = (int)smaller(columns - column, count - i);
        int64_t first =
            (s->bins->entries ? entry_of(s->bins, s->table, rows[i]) : rows[i]) * columns + column;
        for (int k = 0; k < length; k++)
            slots[i + k] = first + k;
    }
}

INLINE int pick_own(int size, const part *own, slotted all, void *values, int64_t *slots) {
    int count = 0;
    for (int i = 0; i < all.count; i++) {
        int64_t slot = all.slots[i] - own->first;
        store_bits(size, values, count, load_bits(size, all.values, i));
        slots[count] = slot;
        count += (uint64_t)slot < (uint64_t)own->all.count;
    }
    return count;
}

static void add_patch(scatter *s, const patch *p, const terms *t, void *data) {
    const step *whole = s->work->step;
    part own = *(part *)data;
    int size = size_of(whole->fold.terms);
    alignas(LINE_BYTES) int64_t slots[GROUP], values[GROUP];
    for (int row = 0; row < t->rows; row++) {
        slotted run = {t->a.data + row * t->a.pitch * size,
                       (const int64_t *)t->b.data + row * t->b.pitch, t->count};
        if (s->is_guess && !kernels.are_below(run.slots, run.count, s->bins->rows)) {
            s->has_failed = true;
            return;
        }
        if (s->bins->entries || s->bins->columns > 1) {
            find_slots(s, run.slots, run.count, term_at(whole, *p, row), slots);
            run.slots = slots;
        }
        if (own.all.count < s->bins->slots)
            run = (slotted){values, slots,
                            size == 4 ? pick_own(4, &own, run, values, slots)
                                      : pick_own(8, &own, run, values, slots)};
        if (!kernels.add_to_slots(whole->fold.terms, &s->window, run, own.all))
            s->has_failed = true;
    }
}

static void add_to_parts(void *data, items *mine) {
    scatter *s = data;
    int64_t cells = s->work->schedule->tiling.cells[TERMS];
    for (int64_t index; next_item(mine, &index);) {
        int64_t copy = index / s->parts, each = divide_up(cells, s->copies);
        part own = part_at(s, copy, index % s->parts);
        memset(own.all.words, 0, (own.all.count * s->window.planes + 2) * sizeof(int64_t));
        visit_cells(
            s,
            &(items){.next = smaller(copy * each, cells), .end = smaller((copy + 1) * each, cells)},
            add_patch, &own);
    }
}

/* ---- Rounds ---- */

static void run_round(scatter *s) {
    work *w = s->work;
    int64_t words = s->slots * s->window.planes, room = w->schedule->scatter_words;
    /* A copy must pay for clearing and merging it, and they must all stay in the caches. */
    int64_t affordable = smaller(smaller(w->step->walks[TERMS].count, room), 1 << 23) / words;
    s->copies = clamp(affordable, 1, w->team.size);
    s->parts = clamp(w->team.size / s->copies, 1, s->slots);
    s->part_slots = divide_up(s->slots, s->parts);
    run_team(w->team, (int64_t)s->copies * s->parts, add_to_parts, s);
    if (s->has_failed || w->faults)
        return;

    int64_t pieces = s->parts * divide_up(s->part_slots, SLOTS_AT_A_TIME);
    s->stores = is_float(w->step->fold.result);
    run_team(w->team, pieces, finish_parts, s);
    if (s->stores || w->faults)
        return;
    s->stores = true;
    s->copies = 1;
    run_team(w->team, pieces, finish_parts, s);
}

static void run_rounds(scatter *s) {
    for (s->first = 0; s->first < s->bins->slots; s->first += s->slots) {
        s->slots = smaller(s->window.round_slots, s->bins->slots - s->first);
        run_round(s);
    }
}

static void survey_old_values(scatter *s) {
    if (is_float(s->work->step->fold.result))
        run_team(s->work->team, divide_up(s->bins->slots, SLOTS_AT_A_TIME), survey_bins, s);
}

/* Room for values a little larger than those seen, the more so if they are widely spread, and for
 * ones much nearer to zero. */
static survey with_margins(of_type type, survey seen) {
    int64_t binade = is_float(type) ? 1L << (precision_of(type) - 1) : 0;
    if (binade && seen.largest) {
        int64_t smallest = (int64_t)magnitude_of(type, scalar_of_bits(type, -seen.not_smallest));
        int64_t above = clamp(((int64_t)seen.largest - smallest) / binade / 2 - 12, 4, 12) * binade;
        seen.largest =
            smaller((int64_t)seen.largest, (int64_t)infinity_bits(type) - binade - above) + above;
        seen.not_smallest = -larger(smallest - 24 * binade, 1);
    }
    return seen;
}

/* Saves a pass over the terms if a sample of them foretells the window. Says whether it did. */
static bool run_on_a_guess(scatter *s) {
    enum { SAMPLES = 4, LEAST_CELLS = 8 * SAMPLES };
    work *w = s->work;
    int64_t cells = w->schedule->tiling.cells[TERMS];
    if (cells < LEAST_CELLS)
        return false;
    for (int64_t i = 0, cell = 0; i < SAMPLES; cell = ++i * (cells - 1) / (SAMPLES - 1))
        survey_cells(s, &(items){.next = cell, .end = cell + 1});
    survey guess = with_margins(w->step->fold.terms, s->found);
    if (is_float(w->step->fold.terms) && s->bins->slots <= w->step->walks[TERMS].count / 256)
        guess.flags |= HAS_SPECIAL_VALUES; /* whose counts cost next to nothing */
    s->window = window_for(w->step->fold, guess, s->bins);
    if (!is_quick_here(w->step->fold.terms, s->window) || s->window.round_slots < s->bins->slots)
        return false;
    s->is_guess = true;
    run_rounds(s);
    s->is_guess = false;
    return !atomic_exchange(&s->has_failed, false);
}

void run_scatter(work *w) {
    const bins_layout *b = &w->step->bins;
    if (b->by_rows) {
        scatter_by_rows(w);
        return;
    }
    scatter s = {
        .work = w, .bins = b, .table = (int64_t *)w->scratch, .lock = PTHREAD_MUTEX_INITIALIZER};
    s.words = s.table + b->entries;
    memset(s.table, 0, b->entries * sizeof *s.table);
    if (!b->entries) {
        survey_old_values(&s);
        if (run_on_a_guess(&s))
            return;
    }
    run_team(w->team, w->schedule->tiling.cells[TERMS], survey_cells, &s);
    if (s.found.not_position)
        w->faults = faults_of(&s.found);
    if (w->faults)
        return;
    if (b->entries)
        survey_old_values(&s);
    s.window = window_for(w->step->fold, s.found, b);
    run_rounds(&s);
}
