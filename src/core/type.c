#include "core/type.h"

const char *type_name(of_type type) {
#define NAME(upper, lower) [OF_##upper] = #lower,
    static const char *const names[] = {ALL_TYPES(NAME)};
    return names[type];
}

const char *type_constant(of_type type) {
#define CONSTANT(upper, lower) [OF_##upper] = "OF_" #upper,
    static const char *const constants[] = {ALL_TYPES(CONSTANT)};
    return constants[type];
}

static bool float32_holds(of_type type) {
    return type == OF_FLOAT32 || size_of(type) <= 2;
}

of_type promote(of_type a, of_type b) {
    if (is_float(a) || is_float(b))
        return float32_holds(a) && float32_holds(b) ? OF_FLOAT32 : OF_FLOAT64;
    if (is_unsigned(a) == is_unsigned(b))
        return size_of(a) > size_of(b) ? a : b;
    of_type type = OF_INT8;
    while (type < OF_INT64 && magnitude_bits(type) < larger(magnitude_bits(a), magnitude_bits(b)))
        type++;
    return type;
}
