/* Runs a step's programs on a patch.
 *
 * An int64 is held in a narrower type for as long as that has room for it. An operation tries the
 * lanes that its operands have, and wider ones each time that fails. Only int64's faults count. */
#include "cpu/program.h"

#include "core/type.h"

/* A program at work on a patch. */
typedef struct {
    desk *desk;
    const program *code;
    const patch *patch;
    const grid *out; /* where the results may go at once; or null */
} evaluation;

INLINE held *held_by(const evaluation *e, int at) {
    return &e->desk->values[e->code->code[at].slot];
}

INLINE bool is_number(const held *x) {
    return !x->is_laid_out && !x->step && !x->pitch;
}

INLINE bool is_test(const instruction *i) {
    return is_elementwise(i->operation) && operations[i->operation].typing == TYPING_TEST;
}

INLINE void put_in_tile(const evaluation *e, held *x, int tile, of_type type) {
    lay(x, tile_at(e->desk, tile), e->patch->size[RUN], type);
}

INLINE char *row_of(const held *x, int row) {
    return x->data + row * x->pitch * size_of(x->type);
}

INLINE unsigned apply(element_kernel *kernel, const held *out, const held *a, const held *b,
                      const held *c, const patch *p) {
    int count = p->size[RUN], rows = p->size[ROWS];
    if (rows == 1 ||
        (out->pitch == count && a->pitch == count && b->pitch == count && c->pitch == count))
        return kernel(out->data, a->data, b->data, c->data, count * rows);
    unsigned faults = 0;
    for (int row = 0; row < rows; row++)
        faults |= kernel(row_of(out, row), row_of(a, row), row_of(b, row), row_of(c, row), count);
    return faults;
}

static unsigned convert_to(const held *out, const held *x, const patch *p) {
    return apply(kernels.find_conversion(x->type, out->type), out, x, x, x, p);
}

/* ---- Types ---- */

/* An instruction's values, laid out in a type that has room for them: as they are held, or else as
 * `spare`, in the first or second spare tile. */
INLINE const held *laid_out(const evaluation *e, int at, of_type type, held *spare, int which) {
    const held *x = held_by(e, at);
    if (x->is_laid_out && size_of(x->type) == size_of(type))
        return x;
    put_in_tile(e, spare, e->desk->work->schedule->slots + KEPT_TILES + which, type);
    if (x->is_laid_out)
        convert_to(spare, x, e->patch);
    else
        spare->data = hold(e->desk, &e->code->code[at], &(grid){x->data, x->step, x->pitch}, type,
                           false, e->patch);
    return spare;
}

INLINE of_type wider(of_type type) {
    return type == OF_BOOL ? OF_UINT8 : OF_INT16 + __builtin_ctz(size_of(type));
}

INLINE bool has_room(of_type type, int64_t value) {
    int bits = magnitude_bits(type);
    return !(value >> bits) || (!is_unsigned(type) && value >> bits == -1);
}

/* The type in which to try an instruction first; a choice's condition has no say. */
INLINE of_type first_lanes(const evaluation *e, const instruction *i, int least_size) {
    int first = i->in[i->operation == OPERATION_CHOOSE],
        last = i->in[operations[i->operation].arity - 1];
    if (e->code->code[last].type != OF_INT64 ||
        (i->operation != OPERATION_CHOOSE && !kernels.find_narrow(i->operation, OF_INT8)))
        return e->code->code[last].type;
    const held *a = held_by(e, first), *b = held_by(e, last);
    of_type type = is_number(a) ? OF_BOOL : a->type;
    if (!is_number(b) && b->type != type)
        type = promote(type, b->type);
    while (size_of(type) < least_size || (is_number(a) && !has_room(type, (int64_t)a->data)) ||
           (is_number(b) && !has_room(type, (int64_t)b->data)))
        type = wider(type);
    return type;
}

/* ---- Instructions ---- */

/* Values go straight to the output if nothing is left to do to them. */
INLINE held *make_room(const evaluation *e, const instruction *i, of_type type, bool ends_program) {
    const instruction *last = e->code->code + e->code->length - 1;
    held *x = &e->desk->values[i->slot];
    if (e->out && type == last->type &&
        (ends_program || i == last || (i + 1 == last && last->operation == OPERATION_CONVERT)))
        lay(x, e->out->data, e->out->pitch, type);
    else
        put_in_tile(e, x, i->slot, type);
    return x;
}

/* Gives the kernel's faults. */
static unsigned try_in(const evaluation *e, const instruction *i, of_type lanes,
                       element_kernel *kernel, bool ends_program) {
    const operation_facts *facts = &operations[i->operation];
    held spares[MAX_ARITY];
    const held *a =
        laid_out(e, i->in[0], i->operation == OPERATION_CHOOSE ? OF_BOOL : lanes, spares, 0);
    const held *b = facts->arity < 2 ? a : laid_out(e, i->in[1], lanes, spares + 1, 1);
    const held *c = facts->arity < 3 ? a : laid_out(e, i->in[2], lanes, spares + 2, 0);
    of_type type = facts->typing == TYPING_TEST                     ? OF_BOOL
                   : lanes == OF_BOOL && facts->growth != GROWS_NOT ? OF_UINT8
                                                                    : lanes;
    held *result = make_room(e, i, type, ends_program);
    if (is_narrow(lanes) && (result->data == a->data || result->data == b->data))
        put_in_tile(e, result, i->slot, type); /* the next try needs the operands */
    return apply(kernel, result, a, b, c, e->patch);
}

static unsigned operate(const evaluation *e, const instruction *i) {
    uint8_t *least_size = &e->desk->lane_sizes[(size_t)(i - e->code->code) % LANE_HINTS];
    of_type lanes = first_lanes(e, i, *least_size);
    while (is_narrow(lanes) && i->operation != OPERATION_CHOOSE) {
        if (!try_in(e, i, lanes, kernels.find_narrow(i->operation, lanes), false))
            return 0;
        lanes = wider(lanes);
        *least_size = size_of(lanes);
    }
    return try_in(e, i, lanes, kernels.find_operation(i->operation, lanes, false), false);
}

/* A bool that is held for an integer must be 0 or 1, but one in memory may be any byte. */
static unsigned change_type(const evaluation *e, const instruction *i) {
    const instruction *source = &e->code->code[i->in[0]];
    held spare, *result = &e->desk->values[i->slot];
    const held *x = held_by(e, i->in[0]);
    if (is_number(x)) {
        *result = (held){.type = i->type};
        return kernels.find_conversion(x->type, i->type)(&result->data, &x->data, nullptr, nullptr,
                                                         1);
    }
    x = laid_out(e, i->in[0], x->type, &spare, 0);
    if (!only_widens(x->type, i->type))
        return convert_to(make_room(e, i, i->type, false), x, e->patch);
    put_in_tile(e, result, i->slot, x->type);
    if (source->type == OF_BOOL && !is_test(source))
        apply(kernels.find_conversion(OF_BOOL, OF_UINT8), result, x, x, x, e->patch);
    else if (x->data == tile_at(e->desk, source->slot)) /* which may soon be another's */
        memcpy(result->data, x->data, (size_t)x->pitch * e->patch->size[ROWS] * size_of(x->type));
    else
        lay(result, x->data, x->pitch, x->type);
    return 0;
}

/* Gives the instruction that holds the last one's values. */
static int evaluate(const evaluation *e, const void *totals) {
    desk *d = e->desk;
    unsigned faults = 0;
    int at = 0;
    d->steady = 0;
    for (element_kernel *both = nullptr; at < e->code->length && !both; at++) {
        const instruction *i = &e->code->code[at];
        if (i->operation == OPERATION_TOTAL)
            lay(&d->values[i->slot], (char *)totals, e->patch->size[RUN], i->type);
        else if (!is_elementwise(i->operation))
            fetch(d, i, e->patch, &d->values[i->slot]);
        else if (i->operation == OPERATION_CONVERT)
            faults |= change_type(e, i);
        else if (e->out && (both = find_standardising_kernel(e->code, i)))
            faults |= try_in(e, i, i->type, both, true);
        else
            faults |= operate(e, i);
    }
    note_faults(d->work, faults);
    return at - 1;
}

INLINE grid grid_of(const held *x) {
    return (grid){x->data, x->step, x->pitch};
}

/* ---- Terms and outputs ---- */

terms evaluate_terms(desk *d, const patch *p) {
    const schedule *cuts = d->work->schedule;
    const step *s = d->work->step;
    terms t = {.count = p->size[RUN], .rows = p->size[ROWS], .is_far = cuts->is_far};
    if (cuts->factors[0]) {
        t.type = s->operands[cuts->factors[0]].type;
        t.a = fetch_factor(d, 0, p);
        t.b = cuts->factors[1] == cuts->factors[0] ? t.a : fetch_factor(d, 1, p);
        return t;
    }
    const evaluation e = {d, &s->programs[TERMS], p, nullptr};
    const int *results = e.code->results;
    evaluate(&e, nullptr);
    t.type = takes_narrow_terms(s, p->axes[RUN]) ? held_by(&e, results[0])->type : s->fold.terms;
    if (s->fold.products && is_narrow(t.type))
        t.type = promote(t.type, held_by(&e, results[1])->type);
    held spare;
    t.a = t.b = grid_of(laid_out(&e, results[0], t.type, &spare, 0));
    if (HAS_POSITIONS(s->fold.kind))
        t.b = grid_of(held_by(&e, results[1]));
    else if (results[1] != results[0])
        t.b = grid_of(laid_out(&e, results[1], s->fold.products ? t.type : OF_INT64, &spare, 1));
    return t;
}

void write_outputs(desk *d, const patch *p, const void *totals) {
    const work *w = d->work;
    of_type type = w->step->operands->type;
    grid out = locate(w, 0, p), results;
    if (!totals && w->schedule->prefetches)
        prefetch_patch(out, size_of(type), p);
    if (totals && stores_totals(w->step)) {
        results = dense((void *)totals, p);
    } else if (only_copies(w->step)) {
        results = locate(w, 1, p);
        if (w->schedule->prefetches)
            prefetch_patch(results, size_of(type), p);
    } else {
        const evaluation e = {d, &w->step->programs[OUTPUTS], p,
                              !w->dry && suits_kernels(&out, p) ? &out : nullptr};
        int last = evaluate(&e, totals);
        held spare;
        const held *x = held_by(&e, last);
        if (e.out && x->is_laid_out && size_of(x->type) != size_of(type)) {
            lay(&spare, out.data, out.pitch, type);
            convert_to(&spare, x, p);
            return;
        }
        results = grid_of(laid_out(&e, last, type, &spare, 0));
    }
    if (!w->dry &&
        (results.data != out.data || results.step != out.step || results.pitch != out.pitch))
        kernels.copy(size_of(type), &out, &results, p->size[RUN], p->size[ROWS]);
}
