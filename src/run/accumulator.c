/* An accumulator's total is on the host, but for what the user's kernels have added on each GPU. */
#include <stdlib.h>

#include "core/error.h"
#include "cpu/environment.h"
#include "onefold/device.cuh"
#include "run/call.h"
#include "run/formulas.h"
#include "total/total.h"

static_assert(+OF_NAN_ == SAW_NAN && +OF_PLUS_INFINITY_ == SAW_PLUS_INFINITY &&
              +OF_MINUS_INFINITY_ == SAW_MINUS_INFINITY &&
              +OF_NOT_MINUS_ZERO_ == SAW_OTHER_THAN_MINUS_ZERO && +OF_ANY_TERM_ == SAW_ANY_TERM &&
              OF_TOTAL_WORDS_ == TOTAL_LIMBS + 1);

typedef struct outpost {
    struct outpost *next;
    block memory;
} outpost;

struct of_accumulator {
    total own;
    outpost *outposts;
};

static of_status begin(of_context **context, const of_accumulator *accumulator) {
    TRY(begin_call(context));
    return accumulator ? OF_OK
                       : fail(OF_ERROR_ARGUMENT,
                              "accumulator is null; make one with of_accumulator_create");
}

/* ---- On GPUs ---- */

static of_status check_outpost(of_context *context, const outpost *o) {
    bool is_there = false;
    TRY(gpu_still_has(context->gpu, &o->memory, &is_there));
    return is_there ? OF_OK
                    : fail(OF_ERROR_DEVICE,
                           "what kernels added on GPU %d went with cudaDeviceReset; read the "
                           "accumulator before that, or reset it",
                           o->memory.place);
}

static void add_words(total *t, const of_device_accumulator *words) {
    int64_t *units = t->limbs + (OF_FIRST_UNIT_ - exact_base(total_form(OF_FLOAT64))) / 32;
    for (int copy = 0; copy < OF_COPIES_; copy++) {
        for (int i = 0; i < OF_LANES_; i++)
            t->flags |= words->words_[copy][OF_WORDS_ - 1][i] & TOTAL_FLAGS;
        for (int k = 0; k < OF_WORDS_ - 1; k++) {
            for (int i = 0; i < OF_LANES_; i++) {
                units[k] += (uint32_t)words->words_[copy][k][i];
                units[k + 1] += (int64_t)words->words_[copy][k][i] >> 32;
            }
        }
    }
}

static of_status fetch_outpost(of_context *context, const outpost *o, total *t) {
    TRY(check_outpost(context, o));
    TRY(gpu_wait(context->gpu, o->memory.place));
    TRY(reserve_block(context, HOST, &context->relay, sizeof(of_device_accumulator)));
    TRY(gpu_copy(context->gpu, o->memory.place, LANE_WORK, context->relay.data, o->memory.data,
                 sizeof(of_device_accumulator)));
    TRY(gpu_wait(context->gpu, o->memory.place));
    add_words(t, context->relay.data);
    return OF_OK;
}

static of_status gather(of_context *context, const of_accumulator *accumulator, total *t) {
    *t = accumulator->own;
    for (const outpost *o = accumulator->outposts; o; o = o->next)
        TRY(fetch_outpost(context, o, t));
    return settle_total(t);
}

static of_status clear_outpost(of_context *context, outpost *o, int gpu) {
    TRY(gpu_wait(context->gpu, gpu));
    TRY(gpu_reserve(context->gpu, gpu, &o->memory, sizeof(of_device_accumulator)));
    TRY(gpu_zero(context->gpu, gpu, o->memory.data, sizeof(of_device_accumulator)));
    return gpu_wait(context->gpu, gpu);
}

static of_status replace(of_context *context, of_accumulator *accumulator, const total *t) {
    for (outpost *o = accumulator->outposts; o; o = o->next)
        TRY(clear_outpost(context, o, o->memory.place));
    accumulator->own = *t;
    return OF_OK;
}

static of_status find_outpost(of_context *context, of_accumulator *accumulator,
                              of_device_accumulator **on_gpu) {
    if (!on_gpu)
        return fail(OF_ERROR_ARGUMENT, "on_gpu is null; pass the address of a pointer");
    if (context->device == HOST)
        return fail(OF_ERROR_ARGUMENT, "the context's device is \"cpu\"; use \"auto\" or a GPU");
    int gpu;
    TRY(gpu_choose(context->gpu, context->device == AUTO ? CURRENT_GPU : context->device, &gpu));
    outpost *o = accumulator->outposts;
    while (o && o->memory.place != gpu)
        o = o->next;
    if (!o) {
        if (!(o = calloc(1, sizeof *o)))
            return fail_out_of_memory(sizeof *o);
        of_status status = clear_outpost(context, o, gpu);
        if (status) {
            TRY_TWICE(release_block(context, &o->memory));
            free(o);
            return status;
        }
        o->next = accumulator->outposts;
        accumulator->outposts = o;
    }
    TRY(check_outpost(context, o));
    *on_gpu = o->memory.data;
    return OF_OK;
}

of_status of_accumulator_device(of_context *context, of_accumulator *accumulator,
                                of_device_accumulator **on_gpu) {
    of_status status = begin(&context, accumulator);
    return end_call(context, __func__,
                    status ? status : find_outpost(context, accumulator, on_gpu));
}

/* ---- Beginnings and ends ---- */

of_status of_accumulator_create(of_accumulator **accumulator) {
    if (!accumulator)
        return fail(OF_ERROR_ARGUMENT,
                    "of_accumulator_create: accumulator is null; pass the address of a pointer");
    *accumulator = calloc(1, sizeof **accumulator);
    return *accumulator ? OF_OK : blame(__func__, fail_out_of_memory(sizeof **accumulator));
}

static of_status release_outposts(of_context *context, of_accumulator *accumulator) {
    for (outpost *o; (o = accumulator->outposts); free(o)) {
        TRY(release_block(context, &o->memory));
        accumulator->outposts = o->next;
    }
    return OF_OK;
}

of_status of_accumulator_destroy(of_context *context, of_accumulator *accumulator) {
    if (accumulator && accumulator->outposts) {
        of_status status = begin_call(&context);
        TRY(end_call(context, __func__, status ? status : release_outposts(context, accumulator)));
    }
    free(accumulator);
    return OF_OK;
}

of_status of_accumulator_reset(of_context *context, of_accumulator *accumulator) {
    of_status status = begin(&context, accumulator);
    return end_call(context, __func__, status ? status : replace(context, accumulator, &(total){}));
}

/* ---- Adding ---- */

static of_status add_formula(of_context *context, of_accumulator *accumulator, const char *text,
                             const of_binding *bindings, int count) {
    record terms;
    TRY(record_total(context, text, bindings, count, &terms));
    total sum = accumulator->own;
    float_modes callers = enter_modes(ROUND_TO_NEAREST);
    add_record(&sum, &terms);
    restore_modes(callers);
    TRY(settle_total(&sum));
    accumulator->own = sum;
    return OF_OK;
}

of_status of_accumulator_add(of_context *context, of_accumulator *accumulator, of_array x) {
    of_status status = begin(&context, accumulator);
    return end_call(context, __func__,
                    status ? status
                           : add_formula(context, accumulator, "x", &(of_binding)OF_BIND(x), 1));
}

of_status of_accumulator_eval(of_context *context, of_accumulator *accumulator, const char *text,
                              const of_binding *bindings, int count) {
    of_status status = begin(&context, accumulator);
    return end_call(context, __func__,
                    status ? status : add_formula(context, accumulator, text, bindings, count));
}

static of_status merge(of_context *context, of_accumulator *accumulator,
                       const of_accumulator *other) {
    if (!other)
        return fail(OF_ERROR_ARGUMENT, "other is null; pass an accumulator");
    total sum;
    TRY(gather(context, other, &sum));
    add_total(&sum, &accumulator->own);
    TRY(settle_total(&sum));
    accumulator->own = sum;
    return OF_OK;
}

of_status of_accumulator_merge(of_context *context, of_accumulator *accumulator,
                               const of_accumulator *other) {
    of_status status = begin(&context, accumulator);
    return end_call(context, __func__, status ? status : merge(context, accumulator, other));
}

/* ---- Reading, saving and loading ---- */

static of_status round_for(of_context *context, of_array out, const of_accumulator *accumulator,
                           uint64_t *bits) {
    total sum;
    unsigned faults = 0;
    TRY(check_array(&out, "out", &(extent){}));
    if (out.rank)
        return fail(
            OF_ERROR_SHAPE,
            "out has axes, but a total has none; use OF_SCALAR, or of_index for an element");
    TRY(gather(context, accumulator, &sum));
    float_modes callers = enter_modes(ROUND_TO_NEAREST);
    *bits = bits_of_scalar(out.type, round_total(sum, out.type, &faults));
    restore_modes(callers);
    if (faults)
        return fail(OF_ERROR_OVERFLOW,
                    "the total does not fit %s; read it as a wider or signed integer, or as a "
                    "float, which also holds NaN",
                    of_type_name(out.type));
    return OF_OK;
}

static of_status read_total(of_context *context, of_array out, const of_accumulator *accumulator,
                            bool stores) {
    uint64_t bits;
    TRY(round_for(context, out, accumulator, &bits));
    of_array arrays[] = {out, {.data = &bits, .type = out.type}};
    return stores ? compute(context, &copy_formula, arrays)
                  : foresee(context, &copy_formula, arrays, &(forecast){});
}

of_status of_accumulator_read(of_context *context, of_array out,
                              const of_accumulator *accumulator) {
    of_status status = begin(&context, accumulator);
    return end_call(context, __func__,
                    status ? status : read_total(context, out, accumulator, true));
}

static of_status save(of_context *context, const of_accumulator *accumulator, unsigned char *bytes,
                      size_t *size) {
    if (!bytes || !size)
        return fail(OF_ERROR_ARGUMENT, "bytes or size is null; pass OF_MAX_SAVED_BYTES of room, "
                                       "and the address of a size_t");
    total sum;
    TRY(gather(context, accumulator, &sum));
    *size = save_total(sum, bytes);
    return OF_OK;
}

of_status of_accumulator_save(of_context *context, const of_accumulator *accumulator,
                              unsigned char bytes[OF_MAX_SAVED_BYTES], size_t *size) {
    of_status status = begin(&context, accumulator);
    return end_call(context, __func__, status ? status : save(context, accumulator, bytes, size));
}

of_status of_accumulator_load(of_context *context, of_accumulator *accumulator, const void *bytes,
                              size_t size) {
    total sum;
    of_status status = begin(&context, accumulator);
    status = status ? status : load_total(&sum, bytes, bytes ? size : 0);
    return end_call(context, __func__, status ? status : replace(context, accumulator, &sum));
}

/* ---- For <onefold/mpi.h> ---- */

of_status of_check_read_(of_context *context, of_array out, const of_accumulator *accumulator) {
    of_status status = begin(&context, accumulator);
    return end_call(context, __func__,
                    status ? status : read_total(context, out, accumulator, false));
}

of_status of_export_(of_context *context, const of_accumulator *accumulator, int64_t *words) {
    total sum;
    of_status status = begin(&context, accumulator);
    if (!status && !(status = gather(context, accumulator, &sum))) {
        memcpy(words, sum.limbs, sizeof sum.limbs);
        words[TOTAL_LIMBS] = sum.flags;
    }
    return end_call(context, __func__, status);
}

/* The first turn changes nothing, in case a total is too large. */
static of_status import_all(of_context *context, of_accumulator *const *accumulators, int count,
                            const int64_t *words) {
    for (int turn = 0; turn < 2; turn++) {
        for (int64_t i = 0; i < count; i++) {
            total sum = {.flags = (unsigned)words[i * OF_TOTAL_WORDS_ + TOTAL_LIMBS]};
            memcpy(sum.limbs, words + i * OF_TOTAL_WORDS_, sizeof sum.limbs);
            TRY(settle_total(&sum));
            TRY(turn ? replace(context, accumulators[i], &sum) : OF_OK);
        }
    }
    return OF_OK;
}

of_status of_import_(of_context *context, of_accumulator *const *accumulators, int count,
                     const int64_t *words) {
    of_status status = begin_call(&context);
    return end_call(context, __func__,
                    status ? status : import_all(context, accumulators, count, words));
}
