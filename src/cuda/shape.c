/* The numbers here were measured on an H200, on matrices of 2^28 elements and every width. */
#include "cuda/shape.h"

#include <stdlib.h>

#include "math/exact.h"

enum { THREADS = 256, LINE_BYTES = 128 };

bool is_stream(const step *s, const step_operand *o) {
    bool moves = s->kind == STEP_MAP;
    for (int axis = 0; axis < s->walks[TERMS].rank; axis++)
        moves |= o->stride[TERMS][axis] != 0;
    return moves && o > s->operands && o->kind == IN_MEMORY;
}

int count_streams(const step *s) {
    int count = 0;
    EACH_OPERAND {
        count += is_stream(s, o);
    }
    return count;
}

int64_t loop_cost(const step *s) {
    return program_cost(&s->programs[s->kind == STEP_MAP ? OUTPUTS : TERMS]);
}

static int pack_bytes(const step *s, const launch_shape *shape) {
    return shape->pack * size_of(s->operands[s->leader].type);
}

/* Eleven float64 operations a term: these loops are short of arithmetic, not only of bandwidth. */
static bool is_heavy(const step *s) {
    return s->fold.terms == OF_FLOAT64 && s->fold.products;
}

/* Whether all the rows read one vector, and it is too long to stay in a cache by itself. */
static bool shares_long_vector(const step *s, int64_t terms) {
    EACH_OPERAND {
        if (is_stream(s, o) && !o->stride[OUTPUTS][0] && o->stride[TERMS][0] &&
            s->walks[TERMS].count > terms)
            return true;
    }
    return false;
}

static int64_t count_tiles(const launch_shape *shape) {
    return divide_up(shape->walks[OUTPUTS].count, tile_outputs(shape));
}

static int64_t count_chunks(const launch_shape *shape) {
    return divide_up(shape->pack_outputs ? shape->walks[TERMS].count : shape->packs,
                     (int64_t)shape->term_lanes * shape->depth);
}

/* ---- Packs ---- */

static bool strides_keep_alignment(const step *s, const step_operand *o, level along, int from_axis,
                                   int pack) {
    for (int axis = from_axis; axis < s->walks[along].rank; axis++)
        if (o->stride[along][axis] % pack)
            return false;
    return true;
}

access_kind access_of(const step *s, const launch_shape *shape, const step_operand *o) {
    if (o->kind != IN_MEMORY)
        return o->kind == BY_VALUE ? ACCESS_VALUE : ACCESS_POSITION;
    if (shape->row_heads && is_stream(s, o))
        return ACCESS_PACKS;
    level along = packed_level(shape);
    int size = size_of(o->type), pack = shape->pack;
    bool packs = pack > 1 && pack * size <= PACK_BYTES && o->stride[along][0] == 1 &&
                 (o->misalignment / size + shape->head) % pack == 0 &&
                 strides_keep_alignment(s, o, along, 1, pack) &&
                 strides_keep_alignment(s, o, along == TERMS ? OUTPUTS : TERMS, 0, pack);
    return packs ? ACCESS_PACKS : ACCESS_SINGLY;
}

/* Whether the rows are long, and each lies alike in all the inputs. */
static bool rows_pack_alike(const step *s) {
    const step_operand *leader = &s->operands[s->leader];
    EACH_OPERAND {
        if (is_stream(s, o) && (size_of(o->type) != size_of(leader->type) ||
                                (o->misalignment - leader->misalignment) % PACK_BYTES ||
                                memcmp(o->stride, leader->stride, sizeof o->stride) != 0))
            return false;
    }
    return s->walks[TERMS].rank == 1 && s->walks[TERMS].count >= 2048 &&
           leader->stride[TERMS][0] == 1;
}

/* The widest pack that is one aligned access of the leader. A long walk of one axis may leave loose
 * positions at both ends for that. Each place in a pack of columns is a sum to hold, so 4 do. */
static void choose_pack(const step *s, launch_shape *shape) {
    level along = packed_level(shape);
    const walk *w = &s->walks[along];
    const step_operand *leader = &s->operands[s->leader];
    bool columns = s->kind == STEP_REDUCE && shape->pack_outputs;
    bool may_be_loose = !columns && w->rank == 1 && w->count >= 4L * ALIGNMENT;
    int widest = columns && is_heavy(s)         ? PACK_BYTES / 2
                 : columns || loop_cost(s) > 60 ? PACK_BYTES / 4
                                                : 1;
    EACH_OPERAND {
        if (o->stride[along][0] == 1 && (is_stream(s, o) || s->kind == STEP_MAP))
            widest = (int)larger(widest, size_of(o->type));
    }
    if (shape->long_programs || count_streams(s) > 12)
        widest = PACK_BYTES;
    if (may_be_loose)
        shape->head = (ALIGNMENT - leader->misalignment) % ALIGNMENT / size_of(leader->type);
    for (shape->pack = PACK_BYTES / widest; shape->pack > 1; shape->pack /= 2)
        if (access_of(s, shape, leader) == ACCESS_PACKS &&
            (may_be_loose || w->length[0] % shape->pack == 0))
            break;
    if (shape->pack == 1)
        shape->head = 0;
    shape->row_heads = along == TERMS && shape->pack < PACK_BYTES / widest &&
                       widest == size_of(leader->type) && rows_pack_alike(s);
    if (shape->row_heads) {
        shape->pack = PACK_BYTES / widest;
        shape->head = LINE_BYTES / widest - 1; /* at most */
    }
}

/* ---- Operands that run across the leader ---- */

static bool runs_across(const step_operand *o, level along, level other, int axis) {
    int64_t pace = llabs(o->stride[other][axis]);
    return o->kind == IN_MEMORY && pace && pace < llabs(o->stride[along][0]) &&
           pace * size_of(o->type) <= PACK_BYTES;
}

static bool runs_along_terms(const step *s) {
    EACH_OPERAND {
        if (is_stream(s, o) && runs_across(o, OUTPUTS, TERMS, 0))
            return true;
    }
    return false;
}

/* The lanes of a warp that lie the leader's way, if the others lie across it. */
static int patch_lanes(const step *s, const launch_shape *shape) {
    return shape->pack > 4 ? 4 : shape->pack_outputs && pack_bytes(s, shape) < PACK_BYTES ? 16 : 8;
}

/* Whether a reduction's outputs are so many that scattered writes would take much of its time. The
 * chunks of one that carries must all number them alike. */
static bool outputs_matter(const step *s) {
    return !s->carries &&
           s->walks[TERMS].count * size_of(s->operands[s->leader].type) <= LINE_BYTES;
}

/* Whether all of a map's large inputs run across its output, and packs do not make up for that. */
static bool gains_by_transposing(const step *s, const launch_shape *shape) {
    EACH_OPERAND {
        if (is_stream(s, o) && operand_bytes(s, o) >= s->walks[OUTPUTS].count &&
            !runs_across(o, OUTPUTS, OUTPUTS, shape->crossing))
            return false;
    }
    return s->walks[OUTPUTS].length[shape->crossing] >= WARP && count_streams(s) <= 4 &&
           !shape->long_programs && (shape->pack == 1 || count_streams(s) > 1);
}

/* See locate() in kernels/walk.cuh. A short first axis makes compact patches as it is, if the
 * crossing one comes next. */
static void choose_bands(const step *s, launch_shape *shape, level along) {
    walk *w = &shape->walks[along];
    for (int axis = w->rank - 1; axis && w->length[0] >= (axis > 1 ? WARP / 4 : WARP); axis--) {
        EACH_OPERAND {
            if ((along == OUTPUTS || is_stream(s, o)) && runs_across(o, along, along, axis))
                shape->crossing = axis;
        }
    }
    if (!shape->crossing)
        return;
    int64_t rows = w->length[shape->crossing];
    shape->banded = along;
    shape->band_rows = (int)smaller(power_above(rows), patch_lanes(s, shape) > 8 ? WARP : 2 * WARP);
    shape->band_width = (int)larger(patch_lanes(s, shape), WARP / shape->band_rows) * shape->pack;
    if (along != packed_level(shape)) /* each position is a short row */
        shape->band_width = power_above(divide_up(
            LINE_BYTES / 2, s->walks[TERMS].count * size_of(s->operands[s->leader].type)));
    shape->transposes = s->kind == STEP_MAP && gains_by_transposing(s, shape);
    if (shape->transposes) {
        shape->pack = 1;
        shape->band_width = WARP;
        shape->band_rows = (int)smaller(power_above(rows), 2L * WARP);
    }
    w->count /= w->length[0] * rows;
    w->length[shape->crossing] = w->length[1];
    w->length[0] = divide_up(w->length[0], shape->band_width);
    w->length[1] = divide_up(rows, shape->band_rows);
    w->count *= w->length[0] * w->length[1] * shape->band_width * shape->band_rows;
}

static bool is_narrow(const step *s, const launch_shape *shape) {
    enum { MOST = INT32_MAX / 4 * 3 }; /* with room for a block that reaches past the end */
    for (level along = OUTPUTS; along <= TERMS; along++) {
        const walk *w = &s->walks[along];
        EACH_OPERAND {
            int64_t span = 0;
            for (int axis = 0; axis < w->rank; axis++)
                span += (w->length[axis] - 1) * llabs(o->stride[along][axis]);
            if (w->rank > 1 && larger(span, shape->walks[along].count) > MOST)
                return false;
        }
    }
    return true;
}

/* ---- Rows ---- */

static void shape_one_row(const step *s, launch_shape *shape) {
    int loads = shape->pack > 4 ? 4 : pack_bytes(s, shape) > 4 ? 8 : 16;
    bool plain = count_streams(s) <= 2 && loop_cost(s) < 8 && s->walks[TERMS].rank == 1;
    shape->threads = plain && s->walks[TERMS].count >= 1 << 26 ? 2 * THREADS : THREADS;
    shape->term_lanes = shape->threads;
    if (s->walks[TERMS].rank > 1 || HAS_POSITIONS(s->fold.kind))
        loads /= 2; /* indices take registers too */
    shape->depth = clamp(loads / power_above(larger(count_streams(s), 1)), 1, loads);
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
    int64_t rows = s->walks[OUTPUTS].count, packs = shape->packs;
    shape->term_lanes = lanes_for_row(s, shape);
    int64_t lane_bytes = divide_up(packs, shape->term_lanes) * pack_bytes(s, shape);
    bool short_rows = lane_bytes <= (is_heavy(s) || shape->pack < 4 ? 32 : 16);
    int most_held = short_rows || shares_long_vector(s, 1 << 17) ? 4 : 2;
    shape->held = shape->row_heads ? 1 : (int)divide_up(rows, divide_up(rows, most_held));
    while (count_tiles(shape) < wave / 2 && shape->term_lanes < smaller(packs, THREADS))
        shape->term_lanes *= 2;

    int depth = shape->pack > 4 ? 2 : pack_bytes(s, shape) == PACK_BYTES ? 4 : 8;
    depth /= shape->held > 2 ? 2 : 1;
    depth *= shape->row_heads && count_streams(s) == 1 && !HAS_POSITIONS(s->fold.kind) ? 2 : 1;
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
    int64_t columns = s->walks[OUTPUTS].count, terms = s->walks[TERMS].count;
    int lanes = lanes_to_span(s, shape), groups = 1; /* packs of a row for each lane */
    if (runs_along_terms(s) && terms >= WARP && shape->packs >= WARP) {
        lanes = patch_lanes(s, shape);
    } else if (lanes) {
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

/* The registers that one level of depth loads. */
static int loaded_words(const step *s, const launch_shape *shape) {
    int groups = s->kind == STEP_MAP   ? 1
                 : shape->pack_outputs ? shape->held / shape->pack
                                       : shape->held;
    int loaded = 0, shared = shape->pack_outputs ? 1 : shape->pack;
    EACH_OPERAND {
        int elements = !o->stride[OUTPUTS][0] ? shared : groups * shape->pack;
        loaded += is_stream(s, o) ? (elements * size_of(o->type) + 3) / 4 : 0;
    }
    return loaded;
}

/* Many inputs fill the registers sooner, and a long program needs fewer loads under way. */
static void limit_depth(const step *s, launch_shape *shape) {
    int64_t copies =
        shape->pack_outputs && s->kind == STEP_REDUCE ? shape->held : shape->held * shape->pack;
    while (shape->depth > 1 && (shape->depth * loaded_words(s, shape) > 64 ||
                                shape->depth * copies * loop_cost(s) > 400))
        shape->depth /= 2;
}

static int estimate_registers(const step *s, const launch_shape *shape) {
    int groups = shape->pack_outputs ? (int)divide_up(shape->held, shape->pack) : shape->held;
    int working = shape->pack == 1 && groups > 1 ? 28 : is_heavy(s) ? 24 : 16;
    working += loop_cost(s) > 60 ? 24 : 0;
    return working + 2 * groups + loaded_words(s, shape) * shape->depth +
           2 * s->fold.words * shape->held;
}

/* Short of registers, the compiler spreads out the loads, which costs more than having fewer
 * threads. But a short row's block spends much of its life merging, and needs the company. */
static int resident_blocks(const step *s, const launch_shape *shape) {
    int registers = estimate_registers(s, shape);
    if (registers <= 64 || shape->threads > THREADS)
        return 1024 / shape->threads;
    if (registers > 128 && count_streams(s) > 2)
        return 1;
    bool brief = count_chunks(shape) <= 3;
    bool light = !is_heavy(s) && (shape->pack == 1 || !shape->pack_outputs);
    return registers <= 84 && (brief || light) ? 3 : 2;
}

/* One wave of blocks is best if it fills the device. Otherwise many small blocks keep it busy to
 * the end; they also keep tiles in step, so that a long vector which they share is read from cache.
 */
static int64_t count_splits(const step *s, const launch_shape *shape, int64_t wave) {
    int64_t chunks = count_chunks(shape);
    int64_t splits = chunks > 2 ? smaller(wave / shape->tiles, chunks) : 1;
    int64_t bytes = shape->packs * pack_bytes(s, shape) * count_streams(s);
    if (s->walks[OUTPUTS].count == 1 &&
        bytes <= 32 << 20) /* quick from cache, so merging dominates */
        splits = smaller(splits, divide_up(wave, 4));
    bool drifts = !shape->pack_outputs && shape->tiles > 4 && shares_long_vector(s, 1 << 19);
    bool idle = shape->tiles > 1 && splits * shape->tiles < wave * 4 / 5;
    if ((drifts || idle) && shape->tiles < 4 * wave)
        splits = larger(splits, smaller(divide_up(8 * wave, shape->tiles), chunks / 8));
    return larger(splits, divide_up(shape->walks[TERMS].count, EXACT_BATCH));
}

/* The exact tier takes as many outputs side by side as the first does, if their limbs fit. */
static void shape_exact_tier(const step *s, launch_shape *shape) {
    enum { SHARED_BYTES = 23000 }; /* more would take first-level cache from the first tier */
    int most = power_below(SHARED_BYTES / (8 * exact_limbs(s->fold) + 4));
    int batch = shape->threads / shape->term_lanes;
    if (shape->pack_outputs)
        batch = (int)larger(batch, smaller(power_above(tile_outputs(shape)), WARP));
    shape->batch = (int)smaller(batch, most);
    shape->slots = (int)smaller(larger(batch, WARP), most);
    shape->exact_depth = loop_cost(s) > 60 || count_streams(s) > 8  ? 1
                         : loop_cost(s) > 8 || count_streams(s) > 2 ? 4
                                                                    : 8;
}

/* A block should move 8 KiB or more, or starting blocks is what takes the time. */
static void shape_map(const step *s, launch_shape *shape) {
    int bytes = 0;
    EACH_OPERAND {
        bool large = operand_bytes(s, o) >= s->walks[OUTPUTS].count;
        bytes += large ? shape->pack * size_of(o->type) : 0;
    }
    shape->depth = clamp(divide_up(2L * PACK_BYTES, larger(bytes, 1)), 1, 4);
    if (loop_cost(s) > 16) /* so that loads are under way while it computes */
        shape->depth = (int)larger(shape->depth, shape->pack > 2 ? 2 : 4);
    if (shape->band_rows > 1)
        shape->depth = shape->pack > 1 ? 4 : 8;
}

/* One loop for all chunks compiles a sixth sooner. It is as fast on one packed row and matters
 * little on small arrays, except to bare sums, and kernels with the exact tier are slow to compile
 * anyway. */
static bool needs_whole_chunks(const step *s, const launch_shape *shape) {
    int64_t outputs = s->walks[OUTPUTS].count;
    bool one_packed_row = outputs == 1 && s->walks[TERMS].rank == 1 && shape->pack > 1;
    return shape->exact_tier || s->programs[TERMS].length == 1 ||
           (!one_packed_row && outputs * s->walks[TERMS].count > 1 << 22);
}

launch_shape choose_shape(const step *s, card c, bool exact_tier) {
    launch_shape shape = {.threads = THREADS,
                          .pack_outputs = s->kind == STEP_MAP || s->across_outputs,
                          .held = 1,
                          .term_lanes = 1,
                          .exact_tier = exact_tier && SUMS_FLOATS(s->fold),
                          .slots = 1,
                          .batch = 1,
                          .exact_depth = 1,
                          .band_width = 1,
                          .band_rows = 1,
                          .long_programs = program_cost(&s->programs[OUTPUTS]) +
                                               program_cost(&s->programs[TERMS]) >
                                           LONG_PROGRAM_COST,
                          .walks = {s->walks[OUTPUTS], s->walks[TERMS]}};
    if (s->kind != STEP_MAP && s->kind != STEP_REDUCE) {
        shape.pack = 1;
        shape.pack_outputs &= !keeps_order(s);
        shape.narrow = is_narrow(s, &shape);
        (s->kind == STEP_STAGES ? shape_stages
         : s->kind == STEP_SCAN ? shape_scan
                                : shape_scatter)(s, c, &shape);
        return shape;
    }
    choose_pack(s, &shape);
    if (s->kind == STEP_REDUCE && !shape.pack_outputs)
        choose_bands(s, &shape, TERMS);
    if (!shape.crossing && (s->kind == STEP_MAP || outputs_matter(s)))
        choose_bands(s, &shape, OUTPUTS);
    shape.narrow = is_narrow(s, &shape);
    shape.packs = (shape.walks[packed_level(&shape)].count - shape.head) / shape.pack;
    if (s->kind == STEP_MAP)
        shape_map(s, &shape);
    else if (s->walks[OUTPUTS].count == 1)
        shape_one_row(s, &shape);
    else
        (shape.pack_outputs ? shape_columns : shape_rows)(s, &shape, 4L * c.processors);
    limit_depth(s, &shape);
    if (shape.transposes) /* a block takes one band */
        shape.depth = shape.band_width * shape.band_rows / THREADS;
    shape.resident_blocks = resident_blocks(s, &shape);
    if (s->kind == STEP_MAP) {
        shape.tiles = divide_up(shape.packs, (int64_t)THREADS * shape.depth);
        return shape;
    }
    shape.tiles = count_tiles(&shape);
    bool warps_share = shape.term_lanes > (shape.pack_outputs ? 1 : WARP);
    shape.split =
        warps_share && count_splits(s, &shape, (int64_t)shape.resident_blocks * c.processors) > 1;
    shape.whole_chunks = needs_whole_chunks(s, &shape);
    if (shape.exact_tier)
        shape_exact_tier(s, &shape);
    return shape;
}

void choose_grid(const step *s, launch_shape *shape, int64_t wave) {
    if (keeps_order(s))
        return;
    shape->splits = shape->split ? count_splits(s, shape, wave) : 1;
    shape->blocks = shape->tiles * shape->splits;
    shape->last_wave = larger(shape->blocks - wave, 0);
}
