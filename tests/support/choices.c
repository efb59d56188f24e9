#include "choices.h"

int seeded_rounds(int salt, int otherwise) {
    seed_random(setting("ONEFOLD_TEST_SEED", 1) * 100 + salt);
    return setting("ONEFOLD_TEST_ROUNDS", otherwise);
}

of_type random_type() {
    return random_below(5) < 2 ? OF_FLOAT32 + random_below(2) : OF_INT8 + random_below(OF_BOOL);
}

of_type random_float_type() {
    return OF_FLOAT32 + random_below(random_below(2) ? 2 : 4);
}

of_type random_output_type(bool floats) {
    if (!random_below(12))
        return random_type();
    if (floats)
        return random_float_type();
    return random_below(2) ? OF_INT64 : random_type();
}

of_shape random_shape(int rank, int64_t most) {
    static const int64_t lengths[] = {1,  2,  3,   4,   4,   5,    7,    8,    12,    16,   31,
                                      33, 64, 100, 128, 257, 1000, 1024, 4099, 20000, 70001};
    of_shape shape = {.rank = rank};
    for (int i = 0, start = (int)random_below(8); i < rank; i++) {
        int64_t *length = &shape.lengths[(start + i) % rank];
        do
            *length = lengths[random_below(rank > 4 ? 5 : COUNT(lengths))];
        while (*length > most);
        most /= *length;
        *length *= random_below(100) != 0;
    }
    return shape;
}

int random_rank() {
    return (int)(random_below(8) ? 1 + random_below(3) : random_below(OF_MAX_RANK + 1));
}

layout_kind random_layout() {
    return (layout_kind)random_below(TANGLED + 1);
}

sample random_input(of_type type, of_shape shape, value_kind values) {
    sample s = make_input(type, shape, random_layout(), random_below(5) ? values : ORDINARY);
    s.stays_on_host = !random_below(6);
    if (shape.rank && !random_below(12))
        s.view.strides[random_below(shape.rank)] = 0;
    return s;
}

sample random_output(of_type type, of_shape shape) {
    sample s = make_output(type, shape, random_layout());
    s.stays_on_host = !random_below(4);
    return s;
}

of_shape random_part(of_shape shape) {
    int dropped = random_below(3) ? 0 : (int)random_below(shape.rank + 1);
    of_shape smaller = {.rank = shape.rank - dropped};
    for (int axis = 0; axis < smaller.rank; axis++)
        smaller.lengths[axis] = random_below(6) ? shape.lengths[axis + dropped] : 1;
    return smaller;
}
