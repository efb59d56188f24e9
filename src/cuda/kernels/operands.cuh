/* Reads and writes operands, a pack of neighbouring elements at a time where they allow it.
 *
 * step.h is the only generated text. It defines the launch's shape, OPERAND_FORMS and element(). */
#ifndef CUDA_KERNELS_OPERANDS_CUH
#define CUDA_KERNELS_OPERANDS_CUH

#include "cuda/kernels/launch.h"
#include "math/exact.h"

#include "cuda/kernels/hardware.cuh"
#include "step.h"

typedef struct {
    divisor by;
    int64_t stride[OPERANDS];
} walk_axis;

typedef struct {
    launch_head launch;
    uint64_t start[OPERANDS]; /* an address, or a literal's bits */
    walk_axis outputs[OUTPUT_RANK], terms[TERM_RANK];
} kernel_arguments;

/* Inputs as they were loaded, which takes the fewest registers while the loads are under way. A
 * whole pack's bytes lie side by side; elements that were loaded one by one have two words each. */
typedef struct {
    uint32_t words[OPERANDS][2 * PACK < 4 ? 4 : 2 * PACK];
} inputs;

INLINE operand_form form_of(int operand) {
    const operand_form forms[OPERANDS] = OPERAND_FORMS;
    return forms[operand];
}

INLINE int64_t walk_offset(const walk_axis *axes, int rank, stride_kind kind, int operand,
                           int64_t position) {
    int64_t offset = 0;
    UNROLL for (int axis = 0; axis < rank; axis++) {
        divisor by = axes[axis].by;
        int64_t rest = axis < rank - 1 ? __umul64hi(position, by.multiplier) >> by.shift : 0;
        int64_t stride = axis || kind == STRIDE_ANY ? axes[axis].stride[operand] : (int64_t)kind;
        offset += (position - rest * by.length) * stride;
        position = rest;
    }
    return offset;
}

INLINE int64_t output_offset(const kernel_arguments *a, int operand, int64_t output) {
    operand_form form = form_of(operand);
    return walk_offset(a->outputs, OUTPUT_RANK, form.along_outputs, operand, output) *
           size_of(form.type);
}

INLINE int64_t term_offset(const kernel_arguments *a, int operand, int64_t term) {
    operand_form form = form_of(operand);
    return walk_offset(a->terms, TERM_RANK, form.along_terms, operand, term) * size_of(form.type);
}

INLINE char *global_address(uint64_t address) {
    __builtin_assume(__isGlobal((char *)address));
    return (char *)address;
}

/* The addresses of the inputs of one output, at its first term. */
typedef struct {
    uint64_t of[OPERANDS];
} origin;

INLINE origin origin_of(const kernel_arguments *a, int64_t output) {
    origin o;
    UNROLL for (int operand = 1; operand < OPERANDS; operand++) {
        o.of[operand] = a->start[operand] + output_offset(a, operand, output);
        if (form_of(operand).along_outputs == STRIDE_ANY)
            o.of[operand] = computed_once(o.of[operand]);
    }
    return o;
}

INLINE origin origin_after(const kernel_arguments *a, origin o, int64_t terms) {
    UNROLL for (int operand = 1; operand < OPERANDS; operand++) {
        o.of[operand] = computed_once(o.of[operand] + term_offset(a, operand, terms));
    }
    return o;
}

/* The stride between the elements of a pack. */
INLINE int64_t pack_stride(const kernel_arguments *a, int operand) {
    stride_kind kind = PACK_OUTPUTS ? form_of(operand).along_outputs : form_of(operand).along_terms;
    return kind == STRIDE_ANY ? (PACK_OUTPUTS ? a->outputs : a->terms)->stride[operand]
                              : (int64_t)kind;
}

INLINE void load_words(uint32_t *words, const char *address, int bytes) {
    if (bytes == 16) {
        uint4 all = *(const uint4 *)address;
        words[0] = all.x, words[1] = all.y, words[2] = all.z, words[3] = all.w;
    } else {
        uint64_t bits = load_bits(bytes, address, 0);
        words[0] = (uint32_t)bits, words[1] = (uint32_t)(bits >> 32);
    }
}

/* The inputs at `width` positions along the packed walk (1, or a whole pack), from term + ahead.
 * Loads that differ only in `ahead` share most of their address arithmetic. */
INLINE void fetch(const kernel_arguments *a, origin o, int64_t term, int ahead, int width,
                  inputs *in) {
    UNROLL for (int operand = 1; operand < OPERANDS; operand++) {
        operand_form form = form_of(operand);
        int size = size_of(form.type), loads = form.literal ? 0 : form.packed ? 1 : width;
        int64_t offset = TERM_RANK == 1
                             ? term_offset(a, operand, term) + term_offset(a, operand, ahead)
                             : term_offset(a, operand, term + ahead);
        UNROLL for (int i = 0; i < loads; i++) {
            load_words(&in->words[operand][2 * i],
                       global_address(o.of[operand]) + offset + i * size * pack_stride(a, operand),
                       form.packed ? width * size : size);
        }
    }
}

/* Runs the step's program on one of the fetched positions. */
INLINE void evaluate(const kernel_arguments *a, const inputs *in, int index, scalar *x, scalar *y,
                     unsigned *faults) {
    scalar values[OPERANDS];
    UNROLL for (int operand = 1; operand < OPERANDS; operand++) {
        operand_form form = form_of(operand);
        int size = size_of(form.type), byte = index * (form.packed ? size : 8);
        const uint32_t *word = &in->words[operand][byte / 4];
        values[operand] = scalar_of_bits(form.type, form.literal ? a->start[operand]
                                                    : size == 8  ? (uint64_t)word[1] << 32 | word[0]
                                                                 : word[0] >> 8 * (byte % 4));
    }
    element(values, x, y, faults);
}

INLINE void put(const kernel_arguments *a, int64_t output, int width, const scalar *values) {
    of_type type = form_of(0).type;
    char *address = global_address(a->start[0]) + output_offset(a, 0, output);
    if (!form_of(0).packed || width == 1) {
        UNROLL for (int i = 0; i < width; i++) {
            store(type, address, i * pack_stride(a, 0), values[i]);
        }
        return;
    }
    uint64_t halves[2] = {0, 0};
    UNROLL for (int i = 0; i < width; i++) {
        int byte = i * size_of(type);
        halves[byte / 8] |= bits_of_scalar(type, values[i]) << 8 * (byte % 8);
    }
    uint4 all = {(uint32_t)halves[0], (uint32_t)(halves[0] >> 32), (uint32_t)halves[1],
                 (uint32_t)(halves[1] >> 32)};
    if (width * size_of(type) == 16)
        *(uint4 *)address = all;
    else
        store_bits(width * size_of(type), address, 0, halves[0]);
}

/* The loose positions of a walk are the few before and after its whole packs. */
INLINE int64_t loose_position(const launch_head *launch, int64_t index) {
    return index < launch->head ? index : index + launch->packs * PACK;
}

/* Writes to the host are slow, so only the first thread with the news makes one. The fence has it
 * arrive before anything that is written after it. */
INLINE void post(unsigned *on_host, unsigned *posted, unsigned news) {
    if (*(volatile unsigned *)posted || atomicExch(posted, news))
        return;
    *(volatile unsigned *)on_host = news;
    __threadfence_system();
}

INLINE void post_faults(const kernel_arguments *a, unsigned faults) {
    if (faults)
        post(&a->launch.outcome->faults, &a->launch.posted->faults, faults);
}

#endif
