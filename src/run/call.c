/* Checks a call's arrays, chooses where it runs, and gives twins to the arrays that need them. */
#include "run/call.h"

#include "core/error.h"
#include "core/overlap.h"
#include "core/variables.h"
#include "run/passes.h"
#include "run/stream.h"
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

/* Whether the step will read or write the array where it lies. */
static bool has_memory(const of_array *x, const argument_state *a) {
    return a->size.end && !(x->flags & BY_VALUE_FLAG);
}

static of_status inspect(of_array *x, const char *name, bool is_output, argument_state *a) {
    a->home = (location){.kind = MEMORY_HOST, .gpu = HOST};
    a->staged = false;
    x->flags &= ~BY_VALUE_FLAG;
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

/* A map can write over an input that it reads at the same position, and any last pass over one that
 * it does not read. */
typedef enum { APART, IN_PLACE, CLOBBERS } overlap;

static bool reads_in_place(const pass *last, int operand, const of_array *arrays) {
    const step_operand *in = &last->step.operands[operand], *out = last->step.operands;
    const of_array *x = &arrays[last->sources[operand].which];
    return last->step.kind == STEP_MAP && size_of(in->type) == size_of(out->type) &&
           (uintptr_t)x->data + in->offset * size_of(in->type) ==
               (uintptr_t)arrays->data + out->offset * size_of(out->type) &&
           !memcmp(in->stride, out->stride, sizeof in->stride);
}

static overlap find_overlap(const call *c, const plan *p, const argument_state *all) {
    bool meets[MAX_ARRAYS], any = false;
    for (int i = 1; i < c->recipe->array_count; i++)
        any |= meets[i] = !all->staged && !all[i].staged && extents_meet(&all->size, &all[i].size);
    if (!any || !p->count)
        return APART;
    const pass *last = &p->passes[p->count - 1];
    for (int i = 1; i < last->step.operand_count; i++)
        if (last->step.operands[i].kind == IN_MEMORY && last->sources[i].kind == FROM_ARRAY &&
            meets[last->sources[i].which] && !reads_in_place(last, i, c->arrays))
            return CLOBBERS;
    /* Only a map can look for faults before it stores. */
    return last->step.kind != STEP_MAP && p->can_fault ? CLOBBERS : IN_PLACE;
}

/* What a GPU would have to hold of the host's arrays. */
static size_t count_host_bytes(const call *c, const argument_state *all) {
    int64_t bytes = 0;
    for (int i = 0; i < c->recipe->array_count && c->place != HOST; i++)
        if (has_memory(&c->arrays[i], &all[i]) && place_of(&all[i].home) == HOST)
            bytes =
                smaller(bytes + (int64_t)twin_of(&c->arrays[i], &all[i].size).bytes, MOST_BYTES);
    return bytes;
}

static void stage_or_stream(call *c, of_array *arrays, argument_state *all) {
    c->streams = count_host_bytes(c, all) > streaming_bytes(c->context);
    for (int i = 0; i < c->recipe->array_count; i++) {
        c->residences[i] = WITHIN_REACH;
        if (!has_memory(&arrays[i], &all[i]) || can_reach(c->place, &all[i].home))
            continue;
        bool is_needed_whole = !i && c->recipe->effect != WRITES_OUTPUT;
        if (c->streams && place_of(&all[i].home) == HOST && !is_needed_whole)
            c->residences[i] =
                all[i].home.kind == MEMORY_HOST ? IN_ORDINARY_MEMORY : IN_PINNED_MEMORY;
        else
            stage(&arrays[i], &all[i]);
    }
}

/* Where an output is made that would clobber its inputs. */
static int twin_place(const call *c) {
    return c->residences[0] == WITHIN_REACH ? c->place : HOST;
}

/* Whether a GPU works on host arrays alone, whose inner results must then be bounded too. */
static bool has_only_host_arrays(const call *c, const argument_state *all) {
    for (int i = 0; i < c->recipe->array_count; i++)
        if (place_of(&all[i].home) != HOST)
            return false;
    return c->place != HOST;
}

static of_status choose_plan(call *c, of_array *arrays, argument_state *all, plan **p,
                             overlap *meets) {
    stage_or_stream(c, arrays, all);
    TRY(find_plan(c->context, c->recipe, arrays, c->place, p));
    *meets = find_overlap(c, *p, all);
    if (*meets == CLOBBERS) {
        stage(arrays, all);
        c->residences[0] = c->residences[0] == WITHIN_REACH ? WITHIN_REACH : IN_ORDINARY_MEMORY;
        TRY(find_plan(c->context, c->recipe, arrays, c->place, p));
    }
    c->plan = *p;
    bool stores_much = (*p)->stored_bytes > streaming_bytes(c->context);
    c->streams |= stores_much && has_only_host_arrays(c, all);
    c->store_place = c->streams && stores_much ? HOST : c->place;
    c->hopeful = c->place != HOST && !c->queued && *meets == APART && !(*p)->was_unsure;
    return OF_OK;
}

static bool fits_tray(const call *c, const argument_state *out, overlap meets) {
    return c->recipe->effect != UPDATES_OUTPUT && out->staged && meets == APART &&
           place_of(&out->home) == HOST && out->stand_in.bytes <= TRAY_BYTES;
}

/* The inner results, and after them the twin if it is on the same side. */
static of_status give_stores(call *c, size_t twin_bytes, void **twin_memory) {
    size_t stored = c->plan->stored_bytes;
    bool together = twin_place(c) == c->store_place;
    if (stored || (together && twin_bytes))
        TRY(borrow_store(c->context, c->store_place, stored + (together ? twin_bytes : 0),
                         (void **)&c->store));
    if (together && twin_bytes)
        *twin_memory = c->store + stored;
    return !together && twin_bytes
               ? borrow_store(c->context, twin_place(c), twin_bytes, twin_memory)
               : OF_OK;
}

static of_status give_memory(call *c, of_array *arrays, argument_state *all, overlap meets) {
    int first =
        meets == CLOBBERS || fits_tray(c, all, meets); /* the first array that may be staged */
    size_t staged = 0;
    for (int i = first; i < c->recipe->array_count; i++)
        staged = smaller(
            (int64_t)(staged + (all[i].staged ? aligned_bytes((int64_t)all[i].stand_in.bytes) : 0)),
            MOST_BYTES);
    void *memory = nullptr;
    if (c->streams)
        TRY(prepare_to_stream(c->context, c->place));
    if (staged)
        TRY(reserve_block(c->context, c->place, &c->context->staging, staged));
    if (fits_tray(c, all, meets))
        TRY(gpu_tray(c->context->gpu, c->place, &memory));
    TRY(give_stores(c, meets == CLOBBERS ? all->stand_in.bytes : 0, &memory));
    if (first)
        *arrays = settle_twin(&all->stand_in, memory);
    char *next = c->context->staging.data;
    for (int i = first; i < c->recipe->array_count; i++) {
        if (all[i].staged) {
            arrays[i] = settle_twin(&all[i].stand_in, next);
            next += aligned_bytes((int64_t)all[i].stand_in.bytes);
        }
    }
    return OF_OK;
}

static of_status run_and_send(call *c, plan *p, const argument_state *out) {
    bool tray = fits_tray(c, out, APART);
    bool lone_fold = out->size.count == 1 && p->passes[p->count - 1].step.kind == STEP_REDUCE;
    TRY(run_freely(c, p, tray && lone_fold ? RUN_WATCHED : 0));
    if (tray && out->stand_in.mirror) {
        memcpy((void *)out->size.begin, lowest_byte(c->arrays), out->stand_in.bytes);
        return OF_OK;
    }
    TRY(empty_twin(c, &out->stand_in, tray ? HOST : c->place, &out->original, &out->home, 0));
    return finish_passes(c, place_of(&out->home));
}

/* A fault must not cost an input. So the passes go to a twin or store nothing, and only if they had
 * no fault does a copy, or the last one again, write the output. */
static of_status run_over_inputs(call *c, plan *p, const argument_state *out, overlap meets) {
    pass *last = &p->passes[p->count - 1];
    unsigned guarding = p->can_fault ? RUN_GUARDING : 0, guarded = p->can_fault ? RUN_GUARDED : 0;
    bool rehearse = meets == IN_PLACE && last->step.can_fault;
    TRY(run_passes(c, p, guarding,
                   meets == CLOBBERS ? guarding
                   : rehearse        ? guarding | RUN_DRY
                                     : guarded));
    if (meets == CLOBBERS && twin_place(c) == HOST)
        TRY(finish_passes(c, c->place));
    if (meets == CLOBBERS)
        TRY(empty_twin(c, &out->stand_in, twin_place(c), &out->original, &out->home,
                       c->queued | guarded));
    else if (rehearse)
        TRY(run_own_pass(c, last, c->queued | guarded));
    return finish_passes(c, c->place);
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

/* Whether a later call may skip all that this one checked. */
static bool is_plain_host_call(const call *c, const argument_state *all, overlap meets) {
    bool plain = c->place == HOST && (meets == APART || (meets == IN_PLACE && !c->plan->can_fault));
    for (int i = 0; i < c->recipe->array_count; i++)
        plain &= all[i].home.kind == MEMORY_HOST && all[i].size.count;
    return plain;
}

static of_status run(call *c, of_array *arrays, argument_state *all) {
    if (is_plain_move(c->recipe, arrays, all)) {
        TRY(await_other_gpus(c, all, 2));
        TRY(move_bytes(c, (void *)all[0].size.begin, &all->home, (void *)all[1].size.begin,
                       &all[1].home, all->size.end - all->size.begin));
        return finish_passes(c, place_of(&all->home));
    }
    plan *p;
    overlap meets;
    TRY(choose_plan(c, arrays, all, &p, &meets));
    if (!p->count)
        return OF_OK;
    if (is_plain_host_call(c, all, meets))
        add_shortcut(c->context, c->recipe, arrays, p);
    TRY(await_other_gpus(c, all, c->recipe->array_count));
    TRY(give_memory(c, arrays, all, meets));
    for (int i = c->recipe->effect != UPDATES_OUTPUT; i < c->recipe->array_count; i++)
        if (all[i].staged)
            TRY(fill_twin(c, &all[i].stand_in, c->place, &all[i].original, &all[i].home));
    if (meets != APART)
        return run_over_inputs(c, p, all, meets);
    return all->staged ? run_and_send(c, p, all) : run_freely(c, p, 0);
}

static void start_call(call *c, of_context *context, const formula *recipe,
                       const of_array *arrays) {
    c->context = context;
    c->recipe = recipe;
    c->arrays = arrays;
    c->place = HOST;
    c->queued = 0;
    c->report = (of_report){.gpu = HOST};
    c->hopeful = c->streams = false;
    c->store = nullptr;
}

static of_status inspect_all(call *c, of_array *arrays, argument_state *all) {
    const formula *recipe = c->recipe;
    TRY(inspect(arrays, recipe->names[0], true, all));
    for (int i = 1; i < recipe->array_count; i++)
        TRY(inspect(&arrays[i], recipe->names[i], false, &all[i]));
    return choose_place(c, all, recipe->array_count);
}

OUT_OF_LINE of_status take_long_road(call *c, of_array *arrays) {
    argument_state all[c->recipe->array_count];
    TRY(inspect_all(c, arrays, all));
    return run(c, arrays, all);
}

static of_status take_short_road(call *c, plan *p) {
    c->plan = p;
    if (p->stored_bytes)
        TRY(borrow_store(c->context, HOST, p->stored_bytes, (void **)&c->store));
    for (int i = 0; i < p->count; i++)
        TRY(run_pass(c, HOST, &p->passes[i], c->arrays, 0));
    return OF_OK;
}

of_status compute(of_context *context, const formula *recipe, of_array *arrays) {
    call c;
    start_call(&c, context, recipe, arrays);
    plan *known = take_shortcut(context, recipe, arrays);
    TRY(known ? take_short_road(&c, known) : take_long_road(&c, arrays));
    context->report = c.report;
    return OF_OK;
}

of_status foresee(of_context *context, const formula *recipe, of_array *arrays, forecast *result) {
    call c;
    argument_state all[recipe->array_count];
    plan *p;
    overlap meets;
    start_call(&c, context, recipe, arrays);
    TRY(inspect_all(&c, arrays, all));
    TRY(choose_plan(&c, arrays, all, &p, &meets));
    *result = (forecast){.plan = p,
                         .place = c.place,
                         .exact_tier = !c.hopeful,
                         .in_stages = runs_in_stages(&c, p),
                         .streams = c.streams,
                         .via_twin = meets == CLOBBERS,
                         .rehearsed = meets == IN_PLACE && p->passes[p->count - 1].step.can_fault};
    for (int i = meets == CLOBBERS; i < recipe->array_count; i++)
        result->moved_bytes += all[i].staged ? all[i].stand_in.bytes : 0;
    return OF_OK;
}
