/* The numbers here were measured on an H200, on matrices of 2^28 elements and every width. */
#include "cuda/shape.h"

#include "math/exact.h"

enum { THREADS = 256, WARP = 32, LINE_BYTES = 128, PACK_BYTES = 16 };

static int power_below(int64_t n) {
    return 1 << (63 - leading_zeros(smaller(larger(n, 1), 1 << 30)));
}

static int power_above(int64_t n) {
    return power_below(2 * n - 1);
}

static int clamp(int64_t n, int low, int high) {
    return (int)larger(low, smaller(n, high));
}

static int pack_bytes(const step *s, const launch_shape *shape) {
    return shape->pack * size_of(s->operands[s->leader].type);
}

/* Eleven float64 operations a term: these loops are short of arithmetic, not only of bandwidth. */
static bool is_heavy(const step *s) {
    return s->sum.terms == OF_FLOAT64 && s->sum.products;
}

/* Whether all the rows read one vector, and it is too long to stay in a cache by itself. */
static bool shares_long_vector(const step *s, int64_t terms) {
    for (int i = 1; i < s->operand_count; i++)
        if (!s->operands[i].literal && !s->outputs.stride[0][i] && s->terms.count > terms)
            return true;
    return false;
}

static int64_t count_tiles(const step *s, const launch_shape *shape) {
    return divide_up(s->outputs.count, tile_outputs(shape));
}

static int64_t count_chunks(const step *s, const launch_shape *shape) {
    return divide_up(shape->pack_outputs ? s->terms.count : shape->packs,
                     (int64_t)shape->term_lanes * shape->depth);
}

/* ---- Packs ---- */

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
    const walk *along = packed_walk(s, shape);
    int size = size_of(s->operands[operand].type), pack = shape->pack;
    return pack > 1 && pack * size <= PACK_BYTES && along->stride[0][operand] == 1 &&
           (s->operands[operand].misalignment / size + shape->head) % pack == 0 &&
           strides_keep_alignment(along, 1, operand, pack) &&
           strides_keep_alignment(shape->pack_outputs ? &s->terms : &s->outputs, 0, operand, pack);
}

/* The widest pack that is one aligned access of the leader. A long walk of one axis may leave loose
 * positions at both ends for that. Each place in a pack of columns is a sum to hold, so 4 do. */
static void choose_pack(const step *s, launch_shape *shape) {
    const walk *along = packed_walk(s, shape);
    const step_operand *leader = &s->operands[s->leader];
    bool columns = s->kind == STEP_REDUCE && shape->pack_outputs;
    bool may_be_loose = !columns && along->rank == 1 && along->count >= 4L * ALIGNMENT;
    int widest = columns ? PACK_BYTES / 4 : 1;
    for (int i = s->kind == STEP_REDUCE; i < s->operand_count; i++)
        if (along->stride[0][i] == 1)
            widest = (int)larger(widest, size_of(s->operands[i].type));
    if (may_be_loose)
        shape->head = (ALIGNMENT - leader->misalignment) % ALIGNMENT / size_of(leader->type);
    for (shape->pack = PACK_BYTES / widest; shape->pack > 1; shape->pack /= 2)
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

/* ---- Rows ---- */

static void shape_one_row(const step *s, launch_shape *shape) {
    int loads = shape->pack > 4 ? 4 : pack_bytes(s, shape) > 4 ? 8 : 16;
    shape->threads = s->terms.count >= 1 << 26 ? 2 * THREADS : THREADS;
    shape->term_lanes = shape->threads;
    shape->depth = s->operand_count > 2 ? loads / 2 : loads;
}

/* Few lanes to a row mean little merging; more make better use of each cache line that a load
 * touches. So a lane gets a few packs until a load covers a line, more until a warp has the row,
 * and many beyond that, where warps must merge. */
static int lanes_for_row(const step *s, const launch_shape *shape) {
    bool single = shape->pack == 1, heavy = is_heavy(s);
    int few = single ? 8 : heavy ? 9 : 3, more = heavy ? 20 : 3 * few + 1;
    int many = 16 * (1 + heavy + single);
    int64_t packs = shape->packs, bytes = packs * pack_bytes(s, shape);
    int lanes = bytes >= LINE_BYTES ? 4 : bytes >= 80 ? 2 : 1;
    lanes = clamp(power_below(packs / few), lanes, heavy || pack_bytes(s, shape) > 8 ? 8 : 16);
    lanes = clamp(power_above(packs / more), lanes, WARP);
    return clamp(power_below(packs / many), lanes, THREADS);
}

static void shape_rows(const step *s, launch_shape *shape, int64_t wave) {
    int64_t rows = s->outputs.count, packs = shape->packs;
    shape->term_lanes = lanes_for_row(s, shape);
    int64_t lane_bytes = divide_up(packs, shape->term_lanes) * pack_bytes(s, shape);
    bool short_rows = lane_bytes <= (is_heavy(s) || shape->pack < 4 ? 32 : 16);
    int most_held = short_rows || shares_long_vector(s, 1 << 17) ? 4 : 2;
    shape->held = (int)divide_up(rows, divide_up(rows, most_held));
    while (count_tiles(s, shape) < wave / 2 && shape->term_lanes < smaller(packs, THREADS))
        shape->term_lanes *= 2;

    int depth = shape->pack > 4 ? 2 : pack_bytes(s, shape) == PACK_BYTES ? 4 : 8;
    depth /= shape->held > 2 ? 2 : 1;
    int64_t each = divide_up(packs, shape->term_lanes), rounds = divide_up(each, depth);
    shape->depth = rounds > 3 ? depth : (int)divide_up(each, rounds);
}

/* ---- Columns ---- */

/* The lanes of one tile that spans a narrow matrix with few of them idle, or 0 if there is none. */
static int lanes_to_span(const step *s, const launch_shape *shape) {
    int64_t packs = shape->packs;
    if (shape->pack == 1)
        return packs > 6L * WARP ? 0 : (int)smaller(power_above(divide_up(packs, 4)), WARP);
    int lanes = power_above(packs);
    if (is_heavy(s) && shape->pack == 2 && lanes >= 16 && packs * 4 <= lanes * 3L)
        lanes /= 4; /* three packs for each */
    return lanes > WARP ? 0 : lanes;
}

static void shape_columns(const step *s, launch_shape *shape, int64_t wave) {
    int64_t columns = s->outputs.count, terms = s->terms.count;
    int lanes = lanes_to_span(s, shape), groups = 1; /* packs of a row for each lane */
    if (lanes) {
        groups = (int)divide_up(shape->packs, lanes);
    } else if (terms <= 16 || (columns >= 8 * wave * THREADS && terms <= EXACT_BATCH)) {
        lanes = THREADS; /* nothing to merge */
        groups = 4 / shape->pack;
    } else if (shape->pack == 1) {
        lanes = WARP;
        groups = (int)divide_up(columns, divide_up(columns, 4L * WARP) * WARP);
    } else {
        lanes = columns * terms > 1 << 25 ? WARP : 8;
    }
    shape->term_lanes = THREADS / lanes;
    shape->held = shape->pack * groups;
    bool deep = is_heavy(s) ? lanes <= WARP && shape->held <= 4 : lanes < WARP && groups == 1;
    shape->depth = clamp(divide_up(terms, shape->term_lanes), 1, deep ? 8 : 4);
}

/* ---- Blocks ---- */

static int estimate_registers(const step *s, const launch_shape *shape) {
    int groups = shape->pack_outputs ? shape->held / shape->pack : shape->held, loaded = 0;
    for (const operand_form *f = shape->forms + 1; f < shape->forms + s->operand_count; f++) {
        int shared = shape->pack_outputs ? 1 : shape->pack;
        int elements = f->along_outputs == STRIDE_ZERO ? shared : groups * shape->pack;
        loaded += f->literal ? 0 : (elements * size_of(f->type) + 3) / 4;
    }
    int working = shape->pack == 1 && groups > 1 ? 28 : is_heavy(s) ? 24 : 16;
    return working + 2 * groups + loaded * shape->depth + 2 * s->sum.words * shape->held;
}

/* Short of registers, the compiler spreads out the loads, which costs more than having fewer
 * threads. But a short row's block spends much of its life merging, and needs the company. */
static int resident_blocks(const step *s, const launch_shape *shape) {
    int registers = estimate_registers(s, shape);
    if (registers <= 64 || shape->threads > THREADS)
        return 1024 / shape->threads;
    bool brief = count_chunks(s, shape) <= 3;
    bool light = !is_heavy(s) && (shape->pack == 1 || !shape->pack_outputs);
    return registers <= 84 && (brief || light) ? 3 : 2;
}

/* One wave of blocks is best if it fills the device. Otherwise many small blocks keep it busy to
 * the end; they also keep tiles in step, so that a long vector which they share is read from cache.
 */
static int64_t count_splits(const step *s, const launch_shape *shape, int64_t wave) {
    int64_t chunks = count_chunks(s, shape);
    int64_t splits = chunks > 2 ? smaller(wave / shape->tiles, chunks) : 1;
    int64_t bytes = shape->packs * pack_bytes(s, shape) * (s->operand_count - 1);
    if (s->outputs.count == 1 && bytes <= 32 << 20) /* quick from cache, so merging dominates */
        splits = smaller(splits, divide_up(wave, 4));
    bool drifts = !shape->pack_outputs && shape->tiles > 4 && shares_long_vector(s, 1 << 19);
    bool idle = shape->tiles > 1 && splits * shape->tiles < wave * 4 / 5;
    if ((drifts || idle) && shape->tiles < 4 * wave)
        splits = larger(splits, smaller(divide_up(8 * wave, shape->tiles), chunks / 8));
    return larger(splits, divide_up(s->terms.count, EXACT_BATCH));
}

/* The exact tier takes as many outputs side by side as the first does, if their limbs fit. */
static void shape_exact_tier(const step *s, launch_shape *shape) {
    enum { SHARED_BYTES = 23000 }; /* more would take first-level cache from the first tier */
    int most = power_below(SHARED_BYTES / (8 * exact_limbs(s->sum) + 4));
    int batch = shape->threads / shape->term_lanes;
    if (shape->pack_outputs)
        batch = (int)larger(batch, smaller(power_above(tile_outputs(shape)), WARP));
    shape->batch = (int)smaller(batch, most);
    shape->slots = (int)smaller(larger(batch, WARP), most);
}

launch_shape choose_shape(const step *s, card c) {
    launch_shape shape = {.threads = THREADS,
                          .resident_blocks = 4,
                          .pack_outputs = s->kind == STEP_MAP || s->across_outputs,
                          .held = 1,
                          .term_lanes = 1,
                          .slots = 1,
                          .batch = 1};
    choose_pack(s, &shape);
    if (s->kind == STEP_MAP) {
        /* A block should move 8 KiB or more, or starting blocks is what takes the time. */
        int bytes = 0;
        for (int i = 0; i < s->operand_count; i++)
            bytes += s->outputs.stride[0][i] ? shape.pack * size_of(s->operands[i].type) : 0;
        shape.depth = clamp(divide_up(2L * PACK_BYTES, larger(bytes, 1)), 1, 4);
        shape.tiles = divide_up(shape.packs, (int64_t)THREADS * shape.depth);
        return shape;
    }
    if (s->outputs.count == 1)
        shape_one_row(s, &shape);
    else
        (shape.pack_outputs ? shape_columns : shape_rows)(s, &shape, 4L * c.processors);
    shape.resident_blocks = resident_blocks(s, &shape);
    shape.tiles = count_tiles(s, &shape);
    bool warps_share = shape.term_lanes > (shape.pack_outputs ? 1 : WARP);
    shape.split =
        warps_share && count_splits(s, &shape, (int64_t)shape.resident_blocks * c.processors) > 1;
    if (is_float(s->sum.terms))
        shape_exact_tier(s, &shape);
    return shape;
}

void choose_grid(const step *s, launch_shape *shape, int64_t wave) {
    shape->splits = shape->split ? count_splits(s, shape, wave) : 1;
    shape->blocks = shape->tiles * shape->splits;
    shape->last_wave = larger(shape->blocks - wave, 0);
}
