/* Where a patch's values are: where they lie, or else in a thread's tiles. */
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
    of_type type;
} kept_tile;

enum { LANE_HINTS = 32 };

/* What one thread needs to run one of the programs. */
typedef struct {
    work *work;
    char *tiles;
    held *values; /* of each slot */
    kept_tile kept[KEPT_TILES];
    int steady;                     /* how many of those this patch has taken */
    uint8_t lane_sizes[LANE_HINTS]; /* that instructions have needed; some share one */
} desk;

/* Declares one. Helpers have large stacks; the caller may need the scratch. */
#define DESK(name, w)                                                                              \
    bool name##_fits = (w)->schedule->desk_bytes <= STACK_DESK_BYTES ||                            \
                       !pthread_equal(pthread_self(), (w)->caller);                                \
    char name##_room[name##_fits ? (w)->schedule->desk_bytes : 1];                                 \
    desk name =                                                                                    \
        lay_out_desk(w, name##_fits ? name##_room : (w)->scratch + (w)->schedule->desk_offset)

INLINE desk lay_out_desk(work *w, char *room) {
    char *tiles = room + -(uintptr_t)room % LINE_BYTES;
    size_t tile_bytes = (size_t)(w->schedule->slots + OTHER_TILES) * w->schedule->tile_bytes;
    return (desk){.work = w, .tiles = tiles, .values = (held *)(tiles + tile_bytes)};
}

INLINE char *tile_at(const desk *d, int slot) {
    return d->tiles + (size_t)slot * d->work->schedule->tile_bytes;
}

INLINE grid dense(void *tile, const patch *p) {
    return (grid){tile, 1, p->size[RUN]};
}

INLINE bool is_one_run(const grid *g, const patch *p) {
    return p->size[ROWS] == 1 || g->pitch == p->size[RUN];
}

INLINE bool suits_kernels(const grid *g, const patch *p) {
    return g->step == 1 && (is_one_run(g, p) || p->size[RUN] >= WIDE_RUN);
}

/* Field by field: a copy of the whole would have to wait for all the stores before it. */
INLINE void lay(held *x, char *data, int64_t pitch, of_type type) {
    x->data = data;
    x->step = 1;
    x->pitch = pitch;
    x->type = type;
    x->is_laid_out = true;
}

/* An operand's elements, in one run; in the buffer if they do not lie that way. */
const void *fetch_run(const work *w, int operand, const patch *p, void *buffer);

/* The values of an instruction that has no operands. */
void fetch(desk *d, const instruction *i, const patch *p, held *x);

/* Lays those out in a tile. */
char *hold(desk *d, const instruction *i, const grid *from, of_type type, bool in_memory,
           const patch *p);

/* One of the schedule's factors, as a fold's kernel takes it. */
grid fetch_factor(desk *d, int which, const patch *p);

/* Asks all at once for the lines of a patch in short pieces, which would otherwise be missed one
 * after another. */
void prefetch_patch(grid g, int size, const patch *p);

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

/* Reads a run of bins as terms of a type that holds them, by way of the buffer. */
INLINE void read_bins(of_type type, of_type as, const grid *bins, int count, void *out,
                      void *buffer) {
    kernels.copy(size_of(type), &(grid){type == as ? out : buffer, 1, 0}, bins, count, 1);
    if (type != as)
        kernels.find_conversion(type, as)(out, buffer, nullptr, nullptr, count);
}

/* Vectors reach past the last. */
INLINE void clear_partials(fold_form form, partials *sums, int count) {
    for (int word = 0; word < form.words; word++)
        kernels.fill(8, sums->words + word * SUMS_PITCH, partial_word(form, partial_empty(), word),
                     0, count + 8);
}

/* Makes one row of those that follow each other in memory. */
INLINE void join_rows(terms *t) {
    if (t->a.pitch == t->count && t->b.pitch == t->count * t->b.step) {
        t->count *= t->rows;
        t->rows = 1;
    }
}

/* Where an operand's elements lie. That of one without memory holds its value. */
INLINE grid locate(const work *w, int operand, const patch *p) {
    const step *s = w->step;
    const step_operand *o = &s->operands[operand];
    int64_t offset = 0;
    level last = s->kind == STEP_SCAN ? TERMS : o->level;
    for (level along = OUTPUTS; along <= last; along++)
        for (int axis = 0; axis < s->walks[along].rank; axis++)
            offset += p->at[along * OF_MAX_RANK + axis] * o->stride[along][axis];
    uint64_t start = w->arguments[operand].bits;
    return (grid){(char *)(start + offset * (o->kind == IN_MEMORY ? size_of(o->type) : 1)),
                  stride_along(o, p->axes[RUN]), stride_along(o, p->axes[ROWS])};
}

#endif
