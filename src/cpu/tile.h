/* Runs a step's programs on a patch. Each value is read where it lies, or else held in a tile. */
#ifndef CPU_TILE_H
#define CPU_TILE_H

#include "cpu/kernels.h"
#include "cpu/patch.h"
#include "cpu/work.h"

/* What a tile was last filled with: values that are the same in every row. */
typedef struct {
    const instruction *reader;
    uint64_t source;
    int size[2];
} kept_tile;

/* What one thread needs to run one of the programs. */
typedef struct {
    work *work;
    char *tiles;
    grid *values; /* of each slot */
    kept_tile kept[KEPT_TILES];
} desk;

/* Declares one. */
#define DESK(name, w)                                                                              \
    bool name##_fits = (w)->schedule->desk_bytes <= STACK_DESK_BYTES;                              \
    char name##_room[name##_fits ? (w)->schedule->desk_bytes : 1];                                 \
    desk name = lay_out_desk(w, name##_fits ? name##_room : (w)->scratch)

INLINE desk lay_out_desk(work *w, char *room) {
    char *tiles = room + -(uintptr_t)room % LINE_BYTES;
    size_t tile_bytes = (size_t)(w->schedule->slots + KEPT_TILES) * w->schedule->tile_bytes;
    return (desk){.work = w, .tiles = tiles, .values = (grid *)(tiles + tile_bytes)};
}

/* An operand's elements, in one run; in the buffer if they do not lie that way. */
const void *fetch_run(const work *w, int operand, const patch *p, void *buffer);

terms evaluate_terms(desk *d, const patch *p);

/* Of a scatter's bins, which are counted in row-major order. */
INLINE char *bin_address(const work *w, int64_t bin) {
    const walk *all = &w->step->walks[OUTPUTS];
    const step_operand *o = w->step->operands;
    int64_t offset = 0;
    for (int axis = 0; axis < all->rank - 1; axis++) {
        offset += bin % all->length[axis] * o->stride[OUTPUTS][axis];
        bin /= all->length[axis];
    }
    return w->arguments->address +
           (offset + bin * o->stride[OUTPUTS][all->rank - 1]) * size_of(o->type);
}

/* Vectors reach past the last. */
INLINE void clear_partials(const work *w, partials *sums, int count) {
    for (int word = 0; word < w->step->fold.words; word++)
        kernels.fill(8, sums->words + word * SUMS_PITCH, w->schedule->empty[word], 0, count + 8);
}

/* Makes one row of those that follow each other in memory. */
INLINE void join_rows(terms *t) {
    if (t->a.pitch == t->count && t->b.pitch == t->count) {
        t->count *= t->rows;
        t->rows = 1;
    }
}

/* Runs the outputs' program, on a reduction's totals if there are any, and stores its results. */
void write_outputs(desk *d, const patch *p, const void *totals);

/* Where an operand's elements lie. That of one without memory holds its value. */
grid locate(const work *w, int operand, const patch *p);

#endif
