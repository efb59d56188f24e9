#include "run/stream.h"

#include <stdlib.h>

#include "core/error.h"
#include "cpu/cpu.h"
#include "plan/chunks.h"
#include "plan/walks.h"

typedef struct {
    call *call;
    gpu_state *state;
    pass *pass;
    const argument *arguments;
    bool exact_tier;
    unsigned how;
    bool travels[MAX_OPERANDS];
    chunking chunks;
    int round; /* of a scatter */
} stream;

/* A step for all the chunks that are alike. */
typedef struct {
    launch *launch;
    step step;
    step_operand operands[];
} chunk_step;

static size_t slot_bytes(const of_context *context) {
    return context->chunk_bytes + (size_t)MAX_OPERANDS * ALIGNMENT;
}

/* ---- On the host ---- */

static void copy_on_host(const of_context *context, of_type type, const of_shape *shape,
                         const layout layouts[2]) {
    instruction read = {.operation = OPERATION_INPUT, .type = type, .detail = 1};
    step_operand operands[] = {{.type = type}, {.type = type}};
    step s = {.operand_count = 2, .operands = operands, .programs = {{1, 1, &read, {}}}};
    plan_walks(&s, layouts, shape, 0);
    argument arguments[2];
    for (int i = 0; i < 2; i++)
        arguments[i].bits = layouts[i].address + operands[i].offset * size_of(type);
    schedule cuts = choose_schedule(&s);
    cpu_run(&s, &cuts, arguments, nullptr, context->threads, false, &(of_report){});
}

static void copy_bytes(const of_context *context, void *to, const void *from, size_t bytes) {
    layout layouts[] = {{(uintptr_t)to, {1}}, {(uintptr_t)from, {1}}};
    copy_on_host(context, OF_UINT8, &(of_shape){1, {(int64_t)bytes}}, layouts);
}

static residence residence_of(const call *c, const pass *p, int operand) {
    source from = p->sources[operand];
    if (!c->streams || p->step.operands[operand].kind != IN_MEMORY)
        return WITHIN_REACH;
    if (from.kind == FROM_ARRAY)
        return c->residences[from.which];
    return c->store_place == HOST ? IN_ORDINARY_MEMORY : WITHIN_REACH;
}

bool is_streamed(const call *c, const pass *p) {
    for (int i = 0; i < p->step.operand_count && c->streams; i++)
        if (residence_of(c, p, i) != WITHIN_REACH)
            return true;
    return false;
}

/* One operand's part of a chunk. */
typedef struct {
    char *home;
    int64_t bytes;
    bool direct; /* it is pinned and packed already */
    of_shape shape;
    layout own, packed;
} parcel;

static parcel parcel_of(const stream *s, int operand, const chunk *c) {
    const step_operand *o = &s->pass->step.operands[operand];
    per_axis packed;
    parcel p = {.home = s->arguments[operand].address + offset_of_chunk(o, c) * size_of(o->type),
                .bytes = pack_strides(o, &c->lengths, &packed),
                .direct = residence_of(s->call, s->pass, operand) == IN_PINNED_MEMORY};
    p.own.address = (uintptr_t)p.home;
    if (goes_as_span(o, &c->lengths)) {
        p.shape = (of_shape){1, {p.bytes / size_of(o->type)}};
        p.own.strides[0] = p.packed.strides[0] = 1;
        return p;
    }
    for (level along = OUTPUTS; along <= TERMS; along++) {
        for (int axis = 0; axis < OF_MAX_RANK; axis++) {
            if (!packed.of[along][axis])
                continue;
            memmove(p.shape.lengths + 1, p.shape.lengths, p.shape.rank * sizeof(int64_t));
            p.shape.lengths[0] = c->lengths.of[along][axis];
            p.own.strides[p.shape.rank] = o->stride[along][axis];
            p.packed.strides[p.shape.rank++] = packed.of[along][axis];
            p.direct &= packed.of[along][axis] == o->stride[along][axis];
        }
    }
    return p;
}

/* Into operand 0, and out of the others. */
static void repack(const stream *s, int operand, parcel *p, const char *pinned) {
    p->packed.address = (uintptr_t)pinned;
    copy_on_host(s->call->context, s->pass->step.operands[operand].type, &p->shape,
                 operand ? (layout[]){p->packed, p->own} : (layout[]){p->own, p->packed});
}

/* ---- Kernels ---- */

static void destroy_chunk_step(void *entry) {
    gpu_discard(((chunk_step *)entry)->launch);
    free(entry);
}

void discard_chunks(pass *p) {
    if (p->chunks)
        cache_clear(p->chunks);
    free(p->chunks);
}

static of_status make_chunk_step(const stream *s, const chunk *c, chunk_step **result) {
    size_t bytes = sizeof(chunk_step) + s->pass->step.operand_count * sizeof(step_operand);
    chunk_step *made = malloc(bytes);
    if (!made)
        return fail_out_of_memory(bytes);
    made->step = step_for_chunk(&s->pass->step, s->travels, c, made->operands);
    card gpu;
    of_status status = gpu_card(s->state, s->call->place, &gpu);
    bool compiled = false;
    if (status || (status = gpu_prepare(gpu, &made->step, s->exact_tier, &made->launch, &compiled)))
        free(made);
    else
        *result = made;
    s->call->report.compiled |= compiled;
    return status;
}

static of_status find_launch(const stream *s, const chunk *c, launch **result) {
    const step *whole = &s->pass->step;
    struct {
        per_axis lengths;
        bool exact_tier, carries;
        uint8_t places[MAX_OPERANDS]; /* of the chunk within a pack, for operands that stay */
    } key = {c->lengths, s->exact_tier, c->resumes || c->pauses, {}};
    for (int i = 0; i < whole->operand_count; i++) {
        const step_operand *o = &whole->operands[i];
        int64_t moved = o->kind == IN_MEMORY ? offset_of_chunk(o, c) * size_of(o->type) : 0;
        key.places[i] = s->travels[i] ? ALIGNMENT : moved & (PACK_BYTES - 1);
    }
    size_t key_bytes = offsetof(typeof(key), places) + whole->operand_count;
    if (!s->pass->chunks && !(s->pass->chunks = calloc(1, sizeof(cache))))
        return fail_out_of_memory(sizeof(cache));
    s->pass->chunks->destroy = destroy_chunk_step;
    chunk_step *found = cache_find(s->pass->chunks, &key, key_bytes);
    if (!found) {
        TRY(make_chunk_step(s, c, &found));
        TRY(cache_add(s->pass->chunks, &key, key_bytes, found));
    }
    *result = found->launch;
    return OF_OK;
}

static int64_t count_chunks(const stream *s) {
    return s->chunks.counts[OUTPUTS] * s->chunks.counts[TERMS];
}

/* Before any chunk runs: a failure at the last would leave the output, or an input, half written.
 */
static of_status prepare_launches(const stream *s) {
    for (int64_t i = 0; i < count_chunks(s); i++) {
        chunk c = chunk_at(&s->pass->step, &s->chunks, i);
        TRY(find_launch(s, &c, &(launch *){}));
    }
    return OF_OK;
}

/* ---- Passes ---- */

static bool sends_back(const stream *s, const chunk *c) {
    return s->travels[0] && (!c->pauses || s->pass->step.kind == STEP_SCAN) && !(s->how & RUN_DRY);
}

/* The output's part comes first in a slot. */
static of_status send_inputs(const stream *s, const chunk *c, char *pinned, char *device,
                             argument *arguments) {
    for (int i = 0, used = 0; i < s->pass->step.operand_count; i++) {
        const step_operand *o = &s->pass->step.operands[i];
        int64_t unit = o->kind == IN_MEMORY ? size_of(o->type) : 1;
        arguments[i].bits = s->arguments[i].bits + offset_of_chunk(o, c) * unit;
        if (!s->travels[i])
            continue;
        parcel p = parcel_of(s, i, c);
        arguments[i].address = device + used;
        if (i && !p.direct)
            repack(s, i, &p, pinned + used);
        if (i)
            TRY(gpu_copy(s->state, s->call->place, LANE_UP, device + used,
                         p.direct ? p.home : pinned + used, p.bytes));
        used += (int)aligned_bytes(p.bytes);
    }
    return OF_OK;
}

static of_status start_chunk(const stream *s, const chunk *c, int slot, char *pinned) {
    int gpu = s->call->place;
    char *device = (char *)s->call->context->slots.data + slot * slot_bytes(s->call->context);
    argument arguments[MAX_OPERANDS];
    launch *l;
    TRY(find_launch(s, c, &l));
    TRY(send_inputs(s, c, pinned, device, arguments));
    TRY(gpu_order_lanes(s->state, gpu, LANE_UP, LANE_WORK));
    unsigned how = s->how | (c->resumes ? RUN_RESUMING : 0) | (c->pauses ? RUN_PAUSING : 0);
    const step *whole = &s->pass->step;
    TRY(whole->kind == STEP_SCATTER
            ? gpu_scatter_chunk(s->state, gpu, l, arguments, how, s->round,
                                position_in(&whole->walks[TERMS], c->at.of[TERMS]))
            : gpu_run(s->state, gpu, l, arguments, how));
    if (!sends_back(s, c))
        return gpu_yield_slot(s->state, gpu, slot, LANE_WORK);
    parcel out = parcel_of(s, 0, c);
    TRY(gpu_order_lanes(s->state, gpu, LANE_WORK, LANE_DOWN));
    TRY(gpu_copy(s->state, gpu, LANE_DOWN, out.direct ? out.home : pinned, device, out.bytes));
    return gpu_yield_slot(s->state, gpu, slot, LANE_DOWN);
}

/* Each turn takes a slot: it ends the chunk that was there, and starts another. */
static of_status run_chunks(stream *s) {
    const step *whole = &s->pass->step;
    int64_t count = count_chunks(s);
    for (int64_t turn = 0; turn < count + (s->travels[0] ? CONVEYOR_SLOTS : 0); turn++) {
        int slot = (int)(turn % CONVEYOR_SLOTS);
        char *pinned;
        TRY(gpu_claim_slot(s->state, s->call->place, slot, &pinned));
        if (turn >= CONVEYOR_SLOTS && s->travels[0]) {
            chunk ended = chunk_at(whole, &s->chunks, turn - CONVEYOR_SLOTS);
            parcel out = parcel_of(s, 0, &ended);
            if (sends_back(s, &ended) && !out.direct)
                repack(s, 0, &out, pinned);
        }
        if (turn < count) {
            chunk next = chunk_at(whole, &s->chunks, turn);
            TRY(start_chunk(s, &next, slot, pinned));
        }
    }
    return OF_OK;
}

static of_status run_rounds(stream *s) {
    int rounds = 0;
    TRY(run_chunks(s));
    TRY(gpu_count_rounds(s->state, s->call->place, &s->pass->step, &rounds));
    for (s->round = 0; s->round < rounds; s->round++)
        TRY(run_chunks(s));
    return OF_OK;
}

of_status prepare_to_stream(of_context *context, int gpu) {
    TRY(gpu_open_conveyor(context->gpu, gpu, slot_bytes(context)));
    return reserve_block(context, gpu, &context->slots, CONVEYOR_SLOTS * slot_bytes(context));
}

of_status stream_pass(call *c, pass *p, const argument *arguments, bool exact_tier, unsigned how) {
    of_context *context = c->context;
    stream s = {c, context->gpu, p, arguments, exact_tier, how, {}, {}, SURVEYING};
    bool any_pinned = false;
    for (int i = 0; i < p->step.operand_count; i++) {
        s.travels[i] = residence_of(c, p, i) != WITHIN_REACH;
        any_pinned |= residence_of(c, p, i) == IN_PINNED_MEMORY;
    }
    s.chunks = choose_chunking(&p->step, s.travels, (int64_t)context->chunk_bytes);
    TRY(prepare_launches(&s));
    if (any_pinned) /* earlier work may still be using it */
        TRY(gpu_wait(s.state, c->place));
    TRY((p->step.kind == STEP_SCATTER ? run_rounds : run_chunks)(&s));
    return gpu_await_copies(s.state, c->place);
}

/* ---- Plain copies ---- */

of_status stream_bytes(of_context *context, int gpu, lane way, char *to, const char *from,
                       size_t bytes) {
    gpu_state *state = context->gpu;
    int64_t each = smaller((int64_t)context->chunk_bytes, aligned_bytes((int64_t)bytes / 8));
    int64_t lag = way == LANE_DOWN ? CONVEYOR_SLOTS * each : 0, total = (int64_t)bytes;
    TRY(gpu_open_conveyor(state, gpu, slot_bytes(context)));
    TRY(gpu_order_lanes(state, gpu, LANE_WORK, way));
    for (int64_t at = 0; at < total + lag; at += each) {
        int slot = (int)(at / each % CONVEYOR_SLOTS);
        int64_t length = smaller(each, total - at);
        char *pinned;
        TRY(gpu_claim_slot(state, gpu, slot, &pinned));
        if (way == LANE_UP)
            copy_bytes(context, pinned, from + at, length);
        else if (at >= lag)
            copy_bytes(context, to + at - lag, pinned, smaller(each, total - (at - lag)));
        if (length > 0) {
            TRY(gpu_copy(state, gpu, way, way == LANE_UP ? to + at : pinned,
                         way == LANE_UP ? pinned : from + at, length));
            TRY(gpu_yield_slot(state, gpu, slot, way));
        }
    }
    return gpu_order_lanes(state, gpu, way, LANE_WORK);
}
