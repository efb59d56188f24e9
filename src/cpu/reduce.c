/* Sums a cell's outputs at a time. Threads share those cells, or else each one's terms. */
#include <pthread.h>

#include "cpu/redo.h"
#include "math/record.h"

/* One thread's sum for a lone output. */
typedef struct {
    alignas(LINE_BYTES) uint64_t words[3];
} lone_sum;

typedef struct {
    work *work;
    team helpers; /* that share its terms */
    patch cell;
    int count;      /* of outputs */
    partials *sums; /* for each group of them */
    pthread_mutex_t *locks;
    lone_sum *lone_sums;
    _Atomic int64_t *last_cell; /* of terms that can still matter */
} tally;

/* Declares room for the partial sums of all a cell's groups: the caller's first or second. */
#define SUMS(name, w, mine, which)                                                                 \
    bool name##_given = (w)->schedule->groups > 1 && !(mine)->member;                              \
    partials name##_room[name##_given ? 1 : (w)->schedule->groups];                                \
    partials *(name) =                                                                             \
        name##_given ? (partials *)(w)->scratch + (which) * (w)->schedule->groups : name##_room

static int count_groups(const tally *t) {
    return (int)divide_up(t->count, GROUP);
}

static int group_size(const tally *t, int group) {
    return (int)smaller(t->count - group * GROUP, GROUP);
}

static void clear_sums(const tally *t, partials *sums) {
    for (int group = 0; group < count_groups(t); group++)
        clear_partials(t->work->step->fold, &sums[group], group_size(t, group));
}

/* For rows that all belong to one output. */
static void add_to_one(const fold_form *form, fold_kernel *fold, terms t, uint64_t *sum) {
    join_rows(&t);
    int rows = t.rows;
    for (t.rows = 1; rows; rows--) {
        fold(form, &t, sum);
        t.a.data += t.a.pitch * size_of(t.type);
        t.b.data = (char *)((uintptr_t)t.b.data +
                            t.b.pitch * (HAS_POSITIONS(form->kind) ? 1 : size_of(t.type)));
    }
}

/* Whether no later term can change a lone output. */
static bool is_settled(const tally *t, const partials *sums) {
    const schedule *cuts = t->work->schedule;
    if (!cuts->unbeatable || t->count != 1)
        return false;
    fold_form form = t->work->step->fold;
    return partial_load(form, sums->words, SUMS_PITCH).low >=
           standing_at(form, cuts->unbeatable, -1);
}

static void add_cells(const tally *all, items *mine, partials *sums) {
    work *w = all->work;
    const step *s = w->step;
    const tiling *t = &w->schedule->tiling;
    int side = sums_across(t) ? RUN : ROWS;
    DESK(d, w);
    patch cell = all->cell;
    for (int64_t index, latest = 0; next_item(mine, &index);) {
        if (index > *all->last_cell) {
            mine->next = mine->end;
            continue;
        }
        move_cell(&cell, s, t, TERMS, index);
        patch p = first_patch(&cell, t->patch);
        do {
            terms values = evaluate_terms(&d, &p);
            int place = place_in(&cell, &p, side);
            values.goes_on = place + p.size[side] < cell.size[side] ||
                             p.at[p.axes[ROWS]] + p.size[ROWS] == length_along(s, p.axes[ROWS]);
            if (level_of(t->axes[side]) == OUTPUTS)
                w->schedule->fold(&s->fold, &values, sums[place / GROUP].words + place % GROUP);
            else
                add_to_one(&s->fold, w->schedule->fold, values, sums->words);
        } while (next_patch(&p, &cell, t->patch));
        if (index >= latest && is_settled(all, sums))
            *all->last_cell = index;
        latest = larger(latest, index);
    }
}

static void add_and_merge(void *data, items *mine) {
    tally *t = data;
    const fold_form *form = &t->work->step->fold;
    SUMS(own, t->work, mine, 1);
    clear_sums(t, own);
    add_cells(t, mine, own);
    if (t->count == 1) { /* taking turns at a lock would take longer than a brief job does */
        partial_store(*form, t->lone_sums[mine->member].words, 1,
                      partial_load(*form, own->words, SUMS_PITCH));
        return;
    }
    for (int turn = 0; turn < count_groups(t); turn++) {
        int group = (mine->member + turn) % count_groups(t);
        pthread_mutex_lock(&t->locks[group]);
        kernels.merge(form, t->sums[group].words, own[group].words, group_size(t, group));
        pthread_mutex_unlock(&t->locks[group]);
    }
}

static void share_terms(tally t) {
    const schedule *cuts = t.work->schedule;
    fold_form form = t.work->step->fold;
    pthread_mutex_t locks[cuts->groups];
    lone_sum sums[t.helpers.size];
    for (int i = 0; i < cuts->groups; i++)
        locks[i] = (pthread_mutex_t)PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
    for (int i = 0; i < t.helpers.size; i++)
        memcpy(sums[i].words, cuts->empty, sizeof cuts->empty);
    t.locks = locks;
    t.lone_sums = sums;
    run_team(t.helpers, cuts->tiling.cells[TERMS], add_and_merge, &t);
    if (t.count > 1)
        return;
    partial total = partial_empty();
    for (int i = 0; i < t.helpers.size; i++)
        total = partial_merge(form, total, partial_load(form, sums[i].words, 1));
    partial_store(form, t.sums->words, SUMS_PITCH, total);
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

OUT_OF_LINE void finish_group(const tally *t, int group) {
    work *w = t->work;
    const step *s = w->step;
    patch outputs = t->cell;
    int axis = outputs.axes[sums_across(&w->schedule->tiling) ? RUN : ROWS];
    int count = group_size(t, group);
    outputs.axes[RUN] = level_of(axis) == OUTPUTS ? axis : 0;
    outputs.axes[ROWS] = OF_MAX_RANK;
    outputs.at[outputs.axes[RUN]] += group * GROUP;
    outputs.size[RUN] = count;
    outputs.size[ROWS] = 1;
    if (s->fold.kind == FOLD_TOTAL) {
        char *kept = w->arguments->address;
        if (!record_partial(s->fold, partial_load(s->fold, t->sums->words, SUMS_PITCH), true,
                            (record *)kept))
            redo_exactly(w, t->helpers, &outputs, nullptr, kept);
        return;
    }

    alignas(LINE_BYTES) int64_t buffer[GROUP], room[GROUP];
    const int64_t *divisors = s->divisor ? fetch_run(w, s->divisor, &outputs, room) : nullptr;
    grid out = locate(w, 0, &outputs);
    bool in_place = stores_totals(s) && (out.step == 1 || count == 1) && !s->divisor;
    char *totals = in_place ? out.data : (char *)buffer;
    unsigned faults = w->schedule->finish(&s->fold, t->sums[group].words, divisors, totals, count);
    if (faults & FAULT_UNSURE)
        redo_exactly(w, t->helpers, &outputs, divisors, totals);
    note_faults(w, faults & ~FAULT_UNSURE);
    if (!in_place)
        write_totals(w, &outputs, totals);
}

static void sum_cells(work *w, items *mine, team helpers) {
    const tiling *t = &w->schedule->tiling;
    int side = sums_across(t) ? RUN : ROWS;
    SUMS(sums, w, mine, 0);
    _Atomic int64_t last_cell;
    tally all = {.work = w, .helpers = helpers, .sums = sums, .last_cell = &last_cell};
    start_cell(&all.cell, w->step, t);
    for (int64_t index; next_item(mine, &index);) {
        move_cell(&all.cell, w->step, t, OUTPUTS, index);
        all.count = level_of(t->axes[side]) == OUTPUTS ? all.cell.size[side] : 1;
        clear_sums(&all, sums);
        atomic_init(&last_cell, INT64_MAX);
        if (w->summed)
            partial_store(w->step->fold, sums->words, SUMS_PITCH,
                          partial_load(w->step->fold, w->summed, SUMS_PITCH));
        else if (helpers.size > 1)
            share_terms(all);
        else
            add_cells(&all, &(items){.end = t->cells[TERMS]}, sums);
        for (int group = 0; group < count_groups(&all); group++)
            finish_group(&all, group);
    }
}

static void sum_own_cells(void *data, items *mine) {
    sum_cells(data, mine, ALONE);
}

void run_reduction(work *w) {
    int64_t cells = w->schedule->tiling.cells[OUTPUTS];
    if (w->team.size > 1 && should_share_terms(w->step, w->schedule, w->team.size))
        sum_cells(w, &(items){.end = cells}, w->team);
    else
        run_team(w->team, cells, sum_own_cells, w);
}
