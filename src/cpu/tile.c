#include "cpu/tile.h"

#include <stdlib.h>

void prefetch_patch(grid g, int size, const patch *p) {
    bool turned = g.step != 1;
    int64_t count = p->size[turned ? ROWS : RUN], apart = turned ? g.step : g.pitch;
    if ((turned && g.pitch != 1) || llabs(apart) <= count)
        return;
    for (int left = p->size[turned ? RUN : ROWS]; left; left--, g.data += apart * size) {
        char *line = g.data - (uintptr_t)g.data % LINE_BYTES;
        for (; line < g.data + count * size; line += LINE_BYTES)
            __builtin_prefetch(line, 0, 2);
    }
}

static void gather(bool in_memory, int size, const grid *from, const patch *p, char *tile) {
    int count = p->size[RUN], rows = p->size[ROWS];
    uint64_t value = (uintptr_t)from->data;
    if (in_memory)
        kernels.copy(size, &(grid){tile, 1, count}, from, count, rows);
    else if (is_one_run(from, p) ? from->step == 1 : !from->step && !from->pitch)
        kernels.fill(size, tile, value, from->step, count * rows);
    else
        for (int64_t row = 0; row < rows; row++)
            kernels.fill(size, tile + row * count * size, value + row * from->pitch, from->step,
                         count);
}

const void *fetch_run(const work *w, int operand, const patch *p, void *buffer) {
    const step_operand *o = &w->step->operands[operand];
    grid from = locate(w, operand, p);
    if (o->kind == IN_MEMORY && from.step == 1)
        return from.data;
    gather(o->kind == IN_MEMORY, size_of(o->type), &from, p, buffer);
    return buffer;
}

/* The first few inputs that are the same in every row have tiles of their own, which the next patch
 * may find ready. */
char *hold(desk *d, const instruction *i, const grid *from, of_type type, bool in_memory,
           const patch *p) {
    char *tile = tile_at(d, i->slot);
    if (!from->pitch && d->steady < KEPT_TILES) {
        kept_tile *kept = &d->kept[d->steady];
        tile = tile_at(d, d->work->schedule->slots + d->steady++);
        if (kept->source == (uintptr_t)from->data && kept->size[RUN] == p->size[RUN] &&
            kept->size[ROWS] >= p->size[ROWS] && kept->reader == i && kept->type == type)
            return tile;
        *kept = (kept_tile){i, (uintptr_t)from->data, {p->size[RUN], p->size[ROWS]}, type};
    }
    gather(in_memory, size_of(type), from, p, tile);
    return tile;
}

void fetch(desk *d, const instruction *i, const patch *p, held *x) {
    bool is_constant = i->operation == OPERATION_CONSTANT;
    grid from =
        is_constant ? (grid){.data = (char *)i->detail} : locate(d->work, (int)i->detail, p);
    if (is_constant || d->work->step->operands[i->detail].kind != IN_MEMORY) {
        *x = (held){from.data, from.step, from.pitch, i->type, false};
        return;
    }
    if (d->work->schedule->prefetches)
        prefetch_patch(from, size_of(i->type), p);
    if (suits_kernels(&from, p))
        lay(x, from.data, from.pitch, i->type);
    else if (from.step || from.pitch)
        lay(x, hold(d, i, &(grid){from.data, from.step, from.pitch}, i->type, true, p),
            p->size[RUN], i->type);
    else
        *x = (held){.data = (char *)load_bits(size_of(i->type), from.data, 0), .type = i->type};
}

/* Folds take rows at any pitch, and floats across rows take a factor that stands still. */
grid fetch_factor(desk *d, int which, const patch *p) {
    const step *s = d->work->step;
    const step_operand *o = &s->operands[d->work->schedule->factors[which]];
    grid from = locate(d->work, d->work->schedule->factors[which], p);
    bool one_sum = level_of(p->axes[RUN]) == level_of(p->axes[ROWS]);
    bool shared = which && !from.step && takes_still_factor(s, p->axes[RUN]);
    if (shared || o->kind == BY_POSITION || (one_sum ? suits_kernels(&from, p) : from.step == 1))
        return from;
    bool repeats = !from.pitch && !one_sum;
    patch one_row = {.size = {p->size[RUN], 1}};
    gather(true, size_of(o->type), &from, repeats ? &one_row : p, tile_at(d, which));
    return (grid){tile_at(d, which), 1, repeats ? 0 : p->size[RUN]};
}
