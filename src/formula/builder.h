/* What typing.c, reductions.c and scatter.c share. */
#ifndef FORMULA_BUILDER_H
#define FORMULA_BUILDER_H

#include "core/error.h"
#include "formula/typing.h"

enum { MOST_NUMBERS = 64 };

typedef struct {
    const formula *recipe;
    graph *graph;
    value *values;                           /* of the expressions so far */
    int number_count, numbers[MOST_NUMBERS]; /* the nodes that are passed as arguments */
} builder;

of_type common_type(const value *operands, int count);
int add_number(builder *b, of_type type, uint64_t bits);
int truth_of(graph *g, int x);
/* These are about an expression's operands i and j. */
of_status check_broadcast(const builder *b, const expression *e, int i, int j);
of_status fail_shapes(const builder *b, const expression *e, int i, int j, const char *rule);
const char *operand_name(const builder *b, const expression *e, int i);

/* An outermost reduction is given the output's type to round to; others, OF_NO_TYPE. */
of_status type_reduction(builder *b, const expression *e, of_type output, value *result);

/* The exact sum of a value's elements; or of its terms, if `e` made it by summing. Both this and a
 * scatter give NO_NODE if there are no terms. */
of_status type_total(builder *b, const expression *e, value *result);
of_status type_scatter(builder *b, const expression *e, value *result);

INLINE value operand_of(const builder *b, const expression *e, int i) {
    return b->values[e->in[i]];
}

INLINE of_shape shape_at(const builder *b, int x) {
    return b->graph->nodes[x].shape;
}

#endif
