/* Sums a group of outputs at a time. Threads share the groups, or else each group's terms. */
#include <pthread.h>

#include "cpu/redo.h"

/* One thread's sum for a lone output. */
typedef struct {
    alignas(LINE_BYTES) uint64_t words[3];
} lone_sum;

typedef struct {
    work *work;
    team helpers; /* that share its terms */
    patch cell;
    int count;
    pthread_mutex_t lock;
    lone_sum *lone_sums;
    partials sums;
} group;

/* Vectors reach past the last. */
static void clear_sums(const work *w, uint64_t *sums, int count) {
    for (int word = 0; word < w->step->fold.words; word++)
        kernels.fill(8, sums + word * SUMS_PITCH, w->schedule->empty[word], 0, count + 8);
}

/* For rows that all belong to one output. */
static void add_to_one(const fold_form *form, fold_kernel *fold, terms t, uint64_t *sum) {
    join_rows(&t);
    int rows = t.rows;
    for (t.rows = 1; rows; rows--) {
        fold(&t, sum);
        t.a.data += t.a.pitch * size_of(form->terms);
        t.b.data += t.b.pitch * (HAS_POSITIONS(form->kind) ? 8 : size_of(form->terms));
    }
}

static void add_cells(const group *g, items *mine, uint64_t *sums) {
    work *w = g->work;
    const step *s = w->step;
    const tiling *t = &w->schedule->tiling;
    fold_kernel *fold = w->schedule->fold;
    int side = sums_across(t) ? RUN : ROWS;
    DESK(d, w);
    patch cell = g->cell;
    for (int64_t index; next_item(mine, &index);) {
        move_cell(&cell, s, t, TERMS, index);
        patch p = first_patch(&cell, t->patch);
        do {
            terms values = evaluate_terms(&d, &p);
            if (level_of(t->axes[side]) == OUTPUTS)
                fold(&values, sums + place_in(&cell, &p, side));
            else
                add_to_one(&s->fold, fold, values, sums);
        } while (next_patch(&p, &cell, t->patch));
    }
}

static void add_and_merge(void *data, items *mine) {
    group *g = data;
    partials own;
    clear_sums(g->work, own.words, g->count);
    add_cells(g, mine, own.words);
    const fold_form *form = &g->work->step->fold;
    if (g->count == 1) { /* taking turns at a lock would take longer than a brief job does */
        partial_store(*form, g->lone_sums[mine->member].words, 1,
                      partial_load(*form, own.words, SUMS_PITCH));
        return;
    }
    pthread_mutex_lock(&g->lock);
    kernels.merge(form, g->sums.words, own.words, g->count);
    pthread_mutex_unlock(&g->lock);
}

static void share_terms(group *g) {
    const schedule *cuts = g->work->schedule;
    fold_form form = g->work->step->fold;
    lone_sum sums[g->helpers.size];
    for (int i = 0; i < g->helpers.size; i++)
        memcpy(sums[i].words, cuts->empty, sizeof cuts->empty);
    g->lone_sums = sums;
    run_team(g->helpers, cuts->tiling.cells[TERMS], add_and_merge, g);
    g->lone_sums = nullptr;
    if (g->count > 1)
        return;
    partial total = partial_empty();
    for (int i = 0; i < g->helpers.size; i++)
        total = partial_merge(form, total, partial_load(form, sums[i].words, 1));
    partial_store(form, g->sums.words, SUMS_PITCH, total);
}

/* Not inlined, so that its desk and the exact tier's are not on the stack together. */
OUT_OF_LINE void write_totals(work *w, const patch *outputs, const char *totals) {
    int size[] = {stores_totals(w->step) ? GROUP : w->schedule->tile, 1};
    DESK(d, w);
    patch p = first_patch(outputs, size);
    do
        write_outputs(&d, &p, totals + place_in(outputs, &p, RUN) * size_of(w->step->fold.result));
    while (next_patch(&p, outputs, size));
}

OUT_OF_LINE void finish_group(const group *g) {
    work *w = g->work;
    const step *s = w->step;
    patch outputs = g->cell;
    int axis = outputs.axes[sums_across(&w->schedule->tiling) ? RUN : ROWS];
    outputs.axes[RUN] = level_of(axis) == OUTPUTS ? axis : 0;
    outputs.axes[ROWS] = OF_MAX_RANK;
    outputs.size[RUN] = g->count;
    outputs.size[ROWS] = 1;
    alignas(LINE_BYTES) int64_t buffer[GROUP], room[GROUP];
    bool unsure[GROUP];
    const int64_t *divisors = s->divisor ? fetch_run(w, s->divisor, &outputs, room) : nullptr;
    grid out = locate(w, 0, &outputs);
    bool in_place = stores_totals(s) && (out.step == 1 || g->count == 1) && !s->divisor;
    char *totals = in_place ? out.data : (char *)buffer;
    unsigned faults =
        w->schedule->finish(&s->fold, g->sums.words, divisors, totals, unsure, g->count);
    if (faults & FAULT_UNSURE)
        redo_exactly(w, g->helpers, &outputs, unsure, divisors, totals);
    note_faults(w, faults & ~FAULT_UNSURE);
    if (!in_place)
        write_totals(w, &outputs, totals);
}

static void sum_groups(work *w, items *mine, team helpers) {
    const step *s = w->step;
    const tiling *t = &w->schedule->tiling;
    int side = sums_across(t) ? RUN : ROWS;
    group g;
    g.work = w;
    g.helpers = helpers;
    g.lock = (pthread_mutex_t)PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
    start_cell(&g.cell, s, t);
    for (int64_t index; next_item(mine, &index);) {
        move_cell(&g.cell, s, t, OUTPUTS, index);
        g.count = level_of(t->axes[side]) == OUTPUTS ? g.cell.size[side] : 1;
        clear_sums(w, g.sums.words, g.count);
        if (helpers.size > 1)
            share_terms(&g);
        else
            add_cells(&g, &(items){.end = t->cells[TERMS]}, g.sums.words);
        finish_group(&g);
    }
}

static void sum_own_groups(void *data, items *mine) {
    sum_groups(data, mine, ALONE);
}

void run_reduction(work *w) {
    int64_t groups = w->schedule->tiling.cells[OUTPUTS];
    if (w->team.size > 1 && should_share_terms(w->step, w->schedule, w->team.size))
        sum_groups(w, &(items){.end = groups}, w->team);
    else
        run_team(w->team, groups, sum_own_groups, w);
}
