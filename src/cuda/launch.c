/* Prepares a step's launch once, and runs it. */
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>

#include "cuda/kernel_cache.h"
#include "math/exact.h"

struct launch {
    kernel *kernel;
    CUfunction function;
    unsigned long long era; /* in which that was looked up */
    launch_shape shape;
    int operand_count;
    size_t partial_bytes, limb_bytes, unsure_bytes;
    /* The kernels' kernel_arguments: after the head, the operands and then the axes. */
    struct {
        launch_head head;
        uint64_t rest[MAX_OPERANDS + 2 * OF_MAX_RANK * (sizeof(divisor) / 8 + MAX_OPERANDS)];
    } arguments;
};

/* With 2^(s-1) < length <= 2^s, the multiplier ceil(2^(63+s) / length) is too large by less than
 * 2^-63 of itself, which moves no quotient of a number below 2^63. */
static divisor divisor_for(int64_t length) {
    if (length < 2)
        return (divisor){length, 0, 0}; /* only a walk's sole axis, which is never divided by */
    int s = 64 - leading_zeros(length - 1);
    return (divisor){length, (uint64_t)((((uint128)1 << (63 + s)) + length - 1) / length), s - 1};
}

static uint64_t *write_walk(uint64_t *at, const walk *w, int operand_count) {
    for (int axis = 0; axis < w->rank; axis++) {
        divisor by = divisor_for(w->length[axis]);
        at = mempcpy(at, &by, sizeof by);
        at = mempcpy(at, w->stride[axis], operand_count * sizeof *at);
    }
    return at;
}

static void lay_out(launch *l, const step *s) {
    const launch_shape *shape = &l->shape;
    l->operand_count = s->operand_count;
    l->arguments.head = (launch_head){.output_count = s->outputs.count,
                                      .term_count = s->terms.count,
                                      .head = shape->head,
                                      .packs = shape->packs,
                                      .tiles = shape->tiles,
                                      .splits = (unsigned)shape->splits,
                                      .last_wave = (unsigned)shape->last_wave};
    write_walk(write_walk(l->arguments.rest + s->operand_count, &s->outputs, s->operand_count),
               &s->terms, s->operand_count);
    if (shape->split) {
        size_t places = (size_t)shape->tiles * tile_outputs(shape);
        l->partial_bytes = places * shape->splits * s->sum.words * sizeof(uint64_t);
        l->limb_bytes = is_float(s->sum.terms) ? places * (exact_limbs(s->sum) + 1) * 8 : 0;
        l->unsure_bytes = places * sizeof(unsigned);
    }
}

static of_status look_up_function(launch *l, const attachment *on) {
    if (!l->function || l->era != on->era) {
        TRY(kernel_function(l->kernel, &l->function));
        l->era = on->era;
    }
    return OF_OK;
}

static of_status prepare(launch *l, const attachment *on, const step *s, of_report *report) {
    kernel_source source;
    l->shape = choose_shape(s, on->card);
    TRY(print_source(s, &l->shape, &source));
    of_status status = acquire_kernel(on, &source, &l->kernel, report);
    free(source.header);
    TRY(status);
    TRY(look_up_function(l, on));
    int resident;
    DRIVER(cuOccupancyMaxActiveBlocksPerMultiprocessor, &resident, l->function, l->shape.threads,
           0);
    choose_grid(s, &l->shape, (int64_t)resident * on->card.processors);
    if (l->shape.blocks > INT32_MAX)
        return fail(OF_ERROR_ARGUMENT, "the arrays are too large for one GPU launch; split them");
    lay_out(l, s);
    return OF_OK;
}

of_status gpu_prepare(gpu_state *state, int gpu, const step *s, launch **result,
                      of_report *report) {
    attachment *on;
    TRY(enter(state, gpu, &on));
    launch *l = calloc(1, sizeof *l);
    if (!l)
        return fail_out_of_memory(sizeof *l);
    of_status status = prepare(l, on, s, report);
    if (status)
        gpu_discard(l);
    else
        *result = l;
    return status;
}

void gpu_discard(launch *l) {
    if (l && l->kernel)
        release_kernel(l->kernel);
    free(l);
}

static of_status provide_scratch(gpu_state *state, attachment *on, launch *l) {
    enum { LEAST_BYTES = 1 << 16 }; /* so that small launches seldom make these grow */
    size_t meeting_bytes = larger(l->shape.tiles * (int64_t)sizeof(meeting), LEAST_BYTES);
    if (on->meetings.bytes < meeting_bytes) {
        TRY(gpu_reserve(state, on->gpu, &on->meetings, meeting_bytes));
        of_status status = gpu_zero(state, on->gpu, on->meetings.data, meeting_bytes);
        if (status) {
            on->meetings.bytes = 0;
            return status;
        }
    }
    size_t bytes = l->partial_bytes + l->limb_bytes + l->unsure_bytes;
    TRY(gpu_reserve(state, on->gpu, &on->scratch, larger((int64_t)bytes, LEAST_BYTES)));
    launch_head *head = &l->arguments.head;
    head->meetings = on->meetings.data;
    head->partials = on->scratch.data;
    head->limbs = head->partials + l->partial_bytes / sizeof(uint64_t);
    head->unsure = (unsigned *)(head->limbs + l->limb_bytes / sizeof(uint64_t));
    return OF_OK;
}

/* A NaN of either size that no kernel stores. An integer result that happens to match it only
 * makes the watcher fall back on waiting for the stream. */
#define UNWRITTEN 0xfff5a5a5ffa5a5a5

of_status gpu_run(gpu_state *state, int gpu, launch *l, const argument *arguments, unsigned how) {
    attachment *on;
    TRY(enter(state, gpu, &on));
    TRY(open_mailbox(state, on));
    TRY(look_up_function(l, on));
    if (l->shape.split)
        TRY(provide_scratch(state, on, l));

    int kind = how & RUN_QUEUED ? MAIL_QUEUED : MAIL_AWAITED;
    mail *posted = on->posted.data;
    if (how & RUN_GUARDING)
        TRY(gpu_zero(state, gpu, &posted[MAIL_GUARD], sizeof(mail)));
    l->arguments.head.outcome = &on->mailbox->outcomes[kind];
    l->arguments.head.posted = &posted[how & RUN_GUARDING ? MAIL_GUARD : kind];
    l->arguments.head.guard = how & RUN_GUARDED ? &posted[MAIL_GUARD] : NULL;
    l->arguments.head.dry = how & RUN_DRY;
    memcpy(l->arguments.rest, arguments, l->operand_count * sizeof *arguments);
    on->watching = how & RUN_WATCHED;
    if (on->watching)
        on->mailbox->tray[0] = UNWRITTEN;

    CUlaunchAttribute early = {.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                               .value.programmaticStreamSerializationAllowed = 1};
    CUlaunchConfig config = {.gridDimX = (unsigned)l->shape.blocks,
                             .gridDimY = 1,
                             .gridDimZ = 1,
                             .blockDimX = l->shape.threads,
                             .blockDimY = 1,
                             .blockDimZ = 1,
                             .hStream = on->stream,
                             .attrs = &early,
                             .numAttrs = how & RUN_QUEUED && on->card.architecture >= 90};
    DRIVER(cuLaunchKernelEx, &config, l->function, (void *[]){&l->arguments}, NULL);
    return OF_OK;
}

static int64_t nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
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

of_status gpu_finish(gpu_state *state, int gpu, of_report *report, unsigned *faults) {
    attachment *on;
    TRY(enter(state, gpu, &on));
    if (!on->watching || !watch_tray(on->mailbox) || on->mailbox->outcomes[MAIL_AWAITED].faults)
        DRIVER(cuStreamSynchronize, on->stream);
    on->watching = false;
    return read_mail(on, MAIL_AWAITED, report, faults);
}
