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

typedef struct {
    scalar of[OPERANDS];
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

INLINE char *address_of(const kernel_arguments *a, int operand, int64_t output, int64_t term) {
    operand_form form = form_of(operand);
    int64_t offset = walk_offset(a->outputs, OUTPUT_RANK, form.along_outputs, operand, output) +
                     walk_offset(a->terms, TERM_RANK, form.along_terms, operand, term);
    char *address = (char *)a->start[operand] + offset * size_of(form.type);
    __builtin_assume(__isGlobal(address));
    return address;
}

/* The stride between the elements of a pack. */
INLINE int64_t pack_stride(const kernel_arguments *a, int operand) {
    stride_kind kind = PACK_OUTPUTS ? form_of(operand).along_outputs : form_of(operand).along_terms;
    return kind == STRIDE_ANY ? (PACK_OUTPUTS ? a->outputs : a->terms)->stride[operand]
                              : (int64_t)kind;
}

typedef struct {
    uint32_t word[4];
} pack;

INLINE pack load_pack(const void *address, int bytes) {
    if (bytes == 16) {
        uint4 all = LOAD16((const uint4 *)address);
        pack whole = {{all.x, all.y, all.z, all.w}};
        return whole;
    }
    uint64_t bits = load_bits(bytes, address, 0);
    pack part = {{(uint32_t)bits, (uint32_t)(bits >> 32), 0, 0}};
    return part;
}

INLINE scalar pack_element(pack p, of_type type, int index) {
    int byte = index * size_of(type);
    uint64_t upper = size_of(type) == 8 ? (uint64_t)p.word[byte / 4 + 1] << 32 : 0;
    return scalar_of_bits(type, upper | p.word[byte / 4] >> 8 * (byte % 4));
}

/* The inputs at `width` positions along the packed walk: 1, or a whole pack. */
INLINE void fetch(const kernel_arguments *a, int64_t output, int64_t term, int width, inputs *in) {
    UNROLL for (int operand = 1; operand < OPERANDS; operand++) {
        operand_form form = form_of(operand);
        const char *address = form.literal ? 0 : address_of(a, operand, output, term);
        bool whole = form.packed && width > 1;
        pack p = {{0, 0, 0, 0}};
        if (whole)
            p = load_pack(address, width * size_of(form.type));
        UNROLL for (int i = 0; i < width; i++) {
            in[i].of[operand] = form.literal ? scalar_of_bits(form.type, a->start[operand])
                                : whole      ? pack_element(p, form.type, i)
                                             : load(form.type, address, i * pack_stride(a, operand));
        }
    }
}

INLINE void put(const kernel_arguments *a, int64_t output, int width, const scalar *values) {
    of_type type = form_of(0).type;
    char *address = address_of(a, 0, output, 0);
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
        STORE16((uint4 *)address, all);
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
