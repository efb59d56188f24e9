/* Makes views, and views of views. */
#include "core/array.h"

#include <stdckdint.h>

of_shape of_shape_(size_t rank, const int64_t *lengths) {
    of_shape shape = {.rank = (int)rank};
    memcpy(shape.lengths, lengths, smaller(shape.rank, OF_MAX_RANK) * sizeof *lengths);
    return shape;
}

of_array of_view_(uintptr_t address, size_t room, unsigned flags, of_type type, of_shape shape,
                  const int64_t *strides) {
    of_array x = {.data = (void *)address, .type = type, .flags = flags, .rank = shape.rank};
    if (x.rank < 0 || x.rank > OF_MAX_RANK)
        return broken_view(FLAW_RANK, x.rank, 0);
    uint64_t dense = 1; /* if this wraps, so does the count, and the view is refused for that */
    for (int axis = x.rank - 1; axis >= 0; axis--) {
        x.shape[axis] = shape.lengths[axis];
        x.strides[axis] = strides ? strides[axis] : (int64_t)dense;
        dense *= (uint64_t)shape.lengths[axis];
    }
    extent size;
    if (room != SIZE_MAX && measure(&x, &size, &x) && size.count && size.end - address > room)
        return broken_view(FLAW_ROOM, (int64_t)(size.end - address), (int64_t)room);
    return x;
}

of_array of_dense_(uintptr_t address, size_t room, unsigned flags, of_type type, int rank,
                   int64_t rows, int64_t columns) {
    return of_view_(address, room, flags, type, (of_shape){rank, {rows, columns}}, nullptr);
}

of_array of_value_(of_type type, const volatile void *number) {
    return (of_array){.type = type,
                      .flags = OF_LITERAL_ | OF_READ_ONLY,
                      .private_ = load_bits(size_of(type), (const void *)number, 0)};
}

/* Starts a view of *x, which becomes broken if it is unsound. */
static bool derive(of_array *x, extent *size) {
    x->flags &= ~OF_OWNER_;
    return measure(x, size, x);
}

static bool find_axis(of_array *x, int *axis, int axes) {
    if (*axis < -axes || *axis >= axes) {
        *x = broken_view(FLAW_AXIS, *axis, axes);
        return false;
    }
    *axis += *axis < 0 ? axes : 0;
    return true;
}

static void advance(of_array *x, int axis, int64_t index) {
    if (x->data)
        x->data = (char *)x->data + index * x->strides[axis] * size_of(x->type);
}

static int64_t slice_end(int64_t given, int64_t length, int64_t step, bool is_start) {
    int64_t lowest = step < 0 ? -1 : 0, highest = length + lowest;
    if (given == OF_NONE)
        return (step > 0) == is_start ? lowest : highest;
    return larger(lowest, smaller(given < 0 ? given + length : given, highest));
}

of_array of_slice(of_array x, int axis, int64_t start, int64_t stop, int64_t step) {
    extent size;
    if (!derive(&x, &size) || !find_axis(&x, &axis, x.rank))
        return x;
    if (!step)
        return broken_view(FLAW_STEP, 0, 0);
    step = step == OF_NONE ? 1 : step;
    start = slice_end(start, x.shape[axis], step, true);
    stop = slice_end(stop, x.shape[axis], step, false);
    x.shape[axis] = step > 0 ? divide_up(larger(stop - start, 0), step)
                             : divide_up(larger(start - stop, 0), -step);
    if (x.shape[axis])
        advance(&x, axis, start);
    if (x.shape[axis] > 1)
        x.strides[axis] *= step;
    return x;
}

of_array of_index(of_array x, int axis, int64_t index) {
    extent size;
    if (!derive(&x, &size) || !find_axis(&x, &axis, x.rank))
        return x;
    if (index < -x.shape[axis] || index >= x.shape[axis])
        return broken_view(FLAW_INDEX, index, x.shape[axis]);
    advance(&x, axis, index < 0 ? index + x.shape[axis] : index);
    for (x.rank--; axis < x.rank; axis++) {
        x.shape[axis] = x.shape[axis + 1];
        x.strides[axis] = x.strides[axis + 1];
    }
    return x;
}

of_array of_expand(of_array x, int axis) {
    extent size;
    if (!derive(&x, &size) || !find_axis(&x, &axis, x.rank + 1))
        return x;
    if (x.rank == OF_MAX_RANK)
        return broken_view(FLAW_RANK, x.rank + 1, 0);
    for (int moved = x.rank++; moved > axis; moved--) {
        x.shape[moved] = x.shape[moved - 1];
        x.strides[moved] = x.strides[moved - 1];
    }
    x.shape[axis] = 1;
    x.strides[axis] = 0;
    return x;
}

of_array of_transpose(of_array x) {
    extent size;
    if (!derive(&x, &size))
        return x;
    of_array result = x;
    for (int axis = 0; axis < x.rank; axis++) {
        result.shape[axis] = x.shape[x.rank - 1 - axis];
        result.strides[axis] = x.strides[x.rank - 1 - axis];
    }
    return result;
}

/* Works out a length of -1, and says whether the shape then holds count elements. */
static bool complete_shape(of_shape *shape, int64_t count) {
    int64_t known = 1, *unknown = nullptr;
    for (int64_t *length = shape->lengths; length < shape->lengths + shape->rank; length++) {
        if (*length == -1 && !unknown)
            unknown = length;
        else if (*length < 0 || ckd_mul(&known, known, *length))
            return false;
    }
    if (!unknown)
        return known == count;
    *unknown = known ? count / known : 0;
    return known && count % known == 0;
}

of_array of_reshape(of_array x, of_shape shape) {
    extent size;
    if (!derive(&x, &size))
        return x;
    if (shape.rank < 0 || shape.rank > OF_MAX_RANK)
        return broken_view(FLAW_RANK, shape.rank, 0);
    if (!complete_shape(&shape, size.count))
        return broken_view(FLAW_RESHAPE_COUNT, size.count, 0);
    of_array result = of_view_((uintptr_t)x.data, SIZE_MAX, x.flags, x.type, shape, nullptr);
    result.private_ = x.private_;

    /* From the last axis on, cut each new axis off a run of evenly spaced elements, which grows
     * by old axes for as long as they continue it. */
    int64_t run = 1, stride = 1;
    for (int axis = shape.rank - 1, old = x.rank - 1; axis >= 0 && size.count; axis--) {
        for (; run % shape.lengths[axis]; run *= x.shape[old--]) {
            if (run == 1)
                stride = x.shape[old] > 1 ? x.strides[old] : 1;
            else if (x.shape[old] > 1 && x.strides[old] != stride * run)
                return broken_view(FLAW_RESHAPE_COPY, 0, 0);
        }
        result.strides[axis] = stride;
        stride *= shape.lengths[axis];
        run /= shape.lengths[axis];
    }
    return result;
}
