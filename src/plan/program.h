/* A pass's nodes as a list of instructions. */
#ifndef PLAN_PROGRAM_H
#define PLAN_PROGRAM_H

#include "core/step.h"
#include "plan/cut.h"

typedef struct {
    const graph *graph;
    const cut *cuts;
    int *places, *listed; /* room for a number for each node; `places` is zero between programs */
} program_writer;

/* Computes two nodes, which may be one. An outputs' program names the node that its pass stores.
 * Each input's detail is left as its node. */
of_status write_program(const program_writer *w, int first, int second, int stored, program *p,
                        bool *can_fault);

#endif
