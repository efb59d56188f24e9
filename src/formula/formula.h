/* A formula says what to compute, whatever the arrays. It is parsed, or ready-made. */
#ifndef FORMULA_FORMULA_H
#define FORMULA_FORMULA_H

#include "core/operation.h"
#include "onefold.h"

enum {
    MAX_FORMULA_BYTES = 65536,
    MAX_NESTING = 200,
    MAX_ARRAYS = 1 + OF_MAX_BINDINGS + 3 /* the output, and the three constants that have names */
};

/* X(NAME, name) */
#define ALL_REDUCTIONS(X)                                                                          \
    X(SUM, sum)                                                                                    \
    X(MEAN, mean)                                                                                  \
    X(CUMSUM, cumsum)                                                                              \
    X(NANSUM, nansum)                                                                              \
    X(NANMEAN, nanmean)                                                                            \
    X(VAR, var)                                                                                    \
    X(STD, std)                                                                                    \
    X(NORM, norm)                                                                                  \
    X(MIN, min)                                                                                    \
    X(MAX, max)                                                                                    \
    X(ARGMIN, argmin)                                                                              \
    X(ARGMAX, argmax)                                                                              \
    X(ANY, any)                                                                                    \
    X(ALL, all)                                                                                    \
    X(DOT, dot)

#define REDUCTION_SYNTAX(upper, lower) SYNTAX_##upper,
typedef enum {
    SYNTAX_ARRAY,
    SYNTAX_NUMBER,
    SYNTAX_OPERATION,
    SYNTAX_CAST,
    SYNTAX_PLUS,
    SYNTAX_INVERT,
    SYNTAX_CLIP,
    SYNTAX_TRANSPOSE,
    SYNTAX_COPY, /* of_copy's: an array, cast and broadcast to the output */
    ALL_REDUCTIONS(REDUCTION_SYNTAX) SYNTAX_MATMUL,
    SYNTAX_VECTOR_DOT, /* of_dot's and of_matvec's: @, for fewer shapes */
    SYNTAX_MATVEC,
    SYNTAX_SCATTER /* of_scatter_add's: values, and their index */
} syntax;

typedef struct {
    syntax syntax;
    operation operation;
    int arity, in[MAX_ARITY]; /* earlier expressions */
    int at;                   /* its place in the text */
    of_type type;             /* a cast's or a number's */
    uint64_t detail;          /* an array's place in the call, a number's bits, or ddof */
    enum { AXES_UNSTATED, AXES_ALL, AXES_LISTED } stated;
    int axis_count, axes[OF_MAX_RANK];
    bool keepdims;
} expression;

typedef struct {
    uint64_t identity; /* differs between the formulas that one context meets */
    const char *text;  /* null if ready-made */
    int array_count;
    const char *const *names; /* the output's comes first */
    int length;
    const expression *expressions; /* the last is the result */
    enum {
        WRITES_OUTPUT,
        UPDATES_OUTPUT, /* it reads the output too */
        RECORDS_TOTAL   /* the output is a `record` of the exact sum of all the result's terms */
    } effect;
} formula;

/* Gives a formula with its own copy of the text, in one block for free(). */
of_status parse_formula(const char *text, formula **result);

/* Adds to the sentence of a failure the text around a place, and a caret under it. */
of_status point_at(const char *text, int at, of_status status);

/* Puts the array for each of the formula's names, after the output's, in `arrays`. */
of_status bind_names(const formula *recipe, const of_binding *bindings, int count,
                     of_array *arrays);

#endif
