/* A step is one pass over memory. It is all that a back end knows of a call. */
#ifndef CORE_STEP_H
#define CORE_STEP_H

#include "math/partial.h"
#include "onefold.h"

enum {
    MAX_OPERANDS = 3, /* operand 0 is the output */
    MAX_INSTRUCTIONS = 9,
    ALIGNMENT = 128 /* a step knows its operands' addresses modulo this */
};

#define OPERATION_CONSTANT(name, ...) OPERATION_##name,
typedef enum {
    BINARY_OPERATIONS(OPERATION_CONSTANT) /* of a and b, which have the instruction's type */
    OPERATION_INPUT,                      /* an element of operand a */
    OPERATION_ZERO,
    OPERATION_CONVERT,
    OPERATION_STANDARDISE_NAN,
    /* In formulas only; a step expresses them by its kind and its walks. */
    OPERATION_COPY,
    OPERATION_SUM,
    OPERATION_SUM_AXIS,
    OPERATION_DOT,
    OPERATION_MATVEC
} operation;

typedef struct {
    operation operation;
    of_type type;
    int a, b; /* earlier instructions */
} instruction;

/* Visits count positions in order. Axis 0 is the fastest; there is always at least one. */
typedef struct {
    int rank;
    int64_t count;
    int64_t length[OF_MAX_RANK];
    int64_t stride[OF_MAX_RANK][MAX_OPERANDS]; /* in elements */
} walk;

typedef struct {
    of_type type;
    bool literal;     /* passed by value */
    int64_t offset;   /* bytes from the view's data to where the walks begin */
    int misalignment; /* of that place, in bytes */
} step_operand;

/* A map stores the program's result at each position of `outputs`. A reduction stores there the sum
 * of the results, or of the products of its two results, over all positions of `terms`. */
typedef struct {
    enum { STEP_MAP, STEP_REDUCE } kind;
    int operand_count;
    step_operand operands[MAX_OPERANDS];
    int leader; /* the operand whose layout the walks follow */
    walk outputs, terms;
    bool across_outputs; /* the leader's neighbours in memory belong to different outputs */
    int length;
    instruction program[MAX_INSTRUCTIONS];
    int results[2];
    sum_form sum;
    bool can_fault;
} step;

/* For each operand: the address where the walks begin, or a literal's bits. */
typedef union {
    char *address;
    uint64_t bits;
} argument;

#endif
