/* The public calls that take a formula's text. */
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

static of_status describe_result(const bound_formula *f, of_type *type, of_shape *shape) {
    if (!type || !shape)
        return fail(OF_ERROR_ARGUMENT, "type or shape is null; pass the addresses of both");
    extent size;
    for (int i = 1; i < f->recipe->array_count; i++)
        TRY(check_array(&f->arrays[i], f->recipe->names[i], &size));
    graph typed = {.arrays = f->arrays};
    value result;
    of_status status = type_formula(f->recipe, &typed, &result);
    if (!status) {
        *type = result.type;
        *shape = typed.nodes[result.node].shape;
    }
    free_graph(&typed);
    return status;
}

of_status of_result(of_context *context, of_type *type, of_shape *shape, const char *text,
                    const of_binding *bindings, int count) {
    bound_formula f;
    of_status status = begin(&context, &(of_array){0}, text, bindings, count, &f);
    return end_call(context, __func__, status ? status : describe_result(&f, type, shape));
}

of_status of_explain(of_context *context, char **description, of_array out, const char *text,
                     const of_binding *bindings, int count) {
    if (!description)
        return fail(OF_ERROR_ARGUMENT,
                    "of_explain: description is null; pass the address of a pointer");
    *description = NULL;
    bound_formula f;
    of_status status = begin(&context, &out, text, bindings, count, &f);
    return end_call(context, __func__,
                    status ? status : explain(context, f.recipe, f.arrays, description));
}
