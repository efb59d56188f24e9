/* Runs a step's programs on a tile: neighbouring positions of one of its walks. */
#ifndef CPU_TILE_H
#define CPU_TILE_H

#include "cpu/kernels.h"
#include "cpu/work.h"

typedef struct {
    level along;
    int64_t first;
    int count;
} run;

/* The room that the functions below need: for each slot a tile, and a pointer to its values. */
INLINE size_t tile_words(const work *w) {
    return (size_t)w->slots * (w->tile + 1);
}

/* An operand's elements, where they lie or else in the buffer. The other walk stands at `other`. */
const void *fetch(const work *w, int operand, run r, int64_t other, void *buffer);

typedef struct {
    const void *a, *b;
} results;
results evaluate_terms(work *w, uint64_t *room, run r, int64_t other);

/* Runs the outputs' program, on a reduction's totals if there are any, and stores its results. */
void write_outputs(work *w, uint64_t *room, run r, const void *totals);

#endif
