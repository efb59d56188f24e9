#ifndef RUN_CONTEXT_H
#define RUN_CONTEXT_H

#include "core/cache.h"
#include "cuda/gpu.h"
#include "run/shortcut.h"

enum { AUTO = -3 }; /* beside HOST, CURRENT_GPU and the GPUs' numbers */

struct of_context {
    int device;
    int threads;
    size_t chunk_bytes; /* of host arrays that stream through a GPU */
    of_report report;
    gpu_state *gpu;
    cache formulas, results, plans;
    uint64_t parsed, plans_made; /* so far */
    shortcut shortcuts[SHORTCUTS];
    block staging; /* for twins of arrays that lie elsewhere */
    block scratch; /* for the CPU's steps */
    block slots;   /* for chunks on the GPU */
    block relay;   /* for those with gaps, on their own side */
    /* For inner results, and the twin of an output that overlaps its inputs. */
    block host_store;
    workspace gpu_store;
    bool has_large_blocks;
};

/* Every public call lies between these two. The first replaces null by the thread's default; if it
 * fails, the second is still called. */
of_status begin_call(of_context **context);
of_status end_call(of_context *context, const char *name, of_status status);

/* Blocks on the host or on a GPU. Reserving may lose the contents. */
of_status reserve_block(of_context *context, int place, block *memory, size_t bytes);
of_status release_block(of_context *context, block *memory);
of_status borrow_store(of_context *context, int place, size_t bytes, void **data);
/* For large host memory, which they spare most of its page faults and page walks. */
void ask_for_huge_pages(void *data, size_t bytes);

#endif
