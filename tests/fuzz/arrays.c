#include "arrays.h"

#include <math.h>
#include <string.h>

enum { BLANK = 0xa5 };

static const size_t sizes[] = {
    [OF_INT8] = 1,    [OF_INT16] = 2,    [OF_INT32] = 4,  [OF_INT64] = 8,   [OF_UINT8] = 1,
    [OF_UINT16] = 2,  [OF_UINT32] = 4,   [OF_UINT64] = 8, [OF_FLOAT32] = 4, [OF_FLOAT64] = 8,
    [OF_FLOAT16] = 2, [OF_BFLOAT16] = 2, [OF_BOOL] = 1};

int choose(choices *from, int count) {
    return from->next < from->end ? *from->next++ % count : 0;
}

of_type choose_type(choices *from) {
    return (of_type)(OF_INT8 + (OF_FLOAT32 - OF_INT8 + choose(from, OF_BOOL)) % OF_BOOL);
}

static int64_t count_of(const of_array *x) {
    int64_t count = 1;
    for (int axis = 0; axis < x->rank; axis++)
        count *= x->shape[axis];
    return count;
}

static uint8_t *element_at(const of_array *x, int64_t place) {
    int64_t offset = 0;
    for (int axis = x->rank - 1; axis >= 0; axis--) {
        offset += place % x->shape[axis] * x->strides[axis];
        place /= x->shape[axis];
    }
    return (uint8_t *)x->data + offset * (int64_t)sizes[x->type];
}

static owned_array allocate(of_type type, of_shape shape, const int64_t *strides, int padding) {
    owned_array array = {.view = of_view((void *)nullptr, type, shape, strides)};
    int64_t before = padding, after = 1;
    for (int axis = 0; axis < shape.rank && count_of(&array.view); axis++) {
        int64_t reach = (shape.lengths[axis] - 1) * array.view.strides[axis];
        *(reach < 0 ? &before : &after) += llabs(reach);
    }
    array.bytes = (before + after) * sizes[type];
    array.memory = malloc(array.bytes);
    REQUIRE(array.memory);
    memset(array.memory, BLANK, array.bytes);
    array.view.data = array.memory + before * sizes[type];
    return array;
}

owned_array dense_array(of_type type, of_shape shape) {
    return allocate(type, shape, nullptr, 0);
}

owned_array scattered_array(choices *from, of_type type, of_shape shape, bool may_repeat) {
    static const int steps[] = {1, 1, 1, -1, 2, -2, 1, 0};
    int64_t strides[OF_MAX_RANK] = {}, span = 1;
    int innermost = choose(from, OF_MAX_RANK), backwards = choose(from, 2);
    for (int i = 0; i < shape.rank; i++) {
        int axis = (innermost + (backwards ? shape.rank - i : i)) % shape.rank;
        int step = steps[choose(from, may_repeat ? 8 : 7)];
        strides[axis] = span * step;
        span *= step && shape.lengths[axis] ? shape.lengths[axis] * abs(step) : 1;
    }
    return allocate(type, shape, strides, choose(from, 4));
}

static uint32_t next_random(uint64_t *state) {
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(*state >> 32);
}

static double draw_number(uint64_t *state, of_type type, bool special) {
    static const double specials[] = {0.0,  -0.0,  1,        -1,        1e-40,
                                      3e38, 1e308, INFINITY, -INFINITY, NAN};
    uint32_t bits = next_random(state);
    if (special && type >= OF_FLOAT32 && type <= OF_BFLOAT16)
        return specials[bits % (sizeof specials / sizeof *specials)];
    double number = bits * 0x1p-29;
    return type >= OF_UINT8 && type <= OF_UINT64 ? number : number - 4;
}

void fill(choices *from, of_context *context, owned_array *array) {
    enum { SMALL, SPECIAL, ANY_BITS, KINDS };
    int kind = choose(from, KINDS);
    uint64_t state = choose(from, 256) + array->bytes;
    if (kind == ANY_BITS) {
        for (size_t i = 0; i < array->bytes; i++)
            array->memory[i] = (uint8_t)next_random(&state);
        return;
    }
    of_type type = array->view.type;
    int64_t count = (int64_t)(array->bytes / sizes[type]);
    double *numbers = malloc(count * sizeof *numbers);
    REQUIRE(numbers);
    for (int64_t i = 0; i < count; i++)
        numbers[i] = draw_number(&state, type, kind == SPECIAL);
    of_array all = of_view(array->memory, type, OF_SHAPE(count), nullptr);
    REQUIRE(of_copy(context, all, OF_VECTOR(numbers, count)) == OF_OK);
    free(numbers);
}

owned_array dense_copy(const owned_array *array) {
    const of_array *x = &array->view;
    of_shape shape = {.rank = x->rank};
    memcpy(shape.lengths, x->shape, sizeof shape.lengths);
    owned_array copy = dense_array(x->type, shape);
    for (int64_t i = 0, count = count_of(x); i < count; i++)
        memcpy(copy.memory + i * sizes[x->type], element_at(x, i), sizes[x->type]);
    return copy;
}

bool have_same_bytes(const owned_array *a, const owned_array *b) {
    return a->bytes == b->bytes && memcmp(a->memory, b->memory, a->bytes) == 0;
}

bool is_blank(const owned_array *array) {
    const uint8_t *bytes = array->memory;
    return bytes[0] == BLANK && memcmp(bytes, bytes + 1, array->bytes - 1) == 0;
}

void blank_elements(owned_array *array) {
    for (int64_t i = 0, count = count_of(&array->view); i < count; i++)
        memset(element_at(&array->view, i), BLANK, sizes[array->view.type]);
}
