/* Checks calls against the oracle: the status, and all the bytes of the output's buffer. */
#ifndef TESTS_CHECK_H
#define TESTS_CHECK_H

#include "tree.h"

/* The totals are a sum and a dot, by way of an accumulator. A scatter's `a` is its index. */
typedef enum {
    COPY,
    ADD,
    SUB,
    MUL,
    DIV,
    SUM,
    SUM_AXIS,
    DOT,
    MATVEC,
    CUMSUM,
    SCATTER,
    TOTAL_SUM,
    TOTAL_DOT,
    FORMULA
} call_kind;

typedef struct {
    call_kind kind;
    of_array out, a, b;
    int axis;
} problem;

/* Makes a named call. */
of_status call_library(of_context *with, const problem *p);

typedef struct {
    of_status status;
    bool exact_tier;
    bool informative; /* it succeeded, and most results are finite and some are not zero */
} outcome;

/* Both free the samples. Inputs may share the output's buffer, if they overlap it. */
outcome check_call(call_kind kind, sample out, sample a, sample b, int axis);
outcome check_formula(const tree *t, sample out);

#endif
