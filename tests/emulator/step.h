/* An example of the generated header, with which clang-tidy reads the kernels. */
#define THREADS 256
#define PACK 4
#define PACK_OUTPUTS 0
#define DEPTH 4
#define OUTPUT_RANK 1
#define TERM_RANK 1
#define HELD 2
#define TERM_LANES 64
#define SPLIT 1
#define SLOTS 32
#define BATCH 4
#define SUM_TERMS OF_FLOAT32
#define SUM_PRODUCTS 0
#define SUM_WORDS 2
#define OPERANDS 2
#define OPERAND_FORMS                                                                              \
    { {OF_FLOAT32, 0, 0, STRIDE_ONE, STRIDE_ZERO}, {OF_FLOAT32, 0, 1, STRIDE_ANY, STRIDE_ONE}, }

INLINE void element(const scalar *in, scalar *a, scalar *b, unsigned *faults) {
    *a = *b = convert(OF_FLOAT32, OF_FLOAT32, in[1], faults);
}
