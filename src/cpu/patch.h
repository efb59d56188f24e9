/* Goes through a tiling's cells, and their patches. */
#ifndef CPU_PATCH_H
#define CPU_PATCH_H

#include "cpu/schedule.h"

/* A cell is a large one. */
typedef struct {
    int axes[2], size[2];
    int64_t at[AXES]; /* where it begins; only the walks' axes are set */
} patch;

/* A cell at the start of both walks, to be moved along each. */
INLINE void start_cell(patch *cell, const step *s, const tiling *t) {
    for (int side = RUN; side <= ROWS; side++) {
        cell->axes[side] = t->axes[side];
        cell->size[side] = t->cell[side];
    }
    for (int axis = 0; axis < s->walks[TERMS].rank; axis++)
        cell->at[OF_MAX_RANK + axis] = 0;
}

INLINE void move_cell(patch *cell, const step *s, const tiling *t, level along, int64_t index) {
    int first = (int)along * OF_MAX_RANK, last = first + s->walks[along].rank - 1;
    for (int axis = first; axis <= last; axis++) {
        int side = axis == t->axes[RUN] ? RUN : axis == t->axes[ROWS] ? ROWS : -1;
        int64_t extent = side < 0 ? 1 : t->cell[side], place = index;
        if (axis < last && index) {
            int64_t cells = divide_up(length_along(s, axis), extent);
            place = index % cells;
            index /= cells;
        }
        cell->at[axis] = place * extent;
        if (side >= 0)
            cell->size[side] = (int)smaller(extent, length_along(s, axis) - cell->at[axis]);
    }
}

INLINE void move_to_term(patch *p, const step *s, int64_t term) {
    const walk *all = &s->walks[TERMS];
    for (int axis = 0; axis < all->rank - 1; axis++) {
        p->at[FIRST_TERM + axis] = term % all->length[axis];
        term /= all->length[axis];
    }
    p->at[FIRST_TERM + all->rank - 1] = term;
}

/* How far into its cell a patch lies. */
INLINE int place_in(const patch *cell, const patch *p, int side) {
    return (int)(p->at[p->axes[side]] - cell->at[p->axes[side]]);
}

INLINE patch first_patch(const patch *cell, const int size[2]) {
    patch p = *cell;
    for (int side = RUN; side <= ROWS; side++)
        p.size[side] = (int)smaller(size[side], cell->size[side]);
    return p;
}

INLINE bool next_patch(patch *p, const patch *cell, const int size[2]) {
    for (int side = RUN; side <= ROWS; side++) {
        int next = place_in(cell, p, side) + p->size[side];
        next = next < cell->size[side] ? next : 0;
        p->at[p->axes[side]] = cell->at[p->axes[side]] + next;
        p->size[side] = (int)smaller(size[side], cell->size[side] - next);
        if (next)
            return true;
    }
    return false;
}

#endif
