#include "formula/names.h"

#include "core/type.h"

enum { LONGEST_COMPARED = 32 };

typedef struct {
    const char *wanted;
    int length;
    const char *nearest;
    int distance;
} suggestion;

/* Edits, of which swapping two neighbours is one. Case counts for nothing. */
static int distance_between(const char *a, int a_length, const char *b, int b_length) {
    int table[LONGEST_COMPARED + 1][LONGEST_COMPARED + 1];
    for (int i = 0; i <= a_length; i++) {
        for (int j = 0; j <= b_length; j++) {
            int64_t best = i + j;
            if (i && j)
                best = smaller(smaller(table[i - 1][j], table[i][j - 1]) + 1,
                               table[i - 1][j - 1] + ((a[i - 1] | ' ') != (b[j - 1] | ' ')));
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = smaller(best, table[i - 2][j - 2] + 1);
            table[i][j] = (int)best;
        }
    }
    return table[a_length][b_length];
}

static void consider(suggestion *s, const char *name) {
    int distance = distance_between(s->wanted, (int)smaller(s->length, LONGEST_COMPARED), name,
                                    (int)strnlen(name, LONGEST_COMPARED));
    if (!s->nearest || distance < s->distance) {
        s->nearest = name;
        s->distance = distance;
    }
}

static bool is_likely(const suggestion *s) {
    return s->distance <= 1 + s->length / 7;
}

typedef struct {
    const char *name;
    syntax syntax;
    int arity;
    int which; /* the operation, or the type of a cast */
} function;

#define OPERATION_ENTRY(name, code, spelling, arity, ...)                                          \
    {spelling, SYNTAX_OPERATION, arity, OPERATION_##name},
#define REDUCTION_ENTRY(upper, lower) {#lower, SYNTAX_##upper, 1, 0},
#define CAST_ENTRY(upper, lower) {#lower, SYNTAX_CAST, 1, OF_##upper},
static const function functions[] = {{"clip", SYNTAX_CLIP, 3, 0},
                                     ELEMENT_OPERATIONS(OPERATION_ENTRY)
                                         ALL_REDUCTIONS(REDUCTION_ENTRY) ALL_TYPES(CAST_ENTRY)};
#define FUNCTIONS_END (functions + sizeof functions / sizeof *functions)

static const function *function_named(const token *word) {
    for (const function *f = functions; f < FUNCTIONS_END; f++)
        if (spells(word, f->name))
            return f;
    return nullptr;
}

of_status find_function(const token *word, expression *call) {
    const function *f = function_named(word);
    if (f) {
        call->syntax = f->syntax;
        call->arity = f->syntax == SYNTAX_DOT ? 2 : f->arity;
        call->operation = f->syntax == SYNTAX_OPERATION ? f->which : 0;
        call->type = f->syntax == SYNTAX_CAST ? f->which : OF_NO_TYPE;
        return OF_OK;
    }
    if (spells(word, "pow") || spells(word, "power"))
        return fail(OF_ERROR_FORMULA, "there is no function \"%.*s\"; write x**y", word->length,
                    word->start);
    suggestion s = {word->start, word->length, nullptr, 0};
    for (f = functions; f < FUNCTIONS_END; f++)
        if (is_letter(*f->name))
            consider(&s, f->name);
    return fail(
        OF_ERROR_FORMULA,
        is_likely(&s)
            ? "there is no function \"%.*s\"; did you mean \"%s\"?"
            : "there is no function \"%.*s\", so build it from others; the nearest name is \"%s\"",
        (int)smaller(word->length, 64), word->start, s.nearest);
}

static of_status check_bindings(const of_binding *bindings, int count) {
    if (count > OF_MAX_BINDINGS)
        return fail(OF_ERROR_FORMULA,
                    "there are %d bindings, and the limit is %d; split the formula", count,
                    OF_MAX_BINDINGS);
    if (count < 0 || (count && !bindings))
        return fail(OF_ERROR_ARGUMENT,
                    "bindings is null or count is negative; pass an array and its length");
    for (int i = 0; i < count; i++) {
        if (!bindings[i].name)
            return fail(OF_ERROR_ARGUMENT, "binding %d has a null name; write it as {\"x\", view}",
                        i);
        for (int earlier = 0; earlier < i; earlier++)
            if (!strcmp(bindings[i].name, bindings[earlier].name))
                return fail(OF_ERROR_ARGUMENT,
                            "\"%.64s\" is bound twice; give each array a name of its own",
                            bindings[i].name);
    }
    return OF_OK;
}

static of_status bind_constant(const char *name, const of_binding *bindings, int count,
                               of_array *array) {
    static const struct {
        const char *name;
        double value;
    } constants[] = {{"pi", M_PI}, {"inf", INFINITY}, {"nan", NAN}};
    for (size_t i = 0; i < sizeof constants / sizeof *constants; i++) {
        if (!strcmp(name, constants[i].name)) {
            *array = of_value_(OF_FLOAT64, &constants[i].value);
            return OF_OK;
        }
    }
    suggestion s = {name, (int)strlen(name), nullptr, 0};
    if (function_named(&(token){.start = name, .length = s.length}))
        return fail(OF_ERROR_FORMULA,
                    "\"%s\" is a function, and no array has that name; call it, "
                    "as in %s(x)",
                    name, name);
    for (int i = 0; i < count; i++)
        consider(&s, bindings[i].name);
    for (size_t i = 0; i < sizeof constants / sizeof *constants; i++)
        consider(&s, constants[i].name);
    if (!strcmp(name, "None"))
        return fail(OF_ERROR_FORMULA,
                    "None is only for axis=; for one limit, use minimum or maximum");
    if (!is_likely(&s))
        return fail(OF_ERROR_FORMULA, "no array is named \"%.64s\"; pass one under that name",
                    name);
    return fail(
        OF_ERROR_FORMULA,
        "no array is named \"%.64s\"; did you mean \"%.64s\"? If not, pass one under that name",
        name, s.nearest);
}

static int first_use(const formula *recipe, int array) {
    const expression *e = recipe->expressions;
    while (e->syntax != SYNTAX_ARRAY || e->detail != (uint64_t)array)
        e++;
    return e->at;
}

of_status bind_names(const formula *recipe, const of_binding *bindings, int count,
                     of_array *arrays) {
    TRY(check_bindings(bindings, count));
    for (int array = 1; array < recipe->array_count; array++) {
        const char *name = recipe->names[array];
        int i = 0;
        while (i < count && strcmp(bindings[i].name, name) != 0)
            i++;
        of_status status = OF_OK;
        if (i < count)
            arrays[array] = bindings[i].array;
        else if ((status = bind_constant(name, bindings, count, &arrays[array])))
            return point_at(recipe->text, first_use(recipe, array), status);
    }
    return OF_OK;
}
