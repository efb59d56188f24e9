#include "check.h"

#include "oracle.h"

static of_status accumulate(of_context *with, const problem *p) {
    of_accumulator *total;
    assert_ok(of_accumulator_create(&total));
    of_status status = p->kind == TOTAL_SUM
                           ? of_accumulator_add(with, total, p->a)
                           : OF_ACCUMULATOR_EVAL(with, total, "a @ b", {"a", p->a}, {"b", p->b});
    status = status ? status : of_accumulator_read(with, p->out, total);
    assert_ok(of_accumulator_destroy(with, total));
    return status;
}

of_status call_library(of_context *with, const problem *p) {
    switch (p->kind) {
    case COPY: return of_copy(with, p->out, p->a);
    case ADD: return of_add(with, p->out, p->a, p->b);
    case SUB: return of_sub(with, p->out, p->a, p->b);
    case MUL: return of_mul(with, p->out, p->a, p->b);
    case DIV: return of_div(with, p->out, p->a, p->b);
    case SUM: return of_sum(with, p->out, p->a);
    case SUM_AXIS: return of_sum_axis(with, p->out, p->a, p->axis);
    case DOT: return of_dot(with, p->out, p->a, p->b);
    case CUMSUM: return of_cumsum(with, p->out, p->a, p->axis);
    case SCATTER: return of_scatter_add(with, p->out, p->a, p->b);
    case TOTAL_SUM:
    case TOTAL_DOT: return accumulate(with, p);
    default: return of_matvec(with, p->out, p->a, p->b);
    }
}

typedef struct {
    call_kind kind;
    int axis;
    const tree *t;
    char *text;
    sample out;
} trial;

/* The sample's view, in a copy of its buffer if there is one. */
static of_array moved(const sample *s, void *buffer) {
    of_array view = s->view;
    if (buffer)
        view.data = (char *)buffer + ((unsigned char *)view.data - s->bytes);
    return view;
}

/* Where chunks are made small to test streaming, the few and the many change sides. */
static bool is_on_host(const sample *s) {
    return s->stays_on_host != (setting("ONEFOLD_CHUNK_BYTES", 0) > 0);
}

static of_array uploaded(const sample *s) {
    of_array copy = {};
    if (on_gpu && s->bytes && !is_on_host(s))
        assert_ok(of_upload(context, &copy, OF_VECTOR(s->bytes, s->size)));
    return copy;
}

/* Runs the call, on GPU copies of the buffers where that is wanted, and brings the output back. */
static outcome run(const trial *c) {
    const tree *t = c->t;
    of_array out_copy = uploaded(&c->out), copies[OF_MAX_BINDINGS] = {};
    of_binding bindings[OF_MAX_BINDINGS] = {};
    for (int i = 0; i < t->input_count; i++) {
        const sample *s = &t->inputs[i];
        bool shares = s->bytes == c->out.bytes;
        if (!shares)
            copies[i] = uploaded(s);
        bindings[i] = (of_binding){t->names[i], moved(s, shares ? out_copy.data : copies[i].data)};
    }
    problem p = {c->kind, moved(&c->out, out_copy.data), bindings[0].array, bindings[1].array,
                 c->axis};
    of_status status = c->kind == FORMULA
                           ? of_eval(context, p.out, c->text, bindings, t->input_count)
                           : call_library(context, &p);
    outcome result = {.status = status ? status : of_sync(context)};
    result.exact_tier = !result.status && of_last_call(context).exact_tier;
    if (out_copy.data)
        assert_ok(of_copy(context, OF_VECTOR(c->out.bytes, c->out.size), out_copy));
    assert_ok(of_free(context, &out_copy));
    for (int i = 0; i < t->input_count; i++)
        assert_ok(of_free(context, &copies[i]));
    return result;
}

static void describe_sample(const char *name, const sample *s, const sample *out) {
    const of_array *x = &s->view;
    print_error("%s: %s, %s%s, (length, stride)", name, facts_of[x->type].name,
                !s->bytes       ? "OF_VALUE"
                : is_on_host(s) ? "host"
                                : "device",
                s != out && s->bytes == out->bytes ? ", overlaps out" : "");
    for (int axis = 0; axis < x->rank; axis++)
        print_error(" (%ld, %ld)", x->shape[axis], x->strides[axis]);
    print_error(", starts");
    for (int64_t at = 0; at < element_count(x) && at < 6; at++)
        print_error(" %.20Lg", decode_element(x->type, element_at(x, x, at)));
    print_error("\n");
}

static void describe(const trial *c) {
    print_error("call %d, axis %d: %s\n", c->kind, c->axis, c->text);
    describe_sample("out", &c->out, &c->out);
    for (int i = 0; i < c->t->input_count; i++)
        describe_sample(c->t->names[i], &c->t->inputs[i], &c->out);
}

static void describe_difference(const of_array *got, const of_array *wanted) {
    for (int64_t at = 0; at < element_count(got); at++) {
        const void *a = element_at(got, got, at), *b = element_at(wanted, wanted, at);
        if (memcmp(a, b, type_bytes(got->type)) != 0) {
            print_error("element %ld is %.20Lg, not %.20Lg\n", at, decode_element(got->type, a),
                        decode_element(got->type, b));
            return;
        }
    }
}

static bool is_informative(const of_array *x) {
    int64_t count = element_count(x), finite = 0, zeros = 0;
    for (int64_t at = 0; at < count; at++) {
        number value = decode_element(x->type, element_at(x, x, at));
        finite += isfinite(value) != 0;
        zeros += value == 0;
    }
    return 2 * finite > count && zeros < finite;
}

static bool overlaps_an_input(const trial *c) {
    if (c->kind == SCATTER)
        return true;
    for (int i = 0; i < c->t->input_count; i++)
        if (c->t->inputs[i].bytes == c->out.bytes)
            return true;
    return false;
}

static outcome check(const trial *c) {
    const sample *out = &c->out;
    unsigned char *expected = memcpy(malloc(out->size), out->bytes, out->size);
    of_array wanted = moved(out, expected);
    unsigned statuses = c->kind == COPY ? solve_copy(&c->t->inputs->view, &wanted)
                        : c->kind == SCATTER
                            ? solve_scatter(&c->t->inputs[0].view, &c->t->inputs[1].view, &wanted)
                            : solve_formula(c->t, &wanted);
    if (statuses != 1U << OF_OK)
        memcpy(expected, out->bytes, out->size);

    outcome result = run(c);
    /* Then the output is unspecified, but not its guards. */
    if ((result.status == OF_ERROR_OVERFLOW || result.status == OF_ERROR_DIVISION) &&
        !overlaps_an_input(c))
        for (int64_t at = 0; at < element_count(&wanted); at++)
            memcpy(element_at(&wanted, &wanted, at), element_at(&out->view, &wanted, at),
                   type_bytes(wanted.type));
    size_t same = 0;
    while (same < out->size && out->bytes[same] == expected[same])
        same++;
    if (!(statuses >> result.status & 1) || same < out->size) {
        describe(c);
        describe_difference(&out->view, &wanted);
        fail_msg("status %d for %d; first wrong byte %zu of %zu; %s", result.status,
                 __builtin_ctz(statuses), same, out->size, result.status ? of_error() : "");
    }
    result.informative = !result.status && is_informative(&wanted);
    for (int i = 0; i < c->t->input_count; i++)
        free(c->t->inputs[i].bytes == out->bytes ? nullptr : c->t->inputs[i].bytes);
    free(expected);
    free(out->bytes);
    free(c->text);
    return result;
}

outcome check_call(call_kind kind, sample out, sample a, sample b, int axis) {
    static const node_kind nodes[] = {
        [COPY] = NODE_CAST,        [ADD] = NODE_ADD,     [SUB] = NODE_SUBTRACT,
        [MUL] = NODE_MULTIPLY,     [DIV] = NODE_DIVIDE,  [SUM] = NODE_SUM,
        [SUM_AXIS] = NODE_SUM,     [DOT] = NODE_PRODUCT, [MATVEC] = NODE_PRODUCT,
        [CUMSUM] = NODE_CUMSUM,    [SCATTER] = NODE_ADD, [TOTAL_SUM] = NODE_SUM,
        [TOTAL_DOT] = NODE_PRODUCT};
    static tree t;
    t.node_count = t.input_count = 0;
    node n = {.kind = nodes[kind], .type = out.view.type, .operands = {add_input(&t, a)}};
    if (kinds[n.kind].operands > 1)
        n.operands[1] = add_input(&t, b);
    if (n.kind == NODE_SUM || n.kind == NODE_CUMSUM)
        n.axes =
            kind == SUM || kind == TOTAL_SUM ? ~0U : 1U << (axis < 0 ? axis + a.view.rank : axis);
    add_node(&t, n);
    return check(&(trial){kind, axis, &t, print_tree(&t), out});
}

static void check_type_and_shape(const trial *c) {
    const tree *t = c->t;
    const node *last = &t->nodes[t->node_count - 1];
    of_binding bindings[OF_MAX_BINDINGS];
    for (int i = 0; i < t->input_count; i++)
        bindings[i] = (of_binding){t->names[i], t->inputs[i].view};
    of_type type = OF_NO_TYPE;
    of_shape shape = {};
    of_status status = of_result(context, &type, &shape, c->text, bindings, t->input_count);
    if (last->refusals ? last->refusals >> status & 1
                       : !status && type == last->type && same_shape(shape, last->shape))
        return;
    describe(c);
    fail_msg("of_result gave status %d, type %d for %d, rank %d for %d; %s", status, type,
             last->type, shape.rank, last->shape.rank, status ? of_error() : "");
}

outcome check_formula(const tree *t, sample out) {
    trial c = {.kind = FORMULA, .t = t, .text = print_tree(t), .out = out};
    check_type_and_shape(&c);
    return check(&c);
}
