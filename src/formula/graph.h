/* A formula says what to compute. Given arrays, it becomes a graph with types and shapes. */
#ifndef FORMULA_GRAPH_H
#define FORMULA_GRAPH_H

#include "core/array.h"
#include "core/step.h"

enum { MAX_NODES = 4 };

/* a and b are earlier expressions, but an input's a is its operand, and SUM_AXIS's b its axis. */
typedef struct {
    operation operation;
    int a, b;
} expression;

typedef struct {
    int operand_count;
    const char *names[MAX_OPERANDS]; /* for sentences; the output's comes first */
    int length;
    expression expressions[MAX_NODES]; /* the last is the result */
} formula;

typedef struct {
    expression is;
    of_type type; /* as NumPy would have it; for a sum, the type of its terms */
    bool weak;    /* a literal, which takes its neighbour's type */
    of_shape shape;
    unsigned summed_axes; /* of a's shape, one bit each */
} node;

typedef struct {
    int length;
    node nodes[MAX_NODES];
} graph;

/* Fails if the arrays, the output included, do not suit the formula. */
of_status build_graph(const formula *recipe, const of_array *arrays, graph *result);

INLINE bool is_reduction(const node *n) {
    return n->is.operation >= OPERATION_SUM;
}

INLINE bool has_products(const node *n) {
    return n->is.operation == OPERATION_DOT || n->is.operation == OPERATION_MATVEC;
}

#endif
