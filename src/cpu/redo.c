#include "cpu/redo.h"

#include <pthread.h>

#include "math/record.h"

/* Outputs that are redone side by side, since their terms share cache lines. */
typedef struct {
    work *work;
    patch cell;
    int rows;
    bool unsure[EXACT_ROWS];
    fold_form form; /* of the limbs */
    bool binned;
    pthread_mutex_t lock;
    unsigned flags[EXACT_ROWS];
    int64_t limbs[EXACT_ROWS][EXACT_MOST_LIMBS];
} batch;

static void add_patch(const batch *b, desk *d, const patch *p, exact_sum *sums) {
    const fold_form *form = &b->work->step->fold;
    terms t = evaluate_terms(d, p);
    bool one_sum = level_of(p->axes[ROWS]) == TERMS;
    if (one_sum)
        join_rows(&t);
    for (int64_t row = 0, size = size_of(form->terms); row < t.rows; row++) {
        int64_t output = one_sum ? 0 : place_in(&b->cell, p, ROWS) + row;
        if (b->unsure[output])
            kernels.add_exactly(form, &sums[output], t.a.data + row * t.a.pitch * size,
                                t.b.data + row * t.b.pitch * size, t.count);
    }
}

static void add_cells(void *data, items *mine) {
    batch *b = data;
    work *w = b->work;
    const tiling *t = &w->schedule->exact;
    DESK(d, w);
    exact_sum sums[EXACT_ROWS];
    const int rows = b->rows;
    for (int row = 0; row < rows; row++)
        start_exact_sum(&sums[row], w->step->fold, b->binned);
    patch cell = b->cell;
    for (int64_t index; next_item(mine, &index);) {
        move_cell(&cell, w->step, t, TERMS, index);
        patch p = first_patch(&cell, t->patch);
        do
            add_patch(b, &d, &p, sums);
        while (next_patch(&p, &cell, t->patch));
    }
    for (int row = 0; row < rows && b->binned; row++)
        kernels.settle(&sums[row]);
    pthread_mutex_lock(&b->lock);
    for (int row = 0; row < rows; row++) {
        b->flags[row] |= sums[row].flags;
        for (int k = 0; k < exact_limbs(b->form); k++)
            b->limbs[row][k] += sums[row].limbs[k];
    }
    pthread_mutex_unlock(&b->lock);
}

/* Takes the outputs from `first` to the last unsure one that fits. */
static void start_batch(batch *b, const patch *outputs, int first, const char *totals) {
    const tiling *t = &b->work->schedule->exact;
    bool has_rows = level_of(t->axes[ROWS]) == OUTPUTS;
    b->rows = has_rows ? (int)smaller(t->cell[ROWS], outputs->size[RUN] - first) : 1;
    for (int row = 0; row < b->rows; row++)
        b->unsure[row] = !row || is_unsure(b->form.result, totals, first + row);
    while (!b->unsure[b->rows - 1])
        b->rows--;
    b->cell = *outputs;
    b->cell.at[outputs->axes[RUN]] += first;
    start_cell(&b->cell, b->work->step, t);
    b->cell.size[ROWS] = b->rows;
    for (int row = 0; row < b->rows; row++) {
        b->flags[row] = 0;
        memset(b->limbs[row], 0, exact_limbs(b->form) * sizeof **b->limbs);
    }
}

void redo_exactly(work *w, team helpers, const patch *outputs, const int64_t *divisors,
                  char *totals) {
    batch b;
    b.work = w;
    b.binned = w->step->walks[TERMS].count >= LEAST_BINNED;
    b.form = form_of_limbs(w->step->fold, b.binned);
    b.lock = (pthread_mutex_t)PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
    if (!w->exact_tier)
        w->exact_tier = true;
    for (int first = 0; first < outputs->size[RUN]; first++) {
        if (b.form.kind != FOLD_TOTAL && !is_unsure(b.form.result, totals, first))
            continue;
        start_batch(&b, outputs, first, totals);
        run_team(helpers, w->schedule->exact.cells[TERMS], add_cells, &b);
        if (b.form.kind == FOLD_TOTAL)
            record_limbs(b.form, b.limbs[0], b.flags[0], (record *)totals);
        for (int row = 0; row < b.rows && b.form.kind != FOLD_TOTAL; row++)
            if (b.unsure[row])
                store(b.form.result, totals, first + row,
                      exact_round(b.form, b.limbs[row], b.flags[row],
                                  divisors ? divisors[first + row] : 0));
        first += b.rows - 1;
    }
}
