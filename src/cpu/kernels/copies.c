/* Fills, and copies between any two layouts of a patch. */
#include <stdlib.h>

#include "cpu/kernels/set.h"
#include "cpu/kernels/vector.h"

INLINE void fill_sized(int size, void *out, uint64_t value, int64_t increase, int count) {
    for (int i = 0; i < count; i++, value += increase)
        store_bits(size, out, i, value);
}

void OURS(fill)(int size, void *out, uint64_t first, int64_t increase, int count) {
    if (increase)
        fill_sized(8, out, first, increase, count);
    else
        FOR_SIZE(size, fill_sized, out, first, 0, count)
}

/* Reads a piece from each of a vector's worth of lines, and writes up to a piece's worth of rows.
 * Interleaving the first half of the vectors with the second, over and over, transposes them. */
INLINE void transpose_block(int size, char *to, int64_t pitch, const char *from, int64_t apart,
                            int rows) {
    const int side = PIECE_BYTES / size;
    words in[PIECE_BYTES], out[PIECE_BYTES];
    for (int k = 0; k < side; k++)
        in[k] = load_pieces(from + k * apart, side * apart);
    for (int round = 1; round < side; round *= 2) {
        for (int k = 0; k < side; k++)
            out[k] = interleave(size, in[k / 2], in[(k + side) / 2], k % 2);
        for (int k = 0; k < side; k++)
            in[k] = out[k];
    }
    for (int k = 0; k < side; k++)
        if (k < rows)
            memcpy(to + k * pitch, &in[k], VECTOR_BYTES);
}

/* The last blocks overlap those before them. Lines shorter than a piece are read past their end. */
INLINE void transpose(int size, grid to, grid from, int count, int rows) {
    const int side = PIECE_BYTES / size, width = VECTOR_BYTES / size;
    int64_t apart = from.step * size, pitch = to.pitch * size;
    for (int next = 0; next < count; next += width) {
        int64_t i = smaller(next, count - width);
        const char *lines = from.data + i * apart;
        for (int64_t at = 0; from.step == rows && at < width * apart; at += LINE_BYTES)
            __builtin_prefetch(lines + count * apart + at, 0, 2); /* the next patch */
        if (rows < side)
            transpose_block(size, to.data + i * size, pitch, lines, apart, rows);
        for (int below = 0; below < rows && rows >= side; below += side) {
            int64_t row = smaller(below, rows - side);
            transpose_block(size, to.data + i * size + row * pitch, pitch, lines + row * size,
                            apart, side);
        }
    }
}

INLINE void copy_run(int size, char *restrict to, const char *from, int64_t from_step, int count) {
    enum { PART_BYTES = 512, AHEAD_BYTES = 2048 };
    const int block = PART_BYTES / size / (int)llabs(from_step), way = from_step < 0 ? -1 : 1;
    for (int done = 0; done < count;
         done += block, to += block * size, from += block * from_step * size) {
        for (int byte = AHEAD_BYTES; byte < AHEAD_BYTES + PART_BYTES; byte += LINE_BYTES)
            __builtin_prefetch(from + way * byte);
        for (int i = 0, length = (int)smaller(block, count - done); i < length; i++)
            store_bits(size, to, i, load_bits(size, from, i * from_step));
    }
}

/* Four at a time, so that each turn has one prefetch, and little else beside its moves. */
INLINE void copy_apart(int size, char *to, int64_t to_step, const char *from, int64_t from_step,
                       int count) {
    enum { TURN = 4, AHEAD = 256 };
    int64_t to_pace = to_step * size, from_pace = from_step * size;
    for (; count >= TURN; count -= TURN, to += TURN * to_pace, from += TURN * from_pace) {
        __builtin_prefetch(from + AHEAD * from_pace);
        for (int i = 0; i < TURN; i++)
            store_bits(size, to + i * to_pace, 0, load_bits(size, from + i * from_pace, 0));
    }
    for (int i = 0; i < count; i++)
        store_bits(size, to + i * to_pace, 0, load_bits(size, from + i * from_pace, 0));
}

INLINE void copy_rows(int size, grid to, grid from, int count, int rows) {
    bool in_vectors = to.step == 1 && count >= 8;
    for (; rows; rows--, to.data += to.pitch * size, from.data += from.pitch * size) {
        if (in_vectors && from.step == 1)
            memmove(to.data, from.data, (size_t)count * size);
        else if (in_vectors && from.step == 0)
            fill_sized(size, to.data, load_bits(size, from.data, 0), 0, count);
        else if (in_vectors && from.step == -1)
            copy_run(size, to.data, from.data, -1, count);
        else if (in_vectors && from.step == 2)
            copy_run(size, to.data, from.data, 2, count);
        else
            copy_apart(size, to.data, to.step, from.data, from.step, count);
    }
}

INLINE grid turned(grid g) {
    return (grid){g.data, g.pitch, g.step};
}

INLINE void copy_sized(int size, grid to, grid from, int count, int rows) {
    const int side = PIECE_BYTES / size;
    /* What is read past a line must lie before the patch's last element, and not in a page
     * that has none. */
    int whole = rows >= side ? count : from.step > 0 && from.step * size < 4096 ? count - side : 0;
    if (to.step == 1 && from.pitch == 1 && rows > 1 && llabs(from.step) > 1 &&
        whole >= VECTOR_BYTES / size) {
        transpose(size, to, from, whole, rows);
        to.data += whole * size;
        from.data += whole * from.step * size;
        count -= whole;
    }
    bool turns = count < 8 && rows > count;
    copy_rows(size, turns ? turned(to) : to, turns ? turned(from) : from, turns ? rows : count,
              turns ? count : rows);
}

void OURS(copy)(int size, const grid *to, const grid *from, int count, int rows) {
    bool turns = to->step != 1 && to->pitch == 1 && rows > 1;
    FOR_SIZE(size, copy_sized, turns ? turned(*to) : *to, turns ? turned(*from) : *from,
             turns ? rows : count, turns ? count : rows)
}
