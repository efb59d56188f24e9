#include "formula/graph.h"

#include <stdckdint.h>
#include <stdlib.h>

#include "core/error.h"
#include "core/hash.h"

bool broadcast(const of_shape *a, const of_shape *b, of_shape *result) {
    of_shape both = {.rank = (int)larger(a->rank, b->rank)};
    for (int axis = 0; axis < both.rank; axis++) {
        int64_t x = length_of(a, axis), y = length_of(b, axis);
        if (x != y && x != 1 && y != 1)
            return false;
        both.lengths[both.rank - 1 - axis] = x == 1 ? y : x;
    }
    *result = both;
    return true;
}

int64_t count_over(const of_shape *shape, unsigned axes) {
    int64_t count = 1;
    for (int axis = 0; axis < shape->rank; axis++)
        if (axes >> axis & 1 &&
            (ckd_mul(&count, count, length_of(shape, axis)) || count > MOST_BYTES))
            count = MOST_BYTES + 1;
    return count;
}

of_shape collapsed(of_shape shape, unsigned axes) {
    for (int axis = 0; axis < shape.rank; axis++)
        if (axes >> axis & 1)
            shape.lengths[shape.rank - 1 - axis] = 1;
    return shape;
}

bool broadcasts_to(const of_shape *part, const of_shape *whole) {
    of_shape both;
    return broadcast(part, whole, &both) && same_shape(&both, whole);
}

of_shape domain_of(const graph *g, const node *fold) {
    of_shape domain = {};
    broadcast(&g->nodes[fold->in[0]].shape, &g->nodes[fold->in[1]].shape, &domain);
    return domain;
}

/* ---- What follows from a node ---- */

static int bit_length(uint64_t magnitude) {
    return magnitude ? 64 - leading_zeros(magnitude) : 0;
}

int term_bits(const graph *g, const node *fold) {
    return g->nodes[fold->in[0]].bits + (fold->in[1] ? g->nodes[fold->in[1]].bits + 1 : 0);
}

static bool is_sum(const node *n) {
    return n->operation == OPERATION_FOLD && (n->fold == FOLD_SUM || n->fold == FOLD_CUMSUM);
}

/* Over 63 if an integer result might not fit int64. */
static int bits_needed(const graph *g, const node *n) {
    const node *a = &g->nodes[n->in[0]], *b = &g->nodes[n->in[1]], *c = &g->nodes[n->in[2]];
    if (n->operation == OPERATION_NUMBER || n->operation == OPERATION_CONSTANT)
        return bit_length(n->type == OF_INT64 && (int64_t)n->detail < 0 ? ~n->detail : n->detail);
    if (is_sum(n)) {
        of_shape domain = domain_of(g, n);
        return term_bits(g, n) + bit_length(count_over(&domain, n->detail));
    }
    if (n->operation == OPERATION_VIEW ||
        (n->operation == OPERATION_CONVERT && !is_float(a->type)) ||
        (n->operation == OPERATION_FOLD && !HAS_POSITIONS(n->fold)))
        return a->bits;
    if (!is_elementwise(n->operation))
        return magnitude_bits(n->type);
    int most = (int)larger(a->bits, larger(b->bits, c->bits));
    switch (n->operation == OPERATION_CONVERT ? GROWS_FREELY : operations[n->operation].growth) {
    case GROWS_NOT: return operations[n->operation].typing == TYPING_TEST ? 1 : most;
    case GROWS_A_BIT: return most + 1;
    case GROWS_AS_PRODUCT: return a->bits + b->bits + 1;
    default: return 65;
    }
}

static void derive_facts(const graph *g, node *n) {
    n->uniform = n->operation == OPERATION_INPUT
                     ? g->arrays[n->detail].flags & BY_VALUE_FLAG
                     : n->operation != OPERATION_POSITION && n->operation != OPERATION_FOLD;
    if (!is_float(n->type)) {
        int needed = bits_needed(g, n);
        bool converts = n->operation == OPERATION_CONVERT || is_sum(n);
        n->bits = (int)smaller(needed, magnitude_bits(n->type));
        n->can_fault = needed > n->bits ||
                       (converts && is_unsigned(n->type) && !is_unsigned(g->nodes[n->in[0]].type));
    }
    n->faults_within = n->can_fault;
    for (int i = 0; i < MAX_ARITY; i++) {
        n->faults_within |= g->nodes[n->in[i]].faults_within;
        n->uniform &= g->nodes[n->in[i]].uniform;
    }
}

/* ---- The store ---- */

/* Where an equal node's number is, or would go. */
static int *place_for(const graph *g, const node *n) {
    size_t fixed = offsetof(node, shape), mask = 2 * (size_t)g->capacity - 1;
    uint64_t hash = hash_bytes(hash_bytes(0, n, fixed), n->shape.lengths,
                               n->shape.rank * sizeof *n->shape.lengths);
    for (;; hash++) {
        int *place = &g->table[hash & mask];
        const node *other = &g->nodes[*place];
        if (!*place || (!memcmp(other, n, fixed) && same_shape(&other->shape, &n->shape)))
            return place;
    }
}

static of_status grow(graph *g) {
    enum { MOST_NODES = 1 << 20 };
    int capacity = g->capacity ? 2 * g->capacity : 32;
    if (capacity > MOST_NODES)
        return fail(OF_ERROR_FORMULA,
                    "the formula unfolds into over a million operations; split it");
    node *nodes = realloc(g->nodes, capacity * sizeof *nodes);
    g->nodes = nodes ? nodes : g->nodes;
    int *table = nodes ? calloc(2 * (size_t)capacity, sizeof *table) : nullptr;
    if (!table)
        return fail_out_of_memory(capacity * sizeof *nodes);
    free(g->table);
    g->table = table;
    g->capacity = capacity;
    for (int i = 1; i < g->length; i++)
        *place_for(g, &nodes[i]) = i;
    return OF_OK;
}

of_status start_graph(graph *g) {
    TRY(grow(g));
    g->nodes[g->length++] =
        (node){.operation = OPERATION_CONSTANT, .type = OF_INT64, .uniform = true};
    return OF_OK;
}

void free_graph(graph *g) {
    free(g->nodes);
    free(g->table);
}

int add_node(graph *g, node n) {
    if (g->status || (g->length == g->capacity && (g->status = grow(g))))
        return NO_NODE;
    bool collapses = n.operation == OPERATION_FOLD && !has_own_shape(n.fold);
    if (is_elementwise(n.operation) || collapses)
        n.shape = domain_of(g, &n);
    if (is_elementwise(n.operation))
        broadcast(&n.shape, &g->nodes[n.in[2]].shape, &n.shape);
    if (count_over(&n.shape, ~0U) > MOST_BYTES) {
        g->status = fail(OF_ERROR_SHAPE,
                         "the operands broadcast to %s, which has over 2^57 elements; "
                         "check their axes",
                         print_shape(&n.shape).text);
        return NO_NODE;
    }
    if (collapses)
        n.shape = collapsed(n.shape, (unsigned)n.detail);
    int *place = place_for(g, &n);
    if (!*place) {
        derive_facts(g, &n);
        g->nodes[g->length] = n;
        *place = g->length++;
    }
    return *place;
}

/* ---- Kinds of node ---- */

int add_constant(graph *g, of_type type, uint64_t bits) {
    return add_node(g, (node){.operation = OPERATION_CONSTANT, .type = type, .detail = bits});
}

int add_operation(graph *g, operation what, int a, int b, int c) {
    of_type type = operations[what].typing == TYPING_TEST ? OF_BOOL : g->nodes[b ? b : a].type;
    return add_node(g, (node){.operation = what, .type = type, .in = {a, b, c}});
}

/* Skips an integer's detour through int64; but a bool in memory may be any byte until converted. */
int add_conversion(graph *g, int x, of_type type) {
    const node *n = &g->nodes[x], *source = &g->nodes[n->in[0]];
    if (n->operation == OPERATION_CONVERT && n->type == OF_INT64 && !n->can_fault &&
        (type != OF_BOOL || source->operation != OPERATION_INPUT))
        x = n->in[0];
    if (g->nodes[x].type == type)
        return x;
    return add_node(g, (node){.operation = OPERATION_CONVERT, .type = type, .in = {x}});
}

/* The rank is raised if the map needs it. Axes of length 1 go nowhere, so that equal views match.
 */
int add_view(graph *g, int x, axis_map map, int rank) {
    if (g->nodes[x].operation == OPERATION_VIEW) {
        map = composed((axis_map)g->nodes[x].detail, map);
        x = g->nodes[x].in[0];
    }
    const of_shape *from = &g->nodes[x].shape;
    for (int axis = 0; axis < OF_MAX_RANK; axis++) {
        if (length_of(from, axis) == 1)
            map = with_axis(map, axis, NO_AXIS);
        else
            rank = (int)larger(rank, mapped_axis(map, axis) + 1);
    }
    node n = {.operation = OPERATION_VIEW, .type = g->nodes[x].type, .in = {x}, .detail = map};
    while (n.shape.rank < rank)
        n.shape.lengths[n.shape.rank++] = 1;
    for (int axis = 0; axis < from->rank; axis++)
        if (mapped_axis(map, axis) != NO_AXIS)
            n.shape.lengths[rank - 1 - mapped_axis(map, axis)] = length_of(from, axis);
    return add_node(g, n);
}

int add_positions(graph *g, of_shape shape, unsigned axes) {
    return add_node(g, (node){.operation = OPERATION_POSITION,
                              .type = OF_INT64,
                              .shape = collapsed(shape, ~axes)});
}

int add_fold(graph *g, fold_kind kind, of_type type, unsigned axes, int a, int b, int count) {
    return add_node(g, (node){.operation = OPERATION_FOLD,
                              .type = type,
                              .in = {a, b, count},
                              .fold = kind,
                              .detail = axes});
}
