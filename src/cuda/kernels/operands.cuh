/* Reads and writes operands, a pack of neighbouring elements at a time where they allow it.
 *
 * TERM_INPUTS and OUTPUT_INPUTS list X(operand, type, size, access, along outputs, along terms). */
#ifndef CUDA_KERNELS_OPERANDS_CUH
#define CUDA_KERNELS_OPERANDS_CUH

#include "cuda/kernels/walk.cuh"

/* Inputs as they were loaded, which takes the fewest registers while the loads are under way. A
 * whole pack's bytes lie side by side; elements that were loaded one by one have two words each. */
typedef struct {
    uint32_t words[OPERANDS][2 * PACK < 4 ? 4 : 2 * PACK];
    bool inside;
} inputs;

INLINE void load_words(uint32_t *words, uint64_t address, int bytes) {
    if (bytes == 16) {
        uint4 all = *(const uint4 *)address;
        words[0] = all.x, words[1] = all.y, words[2] = all.z, words[3] = all.w;
    } else {
        uint64_t bits = load_bits(bytes, (const void *)address, 0);
        words[0] = (uint32_t)bits, words[1] = (uint32_t)(bits >> 32);
    }
}

/* A position's value is its address, as if its elements took a byte each. */
INLINE void load_singly(uint32_t *words, bool position, int size, uint64_t address, int64_t stride,
                        int width) {
    UNROLL for (int i = 0; i < width; i++, address += stride * size) {
        if (position)
            words[2 * i] = (uint32_t)address, words[2 * i + 1] = (uint32_t)(address >> 32);
        else
            load_words(&words[2 * i], address, size);
    }
}

#define LOAD(operand, size, access, address, outputs_kind, terms_kind)                             \
    if ((access) == ACCESS_PACKS)                                                                  \
        load_words(in->words[operand], address, width *(size));                                    \
    else if ((access) != ACCESS_VALUE)                                                             \
        load_singly(in->words[operand], (access) == ACCESS_POSITION, size, address,                \
                    PACK_OUTPUTS ? FIRST_STRIDE(a->outputs, outputs_kind, operand)                 \
                                 : FIRST_STRIDE(a->terms, terms_kind, operand),                    \
                    width);

#define OUTPUT_ADDRESS(operand, size, kind)                                                        \
    (a->start[operand] + OFFSET(a->outputs, OUTPUT_RANK, kind, operand, at) * (size))

INLINE uint64_t bits_at(const uint32_t *words, int byte, bool wide) {
    return wide ? (uint64_t)words[byte / 4 + 1] << 32 | words[byte / 4]
                : words[byte / 4] >> 8 * (byte % 4);
}

#define DECODE(operand, type, size, access, ...)                                                   \
    values[operand] = scalar_of_bits(                                                              \
        type, (access) == ACCESS_VALUE                                                             \
                  ? a->start[operand]                                                              \
                  : bits_at(in->words[operand], index * ((access) == ACCESS_PACKS ? (size) : 8),   \
                            (size) == 8 || (access) == ACCESS_POSITION));

/* ---- For each term ---- */

/* The addresses of the inputs of one output, at its first term. Past a band's edge they are
 * another's. */
typedef struct {
    uint64_t of[OPERANDS];
} origin;

INLINE origin origin_of(const kernel_arguments *a, int64_t output) {
    spot at = locate_output(a, output);
    if (!at.inside)
        at.index[0] = at.index[1] = 0;
    origin o;
#define FIND(operand, type, size, access, kind, ...)                                               \
    o.of[operand] = OUTPUT_ADDRESS(operand, size, kind);                                           \
    if ((kind) == STRIDE_ANY)                                                                      \
        o.of[operand] = computed_once(o.of[operand]);
    TERM_INPUTS(FIND)
    return o;
}

/* For terms along one axis. */
INLINE origin origin_after(const kernel_arguments *a, origin o, int64_t terms) {
#define ADVANCE(operand, type, size, access, outputs_kind, kind)                                   \
    o.of[operand] =                                                                                \
        computed_once(o.of[operand] + terms * FIRST_STRIDE(a->terms, kind, operand) * (size));
    TERM_INPUTS(ADVANCE)
    return o;
}

/* The inputs at `width` positions along the packed walk (1, or a whole pack), from term + ahead.
 * Along one axis, loads that differ only in `ahead` share most of their address arithmetic. */
INLINE void fetch_terms(const kernel_arguments *a, origin o, int64_t term, int ahead, int width,
                        inputs *in) {
    spot at = locate_term(a, TERM_RANK == 1 ? term : term + ahead);
    int beyond = TERM_RANK == 1 ? ahead : 0;
    in->inside = at.inside;
    if (BANDS_TERMS && !at.inside)
        return;
#define FETCH_TERM(operand, type, size, access, outputs_kind, kind)                                \
    LOAD(operand, size, access,                                                                    \
         o.of[operand] + OFFSET(a->terms, TERM_RANK, kind, operand, at) * (size) +                 \
             beyond * FIRST_STRIDE(a->terms, kind, operand) * (size),                              \
         outputs_kind, kind)
    TERM_INPUTS(FETCH_TERM)
}

INLINE void decode_term(const kernel_arguments *a, const inputs *in, int index,
                        scalar *values){TERM_INPUTS(DECODE)}

/* Runs the terms' program on one of the fetched positions. */
INLINE void evaluate_term(const kernel_arguments *a, const inputs *in, int index, scalar *results,
                          unsigned *faults) {
    scalar values[OPERANDS];
    decode_term(a, in, index, values);
    each_term(values, results, faults);
}

/* Where an output goes that moves along the terms too, as a scan's prefixes do. */
INLINE char *prefix_address(const kernel_arguments *a, int64_t output, int64_t term, int ahead) {
    spot at = locate_output(a, output),
         along = locate_term(a, TERM_RANK == 1 ? term : term + ahead);
    int64_t beyond = (TERM_RANK == 1 ? ahead : 0) * FIRST_STRIDE(a->terms, PREFIX_STRIDE, 0);
    return (char *)OUTPUT_ADDRESS(0, OUTPUT_SIZE, OUTPUT_STRIDE) +
           OFFSET(a->terms, TERM_RANK, PREFIX_STRIDE, 0, along) * OUTPUT_SIZE +
           beyond * OUTPUT_SIZE;
}

/* ---- For each output ---- */

INLINE void fetch_outputs(const kernel_arguments *a, spot at, int width, inputs *in){
#define FETCH_OUTPUT(operand, type, size, access, kind, terms_kind)                                \
    LOAD(operand, size, access, OUTPUT_ADDRESS(operand, size, kind), kind, terms_kind)
    OUTPUT_INPUTS(FETCH_OUTPUT)}

/* The values of one of the fetched positions, for each_output. The first is for the fold's result.
 */
INLINE void decode_output(const kernel_arguments *a, const inputs *in, int index, scalar *values) {
    values[0] = integer_scalar(0);
    OUTPUT_INPUTS(DECODE)
}

INLINE void put_at(char *address, int64_t stride, int width, const scalar *values) {
    uint64_t halves[2] = {0, 0};
    UNROLL for (int i = 0; i < width; i++) {
        uint64_t bits = bits_of_scalar(OUTPUT_TYPE, values[i]);
        if (OUTPUT_ACCESS == ACCESS_PACKS)
            halves[i * OUTPUT_SIZE / 8] |= bits << 8 * (i * OUTPUT_SIZE % 8);
        else
            store_bits(OUTPUT_SIZE, address, i * stride, bits);
    }
    if (OUTPUT_ACCESS == ACCESS_PACKS && width * OUTPUT_SIZE == 16)
        store_pair(address, halves[0], halves[1]);
    else if (OUTPUT_ACCESS == ACCESS_PACKS)
        store_bits(width * OUTPUT_SIZE, address, 0, halves[0]);
}

INLINE void put(const kernel_arguments *a, spot at, int width, const scalar *values) {
    put_at((char *)OUTPUT_ADDRESS(0, OUTPUT_SIZE, OUTPUT_STRIDE),
           FIRST_STRIDE(a->outputs, OUTPUT_STRIDE, 0), width, values);
}

/* Writes to the host are slow, so only the first thread with the news makes one. The fence has it
 * arrive before anything that is written after it. */
INLINE bool post(unsigned *on_host, unsigned *posted, unsigned news) {
    if (*(volatile unsigned *)posted || atomicExch(posted, news))
        return false;
    *(volatile unsigned *)on_host = news;
    __threadfence_system();
    return true;
}

INLINE void post_faults(const kernel_arguments *a, unsigned faults) {
    if (faults)
        post(&a->launch.outcome->faults, &a->launch.posted->faults, faults);
}

#endif
