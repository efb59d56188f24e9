/* Shields results from the caller's rounding, flush-to-zero and trap settings, and the caller from
 * our exception flags. <fenv.h> has no flush-to-zero, and costs more than a small call does.
 *
 * enter_modes gives what it replaced. Its modes keep subnormals and have no traps. */
#ifndef CPU_ENVIRONMENT_H
#define CPU_ENVIRONMENT_H

#include "math/portable.h"

typedef struct {
    uint64_t control, status;
} float_modes;

#if defined(__x86_64__)

typedef enum { ROUND_TO_NEAREST = 0x1f80, ROUND_UP = 0x5f80 } rounding;

INLINE void restore_modes(float_modes modes) {
    uint32_t word = (uint32_t)modes.control;
    __asm__ volatile("ldmxcsr %0" : : "m"(word) : "memory");
}

/* The flags stay, since changing them costs Intel's processors 40 ns. */
INLINE float_modes enter_modes(rounding wanted) {
    enum { FLAGS = 0x3f };
    uint32_t word;
    __asm__ volatile("stmxcsr %0" : "=m"(word) : : "memory");
    if ((word & ~FLAGS) != wanted)
        restore_modes((float_modes){.control = wanted | (word & FLAGS)});
    return (float_modes){.control = word};
}

#elif defined(__aarch64__)

typedef enum { ROUND_TO_NEAREST = 0, ROUND_UP = 1 << 22 } rounding;

INLINE void restore_modes(float_modes modes) {
    __asm__ volatile("msr fpcr, %0; msr fpsr, %1"
                     :
                     : "r"(modes.control), "r"(modes.status)
                     : "memory");
}

INLINE float_modes enter_modes(rounding wanted) {
    float_modes modes;
    __asm__ volatile("mrs %0, fpcr; mrs %1, fpsr"
                     : "=r"(modes.control), "=r"(modes.status)
                     :
                     : "memory");
    if (modes.control != wanted)
        restore_modes((float_modes){wanted, modes.status});
    return modes;
}

#else
#error "onefold supports x86-64 and aarch64"
#endif
#endif
