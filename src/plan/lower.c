#include "plan/lower.h"

#include <stdlib.h>

#include "core/error.h"
#include "plan/bins.h"
#include "plan/flatten.h"
#include "plan/program.h"
#include "plan/store.h"
#include "plan/walks.h"

typedef struct {
    const graph *graph;
    const cut *cuts;
    source *homes; /* of the nodes that are not inlined */
    program_writer writer;
    /* The pass in hand. */
    int stored;
    of_shape domain;
    axis_map outputs_map; /* from the axes of the outputs' program to the domain's */
    int operand_count;
    step_operand operands[MAX_OPERANDS];
    source sources[MAX_OPERANDS];
    layout layouts[MAX_OPERANDS];
} lowering;

/* ---- Operands ---- */

/* A row-major layout, at an address that stands for any aligned one. */
static of_array dense(const node *n) {
    return of_view_(ALIGNMENT, SIZE_MAX, 0, n->type, n->shape, nullptr);
}

/* The elements of x reach the domain's axes through the map. */
static of_status add_operand(lowering *l, step_operand operand, source from, const of_array *x,
                             axis_map map) {
    if (l->operand_count == MAX_OPERANDS)
        return fail(OF_ERROR_FORMULA,
                    "one pass of the formula reads over %d arrays, numbers and "
                    "results of reductions; split it",
                    MAX_OPERANDS - 1);
    layout *laid = &l->layouts[l->operand_count];
    *laid = (layout){.address = (uintptr_t)x->data};
    for (int axis = 0; axis < x->rank && operand.kind != BY_VALUE; axis++)
        if (x->shape[x->rank - 1 - axis] > 1)
            laid->strides[mapped_axis(map, axis)] = x->strides[x->rank - 1 - axis];
    l->operands[l->operand_count] = operand;
    l->sources[l->operand_count++] = from;
    return OF_OK;
}

/* x is a view, or a node that is not inlined. */
static of_status add_input(lowering *l, int x, level reader) {
    const node *n = &l->graph->nodes[x];
    axis_map first = SAME_AXES;
    if (l->cuts[x].treatment == INLINED || x == l->stored) {
        first = (axis_map)n->detail;
        n = &l->graph->nodes[x = n->in[0]];
    }
    source from = l->homes[x];
    of_array elements = n->operation == OPERATION_INPUT ? l->graph->arrays[n->detail] : dense(n);
    if (n->operation == OPERATION_INPUT)
        from = (source){FROM_ARRAY, n->detail};
    else if (l->cuts[x].treatment == INLINED)
        from = (source){FROM_NUMBER, n->detail};
    operand_kind kind = n->uniform                           ? BY_VALUE
                        : n->operation == OPERATION_POSITION ? BY_POSITION
                                                             : IN_MEMORY;
    return add_operand(l, (step_operand){.type = n->type, .kind = kind, .level = reader}, from,
                       &elements, reader == OUTPUTS ? composed(first, l->outputs_map) : first);
}

/* Writes a program, and gives its inputs their operands. */
static of_status add_program(lowering *l, step *s, level which, int first, int second) {
    program *p = &s->programs[which];
    TRY(write_program(&l->writer, first, second, which == OUTPUTS ? l->stored : NO_NODE, p,
                      &s->can_fault));
    for (instruction *i = p->code; i < p->code + p->length; i++) {
        if (i->operation == OPERATION_INPUT) {
            TRY(add_input(l, (int)i->detail, which));
            i->detail = l->operand_count - 1;
        }
    }
    return OF_OK;
}

/* ---- Folds ---- */

static int count_words(const graph *g, const node *fold, fold_form form, int64_t terms) {
    if (IS_EXTREME(form.kind))
        return HAS_POSITIONS(form.kind) && (size_of(form.terms) == 8 || terms >> 32) ? 2 : 1;
    if (is_float(form.terms))
        return form.terms == OF_FLOAT32 && form.result != OF_FLOAT64 && !has_own_shape(form.kind)
                   ? 2
                   : 3;
    if (form.kind == FOLD_SCATTER)
        return 2;
    int bits = term_bits(g, fold);
    return bits > 63 ? 3 : bits + 64 - leading_zeros(terms) > 63 ? 2 : 1;
}

static of_status add_terms(lowering *l, step *s, const node *fold) {
    const graph *g = l->graph;
    s->kind = fold->fold == FOLD_CUMSUM    ? STEP_SCAN
              : fold->fold == FOLD_SCATTER ? STEP_SCATTER
                                           : STEP_REDUCE;
    s->can_fault |= fold->can_fault || s->kind == STEP_SCATTER;
    s->fold = (fold_form){fold->fold, g->nodes[fold->in[0]].type,
                          fold->in[1] && !IS_EXTREME(fold->fold) && s->kind == STEP_REDUCE, 0,
                          fold->type};
    s->fold.words = count_words(g, fold, s->fold, count_over(&l->domain, fold->detail));
    TRY(add_program(l, s, TERMS, fold->in[0], fold->in[fold->in[1] != NO_NODE]));
    if (!fold->in[2])
        return OF_OK;
    l->outputs_map = SAME_AXES;
    s->divisor = l->operand_count;
    return add_input(l, fold->in[2], OUTPUTS);
}

/* ---- Passes ---- */

static axis_map inverse_of(axis_map map) {
    axis_map inverse = ~(axis_map)0;
    for (int axis = 0; axis < OF_MAX_RANK; axis++)
        if (mapped_axis(map, axis) != NO_AXIS)
            inverse = with_axis(inverse, mapped_axis(map, axis), axis);
    return inverse;
}

static void *copy_of(const void *bytes, size_t count) {
    void *copy = malloc(count);
    return copy ? memcpy(copy, bytes, count) : nullptr;
}

static void unflatten(layout *out, const of_shape *domain) {
    for (int64_t axis = 0, stride = out->strides[0]; axis < domain->rank; axis++) {
        out->strides[axis] = length_of(domain, axis) > 1 ? stride : 0;
        stride *= length_of(domain, axis);
    }
}

static of_status lower_pass(lowering *l, int x, pass *p) {
    const graph *g = l->graph;
    const node *n = &g->nodes[x], *fused = &g->nodes[l->cuts[x].fused];
    const node *fold = fused->operation == OPERATION_VIEW ? &g->nodes[fused->in[0]] : fused;
    bool folds = fold->operation == OPERATION_FOLD;
    of_array out = l->homes[x].kind == FROM_ARRAY ? g->arrays[0] : dense(n);
    bool scatters = folds && fold->fold == FOLD_SCATTER,
         records = folds && fold->fold == FOLD_TOTAL;
    out.rank *= l->homes[x].kind != FROM_HOST && !scatters && !records;
    l->domain = scatters ? fold->shape : folds ? domain_of(g, fold) : shape_of(&out);
    l->outputs_map = fused == fold ? SAME_AXES : inverse_of((axis_map)fused->detail);
    l->operand_count = 0;
    l->stored = x;

    step *s = &p->step;
    TRY(add_operand(l, (step_operand){.type = n->type}, l->homes[x], &out, l->outputs_map));
    TRY(add_program(l, s, OUTPUTS, x, x));
    if (folds)
        TRY(add_terms(l, s, fold));
    s->operand_count = l->operand_count;
    s->operands = copy_of(l->operands, l->operand_count * sizeof *s->operands);
    p->sources = copy_of(l->sources, l->operand_count * sizeof *p->sources);
    if (!s->operands || !p->sources)
        return fail_out_of_memory(l->operand_count * sizeof *s->operands);
    if (s->kind == STEP_SCAN && flattens(fold))
        unflatten(l->layouts, &l->domain);
    plan_walks(s, l->layouts, &l->domain, folds ? (unsigned)fold->detail : 0);
    if (scatters)
        plan_bins(s, g->arrays);
    return OF_OK;
}

static of_status lower_passes(lowering *l, int root, plan *p) {
    int count = 0;
    for (int x = 1; x <= root; x++) {
        count += l->cuts[x].treatment != INLINED;
        p->precomputing += l->cuts[x].treatment == PRECOMPUTED;
    }
    if (!(p->passes = calloc(larger(count, 1), sizeof(pass))))
        return fail_out_of_memory(count * sizeof(pass));
    p->count = count;
    int next[] = {[PRECOMPUTED] = 0, [STORED] = p->precomputing};
    for (int x = 1; x <= root; x++) {
        if (l->cuts[x].treatment == INLINED)
            continue;
        bool stored = l->cuts[x].treatment == STORED;
        int index = next[l->cuts[x].treatment]++;
        l->homes[x] =
            x == root ? (source){FROM_ARRAY, 0} : (source){stored ? FROM_STORE : FROM_HOST, index};
        TRY(lower_pass(l, x, &p->passes[index]));
        p->can_fault |= stored && p->passes[index].step.can_fault;
    }
    lay_out_store(p);
    return OF_OK;
}

static of_status lower_graph(const graph *g, int root, plan *p) {
    lowering *l = malloc(sizeof *l);
    cut *cuts = calloc(g->length, sizeof *cuts);
    source *homes = calloc(g->length, sizeof *homes);
    int *marks = calloc(2 * (size_t)g->length, sizeof *marks);
    of_status status =
        l && cuts && homes && marks ? cut_graph(g, root, cuts) : fail_out_of_memory(sizeof *l);
    if (!status) {
        l->graph = g;
        l->cuts = cuts;
        l->homes = homes;
        l->writer = (program_writer){g, cuts, marks, marks + g->length};
        status = lower_passes(l, root, p);
    }
    free(l);
    free(cuts);
    free(homes);
    free(marks);
    return status;
}

static of_status plan_graphs(const formula *recipe, graph *typed, graph *flat, plan *p) {
    value result;
    int root;
    TRY(type_formula(recipe, typed, &result));
    of_shape shape = shape_of(typed->arrays);
    if (!result.node || !count_over(&shape, ~0U))
        return OF_OK;
    TRY(flatten(typed, result.node, flat, &root));
    return lower_graph(flat, root, p);
}

of_status make_plan(const formula *recipe, const of_array *arrays, plan *result) {
    graph typed = {.arrays = arrays}, flat = {.arrays = arrays};
    *result = (plan){};
    of_status status = plan_graphs(recipe, &typed, &flat, result);
    free_graph(&typed);
    free_graph(&flat);
    if (status)
        free_plan(result);
    return status;
}

void free_plan(plan *p) {
    for (int i = 0; i < p->count; i++) {
        free(p->passes[i].step.operands);
        free(p->passes[i].step.programs[OUTPUTS].code);
        free(p->passes[i].step.programs[TERMS].code);
        free(p->passes[i].sources);
    }
    free(p->passes);
}
