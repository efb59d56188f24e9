/* The shapes of scans and scatters. The numbers here were measured on an H200. */
#include <stdlib.h>

#include "cuda/shape.h"
#include "math/exact.h"

/* ---- Scans ---- */

/* The first axes of the outputs' walk, along which some operand's elements are nearer than along
 * the terms. */
static int count_chain_axes(const step *s) {
    int count = 0;
    EACH_OPERAND {
        while (o->kind == IN_MEMORY && count < s->walks[OUTPUTS].rank &&
               o->stride[OUTPUTS][count] &&
               llabs(o->stride[OUTPUTS][count]) < llabs(o->stride[TERMS][0]))
            count++;
    }
    return count;
}

static void move_to_terms(step *s, int axis) {
    walk *outputs = &s->walks[OUTPUTS];
    int64_t strides[MAX_OPERANDS];
    for (int i = 0; i < s->operand_count; i++) {
        strides[i] = s->operands[i].stride[OUTPUTS][axis];
        s->operands[i].stride[OUTPUTS][axis] = 0;
    }
    extend_walk(s, TERMS, outputs->length[axis], strides);
    outputs->count /= outputs->length[axis];
    outputs->length[axis] = 1;
}

/* Short chains whose neighbours fill a sector do better side by side than one after another. */
static bool stay_apart(const step *s) {
    return s->walks[TERMS].count <= 256 &&
           s->walks[OUTPUTS].length[0] * size_of(s->operands->type) >= SECTOR_BYTES;
}

step chain_step(const step *s, step_operand *operands) {
    if (s->kind != STEP_SCAN)
        return *s;
    step chained = *s;
    chained.operands = memcpy(operands, s->operands, s->operand_count * sizeof *operands);
    chained.period = s->walks[TERMS].count;
    int kept = count_chain_axes(s);
    if (kept && stay_apart(s))
        return chained;
    for (int axis = kept; axis < s->walks[OUTPUTS].rank && s->walks[OUTPUTS].count > 1; axis++)
        move_to_terms(&chained, axis);
    chained.walks[OUTPUTS].rank = (int)larger(kept, 1);
    return chained;
}

/* Each thread takes one piece of one output's terms. */
static void shape_rescan(const step *s, launch_shape *shape) {
    enum { THREADS = 128, ENOUGH = 1 << 15, LEAST_PIECE = 256 };
    int64_t outputs = s->walks[OUTPUTS].count, terms = s->walks[TERMS].count;
    shape->threads = THREADS;
    shape->depth = shape->resident_blocks = 1;
    shape->exact_tier = true;
    bool fits_one_block = outputs * terms <= 1 << 18 && !s->carries; /* which saves launches */
    int64_t enough = fits_one_block ? THREADS : ENOUGH;
    shape->splits =
        larger(smaller(enough / outputs, terms / LEAST_PIECE), divide_up(terms, EXACT_BATCH / 2));
    shape->blocks = divide_up(smaller(outputs * shape->splits, 8L * ENOUGH), THREADS);
}

/* `tiles` counts the groups of chains, and `splits` the blocks that share each group. */
void shape_scan(const step *s, card c, launch_shape *shape) {
    if (!s->period) {
        shape_rescan(s, shape);
        return;
    }
    int64_t chains = s->walks[OUTPUTS].count, terms = s->walks[TERMS].count;
    int items = size_of(s->fold.terms) == 8 || size_of(s->fold.result) == 8 ? 32 : 64;
    items /= loop_cost(s) > 60 || count_streams(s) > 4 ? 2 : 1;
    shape->threads = 128;
    /* A small scan takes as long as one thread does. It gets one block, or as many as one step of a
     * look-back sees. */
    int64_t each = divide_up(chains * terms, shape->threads);
    items = clamp(power_above(each <= 16 ? each : each / WARP), 4, items);
    bool enough_chains = chains >= 96L * c.processors || terms <= 8L * items;
    /* The more chains a block has, the fewer tiles its look-back sees at a time. */
    int most = enough_chains ? 32 : chains >= 512 ? 16 : 8;
    int side_by_side = (int)smaller(power_above(chains), most);
    shape->term_lanes = shape->threads / side_by_side;
    if (chains > 32) { /* short ones need fewer threads each */
        shape->term_lanes = (int)smaller(shape->term_lanes, power_above(divide_up(terms, items)));
        items = (int)smaller(items, terms < 8 ? terms : divide_up(terms, 8) * 8);
    }
    shape->depth = items;
    shape->load_depth =
        clamp(32 / power_above((int64_t)count_streams(s) * size_of(s->fold.terms) / 4), 1, items);
    shape->resident_blocks = 6;
    shape->tiles = divide_up(chains, shape->threads / shape->term_lanes);
    int64_t stretches = divide_up(terms, (int64_t)shape->term_lanes * items);
    shape->split = !enough_chains && stretches > 2;
    shape->splits = shape->split ? stretches : 1;
    shape->blocks = shape->tiles * shape->splits;
}

/* ---- Scatters ---- */

void shape_scatter(const step *s, card c, launch_shape *shape) {
    enum { THREADS = 1024, DEPTH = 8 };
    int64_t terms = s->walks[TERMS].count, slots = s->bins.slots;
    shape->threads = THREADS;
    shape->resident_blocks = 1;
    shape->depth = s->walks[TERMS].rank > 1 || size_of(s->fold.terms) == 8 ? DEPTH / 2 : DEPTH;
    /* One block does a small scatter in one launch. A larger one is spread over the device. */
    while (shape->depth > 1 && terms > (int64_t)THREADS * DEPTH &&
           terms < (int64_t)THREADS * shape->depth * c.processors / 2)
        shape->depth /= 2;
    shape->exact_tier = false;
    shape->blocks = smaller(divide_up(terms, (int64_t)THREADS * shape->depth), c.processors);

    if (s->bins.by_rows)
        return;

    /* Loads that are under way need the rest of the first-level cache. */
    int64_t room = smaller(c.shared_bytes - STATIC_SHARED_BYTES, 160 << 10);
    /* Places that a block's terms cannot fill only take time to clear. */
    int64_t share = divide_up(terms, shape->blocks);
    int64_t direct = smaller(smaller(room * 5 / 6 / 8, 64 * slots), share);
    shape->direct_words = slots <= direct ? (int)direct : 0;
    shape->cached_words =
        power_below(smaller((room - 8L * shape->direct_words) / 12, clamp(share / 4, 256, 4096)));

    /* Chunks share their words, and need not agree on direct ones. */
    shape->pairs =
        s->fold.terms == OF_FLOAT64 && s->bins.columns == 1 && !shape->direct_words && !s->carries;
    int64_t cached_slots = c.cache_bytes * 2L / 5 / (s->fold.terms == OF_FLOAT64 ? 16 : 8);
    bool gains =
        s->bins.columns == 1 && !s->bins.entries && terms >= slots && slots <= 24 * cached_slots;
    shape->part_slots = gains ? cached_slots : 0;
}
