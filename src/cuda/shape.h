/* How a step is spread over a GPU. All the tuning is here; no shape changes a result. */
#ifndef CUDA_SHAPE_H
#define CUDA_SHAPE_H

#include "core/step.h"
#include "cuda/kernels/launch.h"

typedef struct {
    int architecture; /* 90 for sm_90 */
    int processors;
} card;

typedef struct {
    /* Compiled into the kernel. */
    int threads;
    int resident_blocks; /* a processor must have registers for this many */
    int pack;            /* neighbouring positions that a thread takes together */
    bool pack_outputs;   /* packs run along the outputs, not the terms */
    int depth;           /* packs that a thread loads before it uses any */
    int held;            /* outputs that a thread sums side by side */
    int term_lanes;      /* threads of a block that share each output */
    bool split;          /* several blocks share each tile */
    int slots, batch;    /* of the exact tier */
    operand_form forms[MAX_OPERANDS];
    /* Passed to it. */
    int64_t head, packs, tiles, splits, blocks, last_wave;
} launch_shape;

launch_shape choose_shape(const step *s, card c);
/* Sets splits, blocks and last_wave, given how many blocks the device runs at once. */
void choose_grid(const step *s, launch_shape *shape, int64_t wave);

INLINE int tile_outputs(const launch_shape *shape) {
    return shape->threads / shape->term_lanes * shape->held;
}

#endif
