#include "plan/bins.h"

#include "core/array.h"
#include "math/bins.h"

/* With the spare ones, a copy of the bins and the buffers of streaming, this is 32 bytes a bin plus
 * 256 MiB. */
enum { WORDS_FOR_EACH_BIN = 3 };

void plan_bins(step *s, const of_array *bins) {
    for (int axis = bins->rank - 1; axis >= 0; axis--)
        if (bins->shape[axis] != 1)
            extend_walk(s, OUTPUTS, bins->shape[axis],
                        (int64_t[MAX_OPERANDS]){bins->strides[axis]});
    bins_layout *b = &s->bins;
    int64_t count = s->walks[OUTPUTS].count;
    b->rows = bins->shape[0];
    b->columns = count / b->rows;
    int64_t indices = s->walks[TERMS].count / b->columns;
    b->entries = 4 * indices <= b->rows ? 2 * indices : 0;
    b->slots = (b->entries ? b->entries : b->rows) * b->columns;
    b->digit_bits = (int)smaller(leading_zeros(indices) - 2, MOST_DIGIT_BITS);

    int128 enough = (int128)b->slots * most_planes(s->fold, b->digit_bits);
    int64_t room = WORDS_FOR_EACH_BIN * count + SPARE_WORDS - b->entries;
    /* Integer bins take one round, since all are checked before any is written. */
    room = is_float(s->fold.result) ? room : MOST_BYTES;
    b->words = enough < room ? (int64_t)enough : room;

    bool rows_are_runs = s->walks[OUTPUTS].length[0] % b->columns == 0 &&
                         s->walks[TERMS].length[0] % b->columns == 0;
    bool terms_hold_bins =
        is_float(s->fold.terms) && size_of(s->fold.result) <= size_of(s->fold.terms);
    bool has_few_each = indices <= smaller(16, b->columns * 3 / 4) * b->rows;
    bool is_wide = b->columns * size_of(s->fold.terms) >= 512 && count >= 1 << 16;
    bool repays_its_lists = (has_few_each || is_wide) && b->rows <= 16 * s->walks[TERMS].count &&
                            larger(indices, b->rows) <= INT32_MAX;
    b->by_rows = rows_are_runs && terms_hold_bins && b->columns >= 16 && repays_its_lists;
}
