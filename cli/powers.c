#include "powers.h"

#include <stdint.h>

power powers_of_ten[2 * MOST_POWER + 1];

/* Enough for 5^324, and for 2^POINT / 5^324 to keep three limbs. */
enum { LIMBS = 16, POINT = 64 * LIMBS - 1 };

/* The number is 10^k / 2^scale, rounded down, and has at least three limbs. */
static void record(int k, const uint64_t *limbs, int scale) {
    int top = LIMBS - 1;
    while (!limbs[top])
        top--;
    int zeros = __builtin_clzll(limbs[top]);
    uint128 bits = ((uint128)limbs[top] << 64 | limbs[top - 1]) << zeros |
                   (uint128)limbs[top - 2] << zeros >> 64;
    int exponent = 64 * top + 63 - zeros + scale;
    powers_of_ten[MOST_POWER + k] = (power){bits, exponent, k >= 0 && exponent - k < 128};
}

[[gnu::constructor]] static void compute_powers() {
    uint64_t rising[LIMBS] = {[2] = 1}, falling[LIMBS] = {[LIMBS - 1] = 1ULL << 63};
    for (int k = 0; k <= MOST_POWER; k++) {
        record(-k, falling, -k - POINT);
        record(k, rising, k - 128);
        uint128 carry = 0, rest = 0;
        for (int low = 0, high = LIMBS - 1; low < LIMBS; low++, high--) {
            rising[low] = (uint64_t)(carry = (uint128)rising[low] * 5 + (carry >> 64));
            rest = rest << 64 | falling[high];
            falling[high] = (uint64_t)(rest / 5);
            rest -= (uint128)falling[high] * 5;
        }
    }
}
