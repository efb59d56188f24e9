/* The entry points of one instruction set. The build names it in INSTRUCTION_SET, which goes before
 * each of their symbols. */
#ifndef CPU_KERNELS_SET_H
#define CPU_KERNELS_SET_H

#include "core/type.h"
#include "cpu/kernels.h"

#define KERNEL_NAMES(X)                                                                            \
    X(find_operation)                                                                              \
    X(find_narrow)                                                                                 \
    X(find_conversion)                                                                             \
    X(fill)                                                                                        \
    X(copy)                                                                                        \
    X(find_float_sum)                                                                              \
    X(find_integer_sum)                                                                            \
    X(find_extreme)                                                                                \
    X(merge)                                                                                       \
    X(find_finish)                                                                                 \
    X(add_exactly)                                                                                 \
    X(settle)                                                                                      \
    X(find_scan)                                                                                   \
    X(survey_values)                                                                               \
    X(are_below)                                                                                   \
    X(add_to_slots)                                                                                \
    X(write_plane)

#define JOINED(set, name) set##_##name
#define EXPANDED(set, name) JOINED(set, name)
#define OURS(name) EXPANDED(INSTRUCTION_SET, name)
#define DECLARE_KERNEL(name) typeof(*kernels.name) OURS(name);
KERNEL_NAMES(DECLARE_KERNEL)

/* Before a loop whose output is apart from its inputs, or else one of them. */
#ifdef __clang__
#pragma clang diagnostic ignored "-Wpass-failed" /* some loops cannot be vectorised at all */
#define INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define INDEPENDENT _Pragma("GCC ivdep")
#endif

/* Processors' own prefetches stop at each page. A loop that goes by blocks asks for one that lies
 * ahead; many lines at once would hold it up. */
enum { BLOCK_BYTES = 256 };

INLINE void prefetch_block(const void *block) {
    for (int byte = 0; byte < BLOCK_BYTES; byte += LINE_BYTES)
        __builtin_prefetch((const char *)block + byte + 6 * BLOCK_BYTES);
}

#define FOR_SIZE(size, function, ...)                                                              \
    switch (size) {                                                                                \
    case 1: function(1, __VA_ARGS__); break;                                                       \
    case 2: function(2, __VA_ARGS__); break;                                                       \
    case 4: function(4, __VA_ARGS__); break;                                                       \
    default: function(8, __VA_ARGS__);                                                             \
    }

#endif
