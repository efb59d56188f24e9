#include "cpu/schedule.h"

#include <stdlib.h>

#include "cpu/pool.h"

/* Measured on Xeons from Skylake to Emerald Rapids, and on an EPYC. */
enum {
    TILE_BYTES = 4096,
    HELPERS_DESK_BYTES = 1 << 20, /* with more, the caller works alone */
    LEAST_CELL = 2048,
    MOST_CELL = 1 << 16,
    SHORT_ROW = 32,    /* fewer terms than this are transposed, to be summed across */
    NARROW = 8,        /* fewer columns than this are transposed, to be summed along */
    MOST_GROUPS = 16,  /* in a cell; their partial sums must stay in the second-level cache */
    COLUMN_ROWS = 8,   /* as many streams as prefetchers and the cache's ways can take */
    CROSSED_ROWS = 16, /* of a patch, so that inputs which run the other way fill whole lines */
    CROSSED_RUN = 256, /* of a cell, so that they need few pages */
    CACHED_BYTES = 4 << 20, /* about what a core's own caches hold */
    FAR_BYTES = 32 << 20    /* and those that it shares */
};

/* Runs what follows with `o` at each input of the step `s` that has memory. */
#define EACH_INPUT                                                                                 \
    for (const step_operand *o = s->operands + 1; o < s->operands + s->operand_count; o++)         \
        if (o->kind == IN_MEMORY)

static int64_t count_elements(const step *s) {
    return (s->kind == STEP_SCATTER ? 1 : s->walks[OUTPUTS].count) * s->walks[TERMS].count;
}

/* Large enough to hide the cost of starting one, and small enough that threads get even shares. */
static int cell_elements(const step *s) {
    return clamp(count_elements(s) / 64, LEAST_CELL, MOST_CELL) & -64;
}

/* ---- Tiles ---- */

/* A tile has room for any of the programs' types, but an int64 that is computed seldom needs it.
 * Strips of several rows need more, or memory would give short pieces. A program that holds many
 * values at once has small tiles. */
static void fit_tiles(const step *s, schedule *plan, bool in_strips) {
    int widest = s->divisor ? 8 : 1, usual = 1;
    for (const program *p = s->programs; p <= s->programs + TERMS; p++) {
        plan->slots = (int)larger(plan->slots, p->slots);
        for (const instruction *i = p->code; i < p->code + p->length; i++) {
            bool is_read =
                i->operation == OPERATION_INPUT && s->operands[i->detail].kind == IN_MEMORY;
            widest = (int)larger(widest, size_of(i->type));
            if (is_read || (is_float(i->type) && is_elementwise(i->operation)))
                usual = (int)larger(usual, size_of(i->type));
        }
    }
    int roomy = keeps_order(s) || count_elements(s) < 2 * LEAST_CELL
                    ? 1
                    : (int)larger(divide_up(widest, usual), in_strips && !plan->factors[0] ? 4 : 1);
    plan->tile_bytes = TILE_BYTES * roomy * (plan->factors[0] || keeps_order(s) ? 2 : 1);
    for (;; plan->tile_bytes /= 2) {
        plan->desk_bytes = (plan->slots + OTHER_TILES) * plan->tile_bytes +
                           plan->slots * (int)sizeof(held) + LINE_BYTES;
        if (plan->desk_bytes <= roomy * STACK_DESK_BYTES || plan->tile_bytes == LINE_BYTES)
            break;
    }
    plan->tile = plan->tile_bytes / widest;
    if (plan->desk_bytes > HELPERS_DESK_BYTES)
        plan->nanoseconds = 0;
}

/* ---- Axes ---- */

/* The fastest axis of a walk, but for `skipped`, that is long enough; or else the longest. */
static int choose_axis(const step *s, level along, int skipped, int64_t enough) {
    int first = (int)along * OF_MAX_RANK, best = first + (first == skipped);
    for (int axis = best; axis < first + s->walks[along].rank; axis++)
        if (axis != skipped && length_along(s, best) < smaller(enough, length_along(s, axis)))
            best = axis;
    return best;
}

static bool runs_along(const step_operand *o, int axis, int rather_than) {
    int64_t pace = llabs(stride_along(o, axis));
    return pace && pace < llabs(stride_along(o, rather_than)) && pace * size_of(o->type) <= 16;
}

/* Whether some input has its neighbours along the rows, not along the run. */
static bool is_crossed(const step *s, int run, int rows) {
    EACH_INPUT {
        if (runs_along(o, rows, run))
            return true;
    }
    return false;
}

/* A second axis of the run's walk, which must have one. */
static int choose_rows(const step *s, int run) {
    int first = (int)level_of(run) * OF_MAX_RANK;
    for (int axis = first; axis < first + s->walks[level_of(run)].rank; axis++)
        if (is_crossed(s, run, axis) && length_along(s, run) >= 8)
            return axis;
    return choose_axis(s, level_of(run), run, divide_up(64, length_along(s, run)));
}

/* ---- Tilings ---- */

/* Fills a patch of at most `room` elements, with at least `rows` rows if there are so many. */
static void shape_patch(const step *s, tiling *t, int room, int rows) {
    int64_t most_rows = length_along(s, t->axes[ROWS]);
    int count = room / clamp(rows, 1, smaller(most_rows, room));
    int64_t length = length_along(s, t->axes[RUN]);
    t->patch[RUN] = count >= length ? (int)length : count > 16 ? count & -16 : count;
    t->patch[ROWS] = (int)smaller(room / t->patch[RUN], most_rows);
}

/* Makes a cell of whole patches, with about so many elements along one side. */
static void shape_cell(const step *s, tiling *t, int side, int64_t wanted, int most) {
    t->patch[side] = (int)smaller(t->patch[side], most);
    int64_t length = length_along(s, t->axes[side]);
    int patches = clamp(divide_up(wanted, t->patch[side]), 1, most / t->patch[side]);
    t->cell[side] = length <= smaller(wanted, most)
                        ? (int)length
                        : (int)smaller(patches * t->patch[side], length);
}

static void count_cells(const step *s, tiling *t) {
    for (level along = OUTPUTS; along <= TERMS; along++)
        t->cells[along] = s->walks[along].count;
    for (int side = RUN; side <= ROWS; side++) {
        int64_t length = length_along(s, t->axes[side]),
                *cells = &t->cells[level_of(t->axes[side])];
        *cells = *cells / length * divide_up(length, t->cell[side]);
    }
}

/* Both sides are of one walk, unless that has only one axis; then the other walk has one place. */
static tiling tile_walk(const step *s, level along, int room) {
    int run = (int)along * OF_MAX_RANK;
    tiling t = {.axes = {run, s->walks[along].rank > 1 ? choose_rows(s, run) : FIRST_TERM - run}};
    bool crossed = is_crossed(s, run, t.axes[ROWS]);
    shape_patch(s, &t, (int)smaller(room, larger(cell_elements(s), 8192)),
                crossed ? CROSSED_ROWS : 1);
    shape_cell(s, &t, RUN,
               crossed && t.patch[ROWS] >= 16 ? CROSSED_RUN : cell_elements(s) / t.patch[ROWS],
               MOST_CELL);
    shape_cell(s, &t, ROWS, cell_elements(s) / t.cell[RUN], MOST_CELL);
    count_cells(s, &t);
    return t;
}

/* Whether all the rows read one vector, which is too long to stay in a cache by itself. */
static bool shares_long_vector(const step *s, int run, int rows) {
    EACH_INPUT {
        if (!stride_along(o, rows) && stride_along(o, run) && length_along(s, run) > 1 << 14)
            return true;
    }
    return false;
}

/* Each row is an output's. */
static tiling tile_rows(const step *s, int outputs, int room, int most_rows) {
    tiling t = {.axes = {choose_axis(s, TERMS, -1, 16), outputs}};
    int rows = is_crossed(s, t.axes[RUN], outputs) ? CROSSED_ROWS : 1;
    if (room >= LEAST_CELL && shares_long_vector(s, t.axes[RUN], outputs))
        rows = 8;
    shape_patch(s, &t, room, (int)smaller(rows, most_rows));
    shape_cell(s, &t, RUN, cell_elements(s) / t.patch[ROWS], MOST_CELL);
    shape_cell(s, &t, ROWS, cell_elements(s) / s->walks[TERMS].count, most_rows);
    count_cells(s, &t);
    return t;
}

/* Each column is an output's. A patch reads a few rows side by side, as prefetchers can follow. */
static tiling tile_columns(const step *s, int outputs, int room) {
    tiling t = {.axes = {outputs, choose_axis(s, TERMS, -1, 2)}};
    int64_t columns = length_along(s, outputs);
    int rows =
        columns * COLUMN_ROWS > room && room < COLUMN_ROWS * GROUP ? COLUMN_ROWS / 2 : COLUMN_ROWS;
    /* An extreme pays 8 bytes a column for each patch, however narrow its terms. */
    if (is_crossed(s, outputs, t.axes[ROWS]) ||
        (IS_EXTREME(s->fold.kind) && room > COLUMN_ROWS * GROUP))
        rows = SHORT_ROW;
    /* In the caches narrow groups are as quick, and spare threads the merging. */
    bool narrows = count_elements(s) <= 1 << 22 && s->walks[TERMS].count >= 64;
    int width = narrows ? clamp(columns / 16 & -64, 128, GROUP) : GROUP;
    shape_patch(s, &t, (int)smaller(room, larger(smaller(columns, width) * rows, 1024)), rows);
    t.patch[RUN] = (int)smaller(t.patch[RUN], width);
    /* DRAM gives whole rows half as quickly again as it does pieces of them. */
    if (operand_bytes(s, &s->operands[s->leader]) > FAR_BYTES && s->walks[TERMS].count >= 256 &&
        GROUP % t.patch[RUN] == 0)
        width = (int)divide_up(columns, divide_up(columns, MOST_GROUPS * GROUP) * GROUP) * GROUP;
    shape_cell(s, &t, RUN, width, width);
    shape_cell(s, &t, ROWS, cell_elements(s) / t.cell[RUN], MOST_CELL);
    count_cells(s, &t);
    return t;
}

/* ---- Maps ---- */

static void find_one_kernel(const step *s, schedule *plan) {
    const program *p = &s->programs[OUTPUTS];
    const instruction *i = p->code, *last = i + p->length - 1;
    for (const step_operand *o = s->operands; o < s->operands + s->operand_count; o++)
        if (o->kind != IN_MEMORY || o->stride[OUTPUTS][0] != 1)
            return;
    while (i < last && i->operation == OPERATION_INPUT)
        i++;
    if (s->walks[OUTPUTS].rank > 1 || s->walks[OUTPUTS].count > 1 << 30 ||
        !is_elementwise(i->operation))
        return;
    int arity = operations[i->operation].arity;
    of_type type = p->code[i->in[arity - 1]].type;
    plan->one_kernel = i < last ? find_standardising_kernel(p, i)
                       : i->operation == OPERATION_CONVERT
                           ? kernels.find_conversion(type, i->type)
                           : kernels.find_operation(i->operation, type, false);
    for (int k = 0; k < arity; k++)
        plan->inputs[k] = (int)p->code[i->in[k]].detail;
}

static void tile_map(const step *s, schedule *plan) {
    fit_tiles(s, plan, false);
    bool copies_runs =
        only_copies(s) && (s->walks[OUTPUTS].rank == 1 || !is_crossed(s, 0, choose_rows(s, 0)));
    plan->tiling = tile_walk(s, OUTPUTS, copies_runs ? MOST_CELL : plan->tile);
    find_one_kernel(s, plan);
}

/* ---- Reductions ---- */

/* The operand that a result is, as a fold's kernel would take it; or 0. */
static int factor_for(const step *s, int result, int run) {
    const instruction *code = s->programs[TERMS].code, *i = &code[result];
    if (i->operation == OPERATION_CONVERT && takes_narrow_terms(s, run) &&
        only_widens(code[i->in[0]].type, i->type))
        i = &code[i->in[0]];
    if (i->operation != OPERATION_INPUT)
        return 0;
    bool is_place = HAS_POSITIONS(s->fold.kind) && result == s->programs[TERMS].results[1];
    return is_place || s->operands[i->detail].kind == IN_MEMORY ? (int)i->detail : 0;
}

static void find_factors(const step *s, schedule *plan, int run) {
    const int *results = s->programs[TERMS].results;
    int first = factor_for(s, results[0], run), second = factor_for(s, results[1], run);
    if (!first || !second ||
        (s->fold.products && s->operands[first].type != s->operands[second].type))
        return;
    bool swaps = second == s->leader;
    plan->factors[0] = swaps ? second : first;
    plan->factors[1] = swaps ? first : second;
}

/* The most elements of a patch. Terms that are summed where they lie need no room. */
static int room_for(const step *s, const schedule *plan, int run) {
    const step_operand *a = &s->operands[plan->factors[0]], *b = &s->operands[plan->factors[1]];
    bool shared = !stride_along(b, run) && takes_still_factor(s, run);
    bool in_place = plan->factors[0] && stride_along(a, run) == 1 &&
                    (stride_along(b, run) == 1 || b->kind == BY_POSITION || shared);
    return in_place ? (int)larger(cell_elements(s), COLUMN_ROWS * GROUP) : plan->tile;
}

static void find_fold_kernels(const step *s, schedule *plan, bool across) {
    plan->fold = (IS_EXTREME(s->fold.kind)  ? kernels.find_extreme
                  : is_float(s->fold.terms) ? kernels.find_float_sum
                                            : kernels.find_integer_sum)(&s->fold, across);
    plan->finish = kernels.find_finish(&s->fold);
    partial_store(s->fold, plan->empty, 1, partial_empty());
}

/* Nothing beats a NaN, or the wanted value of a bool; but positions must rise along the walk, and
 * every fault must be found. */
static uint64_t find_unbeatable(const step *s) {
    const program *p = &s->programs[TERMS];
    const instruction *i = &p->code[p->results[0]];
    if (!IS_EXTREME(s->fold.kind) || s->can_fault)
        return 0;
    if (HAS_POSITIONS(s->fold.kind) &&
        (s->walks[TERMS].rank > 1 ||
         s->operands[p->code[p->results[1]].detail].stride[TERMS][0] < 0))
        return 0;
    bool is_bool = i->operation == OPERATION_CONVERT && p->code[i->in[0]].type == OF_BOOL;
    scalar best = {!WANTS_LEAST(s->fold.kind), NAN, NAN};
    return is_bool || is_float(i->type) ? order_key(s->fold, best) : 0;
}

static void tile_reduction(const step *s, schedule *plan) {
    int64_t count = s->walks[TERMS].count;
    int outputs = s->across_outputs && count >= 64 ? 0 : choose_axis(s, OUTPUTS, -1, 16);
    int64_t columns = length_along(s, outputs);
    bool neighbours = s->across_outputs && columns >= NARROW;
    /* Only along rows do integer factors stay narrow. */
    int short_row = s->fold.products && !is_float(s->fold.terms) ? SHORT_ROW / 2 : SHORT_ROW;
    bool across = neighbours || (count < short_row && columns >= 4);
    find_factors(s, plan, across ? outputs : FIRST_TERM);
    fit_tiles(s, plan, neighbours);
    int room = room_for(s, plan, choose_axis(s, TERMS, -1, 16));
    int rows = s->walks[TERMS].rank > 1 ? choose_rows(s, FIRST_TERM) : 0;
    bool in_patches = rows && !s->across_outputs &&
                      (length_along(s, FIRST_TERM) < plan->tile || is_crossed(s, FIRST_TERM, rows));
    if (across)
        plan->tiling = tile_columns(s, outputs, room_for(s, plan, outputs));
    else if (in_patches)
        plan->tiling = tile_walk(s, TERMS, plan->tile);
    else
        plan->tiling = tile_rows(s, outputs, room, GROUP);
    plan->exact = level_of(plan->tiling.axes[RUN]) == level_of(plan->tiling.axes[ROWS])
                      ? plan->tiling
                      : tile_rows(s, outputs, room, s->across_outputs ? EXACT_ROWS : 1);
    find_fold_kernels(s, plan, sums_across(&plan->tiling));
    plan->unbeatable = find_unbeatable(s);
    plan->groups = sums_across(&plan->tiling) ? (int)divide_up(plan->tiling.cell[RUN], GROUP) : 1;
    if (plan->groups > 1)
        plan->scratch_bytes = 2 * plan->groups * (int)sizeof(partials);
    plan->one_run = s->walks[OUTPUTS].count == 1 && s->walks[TERMS].rank == 1 && count <= 1 << 20 &&
                    room > plan->tile && stores_totals(s) && s->fold.kind != FOLD_TOTAL &&
                    !HAS_POSITIONS(s->fold.kind) &&
                    (!s->divisor || s->operands[s->divisor].kind == BY_VALUE);
}

/* ---- Scans and scatters ---- */

/* A cell has all the terms of one output, or of a group of them side by side. */
static void tile_scan(const step *s, schedule *plan) {
    int outputs =
        s->across_outputs && length_along(s, 0) >= 16 ? 0 : choose_axis(s, OUTPUTS, -1, 16);
    int64_t columns = length_along(s, outputs), run = length_along(s, FIRST_TERM);
    find_factors(s, plan, FIRST_TERM);
    fit_tiles(s, plan, false);
    int room = clamp(plan->tile, 1, GROUP);
    tiling *t = &plan->tiling;
    if (columns >= 16 && ((s->across_outputs && !outputs) || run < 2L * SHORT_ROW)) {
        *t = (tiling){.axes = {outputs, FIRST_TERM}};
        shape_patch(s, t, room, s->across_outputs && !outputs ? 2 : CROSSED_ROWS);
    } else if (s->walks[OUTPUTS].count > 1) {
        *t = (tiling){.axes = {FIRST_TERM, s->across_outputs ? 0 : outputs}};
        int64_t side_by_side = s->across_outputs ? length_along(s, 0) : 1;
        shape_patch(s, t, room, (int)divide_up(side_by_side, divide_up(side_by_side, EXACT_ROWS)));
        t->patch[ROWS] = (int)smaller(t->patch[ROWS], EXACT_ROWS);
    } else {
        *t = (tiling){.axes = {FIRST_TERM, outputs}, .patch = {room, 1}};
    }
    for (int side = RUN; side <= ROWS; side++)
        t->cell[side] = (int)larger(t->patch[side], 1);
    count_cells(s, t);
    find_fold_kernels(s, plan, sums_across(&plan->tiling));
    plan->scan = kernels.find_scan(&s->fold);
    if (plan->nanoseconds >= 2L * NANOSECONDS_PER_THREAD)
        plan->scratch_bytes = MOST_SEGMENTS * sizeof(partials);
}

/* A patch is a run of one row. The scratch has a list of the indices for each row. */
static void tile_by_rows(const step *s, schedule *plan) {
    int run = clamp(s->bins.columns, 1, smaller(plan->tile, GROUP));
    plan->tiling = (tiling){.axes = {FIRST_TERM, 0}, .patch = {run, 1}};
    find_fold_kernels(s, plan, true);
    plan->scratch_bytes = 4 * (s->bins.rows + 2 * (s->walks[TERMS].count / s->bins.columns));
}

/* Words to spare let threads have copies of their own. */
static void tile_scatter(const step *s, schedule *plan) {
    fit_tiles(s, plan, false);
    if (s->bins.by_rows) {
        tile_by_rows(s, plan);
        return;
    }
    step only_terms = *s;
    only_terms.walks[OUTPUTS] = (walk){.rank = 1, .count = 1, .length = {1}};
    plan->tiling = tile_walk(&only_terms, TERMS, (int)smaller(plan->tile, GROUP));
    plan->scatter_words = larger(s->bins.words, smaller(s->walks[TERMS].count, SPARE_WORDS));
    int64_t threads = clamp(plan->nanoseconds / NANOSECONDS_PER_THREAD, 1, MOST_THREADS);
    int64_t gaps = threads * (PART_GAP + most_planes(s->fold, s->bins.digit_bits));
    plan->scratch_bytes = 8 * (s->bins.entries + plan->scatter_words + gaps);
}

/* ---- Costs ---- */

/* The caches move about 32 bytes in a nanosecond, and a simple instruction takes a quarter as long
 * as moving its values. */
static int64_t estimate_time(const step *s) {
    double bytes = 0;
    for (int i = 0; i < s->operand_count; i++)
        bytes += (double)operand_bytes(s, &s->operands[i]);
    for (level along = OUTPUTS; along <= TERMS; along++) {
        if (along == OUTPUTS && keeps_order(s))
            continue;
        const program *p = &s->programs[along];
        double count = (double)(along == TERMS ? count_elements(s) : s->walks[OUTPUTS].count);
        for (const instruction *i = p->code; i < p->code + p->length; i++)
            bytes += count * size_of(i->type) *
                     (i->operation == OPERATION_TOTAL ? 4 : instruction_cost(i) / 4.0);
    }
    if (s->kind != STEP_MAP)
        bytes += (double)count_elements(s) * (keeps_order(s) ? 32 : s->fold.words / 2.0);
    if (s->kind == STEP_SCATTER) /* it need not touch most bins */
        bytes += (s->bins.by_rows ? 0 : 128) * (double)s->bins.slots -
                 (double)operand_bytes(s, s->operands);
    return (int64_t)fmin(bytes / 32, 1e18);
}

bool should_share_terms(const step *s, const schedule *cuts, int threads) {
    const int64_t *cells = cuts->tiling.cells;
    double busiest[2]; /* the part of the work that one thread gets */
    for (level along = OUTPUTS; along <= TERMS; along++)
        busiest[along] = (double)divide_up(cells[along], threads) / (double)cells[along];
    int64_t width = s->walks[OUTPUTS].count / cells[OUTPUTS];
    int64_t merging =
        1000 + larger(threads, cuts->groups) * (width > 1 ? 400 + 3 * smaller(width, GROUP) : 30);
    return (busiest[OUTPUTS] - busiest[TERMS]) * (double)cuts->nanoseconds >
           (double)merging * (double)cells[OUTPUTS];
}

schedule choose_schedule(const step *s) {
    schedule plan = {.nanoseconds = estimate_time(s)};
    static void (*const tilers[])(const step *, schedule *) = {[STEP_MAP] = tile_map,
                                                               [STEP_REDUCE] = tile_reduction,
                                                               [STEP_SCAN] = tile_scan,
                                                               [STEP_SCATTER] = tile_scatter};
    tilers[s->kind](s, &plan);
    if (plan.desk_bytes > STACK_DESK_BYTES) {
        plan.desk_offset = plan.scratch_bytes;
        plan.scratch_bytes += plan.desk_bytes;
    }
    int64_t bytes = operand_bytes(s, &s->operands[s->leader]);
    plan.prefetches =
        bytes > CACHED_BYTES && is_crossed(s, plan.tiling.axes[RUN], plan.tiling.axes[ROWS]);
    plan.is_far = bytes > FAR_BYTES && plan.factors[0];
    return plan;
}
