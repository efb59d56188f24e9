#include "plan/walks.h"

#include <stdlib.h>

#include "formula/graph.h"

/* Axes along which the leader stands still go last. */
static int64_t pace(const layout *leader, int axis) {
    return leader->strides[axis] ? llabs(leader->strides[axis]) : INT64_MAX;
}

/* Lists the axes longer than 1, fastest first, and gives their number. */
static int sort_axes(const layout *leader, const of_shape *domain, int *order) {
    int count = 0;
    for (int axis = 0; axis < domain->rank; axis++) {
        if (length_of(domain, axis) == 1)
            continue;
        int at = count++;
        for (; at > 0 && pace(leader, order[at - 1]) > pace(leader, axis); at--)
            order[at] = order[at - 1];
        order[at] = axis;
    }
    return count;
}

/* A map follows its output, since scattered writes cost most. A fold follows its largest input,
 * but prefers a whole one that runs across many outputs: that way, the others may run either way.
 */
static int choose_leader(const step *s, const layout *layouts, const of_shape *domain,
                         unsigned folded_axes) {
    int leader = 0, order[OF_MAX_RANK];
    int64_t most = 0;
    for (int i = 1; i < s->operand_count && s->kind != STEP_MAP && !keeps_order(s); i++) {
        const step_operand *o = &s->operands[i];
        int64_t count = o->kind == IN_MEMORY && o->level == TERMS;
        for (int axis = 0; axis < domain->rank; axis++)
            count *= layouts[i].strides[axis] ? length_of(domain, axis) : 1;
        bool preferred = count == count_over(domain, ~0U) &&
                         sort_axes(&layouts[i], domain, order) && !(folded_axes >> order[0] & 1) &&
                         length_of(domain, order[0]) >= 32;
        int64_t weight = count * (size_of(o->type) + 8 * preferred);
        if (weight > most) {
            most = weight;
            leader = i;
        }
    }
    return leader;
}

static void append_axis(step *s, level along, const layout *layouts, int axis, int64_t length) {
    bool turns = layouts[s->leader].strides[axis] < 0 && !(along == TERMS && keeps_order(s));
    int64_t strides[MAX_OPERANDS];
    for (int i = 0; i < s->operand_count; i++) {
        strides[i] = turns ? -layouts[i].strides[axis] : layouts[i].strides[axis];
        s->operands[i].offset += turns ? (length - 1) * layouts[i].strides[axis] : 0;
    }
    extend_walk(s, along, length, strides);
}

void plan_walks(step *s, const layout *layouts, const of_shape *domain, unsigned folded_axes) {
    int order[OF_MAX_RANK];
    s->leader = choose_leader(s, layouts, domain, folded_axes);
    int count = sort_axes(&layouts[s->leader], domain, order);
    s->across_outputs = count && !(folded_axes >> order[0] & 1);
    s->walks[OUTPUTS] = s->walks[TERMS] = (walk){.rank = 1, .count = 1, .length = {1}};
    for (const int *axis = order; axis < order + count; axis++)
        if (!(folded_axes >> *axis & 1))
            append_axis(s, OUTPUTS, layouts, *axis, length_of(domain, *axis));
    if (keeps_order(s))
        sort_axes(&(layout){}, domain, order);
    for (const int *axis = order; axis < order + count; axis++)
        if (folded_axes >> *axis & 1)
            append_axis(s, TERMS, layouts, *axis, length_of(domain, *axis));
    for (int i = 0; i < s->operand_count; i++) {
        step_operand *o = &s->operands[i];
        o->misalignment = (int)((layouts[i].address + o->offset * size_of(o->type)) % ALIGNMENT);
    }
}
