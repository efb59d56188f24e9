/* Finds a call's plan, and runs its passes on arrays that their place can reach. */
#ifndef RUN_PASSES_H
#define RUN_PASSES_H

#include "run/call.h"

/* The plan stays valid until CACHE_ENTRIES - 1 others have been asked for. */
of_status find_plan(of_context *context, const formula *recipe, const of_array *arrays, int place,
                    plan **result);
void destroy_plan(void *data);

/* Compiles what the passes need on a GPU. */
of_status prepare_passes(call *c, int place, plan *p);
/* On a GPU this only queues the pass; see RUN_QUEUED. */
of_status run_pass(call *c, int place, const pass *p, const of_array *arrays, unsigned how);

/* The same for one of the call's own passes, which may have to be streamed. */
of_status run_own_pass(call *c, pass *p, unsigned how);

/* Runs all the passes but the last in one way, and that in another. */
of_status run_passes(call *c, plan *p, unsigned how, unsigned last_how);
/* Unless the call is queued, waits for its passes and reports their faults. */
of_status finish_passes(call *c, int place);
/* Both, for an output that no input needs; and again with the exact tier if they needed it. */
of_status run_freely(call *c, plan *p, unsigned last_how);

#endif
