/* Cuts a flattened graph into passes. */
#ifndef PLAN_CUT_H
#define PLAN_CUT_H

#include "formula/graph.h"

enum { MAX_PRECOMPUTED = 64 };

typedef struct {
    enum {
        INLINED,    /* computed in each pass that needs it, or not needed */
        STORED,     /* the result of a pass */
        PRECOMPUTED /* one value, which the host works out for the passes that follow */
    } treatment;
    int fused; /* a stored node's pass computes this fold, or this view's, and then the node */
} cut;

/* Fills in a zeroed cut for each node. The root is stored. */
of_status cut_graph(const graph *g, int root, cut *cuts);

#endif
