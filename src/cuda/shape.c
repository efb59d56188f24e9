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

static int pack_bytes(const step *s, const launch_shape *shape) {
    return shape->pack * size_of(s->operands[s->leader].type);
}

/* Eleven float64 operations a term: these loops are short of arithmetic, not only of bandwidth. */
static bool is_heavy(const step *s) {
    return s->sum.terms == OF_FLOAT64 && s->sum.products;
}

/* Whether every output reads the same vector, as in a matrix-vector product. */
static bool shares_input(const step *s) {
    for (int i = 1; i < s->operand_count; i++)
        if (!s->operands[i].literal && !s->outputs.stride[0][i])
            return true;
    return false;
}

static int64_t count_tiles(const step *s, const launch_shape *shape) {
    return divide_up(s->outputs.count, tile_outputs(shape));
}

static void shape_one_row(const step *s, launch_shape *shape) {
    if (s->terms.count >= 1 << 26)
        shape->threads = tune("threads=", 512);
    shape->term_lanes = shape->threads;
    shape->depth = tune("depth=", (pack_bytes(s, shape) > 4 ? 8 : 16) / (s->operand_count - 1) / (shape->pack > 4 ? 2 : 1));
}

/* Few lanes to a row mean little merging, but each load should cover 64 bytes of a row's line. */
static void shape_rows(const step *s, launch_shape *shape, int64_t wave) {
    int64_t rows = s->outputs.count, packs = shape->packs;
    int depth = pack_bytes(s, shape) == 16 && shape->pack <= 4 ? 4 : shape->pack > 4 ? 2 : 8;
    int lanes = clamp(power_above(divide_up(packs, depth)), 1, 128 / pack_bytes(s, shape));
    if (packs * pack_bytes(s, shape) >= 128)
        lanes = (int)larger(lanes, 4);
    shape->term_lanes = clamp(larger(lanes, power_below(packs / (is_heavy(s) ? 8 : 4) / depth)), 1, shape->threads);

    bool short_rows = packs <= (int64_t)shape->term_lanes * depth / 2;
    int held = tune("held=", short_rows || (rows <= 32 && shares_input(s)) ? 4 : 2);
    shape->held = (int)divide_up(rows, divide_up(rows, held));
    while (count_tiles(s, shape) < wave / 2 && shape->term_lanes < shape->threads && shape->term_lanes < packs)
        shape->term_lanes *= 2;
    shape->term_lanes = tune("lanes=", shape->term_lanes);
    shape->depth = tune("depth=", clamp(divide_up(packs, shape->term_lanes), 1, shape->held > 2 ? depth / 2 : depth));
}

/* Tiles are as wide as leaves enough of them; the widest need no merging at all. */
static void shape_columns(const step *s, launch_shape *shape, int64_t wave) {
    int64_t columns = s->outputs.count, terms = s->terms.count;
    int lanes = (columns >= 8 * wave * shape->threads && terms <= EXACT_BATCH) || terms <= 16 ? shape->threads
                : shape->pack == 1 || columns >= 4 * wave * 128     ? 32
                : columns * terms > 1 << 24                         ? 16
                                                                    : 8;
    lanes = (int)smaller(lanes, power_above(shape->pack == 1 ? divide_up(columns, 4) : shape->packs));
    shape->term_lanes = tune("lanes=", lanes > 32 ? 1 : shape->threads / lanes);
    lanes = shape->threads / shape->term_lanes;
    shape->held = tune("held=", shape->pack * clamp(divide_up(shape->packs, lanes), 1, shape->pack == 2 && lanes < 32 ? 1 : 4 / shape->pack));
    int depth = shape->held > shape->pack ? 4 : 8;
    shape->depth = tune("depth=", clamp(divide_up(terms, shape->term_lanes), 1, depth));
}

/* Fewer resident threads cost less than registers spilt to memory. */
static int resident_threads(const step *s, const launch_shape *shape) {
    int groups = shape->pack_outputs ? shape->held / shape->pack : shape->held, loaded = 0;
    for (int i = 1; i < s->operand_count; i++) {
        const operand_form *form = &shape->forms[i];
        int elements = form->along_outputs != STRIDE_ZERO ? groups * shape->pack : shape->pack_outputs ? 1 : shape->pack;
        loaded += form->literal ? 0 : (elements * size_of(form->type) + 3) / 4;
    }
    int registers = 16 + 2 * groups + loaded * shape->depth + 2 * s->sum.words * shape->held + (is_heavy(s) ? 8 : 0);
    return registers <= 64 || shape->threads > 256 ? 1024 : registers <= 92 ? 768 : 512;
}

static int64_t count_chunks(const step *s, const launch_shape *shape) {
    return divide_up(shape->pack_outputs ? s->terms.count : shape->packs,
                     (int64_t)shape->term_lanes * shape->depth);
}

/* Up to one wave of blocks if that fills the device. Otherwise the last wave would leave much of it
 * idle, unless blocks are made small enough for there to be many. */
static int64_t count_splits(const step *s, const launch_shape *shape, int64_t wave) {
    int64_t chunks = count_chunks(s, shape), splits = chunks > 2 ? smaller(wave / shape->tiles, chunks) : 1;
    if (splits < chunks && splits * shape->tiles < wave * 4 / 5 && shape->tiles < 4 * wave)
        splits = larger(splits, smaller(divide_up(8 * wave, shape->tiles), chunks / 8));
    return larger(tune("splits=", (int)larger(splits, 1)), divide_up(s->terms.count, EXACT_BATCH));
}

static void shape_exact_tier(const step *s, launch_shape *shape) {
    enum { SHARED_BYTES = 23000 }; /* more would take first-level cache from the first tier */
    int most = power_below(SHARED_BYTES / (8 * exact_limbs(s->sum) + 4));
    int side_by_side = shape->threads / shape->term_lanes;
    if (shape->pack_outputs)
        side_by_side = clamp(power_above(tile_outputs(shape)), side_by_side, (int)larger(side_by_side, 32));
    shape->batch = (int)smaller(tune("batch=", side_by_side), most);
    shape->slots = clamp(shape->batch, (int)smaller(32, most), most);
}

launch_shape choose_shape(const step *s, card c) {
    launch_shape shape = {.threads = tune("threads=", 256), .held = 1, .term_lanes = 1, .slots = 1, .batch = 1};
    shape.pack_outputs = s->kind == STEP_MAP || s->across_outputs;
    choose_pack(s, &shape);
    if (s->kind == STEP_MAP) {
        shape.resident_blocks = 4;
        shape.depth = tune("depth=", clamp(16 / pack_bytes(s, &shape), 1, 4));
        shape.tiles = larger(1, divide_up(shape.packs, (int64_t)shape.threads * shape.depth));
        return shape;
    }
    int64_t wave = 4 * (int64_t)c.processors;
    if (s->outputs.count == 1)
        shape_one_row(s, &shape);
    else
        (shape.pack_outputs ? shape_columns : shape_rows)(s, &shape, wave);
    shape.resident_blocks = tune("res=", resident_threads(s, &shape) / shape.threads);
    shape.tiles = count_tiles(s, &shape);
    bool warps_share = shape.term_lanes > (shape.pack_outputs ? 1 : 32);
    shape.split = warps_share && count_splits(s, &shape, (int64_t)shape.resident_blocks * c.processors) > 1;
    if (is_float(s->sum.terms))
        shape_exact_tier(s, &shape);
    return shape;
}

void choose_grid(const step *s, launch_shape *shape, int64_t wave) {
    shape->splits = shape->split ? count_splits(s, shape, wave) : 1;
    shape->blocks = shape->tiles * shape->splits;
    shape->last_wave = larger(shape->blocks - wave, 0);
}
