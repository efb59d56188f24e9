#include "core/type.h"

const char *of_type_name(of_type type) {
#define NAME(upper, lower) [OF_##upper] = #lower,
    static const char *const names[] = {ALL_TYPES(NAME)};
    return is_type(type) ? names[type] : nullptr;
}

int of_type_size(of_type type) {
    return is_type(type) ? size_of(type) : 0;
}

const char *type_constant(of_type type) {
#define CONSTANT(upper, lower) [OF_##upper] = "OF_" #upper,
    static const char *const constants[] = {ALL_TYPES(CONSTANT)};
    return constants[type];
}

/* By NumPy's rule, a float holds integers of half its size. */
static int float_size_for(of_type type) {
    return is_float(type) ? size_of(type) : 2 * size_of(type);
}

of_type promote(of_type a, of_type b) {
    if (a == b || a == OF_BOOL || b == OF_BOOL)
        return a == OF_BOOL ? b : a;
    if (is_float(a) || is_float(b)) {
        int64_t size = larger(float_size_for(a), float_size_for(b));
        if (size == 2 && is_float(a) != is_float(b))
            return is_float(a) ? a : b;
        return size <= 4 ? OF_FLOAT32 : OF_FLOAT64;
    }
    if (is_unsigned(a) == is_unsigned(b))
        return size_of(a) > size_of(b) ? a : b;
    of_type type = OF_INT8;
    while (type < OF_INT64 && magnitude_bits(type) < larger(magnitude_bits(a), magnitude_bits(b)))
        type++;
    return type;
}
