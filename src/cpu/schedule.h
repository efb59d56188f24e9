/* How a step is cut up for a CPU. All the tuning is here; no schedule changes a result. */
#ifndef CPU_SCHEDULE_H
#define CPU_SCHEDULE_H

#include "cpu/kernels.h"

/* The axes of both walks are numbered together, the outputs' first. */
enum { FIRST_TERM = OF_MAX_RANK, AXES = 2 * OF_MAX_RANK };
enum { RUN, ROWS }; /* the two sides of a cell or patch */

/* Threads share cells, which span two axes. A cell is worked in patches that stay in the
 * first-level cache. Vectors lie along the runs. */
typedef struct {
    int axes[2];
    int cell[2], patch[2];
    int64_t cells[2]; /* that cover each walk */
} tiling;

enum {
    WIDE_RUN = 32, /* shorter ones are copied together, so that kernels take many at once */
    KEPT_TILES = 4,
    OTHER_TILES = KEPT_TILES + 2, /* with those in which operands are widened */
    STACK_DESK_BYTES = 66 << 10,
    EXACT_ROWS = 8,    /* outputs that the exact tier takes side by side */
    PART_GAP = 16,     /* words between those that different threads of a scatter add to */
    MOST_SEGMENTS = 64 /* into which threads cut a scan's terms */
};

/* An instruction's values in a patch. */
typedef struct {
    char *data;
    int64_t step, pitch; /* as in a grid */
    of_type type;        /* the instruction's, or an integer type that is narrower */
    bool is_laid_out; /* else `data` is the first value itself, and the strides count from that */
} held;

typedef struct schedule {
    tiling tiling, exact;
    int slots, tile_bytes; /* a thread has room for this many values, and OTHER_TILES more */
    int tile;              /* elements that fit one of those, in any of the programs' types */
    int desk_bytes;        /* of all that */
    int64_t desk_offset; /* of the caller's desk in the scratch, if that is over STACK_DESK_BYTES */
    int groups;          /* of outputs in a cell */
    int64_t
        scratch_bytes;   /* for what the caller's stack is too small for; helpers have large ones */
    int64_t nanoseconds; /* on one thread, roughly */
    bool prefetches;     /* each patch, since the processor cannot guess at its pieces */
    bool is_far;         /* the first factor comes from DRAM */
    /* If the terms are operands as they are: which. A factor that stands still comes second. */
    int factors[2];
    bool one_run;        /* those make one short run, for one output that is only stored */
    uint64_t unbeatable; /* if not 0, a key after which an extreme's terms need not be read */
    fold_kernel *fold;
    finish_kernel *finish;
    scan_kernel *scan;
    int64_t scatter_words;
    uint64_t empty[3]; /* a partial sum's words */
    /* If a map is one call of a kernel on operands as they lie: that, and which. */
    element_kernel *one_kernel;
    int inputs[MAX_ARITY];
} schedule;

schedule choose_schedule(const step *s);
/* Whether so many threads are quicker sharing each output's terms than sharing the outputs. */
bool should_share_terms(const step *s, const schedule *cuts, int threads);

INLINE level level_of(int axis) {
    return axis < OF_MAX_RANK ? OUTPUTS : TERMS;
}

INLINE int64_t length_along(const step *s, int axis) {
    return s->walks[level_of(axis)].length[axis % OF_MAX_RANK];
}

INLINE int64_t stride_along(const step_operand *o, int axis) {
    return o->stride[level_of(axis)][axis % OF_MAX_RANK];
}

/* Whether a reduction's vectors lie across its outputs. */
INLINE bool sums_across(const tiling *t) {
    return level_of(t->axes[RUN]) == OUTPUTS;
}

/* Whether the sum's kernel takes a second factor that has one value for a whole run. */
INLINE bool takes_still_factor(const step *s, int run) {
    return level_of(run) == OUTPUTS && SUMS_FLOATS(s->fold);
}

/* Whether the fold's kernel takes integers in any type, as long as both factors have the same. */
INLINE bool takes_narrow_terms(const step *s, int run) {
    return s->kind == STEP_REDUCE &&
           (IS_EXTREME(s->fold.kind) ||
            (level_of(run) == TERMS && !SUMS_FLOATS(s->fold) && s->fold.words < 3));
}

INLINE bool is_narrow(of_type type) {
    return !is_float(type) && size_of(type) < 8;
}

/* Whether a conversion is between integers, and leaves every value as it is. */
INLINE bool only_widens(of_type from, of_type to) {
    return from == to ||
           (is_narrow(from) && !is_float(to) && magnitude_bits(from) <= magnitude_bits(to) &&
            (is_unsigned(from) || !is_unsigned(to)));
}

/* One for both an instruction and the standardising of NaNs that ends its program; or null. */
INLINE element_kernel *find_standardising_kernel(const program *p, const instruction *i) {
    bool suits = i == p->code + p->length - 2 && i[1].operation == OPERATION_STANDARDISE_NAN &&
                 is_elementwise(i->operation) && i->operation != OPERATION_CONVERT;
    return suits ? kernels.find_operation(i->operation, i->type, true) : nullptr;
}

/* Whether a map only moves elements, and so needs no tiles. */
INLINE bool only_copies(const step *s) {
    const program *p = &s->programs[OUTPUTS];
    return p->length == 1 && p->code->operation == OPERATION_INPUT &&
           s->operands[1].kind == IN_MEMORY;
}

/* Whether the outputs' program does nothing to a total that finishing it has not done. */
INLINE bool stores_totals(const step *s) {
    const program *p = &s->programs[OUTPUTS];
    return p->length == 1 || (p->length == 2 && p->code[1].operation == OPERATION_STANDARDISE_NAN);
}

#endif
