#include "run/passes.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/error.h"
#include "cpu/cpu.h"
#include "cpu/pool.h"
#include "run/stream.h"

void destroy_plan(void *data) {
    plan *p = data;
    for (int i = 0; i < p->count; i++) {
        gpu_discard(p->passes[i].launches[0]);
        gpu_discard(p->passes[i].launches[1]);
        discard_chunks(&p->passes[i]);
    }
    if (p->in_stages)
        gpu_discard(*p->in_stages->launches);
    free_plan(p);
    free(p);
}

of_status find_plan(of_context *context, const formula *recipe, const of_array *arrays, int place,
                    plan **result) {
    uint64_t key[2 + MAX_ARRAYS * (1 + 2 * OF_MAX_RANK)],
        *at = key; /* all that a plan depends on */
    *at++ = recipe->identity;
    *at++ = place;
    for (const of_array *x = arrays; x < arrays + recipe->array_count; x++) {
        *at++ = (uint64_t)(x->flags & (OF_LITERAL_ | BY_VALUE_FLAG)) << 32 |
                (uintptr_t)x->data % ALIGNMENT << 16 | x->rank << 8 | x->type;
        for (int axis = 0; axis < x->rank; axis++) {
            *at++ = x->shape[axis];
            *at++ = x->strides[axis];
        }
    }
    if ((*result = cache_find(&context->plans, key, (at - key) * sizeof *at)))
        return OF_OK;
    plan made;
    TRY(make_plan(recipe, arrays, &made));
    made.suits_stages = place != HOST && made.in_stages &&
                        choose_shape(&made.in_stages->step, (card){}, false).tiles;
    int on_host = place == HOST ? made.count : made.precomputing;
    if (!(*result = malloc(sizeof made + on_host * sizeof(schedule)))) {
        free_plan(&made);
        return fail_out_of_memory(sizeof made);
    }
    **result = made;
    schedule *schedules = (schedule *)(*result + 1);
    for (int i = 0; i < on_host; i++) {
        schedules[i] = choose_schedule(&made.passes[i].step);
        made.passes[i].schedule = &schedules[i];
    }
    context->plans_made++;
    return cache_add(&context->plans, key, (at - key) * sizeof *at, *result);
}

/* ---- Compiling ---- */

static bool has_exact_tier(const call *c, const pass *p) {
    return !c->hopeful && SUMS_FLOATS(p->step.fold) && p->step.kind != STEP_SCATTER;
}

typedef struct {
    const call *call;
    card card;
    pass *passes;
    bool are_own; /* the call's, of which the streamed ones have other launches */
    atomic_bool compiled;
} preparation;

static bool lacks_launch(const preparation *work, const pass *p) {
    return !p->launches[has_exact_tier(work->call, p)] &&
           !(work->are_own && is_streamed(work->call, p));
}

static of_status prepare(preparation *work, pass *p) {
    bool exact_tier = has_exact_tier(work->call, p), compiled = false;
    if (lacks_launch(work, p))
        TRY(gpu_prepare(work->card, &p->step, exact_tier, &p->launches[exact_tier], &compiled));
    if (compiled)
        work->compiled = true;
    return OF_OK;
}

/* A failure here is met again by the caller, on whose thread its sentence belongs. */
static void try_to_prepare(void *data, items *mine) {
    preparation *work = data;
    of_status status = OF_OK;
    for (int64_t i; next_item(mine, &i);)
        status = status ? status : prepare(work, &work->passes[i]);
}

of_status prepare_passes(call *c, int place, plan *p) {
    preparation work = {.call = c, .passes = p->passes + p->precomputing, .are_own = p == c->plan};
    int count = p->count - p->precomputing, missing = 0;
    for (int i = 0; i < count && place != HOST; i++)
        missing += lacks_launch(&work, &work.passes[i]);
    if (!missing)
        return OF_OK;
    TRY(gpu_card(c->context->gpu, place, &work.card));
    if (missing > 1 && !gpu_is_capturing(c->context->gpu)) { /* which restricts other threads */
        enum { COMPILING_NANOSECONDS = 100000000 };
        int threads = c->context->threads;
        team compilers =
            gather_team(COMPILING_NANOSECONDS, (int)smaller(missing, threads ? threads : missing));
        run_team(compilers, count, try_to_prepare, &work);
        dismiss_team(compilers);
    }
    for (int i = 0; i < count; i++)
        TRY(prepare(&work, &work.passes[i]));
    c->report.compiled |= work.compiled;
    return OF_OK;
}

/* ---- Running ---- */

static of_status check_faults(const call *c, uint64_t faults) {
    if (!faults)
        return OF_OK;
    char output[64];
    (void)snprintf(output, sizeof output, "%s, which is %s", c->recipe->names[0],
                   of_type_name(c->arrays->type));
    if (c->recipe->effect == RECORDS_TOTAL)
        strcpy(output, "the total");
    if (faults & FAULT_INDEX)
        (void)snprintf(output, sizeof output, "%lld bins", (long long)c->arrays->shape[0]);
    int suspects = 0, input = 0;
    for (int i = 1; i < c->recipe->array_count; i++) {
        suspects += c->arrays[i].type == OF_UINT64;
        input = c->arrays[i].type == OF_UINT64 ? i : input;
    }
    return fail_faults(faults, output, suspects == 1 ? c->recipe->names[input] : "an input");
}

INLINE argument argument_for(call *c, const step_operand *o, source from, const of_array *arrays) {
    int64_t offset = o->offset * size_of(o->type);
    if (o->kind == IN_MEMORY && from.kind == FROM_ARRAY)
        return (argument){(char *)arrays[from.which].data + offset};
    if (o->kind == BY_POSITION)
        return (argument){.bits = o->offset};
    if (o->kind == BY_VALUE)
        return (argument){.bits = from.kind == FROM_ARRAY  ? arrays[from.which].private_
                                  : from.kind == FROM_HOST ? c->precomputed[from.which]
                                                           : from.which};
    if (from.kind == FROM_HOST) /* both supported processors are little-endian */
        return (argument){memset(&c->precomputed[from.which], 0, sizeof(uint64_t))};
    return (argument){c->store + c->plan->passes[from.which].store_offset + offset};
}

INLINE void list_arguments(call *c, const pass *p, const of_array *arrays, argument *arguments) {
    const step_operand *o = p->step.operands;
    for (const source *from = p->sources, *end = from + p->step.operand_count; from < end; from++)
        *arguments++ = argument_for(c, o++, *from, arrays);
}

of_status run_pass(call *c, int place, const pass *p, const of_array *arrays, unsigned how) {
    argument arguments[MAX_OPERANDS];
    list_arguments(c, p, arrays, arguments);
    if (place != HOST)
        return gpu_run(c->context->gpu, place, p->launches[has_exact_tier(c, p)], arguments, how);
    block *scratch = &c->context->scratch;
    if (p->schedule->scratch_bytes)
        TRY(reserve_block(c->context, HOST, scratch, p->schedule->scratch_bytes));
    uint64_t faults = cpu_run(&p->step, p->schedule, arguments, scratch->data, c->context->threads,
                              how & RUN_DRY, &c->report);
    return faults ? check_faults(c, faults) : OF_OK;
}

static of_status await_faults(call *c, int place, uint64_t *faults) {
    *faults = 0;
    return place == HOST || c->queued ? OF_OK
                                      : gpu_finish(c->context->gpu, place, &c->report, faults);
}

of_status finish_passes(call *c, int place) {
    uint64_t faults;
    TRY(await_faults(c, place, &faults));
    return check_faults(c, faults);
}

of_status run_own_pass(call *c, pass *p, unsigned how) {
    if (!is_streamed(c, p))
        return run_pass(c, c->place, p, c->arrays, how);
    if (how & RUN_GUARDED && c->residences[0] != WITHIN_REACH) /* a guard cannot stop a copy */
        TRY(finish_passes(c, c->place));
    argument arguments[MAX_OPERANDS];
    list_arguments(c, p, c->arrays, arguments);
    return stream_pass(c, p, arguments, has_exact_tier(c, p), how);
}

static of_status precompute(call *c, const plan *p) {
    for (int i = 0; i < p->precomputing; i++)
        TRY(run_pass(c, HOST, &p->passes[i], c->arrays, 0));
    return OF_OK;
}

of_status run_passes(call *c, plan *p, unsigned how, unsigned last_how) {
    TRY(prepare_passes(c, c->place, p));
    TRY(precompute(c, p));
    if (how & RUN_GUARDING && c->place != HOST)
        TRY(gpu_clear_guard(c->context->gpu, c->place));
    for (int i = p->precomputing; i < p->count; i++)
        TRY(run_own_pass(c, &p->passes[i], c->queued | (i < p->count - 1 ? how : last_how)));
    return OF_OK;
}

of_status run_freely(call *c, plan *p, unsigned last_how) {
    uint64_t faults;
    if (runs_in_stages(c, p)) {
        TRY(precompute(c, p));
        TRY(run_passes(c, &(plan){.count = 1, .passes = p->in_stages}, 0, 0));
    } else {
        TRY(run_passes(c, p, 0, last_how));
    }
    TRY(await_faults(c, c->place, &faults));
    if (!(faults & FAULT_UNSURE))
        return check_faults(c, faults);
    p->was_unsure = true;
    c->hopeful = false;
    return run_freely(c, p, last_how);
}
