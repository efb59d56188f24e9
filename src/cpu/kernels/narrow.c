/* Integer operations in lanes of fewer than 64 bits. They give a fault wherever the lanes might not
 * hold a result, or there is none; wider lanes then find out whether that is an error. */
#include "cpu/kernels/lanes.h"
#include "cpu/kernels/set.h"
#include "math/element.h"

/* The value is right if `lost` is zero in as many bits as the type has. */
typedef struct {
    int64_t value, lost;
} attempt;

/* Vectors convert only int32 to floats quickly. */
INLINE uint32_t beyond_int32(of_type type, int64_t x) {
    return type == OF_UINT32 ? (uint32_t)x >> 31 : 0;
}

INLINE attempt try_add(of_type type, int64_t x, int64_t y) {
    int64_t sum = wrapped(type, x + y);
    return (attempt){sum, is_unsigned(type) ? sum < x : (x ^ sum) & (y ^ sum) & sign_bit(type)};
}

INLINE attempt try_subtract(of_type type, int64_t x, int64_t y) {
    int64_t rest = wrapped(type, x - y);
    return (attempt){rest, is_unsigned(type) ? x < y : (x ^ y) & (x ^ rest) & sign_bit(type)};
}

/* Vectors are slow to give the upper halves of 32-bit products, so a float estimates their size. */
INLINE attempt try_multiply(of_type type, int64_t x, int64_t y) {
    int bits = 8 * size_of(type);
    int64_t low = wrapped(type, (uint32_t)x * (uint32_t)y);
    if (bits < 32)
        return (attempt){low, x * y >> bits ^ (is_unsigned(type) ? 0 : low >> (bits - 1))};
    float size = fabsf((float)(int32_t)x * (float)(int32_t)y);
    return (attempt){low, (size > (is_unsigned(type) ? 0x1.fffp31F : 0x1.fffp30F)) |
                              beyond_int32(type, x | y)};
}

/* A quotient that is not whole lies too far from a whole number to be rounded to one: by a part in
 * 2^16 for a float, and in 2^32 for a double. Only that of the least number can overflow. */
INLINE attempt try_divide(of_type type, bool rests, int64_t x, int64_t y) {
    int32_t top = (int32_t)x, bottom = (int32_t)y + (y == 0),
            lost = (y == 0) | beyond_int32(type, x | y);
    if (size_of(type) == 4) {
        lost |= top == INT32_MIN;
        top += top == INT32_MIN;
    }
    int32_t quotient = size_of(type) < 4 ? (int32_t)floorf((float)top / (float)bottom)
                                         : (int32_t)floor((double)top / bottom);
    if (rests)
        return (attempt){(uint32_t)top - (uint32_t)quotient * bottom, lost};
    return (attempt){quotient, lost | (size_of(type) < 4 && quotient != wrapped(type, quotient))};
}

INLINE attempt try_operation(operation what, of_type type, int64_t x, int64_t y) {
    switch (what) {
    case OPERATION_ADD: return try_add(type, x, y);
    case OPERATION_SUBTRACT: return try_subtract(type, x, y);
    case OPERATION_NEGATE: return try_subtract(type, 0, x);
    case OPERATION_MULTIPLY: return try_multiply(type, x, y);
    case OPERATION_FLOOR_DIVIDE: return try_divide(type, false, x, y);
    case OPERATION_MODULO: return try_divide(type, true, x, y);
    case OPERATION_ABSOLUTE:
        return (attempt){x < 0 ? -x : x, x < 0 && x == wrapped(type, sign_bit(type))};
    case OPERATION_AND: return (attempt){x & y, 0};
    case OPERATION_OR: return (attempt){x | y, 0};
    case OPERATION_MINIMUM: return (attempt){smaller(x, y), 0};
    case OPERATION_MAXIMUM: return (attempt){larger(x, y), 0};
    case OPERATION_LESS: return (attempt){x < y, 0};
    case OPERATION_LESS_OR_EQUAL: return (attempt){x <= y, 0};
    case OPERATION_GREATER: return (attempt){x > y, 0};
    case OPERATION_GREATER_OR_EQUAL: return (attempt){x >= y, 0};
    case OPERATION_EQUAL: return (attempt){x == y, 0};
    default: return (attempt){x != y, 0};
    }
}

INLINE bool is_test(operation what) {
    return what >= OPERATION_LESS && what <= OPERATION_NOT_EQUAL;
}

INLINE lane try_some(operation what, of_type type, void *out, const void *a, const void *b,
                     int first, int count, lane lost) {
    INDEPENDENT for (int64_t i = first; i < (int64_t)first + count; i++) {
        attempt made =
            try_operation(what, type, load(type, a, i).integer, load(type, b, i).integer);
        store_bits(is_test(what) ? 1 : size_of(type), out, i, made.value);
        lost = with_bits(lost, made.lost);
    }
    return lost;
}

INLINE unsigned try_run(operation what, of_type type, char *out, const char *a, const char *b,
                        int count) {
    const int size = size_of(type), block = BLOCK_BYTES / size;
    lane lost = {};
    int done = 0;
    for (; what != OPERATION_FLOOR_DIVIDE && what != OPERATION_MODULO && done + block <= count;
         done += block) {
        prefetch_block(a + done * size);
        prefetch_block(b + done * size);
        if (!is_test(what))
            prefetch_block(out + done * size);
        lost = try_some(what, type, out, a, b, done, block, lost);
    }
    lost = try_some(what, type, out, a, b, done, count - done, lost);
    return lane_value(size, lost) ? FAULT_OVERFLOW : 0;
}

#define IN_EACH_TYPE(X, name)                                                                      \
    X(name, INT8) X(name, INT16) X(name, INT32) X(name, UINT8) X(name, UINT16) X(name, UINT32)
#define ALL_KERNELS(X)                                                                             \
    IN_EACH_TYPE(X, ADD)                                                                           \
    IN_EACH_TYPE(X, SUBTRACT)                                                                      \
    IN_EACH_TYPE(X, NEGATE)                                                                        \
    IN_EACH_TYPE(X, MULTIPLY)                                                                      \
    IN_EACH_TYPE(X, FLOOR_DIVIDE)                                                                  \
    IN_EACH_TYPE(X, MODULO)                                                                        \
    IN_EACH_TYPE(X, ABSOLUTE)                                                                      \
    IN_EACH_TYPE(X, AND)                                                                           \
    IN_EACH_TYPE(X, OR)                                                                            \
    IN_EACH_TYPE(X, MINIMUM)                                                                       \
    IN_EACH_TYPE(X, MAXIMUM)                                                                       \
    IN_EACH_TYPE(X, LESS)                                                                          \
    IN_EACH_TYPE(X, LESS_OR_EQUAL)                                                                 \
    IN_EACH_TYPE(X, GREATER)                                                                       \
    IN_EACH_TYPE(X, GREATER_OR_EQUAL)                                                              \
    IN_EACH_TYPE(X, EQUAL)                                                                         \
    IN_EACH_TYPE(X, NOT_EQUAL)

#define KERNEL(name, type)                                                                         \
    static unsigned name##_##type(void *out, const void *a, const void *b, const void *, int n) {  \
        return try_run(OPERATION_##name, OF_##type, out, a, b, n);                                 \
    }
ALL_KERNELS(KERNEL)

element_kernel *OURS(find_narrow)(operation what, of_type type) {
#define ENTRY(name, type) [OPERATION_##name][OF_##type] = name##_##type,
    static element_kernel *const table[OPERATION_CONVERT][OF_UINT32 + 1] = {ALL_KERNELS(ENTRY)};
    return table[what][type == OF_BOOL ? OF_UINT8 : type];
}
