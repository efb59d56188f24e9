#include "core/array.h"

#include <stdckdint.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/error.h"

of_array broken_view(flaw what, int64_t first, int64_t second) {
    return (of_array){.flags = OF_BROKEN_, .shape = {first, second}, .private_ = what};
}

static bool refuse(of_array *broken, flaw what, int64_t number) {
    *broken = broken_view(what, number, 0);
    return false;
}

bool measure(const of_array *x, extent *size, of_array *broken) {
    if (x->flags & OF_BROKEN_) {
        *broken = *x;
        return false;
    }
    if (!is_type(x->type))
        return refuse(broken, FLAW_TYPE, x->type);
    if (x->rank < 0 || x->rank > OF_MAX_RANK)
        return refuse(broken, FLAW_RANK, x->rank);

    int64_t count = 1, below = 0, above = size_of(x->type);
    bool empty = false;
    for (int axis = 0; axis < x->rank; axis++) {
        int64_t length = x->shape[axis], span;
        if (length < 0)
            return refuse(broken, FLAW_LENGTH, length);
        empty |= !length;
        if (length <= 1)
            continue;
        if (ckd_mul(&count, count, length) || count > MOST_BYTES ||
            ckd_mul(&span, (length - 1) * size_of(x->type), x->strides[axis]) ||
            span < -MOST_BYTES || span > MOST_BYTES)
            return refuse(broken, FLAW_SIZE, 0);
        *(span < 0 ? &below : &above) += llabs(span);
    }
    *size = (extent){.count = empty ? 0 : count};
    if (empty || x->flags & OF_LITERAL_)
        return true;

    uintptr_t address = (uintptr_t)x->data;
    if (!address)
        return refuse(broken, FLAW_NULL, 0);
    if (address & (size_of(x->type) - 1))
        return refuse(broken, FLAW_ALIGNMENT, size_of(x->type));
    if (ckd_sub(&size->begin, address, below) || ckd_add(&size->end, address, above))
        return refuse(broken, FLAW_SIZE, 0);
    return true;
}

static of_status explain(const of_array *broken, const char *name) {
    long long first = broken->shape[0], second = broken->shape[1];
    switch (broken->private_) {
    case FLAW_RANK:
        return fail(OF_ERROR_SHAPE, "%s has %lld axes; a view has 0 to %d", name, first,
                    OF_MAX_RANK);
    case FLAW_LENGTH:
        return fail(OF_ERROR_SHAPE, "%s has an axis of length %lld; lengths must be 0 or more",
                    name, first);
    case FLAW_SIZE:
        return fail(OF_ERROR_ARGUMENT,
                    "%s has lengths or strides that overflow the address range; count both in "
                    "elements, and check that they are initialised",
                    name);
    case FLAW_NULL:
        return fail(OF_ERROR_ARGUMENT, "%s is a null pointer; check that its allocation succeeded",
                    name);
    case FLAW_ALIGNMENT:
        return fail(OF_ERROR_ARGUMENT,
                    "%s is not aligned to its %lld-byte elements; check its type and offset", name,
                    first);
    case FLAW_ROOM:
        return fail(OF_ERROR_ARGUMENT,
                    "%s covers %lld bytes, but its object has only %lld; give lengths in elements, "
                    "not bytes",
                    name, first, second);
    case FLAW_AXIS:
        return fail(OF_ERROR_SHAPE, "%s was made with axis %lld of %lld axes; they count from 0",
                    name, first, second);
    case FLAW_INDEX:
        return fail(OF_ERROR_INDEX,
                    "%s was made by of_index with index %lld on an axis of length %lld; indices "
                    "count from 0",
                    name, first, second);
    case FLAW_STEP:
        return fail(OF_ERROR_ARGUMENT,
                    "%s was made by of_slice with step 0; use 1 for every element", name);
    case FLAW_RESHAPE_COUNT:
        return fail(OF_ERROR_SHAPE,
                    "%s was made by of_reshape with a shape that does not hold its %lld elements; "
                    "one length may be -1 to have it worked out",
                    name, first);
    case FLAW_RESHAPE_COPY:
        return fail(OF_ERROR_SHAPE,
                    "%s was made by of_reshape from a view whose strides do not allow that shape; "
                    "of_copy it to a row-major array first",
                    name);
    default:
        return fail(OF_ERROR_ARGUMENT,
                    "%s has no element type, so it is a raw pointer, freed or not initialised; "
                    "make it with OF_ARRAY, OF_VECTOR or of_view",
                    name);
    }
}

of_status check_array(const of_array *x, const char *name, extent *size) {
    of_array broken;
    return measure(x, size, &broken) ? OF_OK : explain(&broken, name);
}

of_shape shape_of(const of_array *x) {
    of_shape shape = {.rank = x->rank};
    for (int axis = 0; axis < x->rank; axis++)
        shape.lengths[axis] = x->shape[axis];
    return shape;
}

bool same_shape(const of_shape *a, const of_shape *b) {
    return a->rank == b->rank && !memcmp(a->lengths, b->lengths, a->rank * sizeof *a->lengths);
}

bool same_strides(const of_array *a, const of_array *b) {
    if (a->rank != b->rank)
        return false;
    for (int axis = 0; axis < a->rank; axis++)
        if (a->shape[axis] != b->shape[axis] ||
            (a->shape[axis] > 1 && a->strides[axis] != b->strides[axis]))
            return false;
    return true;
}

static int64_t pace(const of_array *x, int axis) {
    return x->shape[axis] > 1 ? llabs(x->strides[axis]) : 0;
}

void order_axes(const of_array *x, int order[OF_MAX_RANK]) {
    for (int placed = 0; placed < x->rank; placed++) {
        int axis = x->rank - 1 - placed, at = placed;
        for (; at > 0 && pace(x, order[at - 1]) > pace(x, axis); at--)
            order[at] = order[at - 1];
        order[at] = axis;
    }
}

shape_text print_shape(const of_shape *shape) {
    shape_text result = {"("};
    size_t used = 1;
    for (int axis = 0; axis < shape->rank; axis++)
        used += snprintf(result.text + used, sizeof result.text - used, "%s%lld", axis ? ", " : "",
                         (long long)shape->lengths[axis]);
    result.text[used] = ')';
    return result;
}
