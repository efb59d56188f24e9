/* The build gives this file AVX2 and FMA, which changes no result. */
#define KERNEL_SET avx2_kernels
#ifdef __x86_64__
#include "cpu/kernels.c" /* NOLINT(bugprone-suspicious-include) */
#endif
