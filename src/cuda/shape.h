/* How a step is spread over a GPU. All the tuning is here; no shape changes a result. */
#ifndef CUDA_SHAPE_H
#define CUDA_SHAPE_H

#include "core/step.h"
#include "cuda/kernels/launch.h"

typedef struct {
    int gpu;
    int architecture; /* 90 for sm_90 */
    int processors;
    int shared_bytes; /* the most for one block */
    int cache_bytes;
} card;

typedef struct {
    /* Compiled into the kernel. */
    int threads;
    int resident_blocks; /* a processor must have registers for this many */
    int pack;            /* neighbouring positions that a thread takes together */
    bool pack_outputs;   /* packs run along the outputs, not the terms */
    bool row_heads;      /* each row has its own loose positions, as its alignment requires */
    int depth;           /* packs that a thread loads before it uses any */
    int load_depth;      /* of those, for a scan, which loads its packs in turns */
    int held;            /* outputs that a thread sums side by side */
    int term_lanes;      /* threads of a block that share each output */
    bool split;          /* several blocks share each tile */
    bool whole_chunks;   /* they have a loop of their own, which is faster but compiles slower */
    bool exact_tier;
    int slots, batch, exact_depth; /* of that */
    level banded;                  /* the walk that goes in bands, if any does */
    int band_width, band_rows;     /* else 1 */
    bool transposes;    /* a map reads its bands the inputs' way, and turns the results */
    bool pairs;         /* a scatter's first two planes are interleaved */
    bool narrow;        /* 32 bits do for walks of several axes */
    bool long_programs; /* they are called in parts, not inlined */
    /* Passed to it. */
    int direct_words, cached_words;
    int64_t part_slots;
    walk walks[2]; /* with lengths in bands, and those counted whole */
    int crossing;  /* the banded walk's axis that changes places with its second */
    int64_t head, packs, tiles, splits, blocks, last_wave;
} launch_shape;

/* Without the exact tier, a kernel compiles much sooner and reports FAULT_UNSURE if it needs it. */
launch_shape choose_shape(const step *s, card c, bool exact_tier);
/* A scan takes two kernels. The first has its step chained: the outputs that are not neighbours in
 * memory follow each other as terms, with a period. That shares the programs, and has its operands
 * in `operands`. The exact tier's kernel has the step as it was. Other steps stay as they are. */
step chain_step(const step *s, step_operand *operands);

/* The parts of choose_shape for the other kinds of step. Stages get no tiles if they do not suit.
 */
void shape_stages(const step *s, card c, launch_shape *shape);
void shape_scan(const step *s, card c, launch_shape *shape);
void shape_scatter(const step *s, card c, launch_shape *shape);

/* Sets splits, blocks and last_wave, given how many blocks the device runs at once. */
void choose_grid(const step *s, launch_shape *shape, int64_t wave);

access_kind access_of(const step *s, const launch_shape *shape, const step_operand *o);

enum { LONG_PROGRAM_COST = 400, STATIC_SHARED_BYTES = 1024 /* at most, in a scatter */ };
/* The widest access. A launch suits any addresses that are as its step says modulo this. */
enum { PACK_BYTES = 16 };
enum { WARP = 32, SECTOR_BYTES = 32 };

INLINE int power_below(int64_t n) {
    return 1 << (63 - leading_zeros(smaller(larger(n, 1), 1 << 30)));
}

INLINE int power_above(int64_t n) {
    return power_below(2 * n - 1);
}

/* Runs what follows with `o` at each operand of the step `s`. */
#define EACH_OPERAND                                                                               \
    for (const step_operand *o = s->operands; o < s->operands + s->operand_count; o++)

/* The inputs that a kernel's main loop loads, and roughly the instructions that it spends on them.
 */
bool is_stream(const step *s, const step_operand *o);
int count_streams(const step *s);
int64_t loop_cost(const step *s);

INLINE level packed_level(const launch_shape *shape) {
    return shape->pack_outputs ? OUTPUTS : TERMS;
}

INLINE int tile_outputs(const launch_shape *shape) {
    return shape->threads / shape->term_lanes * shape->held;
}

#endif
