/* The contract, restated with MPFR. It shares no code with the library. */
#ifndef TESTS_ORACLE_H
#define TESTS_ORACLE_H

#include "suite.h"

typedef enum { COPY, ADD, SUB, MUL, DIV, SUM, SUM_AXIS, DOT, MATVEC, CALL_KINDS } call_kind;

typedef struct {
    call_kind kind;
    of_array out, a, b;
    int axis;
} problem;

int type_bytes(of_type type);
bool type_is_float(of_type type);
int64_t element_count(const of_array *x);
/* The element at a row-major position of `domain`, to whose shape x is broadcast. */
void *element_at(const of_array *x, const of_array *domain, int64_t position);

/* Writes what the call must give to p->out, which overlaps no input. All arrays are the host's. */
of_status solve(const problem *p);
of_status call_library(of_context *with, const problem *p);

#endif
