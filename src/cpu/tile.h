/* Runs a step's program on up to TILE neighbouring positions of one of its walks. */
#ifndef CPU_TILE_H
#define CPU_TILE_H

#include "cpu/kernels.h"
#include "cpu/work.h"

typedef struct {
    const walk *along;
    int64_t first;
    int count;
} run;

typedef struct {
    const void *values[MAX_INSTRUCTIONS]; /* in `space`, or in place in an array */
    _Alignas(64) uint64_t space[MAX_INSTRUCTIONS][TILE];
} tile;

/* The other walk stands at the position `other`. Returns the step's two results. */
typedef struct {
    const void *a, *b;
} results;
results evaluate_tile(work *w, tile *t, run r, int64_t other);

/* Stores values of the output's type at a run of the outputs' walk. */
void store_tile(const work *w, run r, const void *values);

#endif
