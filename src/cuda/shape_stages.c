/* The shape of a step in stages, whose rows must fit in the registers of a block. The numbers here
 * were measured on an H100. */
#include <stdlib.h>

#include "cuda/shape.h"

enum { HELD_WORDS = 32 };

static int64_t cost_of_term(const step *s) {
    int64_t cost = program_cost(&s->programs[OUTPUTS]);
    for (const step_stage *each = s->stages; each < s->stages + s->stage_count; each++)
        cost += program_cost(&each->terms);
    return cost;
}

/* How many terms a thread can hold. Costly ones would also take long to compile. */
static int count_held_terms(const step *s) {
    int words = 0;
    EACH_OPERAND {
        words += is_stream(s, o) ? (size_of(o->type) + 3) / 4 : 0;
    }
    return (int)smaller(HELD_WORDS / larger(words, 1), 2400 / (cost_of_term(s) + 1));
}

/* Whether memory is read and written in whole sectors, or there is too little of it to matter. */
static bool runs_one_way(const step *s, level along) {
    int64_t terms = s->walks[OUTPUTS].count * s->walks[TERMS].count;
    EACH_OPERAND {
        if (terms > 1 << 16 && operand_bytes(s, o) >= terms && llabs(o->stride[along][0]) > 2)
            return false;
    }
    return true;
}

static void choose_whole_pack(const step *s, launch_shape *shape, int most) {
    level along = packed_level(shape);
    EACH_OPERAND {
        if (o->kind == IN_MEMORY && o->stride[along][0] == 1)
            most = (int)smaller(most, PACK_BYTES / size_of(o->type));
    }
    shape->pack = power_below(most);
    while (shape->pack > 1 && (s->walks[along].length[0] % shape->pack ||
                               access_of(s, shape, &s->operands[s->leader]) != ACCESS_PACKS))
        shape->pack /= 2;
}

/* Every lane merges and finishes each stage, so a row has as few as can hold it. It has more where
 * that fills the sectors of a load, or the device. */
void shape_stages(const step *s, card c, launch_shape *shape) {
    int64_t outputs = s->walks[OUTPUTS].count, terms = s->walks[TERMS].count;
    int held = count_held_terms(s), size = size_of(s->operands[s->leader].type);
    /* A processor with one block only loads or computes, which repays only if it saves a map. */
    int most_threads = s->operands->stride[TERMS][0] ? 1024 : 512;
    if (!held || terms > (int64_t)held * most_threads || !runs_one_way(s, packed_level(shape)))
        return;
    bool columns = shape->pack_outputs;
    choose_whole_pack(s, shape, columns ? (int)smaller(held / 2 / terms, 4) : held);
    int64_t packs = columns ? terms : terms / shape->pack;
    int lanes = power_above(divide_up(packs, held / shape->pack));
    int abreast = columns ? (int)smaller(SECTOR_BYTES / size, power_above(outputs)) : 1;
    if (lanes * abreast > most_threads)
        return;
    while (!columns && lanes * shape->pack * size < SECTOR_BYTES && terms >= 6L * lanes &&
           packs >= 2L * lanes)
        lanes *= 2;
    while (outputs * lanes < 256L * c.processors && lanes * abreast < 512 && terms > 4L * lanes &&
           packs > lanes && (!columns || shape->pack == 1))
        lanes *= 2;

    shape->term_lanes = lanes;
    shape->threads = clamp(columns ? lanes * WARP : lanes, 128,
                           larger(most_threads / 2, (int64_t)lanes * abreast));
    shape->held = columns ? shape->pack : 1;
    shape->depth = (int)divide_up(packs, lanes);
    shape->resident_blocks = 1024 / shape->threads;
    shape->tiles = divide_up(outputs, tile_outputs(shape));
}
