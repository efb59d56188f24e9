#ifndef PLAN_WALKS_H
#define PLAN_WALKS_H

#include "core/step.h"

/* An operand's strides along the axes of a pass, counted from the last. */
typedef struct {
    uintptr_t address;
    int64_t strides[OF_MAX_RANK];
} layout;

/* Sets a step's leader, walks, strides and offsets. Results do not depend on order, so the walks
 * follow the leader forwards through memory, in as few axes as the strides allow; but see
 * keeps_order. */
void plan_walks(step *s, const layout *layouts, const of_shape *domain, unsigned folded_axes);

#endif
