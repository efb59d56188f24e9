/* Lets one loop serve integers of any size, and still fill its vectors. A compiler narrows int64
 * arithmetic whose result is cut short, but not a variable that the loop carries along. */
#ifndef CPU_KERNELS_LANES_H
#define CPU_KERNELS_LANES_H

#include "math/scalar.h"

/* Such a variable, in each size. Those that are never read cost nothing. */
typedef struct {
    int8_t in8;
    int16_t in16;
    int32_t in32;
    int64_t in64;
} lane;

INLINE lane lane_of(int64_t value) {
    return (lane){(int8_t)value, (int16_t)value, (int32_t)value, value};
}

INLINE int64_t lane_value(int size, lane x) {
    return size == 1 ? x.in8 : size == 2 ? x.in16 : size == 4 ? x.in32 : x.in64;
}

INLINE lane with_bits(lane x, int64_t bits) {
    lane y = lane_of(bits);
    return (lane){(int8_t)(x.in8 | y.in8), (int16_t)(x.in16 | y.in16), x.in32 | y.in32,
                  x.in64 | y.in64};
}

INLINE lane lane_sum(lane x, lane y) {
    return (lane){(int8_t)(x.in8 + y.in8), (int16_t)(x.in16 + y.in16),
                  (int32_t)((uint32_t)x.in32 + y.in32), (int64_t)((uint64_t)x.in64 + y.in64)};
}

INLINE lane chosen(bool first, lane x, lane y) {
    return (lane){(int8_t)(first ? x.in8 : y.in8), (int16_t)(first ? x.in16 : y.in16),
                  first ? x.in32 : y.in32, first ? x.in64 : y.in64};
}

INLINE lane at_least(lane x, int64_t value) {
    lane y = lane_of(value);
    return (lane){(int8_t)(x.in8 > y.in8 ? x.in8 : y.in8),
                  (int16_t)(x.in16 > y.in16 ? x.in16 : y.in16), x.in32 > y.in32 ? x.in32 : y.in32,
                  larger(x.in64, y.in64)};
}

/* Every magnitude is at most 2 to this power. */
INLINE int widest(const int64_t *values, int count) {
    uint64_t all = 1;
    for (int i = 0; i < count; i++)
        all |= values[i] ^ values[i] >> 63;
    return 64 - leading_zeros(all);
}

/* The value that the type makes of these bits. */
INLINE int64_t wrapped(of_type type, uint64_t bits) {
    return scalar_of_bits(type, bits).integer;
}

#endif
