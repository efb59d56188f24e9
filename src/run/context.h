#ifndef RUN_CONTEXT_H
#define RUN_CONTEXT_H

#include "plan/plan.h"

enum { AUTO = -3 }; /* beside HOST, CURRENT_GPU and the GPUs' numbers */

struct of_context {
    int device;
    int threads;
    of_report report;
    gpu_state *gpu;
    plan_cache plans;
    block temporaries[MAX_OPERANDS + 1];
};

/* Every public call lies between these two. The first replaces NULL by the thread's default; if it
 * fails, the second is still called. */
of_status begin_call(of_context **context);
of_status end_call(of_context *context, const char *name, of_status status);

/* Blocks on the host or on a GPU. Reserving may lose the contents. */
of_status reserve_block(of_context *context, int place, block *memory, size_t bytes);
of_status release_block(of_context *context, block *memory);

#endif
