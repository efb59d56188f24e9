/* Powers of ten in binary, for reading and printing floats. */
#ifndef CLI_POWERS_H
#define CLI_POWERS_H

typedef __uint128_t uint128;

enum { MOST_POWER = 324 };

/* 10^k is (bits + a fraction) * 2^(exponent - 127), and the top bit is set. */
typedef struct {
    uint128 bits;
    int exponent;
    bool exact; /* the fraction is 0 */
} power;

extern power powers_of_ten[2 * MOST_POWER + 1];

static inline const power *power_of_ten(int k) {
    return &powers_of_ten[MOST_POWER + k];
}

#endif
