/* The public calls that take a formula's text. */
#include "run/formulas.h"

#include <stdlib.h>

#include "core/error.h"
#include "run/explain.h"

typedef struct {
    const formula *recipe;
    of_array arrays[MAX_ARRAYS];
} bound_formula;

static of_status find_formula(of_context *context, const char *text, const formula **result) {
    if (!text)
        return fail(OF_ERROR_ARGUMENT, "formula is null; pass a string such as \"a + b\"");
    size_t bytes = strnlen(text, MAX_FORMULA_BYTES) + 1;
    if ((*result = cache_find(&context->formulas, text, bytes)))
        return OF_OK;
    formula *parsed;
    TRY(parse_formula(text, &parsed));
    parsed->identity = ++context->parsed;
    *result = parsed;
    return cache_add(&context->formulas, text, bytes, parsed);
}

static of_status begin(of_context **context, const of_array *out, const char *text,
                       const of_binding *bindings, int count, bound_formula *f) {
    TRY(begin_call(context));
    TRY(find_formula(*context, text, &f->recipe));
    f->arrays[0] = *out;
    return bind_names(f->recipe, bindings, count, f->arrays);
}

of_status of_eval(of_context *context, of_array out, const char *text, const of_binding *bindings,
                  int count) {
    bound_formula f;
    of_status status = begin(&context, &out, text, bindings, count, &f);
    return end_call(context, __func__, status ? status : compute(context, f.recipe, f.arrays));
}

of_status record_total(of_context *context, const char *text, const of_binding *bindings, int count,
                       record *total) {
    bound_formula f;
    total->kind = RECORD_EMPTY;
    of_array words = OF_VECTOR((int64_t *)total, sizeof *total / sizeof(int64_t));
    TRY(begin(&context, &words, text, bindings, count, &f));
    formula recording = *f.recipe;
    recording.identity |= (uint64_t)1 << 62;
    recording.effect = RECORDS_TOTAL;
    return compute(context, &recording, f.arrays);
}

typedef struct {
    of_type type;
    of_shape shape;
} result_form;

static of_status type_result(const bound_formula *f, result_form **form) {
    graph typed = {.arrays = f->arrays};
    value result;
    of_status status = type_formula(f->recipe, &typed, &result);
    if (!status && (*form = malloc(sizeof **form)))
        **form = (result_form){result.type, typed.nodes[result.node].shape};
    free_graph(&typed);
    return status || *form ? status : fail_out_of_memory(sizeof **form);
}

static of_status describe_result(of_context *context, const bound_formula *f, of_type *type,
                                 of_shape *shape) {
    if (!type || !shape)
        return fail(OF_ERROR_ARGUMENT, "type or shape is null; pass the addresses of both");
    uint64_t key[MAX_ARRAYS * (1 + OF_MAX_RANK)], *at = key;
    *at++ = f->recipe->identity;
    for (int i = 1; i < f->recipe->array_count; i++) {
        const of_array *x = &f->arrays[i];
        extent size;
        TRY(check_array(x, f->recipe->names[i], &size));
        *at++ = (x->flags & OF_LITERAL_) << 16 | x->rank << 8 | x->type;
        for (int axis = 0; axis < x->rank; axis++)
            *at++ = x->shape[axis];
    }
    result_form *form = cache_find(&context->results, key, (at - key) * sizeof *at);
    if (!form) {
        TRY(type_result(f, &form));
        TRY(cache_add(&context->results, key, (at - key) * sizeof *at, form));
    }
    *type = form->type;
    *shape = form->shape;
    return OF_OK;
}

of_status of_result(of_context *context, of_type *type, of_shape *shape, const char *text,
                    const of_binding *bindings, int count) {
    bound_formula f;
    of_status status = begin(&context, &(of_array){}, text, bindings, count, &f);
    return end_call(context, __func__, status ? status : describe_result(context, &f, type, shape));
}

of_status of_explain(of_context *context, char **description, of_array out, const char *text,
                     const of_binding *bindings, int count) {
    if (!description)
        return fail(OF_ERROR_ARGUMENT,
                    "of_explain: description is null; pass the address of a pointer");
    *description = nullptr;
    bound_formula f;
    of_status status = begin(&context, &out, text, bindings, count, &f);
    return end_call(context, __func__,
                    status ? status : explain(context, f.recipe, f.arrays, description));
}
