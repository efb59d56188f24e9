/* A scatter-add by rows. The indices that name one row are linked in a list, and threads share the
 * runs of those rows. */
#include "cpu/program.h"

typedef struct {
    work *work;
    /* Each holds a position plus 1, or 0 at a list's end. */
    int32_t *first, *next;
    int32_t *named, count; /* the rows that have lists */
} lists;

static terms values_at(desk *d, int64_t position, int64_t column, int count) {
    const step *s = d->work->step;
    patch p = {.axes = {FIRST_TERM, 0}, .size = {count, 1}};
    move_to_term(&p, s, position * s->bins.columns + column);
    return evaluate_terms(d, &p);
}

static bool link_indices(lists *l) {
    work *w = l->work;
    const bins_layout *b = &w->step->bins;
    DESK(d, w);
    memset(l->first, 0, b->rows * sizeof *l->first);
    for (int32_t position = 0; position * b->columns < w->step->walks[TERMS].count; position++) {
        uint64_t row = *(uint64_t *)values_at(&d, position, 0, 1).b.data;
        if (row >= (uint64_t)b->rows) {
            w->faults = (uint64_t)position << POSITION_SHIFT | FAULT_INDEX;
            return false;
        }
        if (!l->first[row])
            l->named[l->count++] = (int32_t)row;
        l->next[position] = l->first[row];
        l->first[row] = position + 1;
    }
    return true;
}

OUT_OF_LINE scalar sum_exactly(const lists *l, desk *d, int32_t row, int64_t column, scalar old) {
    fold_form form = l->work->step->fold;
    exact_sum sum;
    start_exact_sum(&sum, form, false);
    sum.flags = exact_add(form, sum.limbs, old, old);
    for (int32_t link = l->first[row]; link; link = l->next[link - 1]) {
        const char *value = values_at(d, link - 1, column, 1).a.data;
        kernels.add_exactly(&form, &sum, value, value, 1);
    }
    return exact_round(form, sum.limbs, sum.flags, 0);
}

static void sum_run(const lists *l, desk *d, int32_t row, int64_t column, int count) {
    const work *w = l->work;
    const fold_form *form = &w->step->fold;
    alignas(LINE_BYTES) int64_t old[GROUP], totals[GROUP];
    grid bins = {bin_address(w, row * w->step->bins.columns + column),
                 w->step->operands->stride[OUTPUTS][0], 0};
    grid before = {(char *)old, 1, 0}, made = {(char *)totals, 1, 0};
    read_bins(form->result, form->terms, &bins, count, old, totals);

    partials sums;
    clear_partials(*form, &sums, count);
    w->schedule->fold(form, &(terms){.a = before, .b = before, .count = count, .rows = 1},
                      sums.words);
    for (int32_t link = l->first[row]; link; link = l->next[link - 1]) {
        terms values = values_at(d, link - 1, column, count);
        w->schedule->fold(form, &values, sums.words);
    }
    bool any = w->schedule->finish(form, sums.words, nullptr, totals, count);
    for (int i = 0; any && i < count; i++)
        if (is_unsure(form->result, totals, i))
            store(form->result, totals, i,
                  sum_exactly(l, d, row, column + i, load(form->terms, old, i)));
    kernels.copy(size_of(form->result), &bins, &made, count, 1);
}

static void sum_runs(void *data, items *mine) {
    const lists *l = data;
    DESK(d, l->work);
    int64_t columns = l->work->step->bins.columns, run = l->work->schedule->tiling.patch[RUN],
            runs = divide_up(columns, run);
    for (int64_t index; next_item(mine, &index);)
        sum_run(l, &d, l->named[index / runs], index % runs * run,
                (int)smaller(run, columns - index % runs * run));
}

void scatter_by_rows(work *w) {
    const bins_layout *b = &w->step->bins;
    lists l = {.work = w, .first = (int32_t *)w->scratch};
    l.next = l.first + b->rows;
    l.named = l.next + w->step->walks[TERMS].count / b->columns;
    if (link_indices(&l))
        run_team(w->team, l.count * divide_up(b->columns, w->schedule->tiling.patch[RUN]), sum_runs,
                 &l);
}
