/* A graph says how to compute a formula on given arrays: nodes with shapes and machine types.
 *
 * Equal nodes are one node, and operands come before their users. */
#ifndef FORMULA_GRAPH_H
#define FORMULA_GRAPH_H

#include "core/array.h"
#include "core/operation.h"
#include "math/fold.h"

/* A view whose private_ holds its one element, which travels to the back end by value. */
enum { BY_VALUE_FLAG = 1 << 16 };

enum { NO_NODE = 0 }; /* node 0 is a harmless scalar, which no result uses */

/* Axes are counted from the last here, as broadcasting aligns them. A set of axes has a bit for
 * each. An axis map has four bits for each: the axis that it becomes, or NO_AXIS. */
typedef uint32_t axis_map;
enum { NO_AXIS = 15 };
#define SAME_AXES 0x76543210U

typedef struct {
    operation operation;
    of_type type;
    /* A fold's are its terms, their factors, positions or rows, and a mean's count. Its shape keeps
     * the folded axes, with length 1. */
    int in[MAX_ARITY];
    fold_kind fold;
    uint64_t detail;
    of_shape shape;
    /* These follow from the rest. */
    int bits;       /* an integer's values lie below 2 to this power, and not below its negative */
    bool can_fault; /* this node itself */
    bool faults_within; /* it, or what it is computed from */
    bool uniform;       /* it comes from values that the host has, without a fold */
} node;

/* After a failure, adding nodes gives NO_NODE; the builder looks at `status` when it likes. */
typedef struct {
    const of_array *arrays;
    node *nodes;
    int length, capacity;
    int *table; /* of node numbers, by hash; twice the capacity */
    of_status status;
} graph;

/* Starts one that has only its arrays set. */
of_status start_graph(graph *g);
void free_graph(graph *g);

/* Fills in an elementwise node's or a fold's shape; the operands' shapes must broadcast. */
int add_node(graph *g, node n);
int add_constant(graph *g, of_type type, uint64_t bits);
/* Of operands that have its type, but for a condition. */
int add_operation(graph *g, operation what, int a, int b, int c);
int add_conversion(graph *g, int x, of_type type);
int add_view(graph *g, int x, axis_map map, int rank);
/* Counts a shape's elements along these axes. */
int add_positions(graph *g, of_shape shape, unsigned axes);
int add_fold(graph *g, fold_kind kind, of_type type, unsigned axes, int a, int b, int count);

bool broadcast(const of_shape *a, const of_shape *b, of_shape *result);
bool broadcasts_to(const of_shape *part, const of_shape *whole);
/* The shape that a fold's terms have. */
of_shape domain_of(const graph *g, const node *fold);
/* The shape with these axes at length 1. */
of_shape collapsed(of_shape shape, unsigned axes);
/* As a node's `bits`, for each term of an integer sum or mean. */
int term_bits(const graph *g, const node *fold);
int64_t count_over(const of_shape *shape, unsigned axes); /* saturates above MOST_BYTES */

/* These are given their shapes (a scatter that of its terms), and nothing that follows them joins
 * their passes. */
INLINE bool has_own_shape(fold_kind kind) {
    return kind == FOLD_CUMSUM || kind == FOLD_SCATTER || kind == FOLD_TOTAL;
}

/* In a flattened graph, a fold's users see it through a view. */
INLINE bool is_total(const graph *g, const node *n) {
    return n->operation == OPERATION_VIEW && g->nodes[n->in[0]].operation == OPERATION_FOLD;
}

/* Whether the node is such a fold, or a view of one. */
INLINE bool ends_pass(const graph *g, const node *n) {
    n = n->operation == OPERATION_VIEW ? &g->nodes[n->in[0]] : n;
    return n->operation == OPERATION_FOLD && has_own_shape(n->fold);
}

/* Whether a scan runs along several axes, and so has its prefixes along one. */
INLINE bool flattens(const node *scan) {
    return scan->detail & (scan->detail - 1);
}

INLINE int64_t length_of(const of_shape *shape, int axis) {
    return axis < shape->rank ? shape->lengths[shape->rank - 1 - axis] : 1;
}

INLINE int mapped_axis(axis_map map, int axis) {
    return axis == NO_AXIS ? NO_AXIS : (int)(map >> 4 * axis & 15);
}

INLINE axis_map with_axis(axis_map map, int axis, int target) {
    return (map & ~(15U << 4 * axis)) | (unsigned)target << 4 * axis;
}

INLINE axis_map composed(axis_map first, axis_map then) {
    axis_map both = 0;
    for (int axis = 0; axis < OF_MAX_RANK; axis++)
        both = with_axis(both, axis, mapped_axis(then, mapped_axis(first, axis)));
    return both;
}

INLINE axis_map inverse_of(axis_map map) {
    axis_map inverse = ~(axis_map)0;
    for (int axis = 0; axis < OF_MAX_RANK; axis++)
        if (mapped_axis(map, axis) != NO_AXIS)
            inverse = with_axis(inverse, mapped_axis(map, axis), axis);
    return inverse;
}

#endif
