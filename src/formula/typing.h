/* Formula to graph: NumPy's types and shapes, and the contract's meaning of each function. */
#ifndef FORMULA_TYPING_H
#define FORMULA_TYPING_H

#include "formula/formula.h"
#include "formula/graph.h"

/* What an expression comes to. */
typedef struct {
    int node;
    of_type type; /* as NumPy has it; the node's is the one that it is held in */
    bool weak;    /* from numbers alone, so that it takes its neighbour's type */
} value;

/* Starts a graph, and adds the formula. If the first of the graph's arrays has a type, it is the
 * output: it must suit the result, which is converted to its type. */
of_status type_formula(const formula *recipe, graph *g, value *result);

#endif
