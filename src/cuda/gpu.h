/* The CUDA back end. In a build without CUDA's headers, absent.c stands in for all of it. */
#ifndef CUDA_GPU_H
#define CUDA_GPU_H

#include <stdio.h>

#include "cuda/shape.h"

/* A place is a GPU's number, or this. */
enum { HOST = -1 };

typedef struct {
    enum { MEMORY_HOST, MEMORY_PINNED, MEMORY_MANAGED, MEMORY_DEVICE } kind;
    int gpu;              /* whose work may be writing to it; HOST for ordinary memory */
    uintptr_t begin, end; /* its allocation, if end is not 0 */
} location;

/* Neither starts CUDA: if nothing in the process has, every pointer is the host's. */
bool gpu_may_hold_memory();
of_status gpu_locate(const void *pointer, const char *name, location *where);

/* After gpu_may_hold_memory: a quicker question, to which no may also mean "ask gpu_locate". */
bool gpu_is_ordinary_memory(const void *pointer);

/* One context's stream and its resources on each GPU. Creating it does not start CUDA. Functions
 * that take it may change the thread's CUDA context, until gpu_restore. */
typedef struct gpu_state gpu_state;
gpu_state *gpu_create();
void gpu_destroy(gpu_state *state);
void gpu_restore(gpu_state *state);
/* After a failure: waits for the work that was begun since gpu_restore, and forgets its faults, so
 * that it cannot disturb the caller or the next call. If this fails too, that call does it. */
of_status gpu_abandon(gpu_state *state);

/* Checks a GPU's number, or finds that of the stream or else of the caller's current device. */
enum { CURRENT_GPU = -2 };
of_status gpu_choose(gpu_state *state, int wanted, int *gpu);
/* Fails if kernels could not be compiled. */
of_status gpu_check_compiler();
of_status gpu_add_compiler_folder(const char *folder);
/* Prints a line each on the driver, NVRTC and the GPUs. Fails where none of them can be seen. */
of_status gpu_describe(FILE *text);

of_status gpu_set_stream(gpu_state *state, void *stream);
bool gpu_queues(const gpu_state *state, int gpu);
/* Whether the stream is being captured in a CUDA graph. Then only
 * gpu_borrow, gpu_clear_guard and queued steps work; all else is refused. */
bool gpu_is_capturing(const gpu_state *state);
/* Waits for earlier work on that GPU's default stream or ours, and on ours wherever it is. */
of_status gpu_wait(gpu_state *state, int gpu);
/* Waits for queued steps and reports on them. */
of_status gpu_sync(gpu_state *state, of_report *report);

/* Memory that knows if cudaDeviceReset has taken it away. */
typedef struct {
    void *data;
    size_t bytes;
    int place;
    uint64_t era;
    int idle_calls; /* since one needed most of it */
} block;

/* Makes a block that is empty or on this GPU hold at least `bytes`; its contents may be lost. */
of_status gpu_reserve(gpu_state *state, int gpu, block *memory, size_t bytes);
of_status gpu_release(gpu_state *state, block *memory);
of_status gpu_still_has(gpu_state *state, const block *memory, bool *has);

/* Temporaries up to this size are kept. A larger one is kept while calls come back to it. */
enum { KEPT_BYTES = 64 << 20, MOST_IDLE_CALLS = 100 };

INLINE void note_use(block *memory, size_t bytes) {
    memory->idle_calls = 2 * bytes > memory->bytes ? 0 : memory->idle_calls;
}

/* Counts a call, and says whether the block should go. */
INLINE bool has_idled(block *memory) {
    return memory->bytes > KEPT_BYTES && ++memory->idle_calls > MOST_IDLE_CALLS;
}

/* Memory for steps to work in, kept from call to call. A graph gets its own, until gpu_destroy. */
typedef struct {
    block own;
    block lent;       /* to the latest graph */
    uint64_t capture; /* of that graph */
} workspace;

/* Gives at least `bytes`. If `zeroed`, they are zero at first, and whenever a graph starts. */
of_status gpu_borrow(gpu_state *state, int gpu, workspace *space, size_t bytes, bool zeroed,
                     void **data);

/* This only queues its work on that GPU. */
of_status gpu_zero(gpu_state *state, int gpu, void *data, size_t bytes);

/* For copies that overlap kernels. Each lane is a stream; the work lane is the context's own. Slots
 * are pinned buffers, whose size must always be the same. */
typedef enum { LANE_UP, LANE_DOWN, LANE_WORK } lane;
enum { CONVEYOR_SLOTS = 3 };
of_status gpu_open_conveyor(gpu_state *state, int gpu, size_t slot_bytes);
/* Claiming a slot waits for what its last user's lane had been given when it was yielded. */
of_status gpu_claim_slot(gpu_state *state, int gpu, int slot, char **pinned);
of_status gpu_yield_slot(gpu_state *state, int gpu, int slot, lane last_user);
/* Queues a copy. The work lane needs no conveyor. */
of_status gpu_copy(gpu_state *state, int gpu, lane way, void *to, const void *from, size_t bytes);
of_status gpu_order_lanes(gpu_state *state, int gpu, lane earlier, lane later);
of_status gpu_await_copies(gpu_state *state, int gpu);

/* Host memory that kernels can write to, for outputs too small to be worth a copy. */
enum { TRAY_BYTES = 16384 };
of_status gpu_tray(gpu_state *state, int gpu, void **tray);

of_status gpu_card(gpu_state *state, int gpu, card *result);

/* A step's kernel and launch shape; the step must outlive it. Any thread may prepare one. */
typedef struct launch launch;
of_status gpu_prepare(card c, const step *s, bool exact_tier, launch **result, bool *compiled);
void gpu_discard(launch *l);

enum {
    RUN_QUEUED = 1, /* gpu_sync reports on the step, not gpu_finish */
    RUN_GUARDING = 2,
    RUN_GUARDED =
        4,       /* a map does nothing if a guarding step has had a fault since gpu_clear_guard */
    RUN_DRY = 8, /* a map looks for faults and stores nothing */
    RUN_WATCHED = 16,  /* its only output is the tray's first element, which gpu_finish polls */
    RUN_RESUMING = 32, /* a step that carries begins with what the one before it left */
    RUN_PAUSING = 64   /* it leaves its sums for the next, and stores nothing */
};
of_status gpu_clear_guard(gpu_state *state, int gpu);
of_status gpu_run(gpu_state *state, int gpu, launch *l, const argument *arguments, unsigned how);
/* A scatter in chunks takes them all once to survey them, and then once in each round. */
enum { SURVEYING = -1 };
of_status gpu_scatter_chunk(gpu_state *state, int gpu, launch *l, const argument *arguments,
                            unsigned how, int round, int64_t first_term);
/* Waits for the survey. */
of_status gpu_count_rounds(gpu_state *state, int gpu, const step *s, int *rounds);

/* Waits for the steps that were not queued, and reports on them. */
of_status gpu_finish(gpu_state *state, int gpu, of_report *report, uint64_t *faults);

#endif
