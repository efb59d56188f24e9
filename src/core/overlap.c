#include "core/overlap.h"

#include <stdlib.h>

typedef struct {
    int64_t last[OF_MAX_RANK], stride[OF_MAX_RANK]; /* by rising stride, all positive */
    int64_t span[OF_MAX_RANK];                      /* of the axes before each */
    int budget;
} search;

/* Whether index differences along the axes up to this one can add up to gap, not all being zero. */
static bool can_meet(search *s, int axis, int64_t gap, bool moved) {
    if (axis < 0)
        return moved && !gap;
    int64_t from = larger((gap - s->span[axis]) / s->stride[axis], moved ? -s->last[axis] : 0);
    int64_t to = smaller((gap + s->span[axis]) / s->stride[axis], s->last[axis]);
    for (int64_t steps = from; steps <= to; steps++)
        if (--s->budget < 0 || can_meet(s, axis - 1, gap - steps * s->stride[axis], moved || steps))
            return true;
    return false;
}

bool overlaps_itself(const of_array *x) {
    search s;
    int order[OF_MAX_RANK], axes = 0;
    int64_t span = 0;
    bool nested = true;
    order_axes(x, order);
    for (int i = 0; i < x->rank; i++) {
        if (x->shape[order[i]] <= 1)
            continue;
        s.last[axes] = x->shape[order[i]] - 1;
        s.stride[axes] = llabs(x->strides[order[i]]);
        if (!s.stride[axes])
            return true;
        nested &= s.stride[axes] > span;
        s.span[axes] = span;
        span += s.last[axes] * s.stride[axes];
        axes++;
    }
    s.budget = 1000000;
    return !nested && can_meet(&s, axes - 1, 0, false);
}
