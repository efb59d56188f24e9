/* Allocates, fills and copies GPU memory. */
#include "cuda/attachment.h"

of_status gpu_release(gpu_state *state, block *memory) {
    block old = *memory;
    attachment *s;
    *memory = (block){0};
    if (!old.data || has_ended(state, old.place, old.era))
        return OF_OK;
    TRY(enter(state, old.place, &s));
    if (old.era == s->era) {
        DRIVER(cuStreamSynchronize, s->stream);
        DRIVER(cuMemFree, (CUdeviceptr)old.data);
    }
    return OF_OK;
}

of_status gpu_reserve(gpu_state *state, int gpu, block *memory, size_t bytes) {
    attachment *s;
    TRY(enter(state, gpu, &s));
    if (memory->era == s->era && memory->bytes >= bytes)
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
    *memory = (block){(void *)address, bytes, gpu, s->era};
    return OF_OK;
}

of_status gpu_zero(gpu_state *state, int gpu, void *data, size_t bytes) {
    attachment *s;
    TRY(enter(state, gpu, &s));
    DRIVER(cuMemsetD8Async, (CUdeviceptr)data, 0, bytes, s->stream);
    return OF_OK;
}

of_status gpu_copy(gpu_state *state, int gpu, void *to, const void *from, size_t bytes) {
    attachment *s;
    TRY(enter(state, gpu, &s));
    DRIVER(cuMemcpyAsync, (CUdeviceptr)to, (CUdeviceptr)from, bytes, s->stream);
    return OF_OK;
}

of_status gpu_tray(gpu_state *state, int gpu, void **tray) {
    attachment *s;
    TRY(enter(state, gpu, &s));
    TRY(open_mailbox(state, s));
    *tray = s->mailbox->tray;
    return OF_OK;
}
