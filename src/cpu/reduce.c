/* Sums a group of outputs at a time: one output with tiles along its terms, or, for columns and
 * short rows, many with tiles across them. Threads share the groups, or each group's terms. */
#include <pthread.h>

#include "cpu/pool.h"
#include "cpu/tile.h"
#include "math/exact.h"

enum {
    LANES = 16,    /* partial sums that share one output's terms */
    SHORT_ROW = 64 /* fewer terms than this do not pay for merging the lanes */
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

static void clear_sums(sum_form form, partial_tile *sums, int count) {
    for (int i = 0; i < count; i++)
        partial_store(form, &sums->words[0][i], TILE, partial_empty());
}

static partial sum_at(sum_form form, const partial_tile *sums, int i) {
    return partial_load(form, &sums->words[0][i], TILE);
}

static void sum_terms(void *data, int64_t begin, int64_t end) {
    group *g = data;
    work *w = g->reduction->work;
    sum_form form = w->step->sum;
    bool across = g->reduction->width > 1;
    int lanes = across ? g->outputs.count : (int)smaller(LANES, end - begin);
    partial_tile sums;
    tile t;
    clear_sums(form, &sums, lanes);
    for (int64_t term = begin; term < end; term += across ? 1 : TILE) {
        run r = across ? g->outputs : (run){&w->step->terms, term, (int)smaller(TILE, end - term)};
        results values = evaluate_tile(w, &t, r, across ? term : g->outputs.first);
        add_terms(form, &sums, lanes, values.a, values.b, r.count);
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
    sum_form form = w->step->sum;
    tile t;
    for (int64_t term = begin; term < end;) {
        int64_t batch[EXACT_MOST_LIMBS];
        unsigned flags = 0;
        memset(batch, 0, exact_limbs(form) * sizeof *batch);
        for (int64_t stop = smaller(end, term + EXACT_BATCH); term < stop; term += TILE) {
            run r = {&w->step->terms, term, (int)smaller(TILE, stop - term)};
            results values = evaluate_tile(w, &t, r, g->unsure);
            flags |= add_terms_exactly(form, batch, values.a, values.b, r.count);
        }
        pthread_mutex_lock(&g->lock);
        g->flags |= flags;
        for (int k = 0; k < exact_limbs(form); k++)
            g->limbs[k] += exact_carried(form, batch, k);
        pthread_mutex_unlock(&g->lock);
    }
}

static scalar redo_exactly(group *g, int64_t output) {
    work *w = g->reduction->work;
    g->unsure = output;
    g->flags = 0;
    memset(g->limbs, 0, exact_limbs(w->step->sum) * sizeof *g->limbs);
    parallel_for(g->reduction->threads, w->step->terms.count, TILE, sum_terms_exactly, g);
    if (!w->exact_tier)
        w->exact_tier = true;
    return exact_round(w->step->sum, g->limbs, g->flags);
}

static void sum_outputs(void *data, int64_t begin, int64_t end) {
    const reduction *r = data;
    const step *s = r->work->step;
    unsigned faults = 0;
    uint64_t finished[TILE];
    group g;
    g.reduction = r;
    pthread_mutex_init(&g.lock, NULL);
    for (int64_t first = begin; first < end; first += r->width) {
        g.outputs = (run){&s->outputs, first, (int)smaller(r->width, end - first)};
        clear_sums(s->sum, &g.sums, g.outputs.count);
        parallel_for(r->threads, s->terms.count, r->width > 1 ? 1 : TILE, sum_terms, &g);
        for (int i = 0; i < g.outputs.count; i++) {
            scalar result;
            if (!partial_finish(s->sum, sum_at(s->sum, &g.sums, i), &result, &faults))
                result = redo_exactly(&g, first + i);
            store(s->sum.result, finished, i, result);
        }
        store_tile(r->work, g.outputs, finished);
    }
    pthread_mutex_destroy(&g.lock);
    r->work->faults |= faults;
}

void run_reduction(work *w) {
    const step *s = w->step;
    bool across = s->outputs.count >= LANES && (s->across_outputs || s->terms.count < SHORT_ROW);
    reduction r = {w, across ? TILE : 1, 1};
    bool few_groups = s->outputs.count / r.width < 2 * (int64_t)w->threads;
    if (few_groups && s->terms.count >= TILE)
        r.threads = w->threads;
    parallel_for(r.threads > 1 ? 1 : w->threads, s->outputs.count, r.width, sum_outputs, &r);
}
