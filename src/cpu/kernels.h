/* Loops over one tile. Each compiles src/math's arithmetic once for every type or form. */
#ifndef CPU_KERNELS_H
#define CPU_KERNELS_H

#include "core/step.h"

enum { TILE = 512 };

/* Partial sums side by side, word by word. */
typedef struct {
    uint64_t words[3][TILE];
} partial_tile;

typedef struct {
    /* Computes an elementwise instruction whose first operand has the type `from`. Returns its
     * faults. */
    unsigned (*apply_instruction)(const instruction *i, of_type from, void *out,
                                  const void *const *in, int count);
    void (*fill_tile)(int size, void *out, uint64_t first, int64_t increase, int count);
    void (*copy_strided)(int size, void *to, int64_t to_stride, const void *from,
                         int64_t from_stride, int count);
    /* Adds term i to partial sum i if count <= width; else each term to any of that many. */
    void (*add_terms)(fold_form form, partial_tile *sums, int width, const void *a, const void *b,
                      int count);
    /* Adds all the terms to one exact sum, and returns their flags. */
    unsigned (*add_terms_exactly)(fold_form form, int64_t *sum, const void *a, const void *b,
                                  int count);
} kernel_set;

/* kernels.c is built once for each instruction set. */
extern const kernel_set portable_kernels, avx2_kernels;
/* The one in use, once cpu_start has succeeded. */
extern kernel_set kernels;

#endif
