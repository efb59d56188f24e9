/* Checks a call's arrays, chooses where it runs, and gives twins to the arrays that need them. */
#include "run/call.h"

#include <stdio.h>

#include "core/error.h"
#include "core/overlap.h"
#include "core/variables.h"
#include "cpu/cpu.h"
#include "run/transfer.h"

typedef struct {
    extent size;
    location home;
    bool staged; /* the step uses `stand_in` in the array's place */
    twin stand_in;
    of_array original;
} argument_state;

static of_status check_allocation(const argument_state *a, const char *name) {
    if (!a->home.end || (a->size.begin >= a->home.begin && a->size.end <= a->home.end))
        return OF_OK;
    return fail(OF_ERROR_ARGUMENT,
                "%s covers bytes %lld to %lld of a GPU allocation that has only %llu; give lengths "
                "in elements, and allocate length * sizeof(element) bytes",
                name, (long long)(a->size.begin - a->home.begin),
                (long long)(a->size.end - a->home.begin),
                (unsigned long long)(a->home.end - a->home.begin));
}

static void pass_by_value(of_array *x) {
    if (!(x->flags & OF_LITERAL_))
        x->private_ = load_bits(size_of(x->type), x->data, 0);
    x->flags |= BY_VALUE;
    x->data = NULL;
    memset(x->strides, 0, x->rank * sizeof *x->strides);
}

/* Whether the step will read or write the array where it lies. */
static bool has_memory(const of_array *x, const argument_state *a) {
    return a->size.end && !(x->flags & BY_VALUE);
}

static of_status inspect(of_array *x, const char *name, bool is_output, argument_state *a) {
    a->home = (location){.kind = MEMORY_HOST, .gpu = HOST};
    a->staged = false;
    x->flags &= ~BY_VALUE;
    TRY(check_array(x, name, &a->size));
    if (is_output && x->flags & (OF_READ_ONLY | OF_LITERAL_))
        return fail(OF_ERROR_ARGUMENT,
                    "%s is read-only (const data or OF_VALUE); the output comes first, and must "
                    "be writable",
                    name);
    if (is_output && a->size.count > 1 && overlaps_itself(x))
        return fail(OF_ERROR_ARGUMENT,
                    "%s overlaps itself, so results would overwrite each other; give every "
                    "element its own address, with no stride of 0",
                    name);
    if (has_memory(x, a)) {
        TRY(leave_shadow(x, name, &a->size));
        TRY(gpu_locate(x->data, name, &a->home));
        TRY(check_allocation(a, name));
    }
    bool one_value =
        a->home.kind == MEMORY_HOST && a->size.end - a->size.begin == (size_t)size_of(x->type);
    if (!is_output && (one_value || x->flags & OF_LITERAL_))
        pass_by_value(x);
    return OF_OK;
}

/* Under "auto": the GPU that has the most of the data, if any has some. */
static of_status choose_place(call *c, const argument_state *all, int count) {
    int wanted = c->context->device;
    if (wanted == AUTO) {
        size_t most = 0;
        wanted = HOST;
        for (const argument_state *a = all; a < all + count; a++) {
            if (place_of(&a->home) != HOST && a->size.end - a->size.begin > most) {
                most = a->size.end - a->size.begin;
                wanted = a->home.gpu;
            }
        }
    }
    c->place = HOST;
    if (wanted != HOST)
        TRY(gpu_choose(c->context->gpu, wanted, &c->place));
    c->report.gpu = c->place;
    bool queues = c->place != HOST && gpu_queues(c->context->gpu, c->place);
    c->queued = queues && can_reach(c->place, &all->home) ? RUN_QUEUED : 0;
    return OF_OK;
}

/* Work on another processor than ours may still be using the arrays. */
static of_status await_other_gpus(call *c, const argument_state *all, int count) {
    int awaited = c->place;
    for (const argument_state *a = all; a < all + count; a++) {
        if (a->home.gpu != HOST && a->home.gpu != c->place && a->home.gpu != awaited) {
            awaited = a->home.gpu;
            TRY(gpu_wait(c->context->gpu, awaited));
        }
    }
    return OF_OK;
}

static void stage(of_array *x, argument_state *a) {
    a->staged = true;
    a->original = *x;
    a->stand_in = twin_of(x, &a->size);
    *x = a->stand_in.view;
}

/* A map can write over an input that it reads at the same position, or that it has read already. */
typedef enum { APART, IN_PLACE, CLOBBERS } overlap;

static overlap find_overlap(const step *s, const of_array *arrays, const argument_state *all) {
    overlap found = APART;
    for (int i = 1; i < s->operand_count && !all->staged; i++) {
        if (all[i].staged || !extents_meet(&all->size, &all[i].size))
            continue;
        bool aligned = arrays[i].data == arrays->data &&
                       size_of(arrays[i].type) == size_of(arrays->type) &&
                       same_strides(&arrays[i], arrays);
        if (s->kind != STEP_MAP || !(aligned || arrays[i].flags & BY_VALUE))
            return CLOBBERS;
        found = IN_PLACE;
    }
    return found;
}

static of_status check_faults(const call *c, unsigned faults) {
    if (!faults)
        return OF_OK;
    char output[64];
    (void)snprintf(output, sizeof output, "%s, which is %s", c->recipe->names[0],
                   type_name(c->arrays->type));
    int input = c->recipe->operand_count - 1;
    if (input > 1 && c->arrays[1].type == c->arrays[input].type)
        return fail_faults(faults, output, "an input");
    while (input > 1 && c->arrays[input].type != OF_UINT64)
        input--;
    return fail_faults(faults, output, c->recipe->names[input]);
}

of_status run_plan(call *c, int place, plan *p, const of_array *arrays, unsigned how) {
    argument arguments[MAX_OPERANDS];
    for (int i = 0; i < p->step.operand_count; i++) {
        if (p->step.operands[i].literal)
            arguments[i].bits = arrays[i].private_;
        else
            arguments[i].address = (char *)arrays[i].data + p->step.operands[i].offset;
    }
    if (place == HOST)
        return check_faults(
            c, cpu_run(&p->step, arguments, c->context->threads, how & RUN_DRY, &c->report));
    if (!p->launch)
        TRY(gpu_prepare(c->context->gpu, place, &p->step, &p->launch, &c->report));
    return gpu_run(c->context->gpu, place, p->launch, arguments, how);
}

static of_status finish(call *c, int place) {
    unsigned faults = 0;
    if (place != HOST && !c->queued)
        TRY(gpu_finish(c->context->gpu, place, &c->report, &faults));
    return check_faults(c, faults);
}

static of_status give_memory(call *c, int operand, of_array *x, argument_state *a) {
    block *memory = &c->context->temporaries[operand];
    TRY(reserve_block(c->context, c->place, memory, a->stand_in.bytes));
    settle_twin(&a->stand_in, memory->data);
    *x = a->stand_in.view;
    return OF_OK;
}

static of_status run_into_tray(call *c, plan *p, of_array *arrays, argument_state *out) {
    void *tray;
    TRY(gpu_tray(c->context->gpu, c->place, &tray));
    settle_twin(&out->stand_in, tray);
    *arrays = out->stand_in.view;
    bool lone_sum = out->size.count == 1 && p->step.kind == STEP_REDUCE;
    TRY(run_plan(c, c->place, p, arrays, lone_sum ? RUN_WATCHED : 0));
    TRY(finish(c, c->place));
    if (!out->stand_in.mirror)
        return empty_twin(c, &out->stand_in, HOST, &out->original, &out->home, 0);
    memcpy((void *)out->size.begin, tray, out->stand_in.bytes);
    return OF_OK;
}

/* The output changes only if the step has no fault. */
static of_status run_into_twin(call *c, plan *p, of_array *arrays, argument_state *out) {
    bool same_side = can_reach(c->place, &out->home), guard = same_side && p->step.can_fault;
    if (!same_side && place_of(&out->home) == HOST && out->stand_in.bytes <= TRAY_BYTES)
        return run_into_tray(c, p, arrays, out);
    TRY(give_memory(c, 0, arrays, out));
    TRY(run_plan(c, c->place, p, arrays, c->queued | (guard ? RUN_GUARDING : 0)));
    if (!same_side)
        TRY(finish(c, c->place));
    of_status copied = empty_twin(c, &out->stand_in, c->place, &out->original, &out->home,
                                  c->queued | (guard ? RUN_GUARDED : 0));
    of_status finished = finish(c, same_side ? c->place : place_of(&out->home));
    return finished ? finished : copied;
}

/* Between two places, a copy that changes neither type nor layout needs no step. */
static bool is_plain_move(const formula *recipe, const of_array *arrays,
                          const argument_state *all) {
    size_t bytes = all->size.count * size_of(arrays->type);
    return recipe == &copy_formula && arrays[0].type == arrays[1].type &&
           has_memory(&arrays[1], &all[1]) && place_of(&all[0].home) != place_of(&all[1].home) &&
           all[0].home.kind != MEMORY_MANAGED && all[1].home.kind != MEMORY_MANAGED &&
           same_strides(&arrays[0], &arrays[1]) && all->size.end - all->size.begin == bytes;
}

static of_status run(call *c, const formula *recipe, of_array *arrays, argument_state *all) {
    if (is_plain_move(recipe, arrays, all)) {
        TRY(await_other_gpus(c, all, 2));
        TRY(move_bytes(c, (void *)all[0].size.begin, place_of(&all->home),
                       (void *)all[1].size.begin, &all[1].home, all->size.end - all->size.begin));
        return finish(c, place_of(&all->home));
    }

    for (int i = 0; i < recipe->operand_count; i++)
        if (has_memory(&arrays[i], &all[i]) && !can_reach(c->place, &all[i].home))
            stage(&arrays[i], &all[i]);
    plan *p;
    TRY(find_plan(&c->context->plans, recipe, arrays, c->place, &p));
    if (!all->size.count)
        return OF_OK;
    overlap meets = find_overlap(&p->step, arrays, all);
    if (meets == CLOBBERS) {
        stage(arrays, all);
        TRY(find_plan(&c->context->plans, recipe, arrays, c->place, &p));
    }

    TRY(await_other_gpus(c, all, recipe->operand_count));
    for (int i = 1; i < p->step.operand_count; i++) {
        if (all[i].staged) {
            TRY(give_memory(c, i, &arrays[i], &all[i]));
            TRY(fill_twin(c, &all[i].stand_in, c->place, &all[i].original, &all[i].home));
        }
    }
    if (all->staged)
        return run_into_twin(c, p, arrays, all);
    /* A fault must not cost the input, so a map that can have one first runs without storing. */
    bool rehearse = meets == IN_PLACE && p->step.can_fault;
    if (rehearse)
        TRY(run_plan(c, c->place, p, arrays, c->queued | RUN_GUARDING | RUN_DRY));
    TRY(run_plan(c, c->place, p, arrays, c->queued | (rehearse ? RUN_GUARDED : 0)));
    return finish(c, c->place);
}

of_status compute(of_context *context, const formula *recipe, of_array *arrays) {
    call c = {.context = context, .recipe = recipe, .arrays = arrays};
    argument_state all[MAX_OPERANDS];
    TRY(inspect(arrays, recipe->names[0], true, all));
    for (int i = 1; i < recipe->operand_count; i++)
        TRY(inspect(&arrays[i], recipe->names[i], false, &all[i]));
    TRY(choose_place(&c, all, recipe->operand_count));
    TRY(run(&c, recipe, arrays, all));
    context->report = c.report;
    return OF_OK;
}
