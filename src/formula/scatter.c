/* A scatter-add, as a fold whose terms each name their row of the output. */
#include "math/convert.h"

#include "formula/builder.h"

static of_status check_types(const of_array *bins, value values, value index) {
    if (is_float(index.type) || index.type == OF_BOOL)
        return fail(OF_ERROR_TYPE, "index is %s; pass integers, each the number of a bin",
                    of_type_name(index.type));
    if (is_float(values.type) && !is_float(bins->type))
        return fail(OF_ERROR_TYPE, "bins is %s, but values is %s; use bins of a float type",
                    of_type_name(bins->type), of_type_name(values.type));
    return OF_OK;
}

/* The index's axes, and then those of one bin. */
static of_status find_domain(const of_array *bins, of_shape index, of_shape values,
                             of_shape *domain) {
    if (!bins->rank)
        return fail(OF_ERROR_SHAPE, "bins has no axes; the first must count the bins");
    if (index.rank + bins->rank - 1 > OF_MAX_RANK)
        return fail(OF_ERROR_SHAPE,
                    "index and one bin have over %d axes together; reshape index to one",
                    OF_MAX_RANK);
    *domain = index;
    for (int axis = 1; axis < bins->rank; axis++)
        domain->lengths[domain->rank++] = bins->shape[axis];
    if (broadcasts_to(&values, domain))
        return OF_OK;
    return fail(OF_ERROR_SHAPE,
                "values has shape %s, but index and bins call for %s; give it that shape, or one "
                "that broadcasts to it",
                print_shape(&values).text, print_shape(domain).text);
}

of_status type_scatter(builder *b, const expression *e, value *result) {
    graph *g = b->graph;
    const of_array *bins = g->arrays;
    value values = operand_of(b, e, 0), index = operand_of(b, e, 1);
    of_shape indices = shape_at(b, index.node), domain;
    TRY(check_types(bins, values, index));
    TRY(find_domain(bins, indices, shape_at(b, values.node), &domain));
    *result = (value){NO_NODE, bins->type, false};
    if (!bins->shape[0] && count_over(&indices, ~0U))
        return fail_faults(FAULT_INDEX, "0 bins", nullptr);
    if (!count_over(&domain, ~0U))
        return OF_OK;

    axis_map map = SAME_AXES;
    for (int axis = 0; axis < indices.rank; axis++)
        map = with_axis(map, axis, axis + bins->rank - 1);
    int rows = add_view(g, index.node, map, domain.rank);
    of_type terms = computing_type(values.weak ? bins->type : values.type);
    result->node = add_node(g, (node){.operation = OPERATION_FOLD,
                                      .type = bins->type,
                                      .in = {add_conversion(g, values.node, terms), rows},
                                      .fold = FOLD_SCATTER,
                                      .detail = (1U << domain.rank) - 1,
                                      .shape = domain});
    return g->status;
}
