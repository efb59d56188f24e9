#ifndef PLAN_WALKS_H
#define PLAN_WALKS_H

#include "core/step.h"

/* Sets a step's leader, walks and offsets. The inputs broadcast to `domain`; the output has its
 * axes other than summed_axes. Results do not depend on order, so the walks follow the leader
 * forwards through memory, in as few axes as the strides allow. */
void plan_walks(step *s, const of_array *arrays, const of_shape *domain, unsigned summed_axes);

#endif
