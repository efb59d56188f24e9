#include "plan/walks.h"

#include <stdlib.h>

typedef struct {
    int64_t length, stride[MAX_OPERANDS];
    bool summed;
} axis;

static int list_axes(const step *s, const of_array *arrays, const of_shape *domain,
                     unsigned summed_axes, axis *axes) {
    int count = 0, output_axis = arrays->rank;
    for (int back = 1; back <= domain->rank; back++) {
        axis next = {.length = domain->lengths[domain->rank - back],
                     .summed = summed_axes >> (domain->rank - back) & 1};
        if (!next.summed)
            next.stride[0] = arrays->strides[--output_axis];
        for (int i = 1; i < s->operand_count; i++) {
            const of_array *x = &arrays[i];
            if (back <= x->rank && x->shape[x->rank - back] > 1)
                next.stride[i] = x->strides[x->rank - back];
        }
        if (next.length > 1)
            axes[count++] = next;
    }
    return count;
}

/* A map follows its output, since scattered writes cost most; a sum follows its largest input. */
static int choose_leader(const step *s, const axis *axes, int count) {
    int leader = 0;
    int64_t most = 0;
    for (int i = 1; i < s->operand_count && s->kind == STEP_REDUCE; i++) {
        int64_t bytes = size_of(s->operands[i].type);
        for (int a = 0; a < count; a++)
            bytes *= axes[a].stride[i] ? axes[a].length : 1;
        if (bytes > most) {
            most = bytes;
            leader = i;
        }
    }
    return leader;
}

/* Axes along which the leader stands still go last. */
static int64_t pace(const step *s, const axis *a) {
    return a->stride[s->leader] ? llabs(a->stride[s->leader]) : INT64_MAX;
}

static void sort_axes(const step *s, axis *axes, int count) {
    for (int placed = 1; placed < count; placed++) {
        axis next = axes[placed];
        int at = placed;
        for (; at > 0 && pace(s, &axes[at - 1]) > pace(s, &next); at--)
            axes[at] = axes[at - 1];
        axes[at] = next;
    }
}

static void turn_forwards(step *s, axis *a) {
    if (a->stride[s->leader] >= 0)
        return;
    for (int i = 0; i < s->operand_count; i++) {
        s->operands[i].offset += (a->length - 1) * a->stride[i] * size_of(s->operands[i].type);
        a->stride[i] = -a->stride[i];
    }
}

static void append_axis(const step *s, walk *w, const axis *a) {
    int last = w->rank - 1;
    bool continues = w->count > 1;
    for (int i = 0; i < s->operand_count; i++)
        continues &= a->stride[i] == w->stride[last][i] * w->length[last];
    if (continues) {
        w->length[last] *= a->length;
    } else {
        last = w->count > 1 ? w->rank++ : 0;
        w->length[last] = a->length;
        memcpy(w->stride[last], a->stride, sizeof a->stride);
    }
    w->count *= a->length;
}

void plan_walks(step *s, const of_array *arrays, const of_shape *domain, unsigned summed_axes) {
    axis axes[OF_MAX_RANK];
    int count = list_axes(s, arrays, domain, summed_axes, axes);
    s->leader = choose_leader(s, axes, count);
    sort_axes(s, axes, count);
    s->across_outputs = count && !axes[0].summed;
    s->outputs = s->terms = (walk){.rank = 1, .count = 1, .length = {1}};
    for (axis *a = axes; a < axes + count; a++) {
        turn_forwards(s, a);
        append_axis(s, a->summed ? &s->terms : &s->outputs, a);
    }
    for (int i = 0; i < s->operand_count; i++)
        s->operands[i].misalignment =
            (int)(((uintptr_t)arrays[i].data + s->operands[i].offset) % ALIGNMENT);
}
