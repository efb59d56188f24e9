/* Prepares a step's launch once, and runs it. */
#include <stdatomic.h>
#include <stdlib.h>

#include "core/clock.h"
#include "cuda/launch.h"
#include "math/exact.h"

/* With 2^(s-1) < length <= 2^s, the multiplier ceil(2^(bits+s) / length) is too large by less than
 * 2^-bits of itself, which moves no quotient of a number below 2^bits. */
static divisor divisor_for(int64_t length, int bits) {
    if (length < 2)
        return (divisor){
            length, 0, 0}; /* a walk's sole axis or a single band, which kernels do not divide by */
    int s = 64 - leading_zeros(length - 1);
    return (divisor){length, (uint64_t)((((uint128)1 << (bits + s)) + length - 1) / length), s - 1};
}

static uint64_t *write_walk(uint64_t *at, const launch *l, level along) {
    const walk *w = &l->shape.walks[along];
    int crossing = along == l->shape.banded ? l->shape.crossing : 0;
    for (int axis = 0; axis < w->rank; axis++) {
        int own = !crossing ? axis : axis == 1 ? crossing : axis == crossing ? 1 : axis;
        divisor by = divisor_for(w->length[axis], l->shape.narrow ? 31 : 63);
        at = mempcpy(at, &by, sizeof by);
        for (int i = 0; i < l->step->operand_count; i++)
            *at++ = l->step->operands[i].stride[along][own];
    }
    return at;
}

static void lay_out(launch *l) {
    const step *s = l->step;
    const launch_shape *shape = &l->shape;
    const int64_t *lengths = s->walks[shape->banded].length;
    l->head = (launch_head){.output_count = shape->walks[OUTPUTS].count,
                            .term_count = shape->walks[TERMS].count,
                            .head = shape->head,
                            .packs = shape->packs,
                            .tiles = shape->tiles,
                            .edges = {lengths[0], lengths[shape->crossing]},
                            .splits = (unsigned)shape->splits,
                            .last_wave = (unsigned)shape->last_wave,
                            .period = divisor_for(s->period + s->bins.columns, 63),
                            .bins = s->bins,
                            .direct_words = shape->direct_words,
                            .cached_words = shape->cached_words,
                            .part_slots = shape->part_slots};
    write_walk(write_walk(l->rest + s->operand_count, l, OUTPUTS), l, TERMS);
    if (shape->split && s->kind == STEP_REDUCE) {
        size_t places = (size_t)shape->tiles * tile_outputs(shape);
        l->partial_bytes = places * shape->splits * s->fold.words * sizeof(uint64_t);
        l->limb_bytes = shape->exact_tier ? places * (exact_limbs(s->fold) + 1) * 8 : 0;
        l->unsure_bytes = places * sizeof(unsigned);
    }
}

/* A chained step lies at the end of its launch. */
static of_status prepare_kernel(card c, const step *s, bool chained, bool exact_tier,
                                launch **result, bool *compiled) {
    size_t axes = s->walks[OUTPUTS].rank + s->walks[TERMS].rank + chained;
    size_t bytes = sizeof(launch) + axes * sizeof(divisor) + (1 + axes) * s->operand_count * 8;
    launch *l = *result =
        calloc(1, bytes + chained * (sizeof *s + s->operand_count * sizeof *s->operands));
    if (!l)
        return fail_out_of_memory(bytes);
    l->step = s;
    if (chained) {
        step *own = (step *)((char *)l + bytes);
        *own = chain_step(s, (step_operand *)(own + 1));
        l->step = own;
    }
    kernel_source source;
    l->shape = choose_shape(l->step, c, exact_tier);
    TRY(print_source(l->step, &l->shape, &source));
    of_status status = acquire_kernel(c, &source, &l->kernel, compiled);
    free(source.header);
    return status;
}

/* A scan's chunks carry exact sums, so they have only the second kernel. */
of_status gpu_prepare(card c, const step *s, bool exact_tier, launch **result, bool *compiled) {
    bool chained = s->kind == STEP_SCAN && !s->carries;
    launch *l = nullptr;
    of_status status = prepare_kernel(c, s, chained, exact_tier, &l, compiled);
    if (!status && chained && l->shape.exact_tier)
        status = prepare_kernel(c, s, false, true, &l->next, compiled);
    if (status)
        gpu_discard(l);
    else
        *result = l;
    return status;
}

void gpu_discard(launch *l) {
    if (!l)
        return;
    if (l->kernel)
        release_kernel(l->kernel);
    gpu_discard(l->next);
    free(l);
}

/* What needs a CUDA context: once, and again after a reset. */
static of_status load_launch(launch *l, const attachment *on) {
    int resident;
    if (!on->capture)
        trim_kernels(on->gpu);
    TRY(kernel_function(l->kernel, &l->function));
    l->shared_bytes = 8L * l->shape.direct_words + 12L * l->shape.cached_words;
    if (l->shared_bytes) /* the most, since other launches share the kernel */
        DRIVER(cuFuncSetAttribute, l->function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
               on->card.shared_bytes - STATIC_SHARED_BYTES);
    DRIVER(cuOccupancyMaxActiveBlocksPerMultiprocessor, &resident, l->function, l->shape.threads,
           0);
    choose_grid(l->step, &l->shape, (int64_t)resident * on->card.processors);
    if (l->shape.blocks > INT32_MAX)
        return fail(OF_ERROR_ARGUMENT, "the arrays are too large for one GPU launch; split them");
    lay_out(l);
    l->era = on->era;
    return OF_OK;
}

enum { LEAST_BYTES = 1 << 16 }; /* of scratch, so that small launches seldom make it grow */

of_status borrow_scratch(gpu_state *state, attachment *on, int64_t bytes, char **scratch) {
    return gpu_borrow(state, on->gpu, &on->scratch, larger(bytes, LEAST_BYTES), false,
                      (void **)scratch);
}

static of_status provide_scratch(gpu_state *state, attachment *on, launch *l) {
    size_t meeting_bytes = larger(l->shape.tiles * (int64_t)sizeof(meeting), LEAST_BYTES);
    launch_head *head = &l->head;
    TRY(gpu_borrow(state, on->gpu, &on->meetings, meeting_bytes, true, (void **)&head->meetings));
    TRY(borrow_scratch(state, on, (int64_t)(l->partial_bytes + l->limb_bytes + l->unsure_bytes),
                       (char **)&head->partials));
    head->limbs = (void *)((char *)head->partials + l->partial_bytes);
    head->unsure = (void *)((char *)head->limbs + l->limb_bytes);
    return OF_OK;
}

static of_status provide_carry(gpu_state *state, attachment *on, launch *l) {
    fold_form form = l->step->fold;
    size_t words = form.words + (l->shape.exact_tier ? exact_limbs(form) + 1 : 0);
    return gpu_borrow(state, on->gpu, &on->carried, l->head.output_count * words * 8, false,
                      (void **)&l->head.carried);
}

static of_status find_posted(gpu_state *state, attachment *on, mail **posted) {
    return gpu_borrow(state, on->gpu, &on->posted, MAIL_KINDS * sizeof(mail), true,
                      (void **)posted);
}

of_status gpu_clear_guard(gpu_state *state, int gpu) {
    attachment *on;
    mail *posted;
    TRY(enter(state, gpu, &on));
    TRY(find_posted(state, on, &posted));
    return gpu_zero(state, gpu, &posted[MAIL_GUARD], sizeof(mail));
}

of_status set_up_launch(gpu_state *state, attachment *on, launch *l, const argument *arguments,
                        unsigned how) {
    mail *posted;
    TRY(open_mailbox(on));
    TRY(find_posted(state, on, &posted));
    if (!l->head.output_count || l->era != on->era)
        TRY(load_launch(l, on));
    if (l->partial_bytes)
        TRY(provide_scratch(state, on, l));
    l->head.resumes = how & RUN_RESUMING;
    l->head.pauses = how & RUN_PAUSING;
    if (l->step->carries && l->step->kind != STEP_SCATTER)
        TRY(provide_carry(state, on, l));
    if (on->capture && l->capture != on->capture) {
        TRY(add_holding(on));
        on->holdings->kernel = retain_kernel(l->kernel);
        l->capture = on->capture;
    }
    int kind = how & RUN_QUEUED ? MAIL_QUEUED : MAIL_AWAITED;
    l->head.outcome = &on->mailbox->outcomes[kind];
    l->head.posted = &posted[how & RUN_GUARDING ? MAIL_GUARD : kind];
    l->head.guard = how & RUN_GUARDED ? &posted[MAIL_GUARD] : nullptr;
    l->head.dry = how & RUN_DRY;
    memcpy(l->rest, arguments, l->step->operand_count * sizeof *arguments);
    return OF_OK;
}

/* A NaN of either size that no kernel stores. An integer result that happens to match it only
 * makes the watcher fall back on waiting for the stream. */
#define UNWRITTEN 0xfff5a5a5ffa5a5a5

of_status start_kernel(attachment *on, launch *l, int64_t blocks, unsigned how) {
    CUlaunchAttribute early = {.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                               .value.programmaticStreamSerializationAllowed = 1};
    CUlaunchConfig config = {.gridDimX = (unsigned)blocks,
                             .gridDimY = 1,
                             .gridDimZ = 1,
                             .blockDimX = l->shape.threads,
                             .blockDimY = 1,
                             .blockDimZ = 1,
                             .sharedMemBytes = (unsigned)l->shared_bytes,
                             .hStream = on->stream,
                             .attrs = &early,
                             .numAttrs = how & (RUN_QUEUED | RUN_FOLLOWING) && !on->follows_lane &&
                                         !on->capture && on->card.architecture >= 90};
    on->follows_lane = false;
    DRIVER(cuLaunchKernelEx, &config, l->function, (void *[]){&l->head}, nullptr);
    return OF_OK;
}

of_status gpu_run(gpu_state *state, int gpu, launch *l, const argument *arguments, unsigned how) {
    attachment *on;
    TRY(enter_to_run(state, gpu, how, &on));
    if (!on->capture && has_idled(&on->scratch.own))
        TRY(gpu_release(state, &on->scratch.own));
    on->watching = how & RUN_WATCHED;
    if (keeps_order(l->step))
        return (l->step->kind == STEP_SCAN ? launch_scan : launch_scatter)(state, on, l, arguments,
                                                                           how);
    TRY(set_up_launch(state, on, l, arguments, how));
    if (on->watching)
        on->mailbox->tray[0] = UNWRITTEN;
    return start_kernel(on, l, l->shape.blocks, how);
}

/* A result shows here microseconds before the stream reports that its kernel has ended. Long work,
 * faults and crashes are left to the stream. */
static bool watch_tray(const mailbox *box) {
    enum { PATIENCE_NANOSECONDS = 1000000 };
    for (int64_t deadline = nanoseconds() + PATIENCE_NANOSECONDS; nanoseconds() < deadline;)
        for (int look = 0; look < 64; look++)
            if (__atomic_load_n(&box->tray[0], __ATOMIC_ACQUIRE) != UNWRITTEN)
                return true;
    return false;
}

of_status gpu_finish(gpu_state *state, int gpu, of_report *report, uint64_t *faults) {
    attachment *on;
    TRY(enter(state, gpu, &on));
    if (!on->watching || !watch_tray(on->mailbox) || on->mailbox->outcomes[MAIL_AWAITED].faults)
        DRIVER(cuStreamSynchronize, on->stream);
    on->watching = false;
    return read_mail(on, MAIL_AWAITED, report, faults);
}
