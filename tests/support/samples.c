#include "samples.h"

#include "numbers.h"

static uint64_t state;

void seed_random(uint64_t seed) {
    state = seed * 0x2545f4914f6cdd1d;
}

static uint64_t random_bits() { /* SplitMix64 */
    uint64_t z = state += 0x9e3779b97f4a7c15;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return z ^ z >> 31;
}

int64_t random_below(int64_t limit) {
    return (int64_t)(random_bits() % (uint64_t)limit);
}

static double random_float(of_type type, value_kind kind) {
    double unit = ldexp((double)(int64_t)random_bits(), -63);
    int precision = facts_of[type].precision, top = facts_of[type].top;
    int spread = (int)random_below(100);
    bool narrow = type == OF_FLOAT16;
    switch (kind) {
    case SMALL: return (double)random_below(8);
    case TIES:
        return ldexp((double)(random_below(7) - 3),
                     spread % 4 * (precision / 2 + spread % 2) - (narrow ? 8 : 0));
    case WIDE: return ldexp(unit, (spread - 50) / (narrow ? 4 : 1));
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
    if (type == OF_BOOL)
        return random_below(2) ? 0 : kind == ANY_BITS || kind == WIDE ? 1 + random_below(255) : 1;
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
        else
            encode_element(x->type, element, random_float(x->type, kind));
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

sample make_value(of_type type, value_kind values) {
    sample one = make_input(type, (of_shape){}, ROW_MAJOR, values);
    sample literal = {.view = of_value_(type, one.view.data)};
    free(one.bytes);
    return literal;
}

void overlay(sample *out, sample *input) {
    size_t out_first = (unsigned char *)out->view.data - out->bytes;
    size_t input_first = (unsigned char *)input->view.data - input->bytes;
    size_t first = (out_first + input_first + 7) / 8 * 8, size = first + out->size + input->size;
    unsigned char *bytes = memset(malloc(size), 0xa5, size);
    memcpy(bytes + first - input_first, input->bytes, input->size);
    free(out->bytes);
    free(input->bytes);
    out->bytes = input->bytes = bytes;
    out->size = input->size = size;
    out->view.data = input->view.data = bytes + first;
    input->stays_on_host = out->stays_on_host;
}
