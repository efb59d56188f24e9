/* A step is one pass over memory. It is all that a back end knows of a call. */
#ifndef CORE_STEP_H
#define CORE_STEP_H

#include "core/operation.h"
#include "math/bins_layout.h"
#include "math/partial.h"
#include "onefold.h"

enum {
    MAX_OPERANDS = 401, /* operand 0 is the output; more would not fit a kernel's arguments */
    ALIGNMENT = 128     /* a step knows its operands' addresses modulo this */
};

/* A step has a walk and a program for each of these. A map has one term, and no program for it. */
typedef enum { OUTPUTS, TERMS } level;

typedef struct {
    operation operation;
    of_type type;
    int in[MAX_ARITY]; /* earlier instructions */
    int slot;          /* no other value needs it until this one's last use */
    uint64_t detail;
} instruction;

typedef struct {
    int length, slots;
    instruction *code;
    int results[2]; /* the same, unless terms are products or have positions */
} program;

/* Visits count positions in order. Axis 0 is the fastest; there is always at least one. */
typedef struct {
    int rank;
    int64_t count;
    int64_t length[OF_MAX_RANK];
} walk;

typedef enum {
    IN_MEMORY,
    BY_VALUE,
    BY_POSITION /* an int64 with no memory: its value is its offset in elements */
} operand_kind;

typedef struct {
    of_type type;
    operand_kind kind;
    level level;                    /* of the program that reads it */
    int64_t offset;                 /* elements from the first to where the walks begin */
    int misalignment;               /* of that place, in bytes */
    int64_t stride[2][OF_MAX_RANK]; /* along each walk, in elements */
} step_operand;

/* One of several folds over the same terms' walk. A mean's second result is its count. */
typedef struct {
    fold_form fold;
    program terms;
} step_stage;

enum { MOST_STAGES = 8 };

/* At each position of the outputs' walk, a reduction first folds the results of the terms' program
 * over the terms' walk. A map or reduction then stores the result of the outputs' program.
 *
 * A step in stages has several folds, whose totals the later programs read. Any program may read
 * any operand, and the output may move along the terms too. Only a GPU runs one.
 *
 * The other two take their terms' walk in row-major order, and only store their sums. A scan stores
 * every prefix, so its output moves along both walks. A scatter's inputs stand still along the
 * outputs' walk, which counts the bins in row-major order; each term's second result is its row. */
typedef struct {
    enum { STEP_MAP, STEP_REDUCE, STEP_STAGES, STEP_SCAN, STEP_SCATTER } kind;
    int operand_count;
    step_operand *operands;
    int leader;          /* the operand whose layout the walks follow */
    bool across_outputs; /* the leader's neighbours in memory belong to different outputs */
    walk walks[2];
    program programs[2];
    fold_form fold;
    int stage_count;
    step_stage *stages;
    int divisor;      /* a mean's: the int64 operand that counts each output's terms */
    int64_t period;   /* if not 0, a scan starts again after so many terms */
    bins_layout bins; /* a scatter's */
    bool can_fault;
    bool carries; /* it has only some of its outputs' terms, and other steps have the rest */
} step;

/* For each operand: the address where the walks begin, or else its value there. */
typedef union {
    char *address;
    uint64_t bits;
} argument;

/* Gives a walk a slower axis, with these strides for the operands. It becomes part of the last one
 * if they all continue that. */
void extend_walk(step *s, level along, int64_t length, const int64_t *strides);

INLINE int clamp(int64_t n, int64_t low, int64_t high) {
    return (int)larger(low, smaller(n, high));
}

INLINE bool keeps_order(const step *s) {
    return s->kind == STEP_SCAN || s->kind == STEP_SCATTER;
}

/* The count of a place in a walk. */
INLINE int64_t position_in(const walk *w, const int64_t *at) {
    int64_t position = 0;
    for (int axis = w->rank - 1; axis >= 0; axis--)
        position = position * w->length[axis] + at[axis];
    return position;
}

INLINE int instruction_cost(const instruction *i) {
    return is_elementwise(i->operation) ? operations[i->operation].cost : 0;
}

INLINE int64_t program_cost(const program *p) {
    int64_t cost = 0;
    for (int at = 0; at < p->length; at++)
        cost += instruction_cost(&p->code[at]);
    return cost;
}

INLINE int64_t aligned_bytes(int64_t bytes) {
    return divide_up(bytes, ALIGNMENT) * ALIGNMENT;
}

/* The bytes of an operand that a step moves, if it moves each once. */
INLINE int64_t operand_bytes(const step *s, const step_operand *o) {
    int64_t bytes = o->kind == IN_MEMORY ? size_of(o->type) : 0;
    for (level along = OUTPUTS; along <= TERMS; along++)
        for (int axis = 0; axis < s->walks[along].rank; axis++)
            bytes *= o->stride[along][axis] ? s->walks[along].length[axis] : 1;
    return bytes;
}

#endif
