#include "cpu/tile.h"

typedef struct {
    int64_t index[OF_MAX_RANK];
    int64_t offset; /* in elements */
} cursor;

static void seek(cursor *c, const walk *w, int operand, int64_t position) {
    int last = w->rank - 1;
    c->offset = 0;
    for (int axis = 0; axis < last; axis++) {
        c->index[axis] = position % w->length[axis];
        position /= w->length[axis];
        c->offset += c->index[axis] * w->stride[axis][operand];
    }
    c->index[last] = position;
    c->offset += position * w->stride[last][operand];
}

static void next_row(cursor *c, const walk *w, int operand) {
    for (int axis = 0; axis < w->rank - 1; axis++) {
        c->offset += w->stride[axis + 1][operand] - c->index[axis] * w->stride[axis][operand];
        c->index[axis] = 0;
        if (++c->index[axis + 1] < w->length[axis + 1])
            return;
    }
}

/* Copies between an array and a dense buffer: into the array for operand 0, else out of it. */
static void transfer(run r, cursor *c, int operand, int size, char *array, char *buffer) {
    int64_t stride = r.along->stride[0][operand];
    for (int64_t done = 0; done < r.count; next_row(c, r.along, operand)) {
        int count = (int)smaller(r.count - done, r.along->length[0] - c->index[0]);
        if (operand)
            copy_strided(size, buffer + done * size, 1, array + c->offset * size, stride, count);
        else
            copy_strided(size, array + c->offset * size, stride, buffer + done * size, 1, count);
        done += count;
    }
}

static const void *fetch(const work *w, run r, int64_t other, int operand, void *buffer) {
    const step *s = w->step;
    int size = size_of(s->operands[operand].type);
    cursor c;
    seek(&c, r.along == &s->terms ? &s->outputs : &s->terms, operand, other);
    char *array = w->start[operand] + c.offset * size;
    seek(&c, r.along, operand, r.first);
    if (r.along->stride[0][operand] == 1 && c.index[0] + r.count <= r.along->length[0])
        return array + c.offset * size;
    transfer(r, &c, operand, size, array, buffer);
    return buffer;
}

results evaluate_tile(work *w, tile *t, run r, int64_t other) {
    const step *s = w->step;
    unsigned faults = 0;
    for (int at = 0; at < s->length; at++) {
        const instruction *i = &s->program[at];
        t->values[at] = t->space[at];
        if (i->operation == OPERATION_INPUT)
            t->values[at] = fetch(w, r, other, i->a, t->space[at]);
        else
            faults |= apply_instruction(i, s->program[i->a].type, t->space[at], t->values[i->a],
                                        t->values[i->b], r.count);
    }
    if (faults)
        w->faults |= faults;
    return (results){t->values[s->results[0]], t->values[s->results[1]]};
}

void store_tile(const work *w, run r, const void *values) {
    cursor c;
    seek(&c, r.along, 0, r.first);
    transfer(r, &c, 0, size_of(w->step->operands[0].type), w->start[0], (char *)values);
}
