/* One computing call on its way to a back end. */
#ifndef RUN_CALL_H
#define RUN_CALL_H

#include "run/context.h"

typedef struct {
    of_context *context;
    const formula *recipe;
    const of_array *arrays;
    int place;       /* where it runs */
    unsigned queued; /* RUN_QUEUED or 0 */
    of_report report;
} call;

extern const formula copy_formula;

/* Checks the arrays, which it may change, and computes the formula into the first. */
of_status compute(of_context *context, const formula *recipe, of_array *arrays);

/* Runs a plan on arrays that `place` can reach. On a GPU that only queues it; see RUN_QUEUED. */
of_status run_plan(call *c, int place, plan *p, const of_array *arrays, unsigned how);

#endif
