#ifndef PLAN_LOWER_H
#define PLAN_LOWER_H

#include "formula/graph.h"

/* A view whose private_ holds its one element, which travels to the back end by value. */
enum { BY_VALUE = 1 << 16 };

/* The step that computes a graph: elementwise work, with at most a reduction at its root. */
void lower_graph(const graph *g, const of_array *arrays, int operand_count, step *s);

#endif
