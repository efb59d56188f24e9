/* Cuts a step into chunks, so that the operands which have to travel do so a little at a time. */
#ifndef PLAN_CHUNKS_H
#define PLAN_CHUNKS_H

#include "core/step.h"

/* A number for each axis of both walks. */
typedef struct {
    int64_t of[2][OF_MAX_RANK];
} per_axis;

typedef struct {
    per_axis lengths;  /* of a whole chunk */
    int64_t counts[2]; /* that cover each walk */
} chunking;

typedef struct {
    per_axis at, lengths;
    bool resumes, pauses; /* other chunks before it, or after it, add to the same outputs */
} chunk;

/* In each chunk, the operands that travel take at most `bytes`, which must hold an element of each.
 */
chunking choose_chunking(const step *s, const bool *travels, int64_t bytes);
/* Those that share outputs follow each other. */
chunk chunk_at(const step *s, const chunking *all, int64_t index);

/* In elements, from where the walks begin. */
int64_t offset_of_chunk(const step_operand *o, const chunk *c);
/* Whether an operand's part overlaps itself, as sliding windows do, and is smaller as it lies. */
bool goes_as_span(const step_operand *o, const per_axis *lengths);
/* Lays any other part out without gaps, in its own order. Gives the bytes of either. */
int64_t pack_strides(const step_operand *o, const per_axis *lengths, per_axis *strides);

/* Makes the step for one chunk, whose travelling operands are packed and aligned. It shares the
 * programs, and has its operands in `operands`. */
step step_for_chunk(const step *s, const bool *travels, const chunk *c, step_operand *operands);

#endif
