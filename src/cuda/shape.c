#include "cuda/shape.h"

#include "math/exact.h"

#include <stdlib.h>
int tune(const char *name, int otherwise) { /* EXPERIMENT */
    const char *all = getenv("TUNE"), *at = all ? strstr(all, name) : NULL;
    return at ? atoi(at + strlen(name)) : otherwise;
}

static int power_below(int64_t n) {
    return 1 << (63 - leading_zeros(smaller(larger(n, 1), 1 << 30)));
}

static int power_above(int64_t n) {
    return power_below(2 * n - 1);
}

static int clamp(int64_t n, int low, int high) {
    return (int)larger(low, smaller(n, high));
}

static stride_kind kind_of(int64_t stride) {
    return stride == 0 ? STRIDE_ZERO : stride == 1 ? STRIDE_ONE : STRIDE_ANY;
}

static const walk *packed_walk(const step *s, const launch_shape *shape) {
    return shape->pack_outputs ? &s->outputs : &s->terms;
}

static bool strides_keep_alignment(const walk *w, int from_axis, int operand, int pack) {
    for (int axis = from_axis; axis < w->rank; axis++)
        if (w->stride[axis][operand] % pack)
            return false;
    return true;
}

static bool can_pack(const step *s, const launch_shape *shape, int operand) {
    const walk *along = packed_walk(s, shape), *other = shape->pack_outputs ? &s->terms : &s->outputs;
    int size = size_of(s->operands[operand].type), pack = shape->pack;
    return pack > 1 && pack * size <= 16 && along->stride[0][operand] == 1 &&
           (s->operands[operand].misalignment / size + shape->head) % pack == 0 &&
           strides_keep_alignment(along, 1, operand, pack) &&
           strides_keep_alignment(other, 0, operand, pack);
}

/* The widest pack that is one aligned access of the leader. A long, flat walk may leave loose
 * positions at both ends for that. */
static void choose_pack(const step *s, launch_shape *shape) {
    const walk *along = packed_walk(s, shape);
    bool columns = s->kind == STEP_REDUCE && shape->pack_outputs;
    bool may_be_loose = !columns && along->rank == 1 && along->count >= 4 * ALIGNMENT;
    int widest = columns ? 4 : 1, size = size_of(s->operands[s->leader].type);
    for (int i = s->kind == STEP_REDUCE; i < s->operand_count; i++)
        if (along->stride[0][i] == 1)
            widest = (int)larger(widest, size_of(s->operands[i].type));
    shape->head = may_be_loose ? -s->operands[s->leader].misalignment / size & (ALIGNMENT / size - 1) : 0;
    for (shape->pack = tune("pack=", 16 / widest); shape->pack > 1; shape->pack /= 2)
        if (can_pack(s, shape, s->leader) && (may_be_loose || along->length[0] % shape->pack == 0))
            break;
    if (shape->pack == 1)
        shape->head = 0;
    shape->packs = (along->count - shape->head) / shape->pack;
    for (int i = 0; i < s->operand_count; i++)
        shape->forms[i] =
            (operand_form){s->operands[i].type, s->operands[i].literal, can_pack(s, shape, i),
                           kind_of(s->outputs.stride[0][i]), kind_of(s->terms.stride[0][i])};
}

static int loads_in_flight(const step *s, const launch_shape *shape) {
    return clamp(64 / (shape->pack * size_of(s->operands[s->leader].type)), 4, 16);
}

static void shape_rows(const step *s, launch_shape *shape) {
    int64_t rows = s->outputs.count;
    int loads = loads_in_flight(s, shape);
    shape->held = tune("held=", (int)divide_up(rows, divide_up(rows, 4)));
    int lanes = power_below(shape->packs / 8);
    lanes = (int)larger(lanes, shape->threads / power_above(divide_up(rows, shape->held)));
    shape->term_lanes = tune("lanes=", clamp(lanes, 1, shape->threads));
    shape->depth = tune("depth=", power_below(smaller(loads / shape->held, shape->packs / shape->term_lanes)));
}

static void shape_columns(const step *s, launch_shape *shape) {
    int64_t terms = s->terms.count;
    int output_lanes = terms <= 32 ? shape->threads : 32;
    output_lanes = (int)smaller(output_lanes, power_above(divide_up(s->outputs.count, 4)));
    if (output_lanes > 32)
        output_lanes = shape->threads;
    shape->term_lanes = tune("lanes=", shape->threads / output_lanes);
    output_lanes = shape->threads / shape->term_lanes;
    shape->held = tune("held=", shape->pack * clamp(divide_up(shape->packs, output_lanes), 1, shape->pack == 2 ? 1 : 4 / shape->pack));
    shape->depth = tune("depth=", power_below(smaller(loads_in_flight(s, shape) * shape->pack / shape->held, terms / shape->term_lanes)));
}

static int64_t chunks_of(const step *s, const launch_shape *shape) {
    return divide_up(shape->pack_outputs ? s->terms.count : shape->packs, shape->term_lanes * shape->depth);
}

launch_shape choose_shape(const step *s, card c) {
    launch_shape shape = {.threads = tune("threads=", 256), .held = 1, .term_lanes = 1, .slots = 1, .batch = 1};
    shape.pack_outputs = s->kind == STEP_MAP || s->across_outputs;
    choose_pack(s, &shape);
    shape.resident_blocks = tune("res=", 1024 / shape.threads);
    if (s->kind == STEP_MAP) {
        shape.depth = tune("depth=", loads_in_flight(s, &shape) / 2);
        shape.tiles = larger(1, divide_up(shape.packs, shape.threads * shape.depth));
        return shape;
    }
    (shape.pack_outputs ? shape_columns : shape_rows)(s, &shape);
    shape.tiles = divide_up(s->outputs.count, tile_outputs(&shape));
    bool warps_share = shape.term_lanes > (shape.pack_outputs ? 1 : 32);
    shape.split = warps_share && chunks_of(s, &shape) > tune("lone=", 2) &&
                  (shape.tiles * 2 <= c.processors * shape.resident_blocks * tune("waves=", 1) || s->terms.count > EXACT_BATCH);
    if (is_float(s->sum.terms)) {
        int most = power_below(23000 / (8 * exact_limbs(s->sum) + 4));
        shape.batch = (int)smaller(smaller(most, shape.threads), shape.pack_outputs ? tile_outputs(&shape) : shape.threads / shape.term_lanes);
        shape.batch = power_below(shape.batch);
        shape.slots = tune("slots=", (int)smaller(most, larger(32, shape.batch)));
        shape.batch = (int)smaller(shape.batch, shape.slots);
    }
    return shape;
}

void choose_grid(const step *s, launch_shape *shape, int64_t wave) {
    shape->splits = 1;
    if (shape->split)
        shape->splits = larger(smaller(divide_up(chunks_of(s, shape), tune("per=", 1)), larger(wave * tune("waves=", 1) / shape->tiles, 1)),
                               divide_up(s->terms.count, EXACT_BATCH));
    shape->blocks = shape->tiles * shape->splits;
    if (!shape->split && s->kind == STEP_REDUCE)
        shape->blocks = smaller(shape->blocks, tune("persist=", 0) ? divide_up(shape->tiles, divide_up(shape->tiles, wave * tune("persist=", 0))) : INT32_MAX);
    shape->patient = tune("patient=", 1) && shape->blocks <= wave;
}
