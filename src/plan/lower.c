#include "plan/lower.h"

#include <stdlib.h>

#include "core/error.h"
#include "plan/bins.h"
#include "plan/flatten.h"
#include "plan/program.h"
#include "plan/stages.h"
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
    staging staging;      /* if it is in stages */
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

/* Gives the latest operand's number, after dropping it for an equal one of an earlier stage. */
static int settle_operand(lowering *l) {
    int last = l->operand_count - 1;
    for (int i = 1; i < last && l->staging.count; i++) {
        if (l->operands[i].type == l->operands[last].type &&
            l->operands[i].kind == l->operands[last].kind &&
            l->sources[i].kind == l->sources[last].kind &&
            l->sources[i].which == l->sources[last].which &&
            !memcmp(&l->layouts[i], &l->layouts[last], sizeof(layout))) {
            l->operand_count--;
            return i;
        }
    }
    return last;
}

/* Writes a program, and gives its inputs their operands or stages. */
static of_status add_program(lowering *l, step *s, program *p, level which, int first, int second) {
    TRY(write_program(&l->writer, first, second, which == OUTPUTS ? l->stored : NO_NODE, p,
                      &s->can_fault));
    for (instruction *i = p->code; i < p->code + p->length; i++) {
        if (i->operation != OPERATION_INPUT)
            continue;
        const node *n = &l->graph->nodes[i->detail];
        if (l->staging.count && is_total(l->graph, n)) {
            i->operation = OPERATION_TOTAL;
            for (i->detail = 0; l->staging.folds[i->detail] != n->in[0];)
                i->detail++;
        } else {
            TRY(add_input(l, (int)i->detail, which));
            i->detail = settle_operand(l);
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

static fold_form form_of(const lowering *l, const node *fold) {
    bool products = fold->in[1] && !IS_EXTREME(fold->fold) && fold->fold != FOLD_SCATTER;
    fold_form form = {fold->fold, l->graph->nodes[fold->in[0]].type, products, 0, fold->type};
    form.words = count_words(l->graph, fold, form, count_over(&l->domain, fold->detail));
    return form;
}

static of_status add_terms(lowering *l, step *s, const node *fold) {
    s->kind = fold->fold == FOLD_CUMSUM    ? STEP_SCAN
              : fold->fold == FOLD_SCATTER ? STEP_SCATTER
                                           : STEP_REDUCE;
    s->can_fault |= fold->can_fault || s->kind == STEP_SCATTER;
    s->fold = form_of(l, fold);
    TRY(add_program(l, s, &s->programs[TERMS], TERMS, fold->in[0],
                    fold->in[fold->in[1] != NO_NODE]));
    if (!fold->in[2])
        return OF_OK;
    l->outputs_map = SAME_AXES;
    s->divisor = l->operand_count;
    return add_input(l, fold->in[2], OUTPUTS);
}

/* A stage has no exact tier to turn to, so its float sums get all three words. */
static of_status add_stage(lowering *l, step *s, const node *fold) {
    step_stage *added = &s->stages[s->stage_count++];
    added->fold = form_of(l, fold);
    added->fold.words = SUMS_FLOATS(added->fold) ? 3 : added->fold.words;
    int second = fold->in[2] ? fold->in[2] : fold->in[fold->in[1] != NO_NODE];
    return add_program(l, s, &added->terms, TERMS, fold->in[0], second);
}

/* ---- Passes ---- */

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

static of_status start_pass(lowering *l, int x, const of_array *out, step *s) {
    l->operand_count = 0;
    l->stored = x;
    TRY(add_operand(l, (step_operand){.type = l->graph->nodes[x].type}, l->homes[x], out,
                    l->outputs_map));
    return add_program(l, s, &s->programs[OUTPUTS], OUTPUTS, x, x);
}

static of_status end_pass(lowering *l, unsigned folded_axes, pass *p) {
    step *s = &p->step;
    s->operand_count = l->operand_count;
    s->operands = copy_of(l->operands, l->operand_count * sizeof *s->operands);
    p->sources = copy_of(l->sources, l->operand_count * sizeof *p->sources);
    if (!s->operands || !p->sources)
        return fail_out_of_memory(l->operand_count * sizeof *s->operands);
    plan_walks(s, l->layouts, &l->domain, folded_axes);
    return OF_OK;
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

    step *s = &p->step;
    TRY(start_pass(l, x, &out, s));
    if (folds)
        TRY(add_terms(l, s, fold));
    if (s->kind == STEP_SCAN && flattens(fold))
        unflatten(l->layouts, &l->domain);
    TRY(end_pass(l, folds ? (unsigned)fold->detail : 0, p));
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

/* It overwrites the cuts of the passes that it stands for. */
static of_status lower_in_stages(lowering *l, int root, cut *cuts, plan *p) {
    int operands = 0;
    for (int i = p->precomputing; i < p->count; i++)
        operands += p->passes[i].step.operand_count;
    if (p->count - p->precomputing > 1 && operands <= MAX_OPERANDS)
        l->staging = find_stages(l->graph, root, l->writer.places);
    if (!l->staging.count)
        return OF_OK;
    if (!(p->in_stages = calloc(1, sizeof(pass) + l->staging.count * sizeof(step_stage))))
        return fail_out_of_memory(sizeof(pass));
    for (int x = 1; x <= root; x++)
        cuts[x] = cuts[x].treatment == STORED ? (cut){} : cuts[x];

    const node *nodes = l->graph->nodes, *first = &nodes[*l->staging.folds];
    step *s = &p->in_stages->step;
    *s = (step){.kind = STEP_STAGES, .stages = (step_stage *)(p->in_stages + 1)};
    l->domain = domain_of(l->graph, first);
    l->outputs_map = l->staging.result_map;
    TRY(start_pass(l, root, l->graph->arrays, s));
    for (int i = 0; i < l->staging.count; i++)
        TRY(add_stage(l, s, &nodes[l->staging.folds[i]]));
    for (int i = 1; i < l->operand_count; i++)
        l->operands[i].level = TERMS;
    return end_pass(l, (unsigned)first->detail, p->in_stages);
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
        l->staging.count = 0;
        status = lower_passes(l, root, p);
        status = status ? status : lower_in_stages(l, root, cuts, p);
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

static void free_pass(pass *p) {
    free(p->step.operands);
    free(p->step.programs[OUTPUTS].code);
    free(p->step.programs[TERMS].code);
    for (int i = 0; i < p->step.stage_count; i++)
        free(p->step.stages[i].terms.code);
    free(p->sources);
}

void free_plan(plan *p) {
    for (int i = 0; i < p->count; i++)
        free_pass(&p->passes[i]);
    if (p->in_stages)
        free_pass(p->in_stages);
    free(p->passes);
    free(p->in_stages);
}
