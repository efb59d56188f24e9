/* Loops over a patch: `rows` runs of `count` neighbouring values. The files of kernels/ are built
 * once for each instruction set, and all give the same results. */
#ifndef CPU_KERNELS_H
#define CPU_KERNELS_H

#include "core/step.h"
#include "math/bins.h"

enum {
    LINE_BYTES = 64,
    GROUP = 1024,           /* the most outputs that are summed side by side */
    SUMS_PITCH = GROUP + 24 /* with room for vectors that reach past the last */
};

/* Element i of row r is at i * step + r * pitch, counted in elements. */
typedef struct {
    char *data;
    int64_t step, pitch;
} grid;

/* a's step is 1. So is b's, but a sum across rows of float products also takes 0. Positions have no
 * memory: b's `data` is the first, and its step and pitch may be anything. */
typedef struct {
    grid a, b;
    of_type type; /* of a: the form's, or an integer type that is narrower */
    int count, rows;
    bool is_far;  /* a comes from DRAM */
    bool goes_on; /* the next patch continues these rows, rather than lying below them */
} terms;

/* The head of a float sum is infinite or NaN only if the terms make the result so. A sum that comes
 * near to overflowing gets a tail of NaN instead, so the heads of all threads can be added. */
#define HEAD_LIMIT 0x1p1010

/* Partial sums side by side, word by word. */
typedef struct {
    alignas(LINE_BYTES) uint64_t words[3 * SUMS_PITCH];
} partials;

/* An exact sum of floats. Terms wait in bins, by exponent, until `settle` moves them to the limbs.
 * Neighbours take turns at the tables, so that none has to wait for the one before. */
enum { BIN_TABLES = 4, BINS = 65 };
typedef struct {
    alignas(LINE_BYTES) int64_t bins[BINS][BIN_TABLES][2];
    int64_t limbs[EXACT_MOST_LIMBS];
    fold_form form; /* of the limbs */
    bool binned;
    int waiting;
    unsigned flags;
} exact_sum;

/* Fewer terms than this do not pay for emptying the bins. */
enum { LEAST_BINNED = 200 };

/* Bins take float32s, and their products, as doubles. */
INLINE fold_form form_of_limbs(fold_form form, bool binned) {
    if (binned && form.terms == OF_FLOAT32) {
        form.terms = OF_FLOAT64;
        form.products = false;
    }
    return form;
}

INLINE void start_exact_sum(exact_sum *sum, fold_form form, bool binned) {
    sum->form = form_of_limbs(form, binned);
    sum->binned = binned;
    sum->waiting = sum->flags = 0;
    memset(sum->bins, 0, binned ? sizeof sum->bins : 0);
    memset(sum->limbs, 0, exact_limbs(sum->form) * sizeof *sum->limbs);
}

/* Kernels that give an `unsigned` give their faults. An output may be an input, but may not overlap
 * one otherwise. */
typedef unsigned element_kernel(void *out, const void *a, const void *b, const void *c, int count);
/* Along rows: row r goes to sum r. Across them: element i of each row goes to sum i. */
typedef void fold_kernel(const fold_form *form, const terms *t, uint64_t *sums);
/* Stores unsure_bits for the sums that it cannot decide, and then gives FAULT_UNSURE too. A mean
 * has `divisors`. */
typedef unsigned finish_kernel(const fold_form *form, const uint64_t *sums, const int64_t *divisors,
                               void *totals, int count);

INLINE bool is_unsure(of_type type, const void *totals, int64_t i) {
    return load_bits(size_of(type), totals, i) == unsure_bits(type);
}

/* Adds up to GROUP terms to one partial sum, and stores each prefix; unsure_bits for those that it
 * cannot decide, and then it gives FAULT_UNSURE. */
typedef unsigned scan_kernel(const fold_form *form, const void *values, int count, uint64_t *sum,
                             void *prefixes);

/* A run of a scatter's terms, and their slots. */
typedef struct {
    const void *values;
    const int64_t *slots;
    int count;
} slotted;

/* The words of `count` slots. Those of the front planes, which take nearly all the additions,
 * lie together at the start. */
typedef struct {
    int64_t *words;
    int64_t count;
} slot_words;

INLINE int front_planes(const window *w) {
    return w->planes < 2 ? 1 : w->digits < 4 ? 2 : 4;
}

INLINE int64_t *word_of(slot_words all, const window *w, int64_t slot, int plane) {
    int first = front_planes(w);
    return all.words + (plane < first
                            ? slot * first + plane
                            : all.count * first + slot * (w->planes - first) + plane - first);
}

/* On a CPU, the counts of infinities and NaNs do not stand in the way. */
INLINE bool is_quick_here(of_type type, window w) {
    w.planes = is_float(type) && w.planes == w.digits + MINUS_ZEROS ? w.digits : w.planes;
    return is_quick(type, &w) && w.top >= -1022 && unit_of(&w, front_planes(&w) - 1) >= -1070;
}

/* Whether slots are sums of doubles, with no zeros to count. */
INLINE bool suits_doubles(const window *w) {
    return w->planes <= w->digits + MINUS_ZEROS && units_suit_doubles(w);
}

enum { SLOTS_SIDE_BY_SIDE = 256 };

typedef struct {
    /* `type` is the last operand's. With `standard`, no NaN but the standard one comes out;
     * there may be no such kernel. */
    element_kernel *(*find_operation)(operation what, of_type type, bool standard);
    /* For integers of under 64 bits, or null. Its faults only say that those are too few. */
    element_kernel *(*find_narrow)(operation what, of_type type);
    element_kernel *(*find_conversion)(of_type from, of_type to);
    void (*fill)(int size, void *out, uint64_t first, int64_t increase, int count);
    void (*copy)(int size, const grid *to, const grid *from, int count, int rows);
    fold_kernel *(*find_float_sum)(const fold_form *form, bool across);
    fold_kernel *(*find_integer_sum)(const fold_form *form, bool across);
    fold_kernel *(*find_extreme)(const fold_form *form, bool across);
    void (*merge)(const fold_form *form, uint64_t *sums, const uint64_t *others, int count);
    finish_kernel *(*find_finish)(const fold_form *form);
    void (*add_exactly)(const fold_form *form, exact_sum *sum, const void *a, const void *b,
                        int count);
    void (*settle)(exact_sum *sum);

    scan_kernel *(*find_scan)(const fold_form *form);
    void (*survey_values)(of_type type, survey *found, const void *values, int count);
    /* Whether all are from 0 up to the limit. */
    bool (*are_below)(const int64_t *rows, int count, int64_t limit);
    /* Says whether the window held all the values. Only a quick one can tell, or fail to. */
    bool (*add_to_slots)(of_type type, const window *w, slotted run, slot_words all);
    /* Writes some slots' words as up to two rows of SLOTS_SIDE_BY_SIDE doubles, whose sums they
     * are, and says how many. The window must suit doubles. */
    int (*write_plane)(const window *w, slot_words all, int plane, int64_t first, int count,
                       double *rows);
} kernel_set;

extern const kernel_set portable_kernels, avx2_kernels, avx512_kernels;
/* The one in use, once cpu_start has succeeded. */
extern kernel_set kernels;

#endif
