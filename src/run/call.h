/* One computing call on its way to a back end. */
#ifndef RUN_CALL_H
#define RUN_CALL_H

#include "plan/cut.h"
#include "run/context.h"

typedef enum : uint8_t { WITHIN_REACH, IN_ORDINARY_MEMORY, IN_PINNED_MEMORY } residence;

typedef struct {
    of_context *context;
    const formula *recipe;
    const of_array *arrays;
    int place;       /* where it runs */
    unsigned queued; /* RUN_QUEUED or 0 */
    bool hopeful;    /* its kernels lack the exact tier, and it starts again if they need it */
    of_report report;
    const plan *plan;
    char *store;  /* the results of inner passes */
    bool streams; /* host arrays stay where they are, and pass through the GPU in chunks */
    int store_place;
    residence residences[MAX_ARRAYS]; /* if it does */
    uint64_t precomputed[MAX_PRECOMPUTED];
} call;

/* Stages have no exact tier, and need whole rows. */
INLINE bool runs_in_stages(const call *c, const plan *p) {
    return p->suits_stages && c->hopeful && !c->streams;
}

extern const formula copy_formula;

/* Checks the arrays, which it may change, and computes the formula into the first. */
of_status compute(of_context *context, const formula *recipe, of_array *arrays);

/* What compute would do. */
typedef struct {
    const plan *plan;
    int place;
    bool exact_tier, in_stages;
    size_t moved_bytes; /* between the host and a GPU, or two GPUs */
    bool streams;
    bool via_twin, rehearsed; /* what an overlap costs */
} forecast;
of_status foresee(of_context *context, const formula *recipe, of_array *arrays, forecast *result);

#endif
