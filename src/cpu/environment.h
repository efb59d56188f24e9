/* Shields results from the caller's rounding, flush-to-zero and trap settings, and the caller from
 * our exception flags. <fenv.h> has no flush-to-zero, and costs more than a small call does. */
#ifndef CPU_ENVIRONMENT_H
#define CPU_ENVIRONMENT_H

#include "math/portable.h"

typedef struct {
    uint64_t control, status;
} float_modes;

#if defined(__x86_64__)

INLINE void restore_modes(float_modes modes) {
    uint32_t word = (uint32_t)modes.control;
    __asm__ volatile("ldmxcsr %0" : : "m"(word) : "memory");
}

INLINE float_modes enter_ieee_modes() {
    uint32_t word;
    __asm__ volatile("stmxcsr %0" : "=m"(word) : : "memory");
    restore_modes((float_modes){.control = 0x1f80});
    return (float_modes){.control = word};
}

#elif defined(__aarch64__)

INLINE void restore_modes(float_modes modes) {
    __asm__ volatile("msr fpcr, %0; msr fpsr, %1"
                     :
                     : "r"(modes.control), "r"(modes.status)
                     : "memory");
}

INLINE float_modes enter_ieee_modes() {
    float_modes modes;
    __asm__ volatile("mrs %0, fpcr; mrs %1, fpsr"
                     : "=r"(modes.control), "=r"(modes.status)
                     :
                     : "memory");
    restore_modes((float_modes){0, 0});
    return modes;
}

#else
#error "onefold supports x86-64 and aarch64"
#endif
#endif
