/* A scatter-add; see math/bins.h. No two threads add to one word: the terms are shared among copies
 * of the words, and the slots of each copy among parts, whose threads pick out their own terms. */
#include <pthread.h>

#include "cpu/program.h"
#include "math/bin_total.h"

enum { SLOTS_AT_A_TIME = 2048 };

typedef struct {
    work *work;
    const bins_layout *bins;
    int64_t *table, *words;
    pthread_mutex_t lock;
    survey found;
    window window;
    int64_t first, slots; /* of this round */
    int copies, parts;
    int64_t part_slots;
    atomic_bool has_failed; /* a guessed window, or an index that was not surveyed */
    bool is_guess, stores;
} scatter;

static int64_t bin_of_slot(const scatter *s, int64_t slot) {
    int64_t columns = s->bins->columns;
    return s->bins->entries ? (s->table[slot / columns] - 1) * columns + slot % columns : slot;
}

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

static void hand_in(scatter *s, survey own) {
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

static void survey_bins(void *data, items *mine) {
    scatter *s = data;
    of_type type = s->work->step->fold.result;
    survey own = {};
    for (int64_t index; next_item(mine, &index);) {
        int64_t end = smaller((index + 1) * SLOTS_AT_A_TIME, s->bins->slots);
        for (int64_t slot = index * SLOTS_AT_A_TIME, bin; slot < end; slot++)
            if ((bin = bin_of_slot(s, slot)) >= 0)
                own.flags |=
                    survey_bin(type, load_bits(size_of(type), bin_address(s->work, bin), 0));
    }
    hand_in(s, own);
}

/* ---- Adding ---- */

/* The slots from `first` on, in one copy. */
typedef struct {
    int64_t first;
    slot_words all;
} part;

static part part_at(const scatter *s, int64_t copy, int64_t which) {
    int64_t first = which * s->part_slots, each = s->part_slots * s->window.planes + PART_GAP;
    int64_t count = larger(smaller(s->part_slots, s->slots - first), 0);
    return (part){s->first + first, {s->words + (copy * s->parts + which) * each, count}};
}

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
        memset(own.all.words, 0, (own.all.count * s->window.planes + 1) * sizeof(int64_t));
        visit_cells(
            s,
            &(items){.next = smaller(copy * each, cells), .end = smaller((copy + 1) * each, cells)},
            add_patch, &own);
    }
}

/* ---- Finishing ---- */

OUT_OF_LINE scalar rare_total(const scatter *s, const int64_t *words, uint64_t old) {
    return total_in_limbs(s->work->step->fold, &s->window, words, 1, old);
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
        slot_kind kind = kind_of_slot(&w, words, 1);
        if (kind == SLOT_EMPTY)
            continue;
        char *bin = bin_address(s->work, bin_of_slot(s, own.first + slot));
        uint64_t old = load_bits(size_of(type), bin, 0);
        scalar total;
        if (!total_without_limbs(form, kind, &w, words, 1, old, &total, &faults))
            total = rare_total(s, words, old);
        if (s->stores)
            store(type, bin, 0, total);
    }
    return faults;
}

static void merge_copy(const scatter *s, slot_words to, slot_words from, int64_t begin,
                       int64_t end) {
    for (int plane = 0; plane < smaller(s->window.planes, 3); plane += 2) {
        int64_t *word = word_of(to, &s->window, begin, plane),
                count = word_of(to, &s->window, end, plane) - word;
        const int64_t *other = from.words + (word - to.words);
        for (int64_t i = 0; i < count; i++)
            word[i] += other[i];
    }
}

static void finish_parts(void *data, items *mine) {
    scatter *s = data;
    of_type type = s->work->step->fold.result;
    int64_t pieces = divide_up(s->part_slots, SLOTS_AT_A_TIME);
    for (int64_t index; next_item(mine, &index);) {
        part own = part_at(s, 0, index / pieces);
        int64_t begin = index % pieces * SLOTS_AT_A_TIME,
                end = smaller(begin + SLOTS_AT_A_TIME, own.all.count);
        for (int copy = 1; copy < s->copies; copy++)
            merge_copy(s, own.all, part_at(s, copy, index / pieces).all, begin, end);
        note_faults(s->work, type == OF_FLOAT32   ? finish_slots(s, OF_FLOAT32, own, begin, end)
                             : type == OF_FLOAT64 ? finish_slots(s, OF_FLOAT64, own, begin, end)
                                                  : finish_slots(s, type, own, begin, end));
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

/* Room for values a little larger than those seen, and for ones much nearer to zero. */
static survey with_margins(of_type type, survey seen) {
    int64_t binade = is_float(type) ? 1L << (precision_of(type) - 1) : 0;
    if (binade && seen.largest) {
        int64_t smallest = (int64_t)magnitude_of(type, scalar_of_bits(type, -seen.not_smallest));
        seen.largest =
            smaller((int64_t)seen.largest, (int64_t)infinity_bits(type) - 5 * binade) + 4 * binade;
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
    s->window = window_for(w->step->fold, with_margins(w->step->fold.terms, s->found), s->bins);
    if (!is_quick(w->step->fold.terms, &s->window) || s->found.flags ||
        s->window.round_slots < s->bins->slots)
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
