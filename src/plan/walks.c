#include "plan/walks.h"

#include <stdlib.h>

#include "formula/graph.h"

/* A map follows its output, since scattered writes cost most; a fold follows its largest input. */
static int choose_leader(const step *s, const layout *layouts, const of_shape *domain) {
    int leader = 0;
    int64_t most = 0;
    for (int i = 1; i < s->operand_count && s->kind == STEP_REDUCE; i++) {
        const step_operand *o = &s->operands[i];
        int64_t bytes = o->kind == IN_MEMORY && o->level == TERMS ? size_of(o->type) : 0;
        for (int axis = 0; axis < domain->rank; axis++)
            bytes *= layouts[i].strides[axis] ? length_of(domain, axis) : 1;
        if (bytes > most) {
            most = bytes;
            leader = i;
        }
    }
    return leader;
}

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

static void append_axis(step *s, level along, const layout *layouts, int axis, int64_t length) {
    walk *w = &s->walks[along];
    int last = w->rank - 1, direction = layouts[s->leader].strides[axis] < 0 ? -1 : 1;
    bool continues = w->count > 1;
    for (int i = 0; i < s->operand_count; i++) {
        step_operand *o = &s->operands[i];
        continues &=
            direction * layouts[i].strides[axis] == o->stride[along][last] * w->length[last];
        o->offset += direction < 0 ? (length - 1) * layouts[i].strides[axis] : 0;
    }
    if (continues) {
        w->length[last] *= length;
    } else {
        last = w->count > 1 ? w->rank++ : 0;
        w->length[last] = length;
        for (int i = 0; i < s->operand_count; i++)
            s->operands[i].stride[along][last] = direction * layouts[i].strides[axis];
    }
    w->count *= length;
}

void plan_walks(step *s, const layout *layouts, const of_shape *domain, unsigned folded_axes) {
    int order[OF_MAX_RANK];
    s->leader = choose_leader(s, layouts, domain);
    int count = sort_axes(&layouts[s->leader], domain, order);
    s->across_outputs = count && !(folded_axes >> order[0] & 1);
    s->walks[OUTPUTS] = s->walks[TERMS] = (walk){.rank = 1, .count = 1, .length = {1}};
    for (const int *axis = order; axis < order + count; axis++)
        append_axis(s, folded_axes >> *axis & 1 ? TERMS : OUTPUTS, layouts, *axis,
                    length_of(domain, *axis));
    for (int i = 0; i < s->operand_count; i++) {
        step_operand *o = &s->operands[i];
        o->misalignment = (int)((layouts[i].address + o->offset * size_of(o->type)) % ALIGNMENT);
    }
}
