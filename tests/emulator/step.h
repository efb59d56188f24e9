/* An example of the generated header, with which clang-tidy reads the kernels. */
#define THREADS 256
#define RESIDENT_BLOCKS 3
#define PACK 4
#define PACK_OUTPUTS 0
#define DEPTH 4
#define OUTPUT_RANK 1
#define TERM_RANK 1
#define NARROW 1
#define BAND_WIDTH 1
#define BAND_ROWS 1
#define BANDS_TERMS 0
#define TRANSPOSES 1
#define HELD 2
#define TERM_LANES 256
#define SPLIT 1
#define HAS_EXACT_TIER 1
#define SLOTS 32
#define BATCH 4
#define EXACT_DEPTH 8
#define WHOLE_CHUNKS 1
#define ROW_LEADER 0
#define CARRIES 1
#define FOLD_KIND FOLD_MEAN
#define FOLD_TERMS OF_FLOAT32
#define FOLD_PRODUCTS 0
#define FOLD_WORDS 3
#define FOLD_RESULT OF_FLOAT32
#define DIVISOR 4
#define OPERANDS 5
#define OUTPUT_TYPE OF_FLOAT32
#define OUTPUT_SIZE 4
#define OUTPUT_ACCESS ACCESS_SINGLY
#define PREFIX_STRIDE STRIDE_ONE
#define LOAD_DEPTH 2
#define WORD_NUMBER uint32_t
#define RECORDS 0
#define RESETS 1
#define HAS_COLUMNS 1
#define HAS_TABLE 1
#define PAIRS 1
#define OUTPUT_STRIDE STRIDE_ONE
#define OUTPUT_INPUTS(X)                                                                           \
    X(1, OF_FLOAT32, 4, ACCESS_SINGLY, STRIDE_ONE, STRIDE_ZERO)                                    \
    X(4, OF_INT64, 8, ACCESS_VALUE, STRIDE_ZERO, STRIDE_ZERO)
#define TERM_INPUTS(X)                                                                             \
    X(2, OF_FLOAT32, 4, ACCESS_PACKS, STRIDE_ANY, STRIDE_ONE)                                      \
    X(3, OF_FLOAT32, 4, ACCESS_PACKS, STRIDE_ZERO, STRIDE_ONE)

#define STAGE_COUNT 1
#define STAGES(X) X(0, FOLD_MEAN, OF_FLOAT32, 0, 3, OF_FLOAT32)
#define each_stage_0 each_term

#include "math/element.h"

INLINE void each_term(const scalar *in, scalar *results, unsigned *faults) {
    scalar v0 = in[2];
    scalar v1 = in[3];
    scalar v2 = multiply(OF_FLOAT32, v0, v1, faults);
    results[0] = v2;
    results[1] = v2;
}

INLINE void each_output(const scalar *in, scalar *results, unsigned *faults) {
    scalar v0 = in[0];
    scalar v1 = in[1];
    scalar v2 = add(OF_FLOAT32, v0, v1, faults);
    scalar v3 = standardise_nan(OF_FLOAT32, v2, faults);
    results[0] = v3;
}
