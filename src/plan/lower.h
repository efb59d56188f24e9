/* Formula and arrays to passes. */
#ifndef PLAN_LOWER_H
#define PLAN_LOWER_H

#include "core/step.h"
#include "formula/typing.h"

/* Where a step's operand comes from, or goes. */
typedef struct {
    enum {
        FROM_ARRAY, /* `which` of the call's */
        FROM_STORE, /* that pass's result */
        FROM_HOST,  /* that precomputed value */
        FROM_NUMBER /* those bits */
    } kind;
    uint64_t which;
} source;

typedef struct {
    step step;
    source *sources;
    size_t store_offset;             /* of its result, among the call's stored ones */
    int last_reader;                 /* of that */
    const struct schedule *schedule; /* for a CPU */
    struct launch
        *launches[2];     /* without and with the exact tier; made by the first run on a GPU */
    struct cache *chunks; /* of the launches for a streamed run */
} pass;

/* All that can be worked out before the data is known. The last pass writes the output. */
typedef struct {
    int count;
    int precomputing; /* the first passes, which the host runs on one element each */
    pass *passes;
    pass *in_stages; /* if there is one, it does the work of all but those */
    size_t stored_bytes;
    bool can_fault;
    bool suits_stages; /* a GPU can run that one */
    bool was_unsure;   /* some run has needed the exact tier */
} plan;

/* Fails if the arrays, the output included, do not suit the formula. An empty output has no passes.
 */
of_status make_plan(const formula *recipe, const of_array *arrays, plan *result);
/* Does not discard the launches. */
void free_plan(plan *p);

#endif
