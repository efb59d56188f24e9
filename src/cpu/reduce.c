/* Sums a group of outputs at a time: one output with tiles along its terms, or, for columns and
 * short rows, many with tiles across them. Threads share the groups, or each group's terms. */
#include <pthread.h>

#include "cpu/pool.h"
#include "cpu/tile.h"
#include "math/exact.h"

enum {
    LANES = 16,      /* partial sums that share one output's terms */
    MOST_LANES = 64, /* enough that no addition waits for the one before */
    SHORT_ROW = 64,  /* fewer terms than this do not pay for merging the lanes */
    LONG_ROW = 8192  /* nor fewer than this for merging the most */
};

typedef struct {
    work *work;
    int width;   /* outputs in a full group */
    int threads; /* for each group's terms */
} reduction;

typedef struct {
    const reduction *reduction;
    run outputs;
    pthread_mutex_t lock;
    partial_tile sums;
    int64_t unsure; /* the output whose limbs these are */
    int64_t limbs[EXACT_MOST_LIMBS];
    unsigned flags;
} group;

static void clear_sums(fold_form form, partial_tile *sums, int count) {
    for (int i = 0; i < count; i++)
        partial_store(form, &sums->words[0][i], TILE, partial_empty());
}

static partial sum_at(fold_form form, const partial_tile *sums, int i) {
    return partial_load(form, &sums->words[0][i], TILE);
}

static void sum_terms(void *data, int64_t begin, int64_t end) {
    group *g = data;
    work *w = g->reduction->work;
    fold_form form = w->step->fold;
    bool across = g->reduction->width > 1;
    int lanes = across ? g->outputs.count
                       : (int)smaller(end - begin < LONG_ROW ? LANES : MOST_LANES, end - begin);
    partial_tile sums;
    uint64_t room[tile_words(w)];
    clear_sums(form, &sums, lanes);
    for (int64_t term = begin; term < end; term += across ? 1 : w->tile) {
        run r = across ? g->outputs : (run){TERMS, term, (int)smaller(w->tile, end - term)};
        results values = evaluate_terms(w, room, r, across ? term : g->outputs.first);
        kernels.add_terms(form, &sums, lanes, values.a, values.b, r.count);
    }
    pthread_mutex_lock(&g->lock);
    for (int lane = 0; lane < lanes; lane++) {
        int i = across ? lane : 0;
        partial_store(form, &g->sums.words[0][i], TILE,
                      partial_merge(form, sum_at(form, &g->sums, i), sum_at(form, &sums, lane)));
    }
    pthread_mutex_unlock(&g->lock);
}

static void sum_terms_exactly(void *data, int64_t begin, int64_t end) {
    group *g = data;
    work *w = g->reduction->work;
    fold_form form = w->step->fold;
    uint64_t room[tile_words(w)];
    for (int64_t term = begin; term < end;) {
        int64_t batch[EXACT_MOST_LIMBS];
        unsigned flags = 0;
        memset(batch, 0, exact_limbs(form) * sizeof *batch);
        for (int64_t stop = smaller(end, term + EXACT_BATCH); term < stop; term += w->tile) {
            run r = {TERMS, term, (int)smaller(w->tile, stop - term)};
            results values = evaluate_terms(w, room, r, g->unsure);
            flags |= kernels.add_terms_exactly(form, batch, values.a, values.b, r.count);
        }
        pthread_mutex_lock(&g->lock);
        g->flags |= flags;
        for (int k = 0; k < exact_limbs(form); k++)
            g->limbs[k] += exact_carried(form, batch, k);
        pthread_mutex_unlock(&g->lock);
    }
}

static scalar redo_exactly(group *g, int64_t output, int64_t count) {
    work *w = g->reduction->work;
    g->unsure = output;
    g->flags = 0;
    memset(g->limbs, 0, exact_limbs(w->step->fold) * sizeof *g->limbs);
    parallel_for(g->reduction->threads, w->step->walks[TERMS].count, TILE, sum_terms_exactly, g);
    if (!w->exact_tier)
        w->exact_tier = true;
    return exact_round(w->step->fold, g->limbs, g->flags, count);
}

static void finish_group(group *g) {
    work *w = g->reduction->work;
    const step *s = w->step;
    unsigned faults = 0;
    uint64_t totals[TILE], room[tile_words(w)];
    const int64_t *counts = s->divisor ? fetch(w, s->divisor, g->outputs, 0, room) : nullptr;
    for (int i = 0; i < g->outputs.count; i++) {
        scalar total;
        int64_t count = counts ? counts[i] : 0;
        if (!partial_finish(s->fold, sum_at(s->fold, &g->sums, i), count, &total, &faults))
            total = redo_exactly(g, g->outputs.first + i, count);
        store(s->fold.result, totals, i, total);
    }
    if (faults)
        w->faults |= faults;
    write_outputs(w, room, g->outputs, totals);
}

static void sum_outputs(void *data, int64_t begin, int64_t end) {
    const reduction *r = data;
    const step *s = r->work->step;
    group g;
    g.reduction = r;
    pthread_mutex_init(&g.lock, nullptr);
    for (int64_t first = begin; first < end; first += r->width) {
        g.outputs = (run){OUTPUTS, first, (int)smaller(r->width, end - first)};
        clear_sums(s->fold, &g.sums, g.outputs.count);
        parallel_for(r->threads, s->walks[TERMS].count, r->width > 1 ? 1 : TILE, sum_terms, &g);
        finish_group(&g);
    }
    pthread_mutex_destroy(&g.lock);
}

void run_reduction(work *w) {
    const step *s = w->step;
    bool across = s->walks[OUTPUTS].count >= LANES &&
                  (s->across_outputs || s->walks[TERMS].count < SHORT_ROW);
    reduction r = {w, across ? w->tile : 1, 1};
    bool few_groups = s->walks[OUTPUTS].count / r.width < 2 * (int64_t)w->threads;
    if (few_groups && s->walks[TERMS].count >= TILE)
        r.threads = w->threads;
    parallel_for(r.threads > 1 ? 1 : w->threads, s->walks[OUTPUTS].count, r.width, sum_outputs, &r);
}
