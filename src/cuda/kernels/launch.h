/* What the host and the kernels both read: the head of every kernel's argument, and its scratch. */
#ifndef CUDA_KERNELS_LAUNCH_H
#define CUDA_KERNELS_LAUNCH_H

#include "math/bins_layout.h"

/* What kernels have to tell the host. */
typedef struct {
    unsigned faults;
    unsigned exact_tier;
    uint64_t position; /* for FAULT_INDEX */
} mail;

/* Where the blocks that share one tile of outputs meet. Zeroed once; kernels leave it reusable. */
typedef struct {
    uint64_t arrivals; /* the upper half is the round: how many launches have met here before */
    unsigned unsure_count, pieces_taken, pieces_done;
    unsigned padding[27]; /* keeps the polling of the verdict away from the arrivals */
    unsigned verdict;     /* twice the rounds that have ended, plus 1 if the last was unsure */
    unsigned more_padding[31];
} meeting;

/* One axis of a walk is this and then a stride for each operand. For n below 2^63,
 * n / length is the upper half of n * multiplier, shifted right. A NARROW kernel's positions and
 * offsets are below 2^31, and it does this in 32 bits. */
typedef struct {
    int64_t length;
    uint64_t multiplier;
    int64_t shift;
} divisor;

/* The start of a scan's scratch, which is zeroed. Then come the tiles' notices, or the limbs. */
typedef struct {
    unsigned tiles_taken, unsure;
    unsigned padding[30];
} scan_board;

/* Of one chain in one tile: its own sum, and later that from the row's start. */
typedef struct {
    uint64_t words[4];
} notice;

/* The start of the scratch of a scatter by rows; see rows_layout. */
typedef struct {
    uint64_t not_position; /* the complement of that of an index outside the bins */
    unsigned placed, light_groups, heavy_groups, padding;
} rows_board;

/* The indices that name one row. */
typedef struct {
    unsigned row, start, count;
    unsigned part; /* a heavy group is listed once for each of its parts */
} row_group;

enum { MOST_LIGHT = 256, PART_INDICES = 4096 };

/* A part's sums for 32 columns. */
typedef struct {
    uint64_t words[3][32];
} part_sums;

/* Where things lie after the board, in bytes. All before `sums` is zeroed. */
typedef struct {
    int64_t indices, pieces; /* of 32 columns */
    int64_t counts, arrivals, sums, groups, ranks, order, end;
} rows_layout;

INLINE rows_layout lay_out_rows(const bins_layout *b, int64_t indices) {
    rows_layout l;
    l.indices = indices;
    l.pieces = (b->columns + 31) / 32;
    int64_t parts = indices / MOST_LIGHT * l.pieces;
    l.counts = sizeof(rows_board);
    l.arrivals = l.counts + 4 * b->rows;
    l.sums = (l.arrivals + 4 * parts + 15) & -16;
    l.groups = l.sums + parts * (int64_t)sizeof(part_sums);
    l.ranks = l.groups + indices * (int64_t)sizeof(row_group);
    l.order = l.ranks + 4 * indices;
    l.end = l.order + 4 * indices;
    return l;
}

enum { ROWS_BEGIN, ROWS_COUNT, ROWS_GROUP, ROWS_PLACE, ROWS_SUM };
enum { RESCAN_SUM, RESCAN_ADD_UP, RESCAN_WRITE };
enum { SCATTER_BEGIN, SCATTER_SURVEY, SCATTER_CLEAR, SCATTER_ADD, SCATTER_CHECK, SCATTER_FINISH };

typedef struct {
    mail *outcome;     /* on the host */
    mail *posted;      /* on the device: what the host has been told already */
    const mail *guard; /* a map runs only if this is null or has no faults */
    meeting *meetings;
    uint64_t *partials, *limbs;
    unsigned *unsure;
    uint64_t *carried; /* between chunks: each word of all the partials, then each output's limbs */
    int64_t output_count, term_count;
    int64_t head, packs; /* along the packed walk: loose positions first, then whole packs */
    int64_t tiles;
    int64_t edges[2]; /* the lengths of the two axes of a walk that goes in bands */
    bool dry;         /* a map stores nothing */
    bool resumes, pauses;
    unsigned splits;
    unsigned last_wave; /* blocks from here on wait to hear if their tile needs the exact tier */

    /* For the steps that take several launches. */
    char *scratch;
    int phase, last_phase; /* a lone block may run several, and needs no more launches */
    divisor period;        /* the terms of a scan's row, or the columns of a scatter's */
    bins_layout bins;
    int round;
    int direct_words, cached_words; /* of the bins, in shared memory */
    int64_t part_slots; /* how many slots' words stay in the second-level cache, if that matters */
    int64_t first_term; /* of a chunk */
} launch_head;

/* What is known at compile time of an operand's stride along a walk's first axis. */
typedef enum { STRIDE_ZERO, STRIDE_ONE, STRIDE_ANY } stride_kind;

/* How a kernel gets at an operand. With PACKS, a pack of its elements is one aligned access. */
typedef enum { ACCESS_VALUE, ACCESS_POSITION, ACCESS_SINGLY, ACCESS_PACKS } access_kind;

#endif
