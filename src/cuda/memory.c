/* Allocates, fills and copies GPU memory. */
#include "cuda/attachment.h"

of_status gpu_release(gpu_state *state, block *memory) {
    if (memory->data && !has_ended(state, memory->place, memory->era)) {
        attachment *on;
        TRY(enter_outside_capture(state, memory->place, &on));
        if (memory->era == on->era) {
            DRIVER(cuStreamSynchronize, on->stream);
            DRIVER(cuMemFree, (CUdeviceptr)memory->data);
        }
    }
    *memory = (block){};
    return OF_OK;
}

static of_status allocate(const attachment *on, block *memory, size_t bytes) {
    CUdeviceptr address;
    CUresult result = driver.cuMemAlloc(&address, bytes);
    if (result == CUDA_ERROR_OUT_OF_MEMORY)
        return fail(OF_ERROR_MEMORY,
                    "GPU %d has no memory for %zu more bytes; free some, use smaller arrays, or "
                    "keep them on the host",
                    on->gpu, bytes);
    if (result)
        return fail_driver(result, "cuMemAlloc");
    *memory = (block){.data = (void *)address, .bytes = bytes, .place = on->gpu, .era = on->era};
    return OF_OK;
}

static bool suffices(const attachment *on, const block *memory, size_t bytes) {
    return memory->era == on->era && memory->bytes >= bytes;
}

of_status gpu_still_has(gpu_state *state, const block *memory, bool *has) {
    attachment *on;
    TRY(enter(state, memory->place, &on));
    *has = suffices(on, memory, 1);
    return OF_OK;
}

of_status gpu_reserve(gpu_state *state, int gpu, block *memory, size_t bytes) {
    attachment *on;
    TRY(enter_outside_capture(state, gpu, &on));
    if (suffices(on, memory, bytes))
        return OF_OK;
    TRY(gpu_release(state, memory));
    return allocate(on, memory, bytes);
}

/* A graph may run at any time and on any stream, so it shares memory with nothing else. */
static of_status lend_to_graph(attachment *on, workspace *space, size_t bytes) {
    TRY(add_holding(on));
    TRY(allocate(on, &on->holdings->memory, bytes));
    space->lent = on->holdings->memory;
    space->capture = on->capture;
    return OF_OK;
}

of_status gpu_borrow(gpu_state *state, int gpu, workspace *space, size_t bytes, bool zeroed,
                     void **data) {
    attachment *on;
    TRY(enter(state, gpu, &on));
    block *memory = on->capture ? &space->lent : &space->own;
    if (!suffices(on, memory, bytes) || (on->capture && on->capture != space->capture)) {
        TRY(on->capture ? lend_to_graph(on, space, bytes) : gpu_reserve(state, gpu, memory, bytes));
        memory->bytes = 0; /* until it is ready */
        TRY(zeroed ? gpu_zero(state, gpu, memory->data, bytes) : OF_OK);
        memory->bytes = bytes;
    }
    note_use(memory, bytes);
    *data = memory->data;
    return OF_OK;
}

of_status gpu_zero(gpu_state *state, int gpu, void *data, size_t bytes) {
    attachment *on;
    TRY(enter(state, gpu, &on));
    DRIVER(cuMemsetD8Async, (CUdeviceptr)data, 0, bytes, on->stream);
    return OF_OK;
}

of_status gpu_tray(gpu_state *state, int gpu, void **tray) {
    attachment *on;
    TRY(enter_outside_capture(state, gpu, &on));
    TRY(open_mailbox(on));
    *tray = on->mailbox->tray;
    return OF_OK;
}
