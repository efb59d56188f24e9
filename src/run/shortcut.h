/* A short road for a call like an earlier one on ordinary host memory. Only the addresses can
 * differ, so only they are checked. */
#ifndef RUN_SHORTCUT_H
#define RUN_SHORTCUT_H

#include "core/array.h"
#include "plan/lower.h"

enum { SHORTCUTS = 16, SHORTCUT_ARRAYS = 8 };

typedef struct {
    of_array view;
    /* A sound address, less the lowest, has none of the forbidden bits. */
    uint64_t lowest, forbidden;
    /* It meets the output if its distance from that, plus `before`, is under `meeting`. */
    uint64_t before, meeting;
    bool is_output; /* an input that may be the output as well */
} known_array;

typedef struct {
    uint64_t identity, plans_made; /* any new plan may have pushed this one out of its cache */
    plan *plan;
    unsigned by_value; /* a bit for each array */
    known_array arrays[SHORTCUT_ARRAYS];
} shortcut;

/* Gives the plan and prepares the arrays for it, or else null. */
plan *take_shortcut(of_context *context, const formula *recipe, of_array *arrays);
/* For prepared arrays. Any that has the output's address must be safe to compute in place. */
void add_shortcut(of_context *context, const formula *recipe, const of_array *arrays, plan *p);

INLINE void pass_by_value(of_array *x) {
    if (!(x->flags & OF_LITERAL_))
        x->private_ = load_bits(size_of(x->type), x->data, 0);
    x->flags |= BY_VALUE_FLAG;
    x->data = nullptr;
    for (int axis = 0; axis < x->rank; axis++)
        x->strides[axis] = 0;
}

#endif
