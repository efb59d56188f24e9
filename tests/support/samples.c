#include "samples.h"

static uint64_t state;

void seed_random(uint64_t seed) {
    state = seed * 0x2545f4914f6cdd1d;
}

static uint64_t random_bits(void) { /* SplitMix64 */
    uint64_t z = state += 0x9e3779b97f4a7c15;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return z ^ z >> 31;
}

int64_t random_below(int64_t limit) {
    return (int64_t)(random_bits() % (uint64_t)limit);
}

static double random_float(bool single, value_kind kind) {
    double unit = ldexp((double)(int64_t)random_bits(), -63);
    int precision = single ? 24 : 53, top = single ? 128 : 1024, spread = (int)random_below(100);
    switch (kind) {
    case SMALL: return (double)random_below(8);
    case TIES:
        return ldexp((double)(random_below(7) - 3), spread % 4 * (precision / 2 + spread % 2));
    case WIDE: return ldexp(unit, spread - 50);
    case HUGE_VALUES: return ldexp(unit, spread % 2 ? top - 1 : top / 2);
    case TINY_VALUES: return ldexp(unit, (3 - top - spread % precision) / (1 + spread % 2));
    case ZEROS: return random_below(200) ? -0.0 : 0.0;
    case SPECIAL:
        return random_below(40) ? unit : spread < 20 ? -NAN : copysign(INFINITY, unit + .8);
    default: return unit;
    }
}

static uint64_t random_integer(of_type type, value_kind kind) {
    int bits = 8 * type_bytes(type);
    if (kind == SMALL || kind == ZEROS || kind == TINY_VALUES)
        return random_below(8);
    if (kind == HUGE_VALUES)
        return ((uint64_t)1 << (bits - 1)) - (type == OF_UINT64 ? 1 : random_below(2));
    int used = kind == ANY_BITS ? bits
               : kind == WIDE   ? 1 + (int)random_below(bits - 1)
                                : bits / 2 - 1;
    uint64_t value = random_bits() >> (64 - used);
    return type <= OF_INT64 && random_below(2) ? -value : value;
}

static void fill(const of_array *x, value_kind kind) {
    for (int64_t at = 0, count = element_count(x); at < count; at++) {
        void *element = element_at(x, x, at);
        if (!type_is_float(x->type) || kind == ANY_BITS)
            memcpy(element, &(uint64_t){random_integer(x->type, kind)}, type_bytes(x->type));
        else if (x->type == OF_FLOAT32)
            *(float *)element = (float)random_float(true, kind);
        else
            *(double *)element = random_float(false, kind);
    }
}

static sample lay_out(of_type type, of_shape shape, layout_kind layout, int guard_bytes) {
    int order[OF_MAX_RANK];
    for (int i = 0; i < shape.rank; i++) {
        int other = layout == TANGLED ? (int)random_below(i + 1) : i;
        order[i] = other < i ? order[other] : 0;
        order[other] = layout == COLUMN_MAJOR ? i : shape.rank - 1 - i;
    }
    int64_t strides[OF_MAX_RANK], stride = 1, first = layout >= SHIFTED ? random_below(40) : 0,
                                  span = 0;
    for (const int *axis = order; axis < order + shape.rank; axis++) {
        int64_t length = shape.lengths[*axis] ? shape.lengths[*axis] : 1;
        bool backwards = layout == TANGLED && !random_below(4);
        stride *= layout == TANGLED && !random_below(5) ? 2 : 1;
        strides[*axis] = backwards ? -stride : stride;
        first += backwards ? (length - 1) * stride : 0;
        span += backwards ? 0 : (length - 1) * stride;
        stride *= length + (layout == TANGLED && !random_below(3) ? random_below(5) : 0);
    }
    sample s = {.size = (first + span + 1) * type_bytes(type) + 2 * (size_t)guard_bytes};
    s.bytes = memset(malloc(s.size), 0xa5, s.size);
    s.view = of_view(s.bytes + guard_bytes + first * type_bytes(type), type, shape, strides);
    return s;
}

sample make_input(of_type type, of_shape shape, layout_kind layout, value_kind values) {
    sample s = lay_out(type, shape, layout, 0);
    fill(&s.view, values);
    return s;
}

sample make_output(of_type type, of_shape shape, layout_kind layout) {
    return lay_out(type, shape, layout, 256);
}

void mirror(const of_array *x, int axis, bool negate, int period) {
    int64_t length = x->shape[axis], inner = 1;
    int bytes = type_bytes(x->type);
    while (++axis < x->rank)
        inner *= x->shape[axis];
    for (int64_t at = 0, count = element_count(x); at < count; at++) {
        int64_t index = at / inner % length, lane = at / inner / length * inner + at % inner;
        if (2 * index < length || lane % period)
            continue;
        uint64_t bits = 0;
        memcpy(&bits, element_at(x, x, at + (length - 1 - 2 * index) * inner), bytes);
        if (negate)
            bits = type_is_float(x->type) ? bits ^ (uint64_t)1 << (8 * bytes - 1) : -bits;
        memcpy(element_at(x, x, at), &bits, bytes);
    }
}

static of_array moved(const sample *s, void *buffer) {
    of_array view = s->view;
    if (s->bytes)
        view.data = (char *)buffer + ((unsigned char *)view.data - s->bytes);
    return view;
}

static void describe(const char *name, const sample *s) {
    print_error("%s: type %d, flags %u, %s, (length, stride)", name, s->view.type, s->view.flags,
                s->stays_on_host ? "host" : "device");
    for (int axis = 0; axis < s->view.rank; axis++)
        print_error(" (%ld, %ld)", s->view.shape[axis], s->view.strides[axis]);
    print_error("\n");
}

/* Runs the call, on GPU copies of the buffers where that is wanted, and brings the output back. */
static of_status run(call_kind kind, const sample *samples, int axis, of_report *report) {
    of_array copies[3] = {0}, views[3];
    for (int i = 0; i < 3; i++) {
        const sample *s = &samples[i];
        bool shares = i && s->bytes == samples->bytes;
        if (on_gpu && s->bytes && !s->stays_on_host && !shares)
            assert_ok(of_upload(context, &copies[i], OF_VECTOR(s->bytes, s->size)));
        void *buffer = copies[shares ? 0 : i].data;
        views[i] = buffer ? moved(s, buffer) : s->view;
    }
    of_status status = call_library(context, &(problem){kind, views[0], views[1], views[2], axis});
    status = status ? status : of_sync(context);
    *report = status ? (of_report){0} : of_last_call(context);
    if (copies->data)
        assert_ok(of_copy(context, OF_VECTOR(samples->bytes, samples->size), copies[0]));
    for (int i = 0; i < 3; i++)
        assert_ok(of_free(context, &copies[i]));
    return status;
}

of_report check_call(call_kind kind, sample out, sample a, sample b, int axis) {
    unsigned char *expected = memcpy(malloc(out.size), out.bytes, out.size);
    of_status wanted = solve(&(problem){kind, moved(&out, expected), a.view, b.view, axis});
    bool overlaps = a.bytes == out.bytes || b.bytes == out.bytes;
    if (wanted)
        memcpy(expected, out.bytes, out.size);

    of_report report;
    of_status status = run(kind, (sample[]){out, a, b}, axis, &report);
    if (wanted == OF_ERROR_OVERFLOW &&
        !overlaps) /* the output is unspecified, but not its guards */
        for (int64_t at = 0; at < element_count(&out.view); at++) {
            unsigned char *element = element_at(&out.view, &out.view, at);
            memcpy(element, expected + (element - out.bytes), type_bytes(out.view.type));
        }
    size_t same = 0;
    while (same < out.size && out.bytes[same] == expected[same])
        same++;
    if (status != wanted || same < out.size) {
        print_error("call %d, axis %d: status %d for %d; first wrong byte %zu of %zu; %s\n", kind,
                    axis, status, wanted, same, out.size, status ? of_error() : "");
        describe("out", &out);
        describe("a", &a);
        describe("b", &b);
        fail();
    }
    free(expected);
    free(a.bytes == out.bytes ? NULL : a.bytes);
    free(b.bytes == out.bytes ? NULL : b.bytes);
    free(out.bytes);
    return report;
}
