/* Chooses the instruction set. */
#include <pthread.h>
#include <stdlib.h>

#include "core/error.h"
#include "cpu/cpu.h"
#include "cpu/kernels.h"

kernel_set kernels;
static const char *chosen;

static void offer(const char *name, const kernel_set *set) {
    const char *wanted = getenv("ONEFOLD_ISA");
    if (!wanted || !*wanted || !strcmp(wanted, name)) {
        kernels = *set;
        chosen = name;
    }
}

static void choose() {
#ifdef HAS_portable
    offer("portable", &portable_kernels);
#endif
#ifdef __x86_64__
    __builtin_cpu_init();
#endif
#ifdef HAS_avx2
    if (__builtin_cpu_supports("x86-64-v3"))
        offer("avx2", &avx2_kernels);
#endif
#ifdef HAS_avx512
    if (__builtin_cpu_supports("x86-64-v4"))
        offer("avx512", &avx512_kernels);
#endif
}

of_status cpu_start() {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, choose);
    return chosen ? OF_OK
                  : fail(OF_ERROR_ARGUMENT,
                         "ONEFOLD_ISA names no instruction set that this "
                         "processor has; set it to portable, avx2 or avx512, or unset it");
}

const char *cpu_path() {
    return cpu_start() ? "no path" : chosen;
}
