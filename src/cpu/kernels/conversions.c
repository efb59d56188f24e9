/* Conversions. Those among integers, and to and from the computing types, have a loop each; the
 * others take two. */
#include "cpu/kernels/lanes.h"
#include "cpu/kernels/set.h"

INLINE lane convert_some(of_type from, of_type to, void *out, const void *a, int count, lane all) {
    INDEPENDENT for (int i = 0; i < count; i++) {
        unsigned faults = 0;
        store(to, out, i, convert(from, to, load(from, a, i), &faults));
        all = with_bits(all, faults);
    }
    return all;
}

/* Those that give a float to compute with usually read from memory. */
INLINE unsigned convert_run(of_type from, of_type to, char *out, const char *a, int count) {
    const int block = BLOCK_BYTES / size_of(from);
    lane all = {};
    for (; (to == OF_FLOAT32 || to == OF_FLOAT64) && size_of(from) > 1 && count >= block;
         count -= block) {
        prefetch_block(a);
        all = convert_some(from, to, out, a, block, all);
        out += block * size_of(to);
        a += BLOCK_BYTES;
    }
    return (unsigned)lane_value(size_of(from), convert_some(from, to, out, a, count, all));
}

/* uint64 is the one type whose values no computing type holds. */
INLINE bool is_direct(of_type from, of_type to) {
    return from == computing_type(from) || to == computing_type(to) || from == OF_UINT64 ||
           (!is_float(from) && !is_float(to));
}

static element_kernel *const table[OF_BOOL + 1][OF_BOOL + 1];

OUT_OF_LINE unsigned convert_twice(of_type from, of_type to, char *out, const char *a, int count) {
    enum { RUN = 256 };
    uint64_t between[RUN];
    unsigned faults = 0;
    for (int64_t done = 0; done < count; done += RUN) {
        int length = (int)smaller(RUN, count - done);
        faults |= table[from][computing_type(from)](between, a + done * size_of(from), nullptr,
                                                    nullptr, length);
        faults |= table[computing_type(from)][to](out + done * size_of(to), between, nullptr,
                                                  nullptr, length);
    }
    return faults;
}

#define KERNEL(from, to)                                                                           \
    static unsigned from##_to_##to(void *out, const void *a, const void *, const void *, int n) {  \
        return OF_##from == OF_##to            ? 0                                                 \
               : is_direct(OF_##from, OF_##to) ? convert_run(OF_##from, OF_##to, out, a, n)        \
                                               : convert_twice(OF_##from, OF_##to, out, a, n);     \
    }
/* ALL_TYPES cannot be expanded within itself. */
#define TO_EACH(X, from)                                                                           \
    X(from, INT8)                                                                                  \
    X(from, INT16)                                                                                 \
    X(from, INT32)                                                                                 \
    X(from, INT64)                                                                                 \
    X(from, UINT8)                                                                                 \
    X(from, UINT16)                                                                                \
    X(from, UINT32)                                                                                \
    X(from, UINT64)                                                                                \
    X(from, FLOAT32)                                                                               \
    X(from, FLOAT64)                                                                               \
    X(from, FLOAT16)                                                                               \
    X(from, BFLOAT16)                                                                              \
    X(from, BOOL)
#define KERNELS_FROM(upper, lower) TO_EACH(KERNEL, upper)
ALL_TYPES(KERNELS_FROM) /* NOLINT(misc-redundant-expression) */

#define ENTRY(from, to) [OF_##from][OF_##to] = from##_to_##to,
#define ENTRIES_FROM(upper, lower) TO_EACH(ENTRY, upper)
static element_kernel *const table[OF_BOOL + 1][OF_BOOL + 1] = {ALL_TYPES(ENTRIES_FROM)};

element_kernel *OURS(find_conversion)(of_type from, of_type to) {
    return table[from][to];
}
