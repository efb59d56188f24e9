/* Allocates, fills and copies GPU memory. */
#include "cuda/attachment.h"

of_status gpu_release(gpu_state *state, block *memory) {
    block old = *memory;
    attachment *on;
    *memory = (block){0};
    if (!old.data || has_ended(state, old.place, old.era))
        return OF_OK;
    TRY(enter(state, old.place, &on));
    if (old.era == on->era) {
        DRIVER(cuStreamSynchronize, on->stream);
        DRIVER(cuMemFree, (CUdeviceptr)old.data);
    }
    return OF_OK;
}

of_status gpu_reserve(gpu_state *state, int gpu, block *memory, size_t bytes) {
    attachment *on;
    TRY(enter(state, gpu, &on));
    if (memory->era == on->era && memory->bytes >= bytes)
        return OF_OK;
    TRY(gpu_release(state, memory));
    CUdeviceptr address;
    CUresult result = driver.cuMemAlloc(&address, bytes);
    if (result == CUDA_ERROR_OUT_OF_MEMORY)
        return fail(OF_ERROR_MEMORY,
                    "GPU %d has no memory for %zu more bytes; free some, use smaller arrays, or "
                    "keep them on the host",
                    gpu, bytes);
    if (result)
        return fail_driver(result, "cuMemAlloc");
    *memory = (block){(void *)address, bytes, gpu, on->era};
    return OF_OK;
}

of_status gpu_zero(gpu_state *state, int gpu, void *data, size_t bytes) {
    attachment *on;
    TRY(enter(state, gpu, &on));
    DRIVER(cuMemsetD8Async, (CUdeviceptr)data, 0, bytes, on->stream);
    return OF_OK;
}

of_status gpu_copy(gpu_state *state, int gpu, void *to, const void *from, size_t bytes) {
    attachment *on;
    TRY(enter(state, gpu, &on));
    DRIVER(cuMemcpyAsync, (CUdeviceptr)to, (CUdeviceptr)from, bytes, on->stream);
    return OF_OK;
}

of_status gpu_tray(gpu_state *state, int gpu, void **tray) {
    attachment *on;
    TRY(enter(state, gpu, &on));
    TRY(open_mailbox(state, on));
    *tray = on->mailbox->tray;
    return OF_OK;
}
