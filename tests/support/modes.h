/* Floating-point modes that a caller might have set. */
#ifndef TESTS_MODES_H
#define TESTS_MODES_H

#include <fenv.h>

enum { ODD_MODES = 3 };

/* Flushes subnormals, and rounds in a direction that it gives. */
static inline int set_odd_modes(int which) {
    static const int directions[ODD_MODES] = {FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};
    fesetround(directions[which % ODD_MODES]);
#ifdef __x86_64__
    __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 0x8040);
#else
    fenv_t modes;
    fegetenv(&modes);
    modes.__fpcr |= 1 << 24;
    fesetenv(&modes);
#endif
    return directions[which % ODD_MODES];
}

#endif
