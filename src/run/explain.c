#include "run/explain.h"

#include <stdlib.h>

#include "core/text.h"
#include "cuda/source.h"

typedef struct {
    const formula *recipe;
    forecast ahead;
    card card;
    const pass *passes; /* without those that the host precomputes */
    int count;
    step_operand *room; /* for a chained step's operands */
} explanation;

static const char *plural(int64_t count) {
    return count == 1 ? "" : "s";
}

static void print_operand(FILE *text, const explanation *e, const pass *p, int operand) {
    const step_operand *o = &p->step.operands[operand];
    source from = p->sources[operand];
    if (o->kind != IN_MEMORY)
        return;
    fprintf(text, "  %s ", operand ? "from" : "into");
    if (from.kind == FROM_ARRAY)
        fputs(e->recipe->names[from.which], text);
    else
        fprintf(text, "the result of pass %d", (int)from.which - e->ahead.plan->precomputing + 1);
    fprintf(text, ": %s, %lld bytes\n", of_type_name(o->type),
            (long long)operand_bytes(&p->step, o));
}

static void print_pass(FILE *text, const explanation *e, const pass *p) {
#define FOLD_NAME(upper, lower) #lower,
    static const char *const folds[] = {ALL_FOLDS(FOLD_NAME)};
    const step *s = &p->step;
    double read = 0;
    for (int i = 1; i < s->operand_count; i++)
        read += (double)operand_bytes(s, &s->operands[i]);
    long long outputs = s->walks[OUTPUTS].count, terms = s->walks[TERMS].count;
    fprintf(text, "Pass %td: ", p - e->passes + 1);
    if (s->kind == STEP_MAP)
        fprintf(text, "elementwise, %lld element%s", outputs, plural(outputs));
    else if (s->kind == STEP_STAGES)
        fprintf(text, "%d reduction%s of %lld term%s in %lld row%s, kept in registers",
                s->stage_count, plural(s->stage_count), terms, plural(terms), outputs,
                plural(outputs));
    else if (s->kind == STEP_SCAN)
        fprintf(text, "cumsum of %lld term%s in %lld row%s", terms, plural(terms), outputs,
                plural(outputs));
    else
        fprintf(text, "%s of %lld %s%s for %lld result%s", folds[s->fold.kind], terms,
                s->fold.products ? "product" : "term", plural(terms), outputs, plural(outputs));
    fprintf(text, "; reads %.0f bytes, writes %lld bytes\n", read,
            (long long)operand_bytes(s, s->operands));
    for (int i = 1; i <= s->operand_count; i++)
        print_operand(text, e, p, i % s->operand_count);
}

static void print_passes(FILE *text, const explanation *e) {
    fprintf(text, "%d pass%s on ", e->count, e->count == 1 ? "" : "es");
    if (e->ahead.place == HOST)
        fputs("the CPU.\n", text);
    else
        fprintf(text, "GPU %d.\n", e->ahead.place);
    if (e->ahead.moved_bytes)
        fprintf(text, "%zu bytes lie elsewhere, and are copied.\n", e->ahead.moved_bytes);
    if (e->ahead.streams)
        fputs("The host's arrays are large, so each pass takes them through the GPU in chunks.\n",
              text);
    if (e->ahead.via_twin)
        fputs("The output overlaps an input, so it is made in a temporary and then copied.\n",
              text);
    if (e->ahead.rehearsed)
        fputs("The output overlaps an input, so the last pass first runs dry to look for errors.\n",
              text);
    for (const pass *p = e->passes; p < e->passes + e->count; p++)
        print_pass(text, e, p);
}

static of_status print_explanation(FILE *text, const void *data) {
    const explanation *e = data;
    const char *kernels[STEP_SCATTER + 1] = {};
    print_passes(text, e);
    for (const pass *p = e->passes; p < e->passes + e->count; p++) {
        step first = chain_step(&p->step, e->room);
        launch_shape shape = choose_shape(&first, e->card, e->ahead.exact_tier);
        kernel_source generated;
        TRY(print_source(&first, &shape, &generated));
        fprintf(text, "\n/* ==== step.h for pass %td, with %s on sm_%d ==== */\n%s",
                p - e->passes + 1, generated.file, e->card.architecture, generated.header);
        kernels[p->step.kind] = generated.file;
        free(generated.header);
    }
    for (int i = 0; i <= STEP_SCATTER; i++)
        if (kernels[i])
            fprintf(text, "\n/* ==== %s ==== */\n%s", kernels[i], embedded_text(kernels[i]));
    return OF_OK;
}

of_status explain(of_context *context, const formula *recipe, of_array *arrays, char **text) {
    explanation e = {.recipe = recipe,
                     .card = {.architecture = 90,
                              .processors = 132,
                              .shared_bytes = 227 << 10,
                              .cache_bytes = 50 << 20}}; /* an H200 */
    TRY(foresee(context, recipe, arrays, &e.ahead));
    if (e.ahead.place != HOST)
        TRY(gpu_card(context->gpu, e.ahead.place, &e.card));
    e.count = e.ahead.plan->count - e.ahead.plan->precomputing;
    e.passes = e.count ? e.ahead.plan->passes + e.ahead.plan->precomputing : &(pass){};
    if (e.ahead.in_stages) {
        e.count = 1;
        e.passes = e.ahead.plan->in_stages;
    }
    if (!(e.room = malloc(MAX_OPERANDS * sizeof *e.room)))
        return fail_out_of_memory(MAX_OPERANDS * sizeof *e.room);
    of_status status = print_to_memory(print_explanation, &e, text);
    free(e.room);
    return status;
}
