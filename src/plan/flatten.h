#ifndef PLAN_FLATTEN_H
#define PLAN_FLATTEN_H

#include "formula/graph.h"

/* Starts a graph and copies into it what `root` needs, in the form that passes are cut from:
 *
 * - All the elementwise nodes of a pass share its axes. Views are of leaves and folds alone, and
 *   those are reached only through views.
 * - Nothing can fault where a `where` does not select it, for its operands are harmless there. So
 *   the back ends simply compute both choices. */
of_status flatten(const graph *from, int root, graph *to, int *result);

#endif
