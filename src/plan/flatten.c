#include "plan/flatten.h"

#include <stdlib.h>

#include "core/error.h"

/* Where a node is used: how its axes lie in the pass, and which of the pass's elements count. */
typedef struct {
    axis_map map;
    int mask; /* a bool node of the new graph, or NO_NODE for all */
} setting;

typedef struct {
    setting setting;
    int copy;
} remembered;

/* A chain like a + b + c + ... is as deep as it is long, so the walk keeps its own stack. */
typedef struct {
    int node;
    setting setting;
    int done, in[MAX_ARITY];
} visit;

static int constant(graph *g, of_type type, uint64_t bits) {
    return add_view(g, add_constant(g, type, bits), SAME_AXES, 0);
}

static int choose_between(graph *g, int condition, int a, int b) {
    return add_operation(g, OPERATION_CHOOSE, condition, a, b);
}

/* The mask, where the condition has this truth. */
static int narrow(graph *g, int mask, int condition, bool truth) {
    if (!mask && truth)
        return condition;
    int no = constant(g, OF_BOOL, 0), otherwise = mask ? mask : constant(g, OF_BOOL, 1);
    return choose_between(g, condition, truth ? otherwise : no, truth ? no : otherwise);
}

/* A fold's result counts if any element that it is broadcast to does. This is that mask, on the
 * fold's own axes. */
static int mask_for_fold(graph *g, const node *fold, setting used) {
    axis_map back = ~(axis_map)0;
    unsigned spread = (1U << OF_MAX_RANK) - 1;
    for (int axis = 0; axis < fold->shape.rank; axis++) {
        if (length_of(&fold->shape, axis) != 1) {
            back = with_axis(back, mapped_axis(used.map, axis), axis);
            spread &= ~(1U << mapped_axis(used.map, axis));
        }
    }
    int mask = used.mask;
    if (g->nodes[mask].operation != OPERATION_VIEW || count_over(&g->nodes[mask].shape, spread) > 1)
        mask = add_fold(g, FOLD_MAX, OF_BOOL, spread, add_conversion(g, mask, OF_INT32), NO_NODE,
                        NO_NODE);
    return add_view(g, mask, back, 0);
}

/* A scan's term counts if it is in a prefix that does; `mask` has those. */
static int mask_for_scan(graph *g, const graph *from, const node *scan, int mask) {
    of_shape domain = domain_of(from, scan);
    unsigned along = flattens(scan) ? 1 : (unsigned)scan->detail;
    int prefixes = add_view(g, add_positions(g, scan->shape, along), SAME_AXES, 0);
    int terms = add_view(g, add_positions(g, domain, (unsigned)scan->detail), SAME_AXES, 0);
    int wanted = choose_between(g, mask, prefixes, constant(g, OF_INT64, UINT64_MAX));
    int last = add_fold(g, FOLD_MAX, OF_INT64, along, wanted, NO_NODE, NO_NODE);
    return add_operation(g, OPERATION_LESS_OR_EQUAL, terms, add_view(g, last, SAME_AXES, 0),
                         NO_NODE);
}

/* What is computed without a mask raises its faults anyway. */
static bool serves(const remembered *known, setting wanted) {
    return known->copy && known->setting.map == wanted.map &&
           (!known->setting.mask || known->setting.mask == wanted.mask);
}

/* A choice that its condition has already computed, as in where(isnan(x), 0, x), is not masked
 * again.
 */
static setting operand_setting(graph *g, const node *n, const visit *v, const node *operand,
                               const remembered *known) {
    setting inner = v->setting;
    if (!operand->faults_within)
        inner.mask = NO_NODE;
    else if (n->operation == OPERATION_CHOOSE && v->done && !serves(known, inner))
        inner.mask = narrow(g, inner.mask, v->in[0], v->done == 1);
    if (n->operation == OPERATION_VIEW)
        inner.map = composed((axis_map)n->detail, inner.map);
    return inner;
}

/* With these operands no operation faults: an integer 1 or a tiny float, or a sum's terms at 0. */
static void make_harmless(graph *g, node *n, int mask) {
    bool folds = n->operation == OPERATION_FOLD;
    for (int i = 0; i < (folds ? 1 : operations[n->operation].arity); i++) {
        int harmless = constant(g, g->nodes[n->in[i]].type, !folds);
        n->in[i] = choose_between(g, mask, n->in[i], harmless);
    }
}

static int copy_node(graph *g, const node *n, const visit *v) {
    if (n->operation == OPERATION_VIEW)
        return v->in[0];
    node copy = {.operation = n->operation,
                 .type = n->type,
                 .in = {v->in[0], v->in[1], v->in[2]},
                 .fold = n->fold,
                 .detail = n->detail,
                 .shape = n->shape};
    if (n->can_fault && v->setting.mask)
        make_harmless(g, &copy, v->setting.mask);
    return add_node(g, copy);
}

typedef struct {
    const graph *from;
    graph *to;
    remembered *memory; /* for each node, its latest copy */
    visit *stack, *top;
} flattener;

/* Gives the copy of a node in a setting, or else starts a visit that makes it and gives NO_NODE. */
static int find_copy(flattener *f, int x, setting used) {
    const node *n = &f->from->nodes[x];
    bool inlined = is_elementwise(n->operation) || n->operation == OPERATION_VIEW;
    setting own = inlined ? used : (setting){SAME_AXES, NO_NODE};
    if (n->operation == OPERATION_FOLD && used.mask)
        own.mask = mask_for_fold(f->to, n, used);
    if (own.mask && n->operation == OPERATION_FOLD && n->fold == FOLD_CUMSUM)
        own.mask = mask_for_scan(f->to, f->from, n, own.mask);
    const remembered *known = &f->memory[x];
    if (serves(known, own))
        return inlined ? known->copy : add_view(f->to, known->copy, used.map, 0);
    *++f->top = (visit){.node = x, .setting = own};
    return NO_NODE;
}

static of_status copy_all(flattener *f, int root, int *result) {
    setting everywhere = {SAME_AXES, NO_NODE};
    find_copy(f, root, everywhere);
    while (f->top > f->stack && !f->to->status) {
        visit *v = f->top;
        const node *n = &f->from->nodes[v->node];
        if (v->done == MAX_ARITY) {
            f->memory[v->node] = (remembered){v->setting, copy_node(f->to, n, v)};
            f->top--;
        } else if (n->in[v->done]) {
            int x = n->in[v->done];
            v->in[v->done] =
                find_copy(f, x, operand_setting(f->to, n, v, &f->from->nodes[x], &f->memory[x]));
            v->done += v->in[v->done] != NO_NODE;
        } else {
            v->done++;
        }
    }
    TRY(f->to->status);
    *result = find_copy(f, root, everywhere);
    return f->to->status;
}

of_status flatten(const graph *from, int root, graph *to, int *result) {
    TRY(start_graph(to));
    flattener f = {from, to, calloc(from->length, sizeof(remembered)),
                   calloc(from->length + 1, sizeof(visit)), nullptr};
    f.top = f.stack;
    of_status status = f.memory && f.stack ? copy_all(&f, root, result)
                                           : fail_out_of_memory(from->length * sizeof(visit));
    free(f.memory);
    free(f.stack);
    return status;
}
