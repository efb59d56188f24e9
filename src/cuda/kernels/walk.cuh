/* A kernel's argument, and where in each operand a position of a walk lies.
 *
 * step.h is the only generated text. It defines the launch's shape, lists the operands, and has
 * the step's programs as the functions each_term and each_output. */
#ifndef CUDA_KERNELS_WALK_CUH
#define CUDA_KERNELS_WALK_CUH

#include "cuda/kernels/launch.h"
#include "step.h"

#include "cuda/kernels/hardware.cuh"

typedef struct {
    divisor by;
    int64_t stride[OPERANDS];
} walk_axis;

typedef struct {
    launch_head launch;
    uint64_t start[OPERANDS]; /* an address or a value */
    walk_axis outputs[OUTPUT_RANK], terms[TERM_RANK];
} kernel_arguments;

typedef struct {
    int64_t index[OUTPUT_RANK + TERM_RANK];
    bool inside;
} spot;

INLINE int64_t first_thread(void) {
    return (int64_t)blockIdx.x * THREADS + threadIdx.x;
}

INLINE int64_t all_threads(void) {
    return (int64_t)gridDim.x * THREADS;
}

/* For any length. */
INLINE uint64_t quotient_by(const divisor *by, uint64_t n) {
    return by->length == 1 ? n : __umul64hi(n, by->multiplier) >> by->shift;
}

INLINE spot move_in_band(const kernel_arguments *a, spot at, unsigned columns, unsigned rows) {
    const int64_t *edges = a->launch.edges;
    at.index[0] += columns;
    at.index[1] += rows;
    at.inside = NARROW ? (int)at.index[0] < (int)edges[0] && (int)at.index[1] < (int)edges[1]
                       : at.index[0] < edges[0] && at.index[1] < edges[1];
    return at;
}

/* Where operands run different ways through memory, the walk goes in bands: BAND_WIDTH positions
 * along its first axis in each of BAND_ROWS rows, and then on along the first. So each warp covers
 * a patch that is compact in all of them. Bands may reach past the edges. */
INLINE spot locate(const kernel_arguments *a, const walk_axis *axes, int rank, bool banded,
                   uint64_t position) {
    spot at;
    uint64_t rest = banded ? position / (BAND_WIDTH * BAND_ROWS) : position;
    UNROLL for (int axis = 0; axis < rank - 1; axis++) {
        divisor by = axes[axis].by;
        uint64_t next = NARROW ? __umulhi((uint32_t)rest, (uint32_t)by.multiplier) >> by.shift
                               : __umul64hi(rest, by.multiplier) >> by.shift;
        next = banded && by.length == 1 ? rest : next;
        at.index[axis] = rest - next * by.length;
        rest = next;
    }
    at.index[rank - 1] = rest;
    at.inside = true;
    if (!banded)
        return at;
    at.index[0] *= BAND_WIDTH;
    at.index[1] *= BAND_ROWS;
    return move_in_band(a, at, position % BAND_WIDTH, position / BAND_WIDTH % BAND_ROWS);
}

INLINE spot locate_output(const kernel_arguments *a, int64_t output) {
    spot first = {{output}, true};
    return OUTPUT_RANK == 1
               ? first
               : locate(a, a->outputs, OUTPUT_RANK, BAND_ROWS > 1 && !BANDS_TERMS, output);
}

INLINE spot locate_term(const kernel_arguments *a, int64_t term) {
    spot first = {{term}, true};
    return TERM_RANK == 1 ? first : locate(a, a->terms, TERM_RANK, BANDS_TERMS, term);
}

/* An operand's stride along a walk's first axis, and its offset at a spot; both in elements. */
#define FIRST_STRIDE(axes, kind, operand)                                                          \
    ((kind) == STRIDE_ANY ? (axes)->stride[operand] : (int64_t)(kind))
#define OFFSET(axes, rank, kind, operand, at)                                                      \
    ((rank) == 1 ? (at).index[0] * FIRST_STRIDE(axes, kind, operand)                               \
                 : offset_in(axes, rank, FIRST_STRIDE(axes, kind, operand), operand, at))

INLINE int64_t offset_in(const walk_axis *axes, int rank, int64_t first_stride, int operand,
                         spot at) {
    int64_t offset = at.index[0] * first_stride;
    UNROLL for (int axis = 1; axis < rank; axis++) {
        offset += at.index[axis] * axes[axis].stride[operand];
    }
    return NARROW ? (int32_t)offset : offset;
}

/* The loose positions of a walk are the few before and after its whole packs. */
INLINE int64_t loose_position(const launch_head *launch, int64_t head, int64_t index) {
    return index < head ? index : index + launch->packs * PACK;
}

#endif
