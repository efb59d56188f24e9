#include "cpu/tile.h"

#include <stdlib.h>

grid locate(const work *w, int operand, const patch *p) {
    const step *s = w->step;
    const step_operand *o = &s->operands[operand];
    int64_t offset = 0;
    level last = s->kind == STEP_SCAN ? TERMS : o->level;
    for (level along = OUTPUTS; along <= last; along++)
        for (int axis = 0; axis < s->walks[along].rank; axis++)
            offset += p->at[along * OF_MAX_RANK + axis] * o->stride[along][axis];
    uint64_t start = w->arguments[operand].bits;
    return (grid){(char *)(start + offset * (o->kind == IN_MEMORY ? size_of(o->type) : 1)),
                  stride_along(o, p->axes[RUN]), stride_along(o, p->axes[ROWS])};
}

static grid dense(void *tile, const patch *p) {
    return (grid){tile, 1, p->size[RUN]};
}

static bool is_one_run(const grid *g, const patch *p) {
    return p->size[ROWS] == 1 || g->pitch == p->size[RUN];
}

static bool suits_kernels(const grid *g, const patch *p) {
    return g->step == 1 && (is_one_run(g, p) || p->size[RUN] >= WIDE_RUN);
}

/* Asks all at once for the lines of a patch in short pieces, which would otherwise be missed one
 * after another. */
static void prefetch(grid g, int size, const patch *p) {
    bool turned = g.step != 1;
    int64_t count = p->size[turned ? ROWS : RUN], apart = turned ? g.step : g.pitch;
    if ((turned && g.pitch != 1) || llabs(apart) <= count)
        return;
    for (int left = p->size[turned ? RUN : ROWS]; left; left--, g.data += apart * size) {
        char *line = g.data - (uintptr_t)g.data % LINE_BYTES;
        for (; line < g.data + count * size; line += LINE_BYTES)
            __builtin_prefetch(line, 0, 2);
    }
}

static void gather(operand_kind kind, int size, const grid *from, const patch *p, char *tile) {
    int count = p->size[RUN], rows = p->size[ROWS];
    uint64_t value = (uintptr_t)from->data;
    if (kind == IN_MEMORY)
        kernels.copy(size, &(grid){tile, 1, count}, from, count, rows);
    else if (is_one_run(from, p) ? from->step == 1 : !from->step && !from->pitch)
        kernels.fill(size, tile, value, from->step, count * rows);
    else
        for (int64_t row = 0; row < rows; row++)
            kernels.fill(size, tile + row * count * size, value + row * from->pitch, from->step,
                         count);
}

const void *fetch_run(const work *w, int operand, const patch *p, void *buffer) {
    const step_operand *o = &w->step->operands[operand];
    grid from = locate(w, operand, p);
    if (o->kind == IN_MEMORY && from.step == 1)
        return from.data;
    gather(o->kind, size_of(o->type), &from, p, buffer);
    return buffer;
}

static char *tile_at(const desk *d, int slot) {
    return d->tiles + (size_t)slot * d->work->schedule->tile_bytes;
}

/* The first few inputs that are the same in every row have tiles of their own, which the next patch
 * may find ready. `steady` counts them. */
static grid hold(desk *d, const instruction *i, operand_kind kind, grid from, const patch *p,
                 int *steady) {
    char *tile = tile_at(d, i->slot);
    if (!from.pitch && *steady < KEPT_TILES) {
        kept_tile *kept = &d->kept[*steady];
        tile = tile_at(d, d->work->schedule->slots + (*steady)++);
        if (kept->source == (uintptr_t)from.data && kept->size[RUN] == p->size[RUN] &&
            kept->size[ROWS] >= p->size[ROWS] && kept->reader == i)
            return dense(tile, p);
        *kept = (kept_tile){i, (uintptr_t)from.data, {p->size[RUN], p->size[ROWS]}};
    }
    gather(kind, size_of(i->type), &from, p, tile);
    return dense(tile, p);
}

static grid fetch(desk *d, const instruction *i, const patch *p, int *steady) {
    if (i->operation == OPERATION_CONSTANT)
        return hold(d, i, BY_VALUE, (grid){.data = (char *)i->detail}, p, steady);
    operand_kind kind = d->work->step->operands[i->detail].kind;
    grid from = locate(d->work, (int)i->detail, p);
    if (kind == IN_MEMORY && d->work->schedule->prefetches)
        prefetch(from, size_of(i->type), p);
    return kind == IN_MEMORY && suits_kernels(&from, p) ? from : hold(d, i, kind, from, p, steady);
}

static unsigned apply(element_kernel *kernel, const desk *d, const program *code,
                      const instruction *i, const grid *out, const patch *p) {
    int arity = operations[i->operation].arity;
    const grid *in[MAX_ARITY];
    bool one_run = is_one_run(out, p);
    for (int k = 0; k < MAX_ARITY; k++) {
        in[k] = k < arity ? &d->values[code->code[i->in[k]].slot] : out;
        one_run &= is_one_run(in[k], p);
    }
    if (one_run)
        return kernel(out->data, in[0]->data, in[1]->data, in[2]->data,
                      p->size[RUN] * p->size[ROWS]);
    int64_t pitch[MAX_ARITY];
    for (int k = 0; k < MAX_ARITY; k++)
        pitch[k] = k < arity ? in[k]->pitch * size_of(code->code[i->in[k]].type) : 0;
    unsigned faults = 0;
    for (int64_t row = 0, apart = out->pitch * size_of(i->type); row < p->size[ROWS]; row++)
        faults |= kernel(out->data + row * apart, in[0]->data + row * pitch[0],
                         in[1]->data + row * pitch[1], in[2]->data + row * pitch[2], p->size[RUN]);
    return faults;
}

/* If there is an `out`, the program's last instruction may put its values there. */
static void evaluate(desk *d, const program *code, const patch *p, const void *totals,
                     const grid *out) {
    unsigned faults = 0;
    int steady = 0;
    for (const instruction *i = code->code, *last = i + code->length - 1; i <= last; i++) {
        if (!is_elementwise(i->operation)) {
            d->values[i->slot] = i->operation == OPERATION_TOTAL ? dense((void *)totals, p)
                                                                 : fetch(d, i, p, &steady);
            continue;
        }
        element_kernel *both = out ? find_standardising_kernel(code, i) : nullptr;
        const instruction *made = both ? last : i;
        grid result = out && made == last ? *out : dense(tile_at(d, made->slot), p);
        faults |= apply(both ? both : find_kernel(code, i), d, code, i, &result, p);
        d->values[made->slot] = result;
        i = made;
    }
    note_faults(d->work, faults);
}

/* Sums take rows at any pitch, and floats across rows take a factor that stands still. */
static grid fetch_factor(desk *d, int which, const patch *p) {
    const step *s = d->work->step;
    grid from = locate(d->work, d->work->schedule->factors[which], p);
    bool one_sum = level_of(p->axes[RUN]) == level_of(p->axes[ROWS]);
    bool shared = which && !from.step && takes_still_factor(s, p->axes[RUN]);
    if (shared || (one_sum ? suits_kernels(&from, p) : from.step == 1))
        return from;
    gather(IN_MEMORY, size_of(s->fold.terms), &from, p, tile_at(d, which));
    return dense(tile_at(d, which), p);
}

terms evaluate_terms(desk *d, const patch *p) {
    const int *factors = d->work->schedule->factors;
    const program *code = &d->work->step->programs[TERMS];
    terms t = {.count = p->size[RUN], .rows = p->size[ROWS], .is_far = d->work->schedule->is_far};
    if (factors[0]) {
        t.a = fetch_factor(d, 0, p);
        t.b = factors[1] == factors[0] ? t.a : fetch_factor(d, 1, p);
    } else {
        evaluate(d, code, p, nullptr, nullptr);
        t.a = d->values[code->code[code->results[0]].slot];
        t.b = d->values[code->code[code->results[1]].slot];
    }
    return t;
}

void write_outputs(desk *d, const patch *p, const void *totals) {
    const work *w = d->work;
    const program *code = &w->step->programs[OUTPUTS];
    grid out = locate(w, 0, p), results;
    if (!totals && w->schedule->prefetches)
        prefetch(out, size_of(w->step->operands->type), p);
    if (totals && stores_totals(w->step)) {
        results = dense((void *)totals, p);
    } else if (only_copies(w->step)) {
        results = locate(w, 1, p);
        if (w->schedule->prefetches)
            prefetch(results, size_of(w->step->operands->type), p);
    } else {
        evaluate(d, code, p, totals, !w->dry && suits_kernels(&out, p) ? &out : nullptr);
        results = d->values[code->code[code->results[0]].slot];
    }
    if (!w->dry &&
        (results.data != out.data || results.step != out.step || results.pitch != out.pitch))
        kernels.copy(size_of(w->step->operands->type), &out, &results, p->size[RUN], p->size[ROWS]);
}
