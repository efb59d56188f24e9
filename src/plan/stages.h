/* Finds out whether all of a formula's folds could be the stages of one step. */
#ifndef PLAN_STAGES_H
#define PLAN_STAGES_H

#include "core/step.h"
#include "formula/graph.h"

typedef struct {
    int count; /* 0 if they could not */
    int folds[MOST_STAGES];
    axis_map result_map; /* from the result's axes to those of the folds' terms */
} staging;

/* `marks` has a zero for each node, and is left so. */
staging find_stages(const graph *g, int root, int *marks);

#endif
