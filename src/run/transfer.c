#include "run/transfer.h"

#include "core/error.h"
#include "run/passes.h"
#include "run/stream.h"

char *lowest_byte(const of_array *x) {
    uintptr_t address = (uintptr_t)x->data;
    for (int axis = 0; axis < x->rank; axis++)
        address += smaller((x->shape[axis] - 1) * x->strides[axis], 0) * size_of(x->type);
    return (char *)address;
}

twin twin_of(const of_array *x, const extent *size) {
    twin t = {.view = *x, .bytes = size->end - size->begin, .mirror = true};
    of_array dense = *x;
    int order[OF_MAX_RANK];
    int64_t count = 1;
    order_axes(x, order);
    for (const int *axis = order; axis < order + x->rank; axis++) {
        dense.strides[*axis] = x->strides[*axis] ? count : 0;
        count *= x->strides[*axis] ? x->shape[*axis] : 1;
    }
    t.view.data = (void *)((uintptr_t)x->data - size->begin);
    if ((size_t)count * size_of(x->type) < t.bytes) {
        dense.data = nullptr;
        t = (twin){dense, (size_t)count * size_of(x->type), false};
    }
    return t;
}

of_array settle_twin(twin *t, void *memory) {
    t->view.data = (char *)memory + (uintptr_t)t->view.data;
    return t->view;
}

/* Repeated elements are copied once. */
static of_status copy_at(call *c, int place, const of_array *to, const of_array *from,
                         unsigned how) {
    of_array arrays[] = {*to, *from};
    for (int axis = 0; axis < to->rank; axis++)
        if (!to->strides[axis])
            arrays[0].shape[axis] = arrays[1].shape[axis] = 1;
    plan *p;
    TRY(find_plan(c->context, &copy_formula, arrays, place, &p));
    TRY(prepare_passes(c, place, p));
    return run_pass(c, place, p->passes, arrays, how);
}

static location at_place(int place) {
    return (location){.kind = place == HOST ? MEMORY_HOST : MEMORY_DEVICE, .gpu = place};
}

of_status move_bytes(call *c, void *to, const location *target, const void *from,
                     const location *home, size_t bytes) {
    gpu_state *state = c->context->gpu;
    int from_place = place_of(home), to_place = place_of(target);
    int gpu = from_place == HOST ? to_place : from_place;
    /* The driver takes ordinary memory through buffers of its own, but on one thread. */
    bool is_large = bytes >= c->context->chunk_bytes / 4;
    if (is_large && (home->kind == MEMORY_HOST || target->kind == MEMORY_HOST))
        return stream_bytes(c->context, gpu, from_place == HOST ? LANE_UP : LANE_DOWN, to, from,
                            bytes);
    if (from_place != HOST && to_place != HOST)
        TRY(gpu_wait(state, to_place));
    TRY(gpu_copy(state, gpu, LANE_WORK, to, from, bytes));
    /* The driver reads ordinary host memory before it returns. */
    return home->kind == MEMORY_HOST ? OF_OK : gpu_wait(state, gpu);
}

/* The twin's layout, beside the array, for the copy that only its own side can do. */
static of_status make_relay(call *c, const twin *t, int place, of_array *relay) {
    block *memory = &c->context->relay;
    TRY(reserve_block(c->context, place, memory, t->bytes));
    *relay = t->view;
    relay->data = memory->data;
    return OF_OK;
}

of_status fill_twin(call *c, const twin *t, int place, const of_array *x, const location *home) {
    location there = at_place(place);
    if (can_reach(place, home))
        return copy_at(c, place, &t->view, x, c->queued);
    if (t->mirror)
        return move_bytes(c, lowest_byte(&t->view), &there, lowest_byte(x), home, t->bytes);
    of_array relay;
    location beside = at_place(place_of(home));
    if (home->kind == MEMORY_PINNED)
        TRY(gpu_wait(c->context->gpu, place));
    TRY(make_relay(c, t, place_of(home), &relay));
    TRY(copy_at(c, place_of(home), &relay, x, c->queued));
    return move_bytes(c, t->view.data, &there, relay.data, &beside, t->bytes);
}

of_status empty_twin(call *c, const twin *t, int place, const of_array *x, const location *home,
                     unsigned how) {
    location here = at_place(place), beside = at_place(place_of(home));
    of_array relay;
    if (can_reach(place, home))
        return copy_at(c, place, x, &t->view, how);
    if (t->mirror)
        return move_bytes(c, lowest_byte(x), home, lowest_byte(&t->view), &here, t->bytes);
    TRY(make_relay(c, t, place_of(home), &relay));
    TRY(move_bytes(c, relay.data, &beside, t->view.data, &here, t->bytes));
    return copy_at(c, place_of(home), x, &relay, 0);
}
