#include "cpu/tile.h"

typedef struct {
    const walk *walk;
    const int64_t *stride;
    int64_t index[OF_MAX_RANK];
    int64_t offset; /* in elements */
} cursor;

static void seek(cursor *c, const step *s, int operand, level along, int64_t position) {
    c->walk = &s->walks[along];
    c->stride = s->operands[operand].stride[along];
    c->offset = 0;
    int last = c->walk->rank - 1;
    for (int axis = 0; axis < last; axis++) {
        c->index[axis] = position % c->walk->length[axis];
        position /= c->walk->length[axis];
        c->offset += c->index[axis] * c->stride[axis];
    }
    c->index[last] = position;
    c->offset += position * c->stride[last];
}

static void next_row(cursor *c) {
    for (int axis = 0; axis < c->walk->rank - 1; axis++) {
        c->offset += c->stride[axis + 1] - c->index[axis] * c->stride[axis];
        c->index[axis] = 0;
        if (++c->index[axis + 1] < c->walk->length[axis + 1])
            return;
    }
}

/* Copies between an operand and a dense buffer: into operand 0, and out of the others. */
static void transfer(const work *w, int operand, cursor *c, int total, char *buffer) {
    const step_operand *o = &w->step->operands[operand];
    argument start = w->arguments[operand];
    int size = size_of(o->type);
    for (int64_t done = 0; done < total; next_row(c)) {
        int count = (int)smaller(total - done, c->walk->length[0] - c->index[0]);
        char *dense = buffer + done * size;
        if (o->kind == BY_POSITION)
            kernels.fill_tile(size, dense, start.bits + c->offset, c->stride[0], count);
        else if (operand)
            kernels.copy_strided(size, dense, 1, start.address + c->offset * size, c->stride[0],
                                 count);
        else
            kernels.copy_strided(size, start.address + c->offset * size, c->stride[0], dense, 1,
                                 count);
        done += count;
    }
}

const void *fetch(const work *w, int operand, run r, int64_t other, void *buffer) {
    const step_operand *o = &w->step->operands[operand];
    if (o->kind == BY_VALUE) {
        kernels.fill_tile(size_of(o->type), buffer, w->arguments[operand].bits, 0, r.count);
        return buffer;
    }
    cursor c;
    seek(&c, w->step, operand, r.along == TERMS ? OUTPUTS : TERMS, other);
    int64_t base = c.offset;
    seek(&c, w->step, operand, r.along, r.first);
    c.offset += base;
    if (o->kind == IN_MEMORY && c.stride[0] == 1 && c.index[0] + r.count <= c.walk->length[0])
        return w->arguments[operand].address + c.offset * size_of(o->type);
    transfer(w, operand, &c, r.count, buffer);
    return buffer;
}

static results evaluate(work *w, const program *p, uint64_t *room, run r, int64_t other,
                        const void *totals) {
    const void **values = (const void **)(room + (size_t)w->slots * w->tile);
    unsigned faults = 0;
    for (const instruction *i = p->code; i < p->code + p->length; i++) {
        void *buffer = room + (size_t)i->slot * w->tile;
        values[i->slot] = buffer;
        if (i->operation == OPERATION_INPUT) {
            values[i->slot] = fetch(w, (int)i->detail, r, other, buffer);
        } else if (i->operation == OPERATION_CONSTANT) {
            kernels.fill_tile(size_of(i->type), buffer, i->detail, 0, r.count);
        } else if (i->operation == OPERATION_TOTAL) {
            values[i->slot] = totals;
        } else {
            const void *in[MAX_ARITY];
            for (int k = 0; k < MAX_ARITY; k++)
                in[k] = values[p->code[i->in[k]].slot];
            faults |= kernels.apply_instruction(i, p->code[i->in[0]].type, buffer, in, r.count);
        }
    }
    if (faults)
        w->faults |= faults;
    return (results){values[p->code[p->results[0]].slot], values[p->code[p->results[1]].slot]};
}

results evaluate_terms(work *w, uint64_t *room, run r, int64_t other) {
    return evaluate(w, &w->step->programs[TERMS], room, r, other, nullptr);
}

void write_outputs(work *w, uint64_t *room, run r, const void *totals) {
    results values = evaluate(w, &w->step->programs[OUTPUTS], room, r, 0, totals);
    cursor c;
    seek(&c, w->step, 0, OUTPUTS, r.first);
    if (!w->dry)
        transfer(w, 0, &c, r.count, (char *)values.a);
}
