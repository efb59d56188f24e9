/* Pinned buffers, and two streams of their own that copy while kernels run. */
#include "cuda/attachment.h"

static CUstream stream_of(const attachment *on, lane which) {
    return which == LANE_WORK ? on->stream : on->conveyor.streams[which];
}

of_status gpu_open_conveyor(gpu_state *state, int gpu, size_t slot_bytes) {
    attachment *on;
    TRY(enter_outside_capture(state, gpu, &on));
    conveyor *c = &on->conveyor;
    for (lane which = LANE_UP; which < LANE_WORK; which++)
        if (!c->streams[which])
            DRIVER(cuStreamCreate, &c->streams[which], CU_STREAM_NON_BLOCKING);
    for (int i = 0; i <= CONVEYOR_SLOTS; i++)
        if (!c->events[i])
            DRIVER(cuEventCreate, &c->events[i], CU_EVENT_DISABLE_TIMING);
    CUresult result = c->pinned ? CUDA_SUCCESS
                                : driver.cuMemHostAlloc(&c->pinned, CONVEYOR_SLOTS * slot_bytes, 0);
    if (result == CUDA_ERROR_OUT_OF_MEMORY)
        return fail_out_of_memory(CONVEYOR_SLOTS * slot_bytes);
    c->slot_bytes = slot_bytes;
    return result ? fail_driver(result, "cuMemHostAlloc") : OF_OK;
}

void close_conveyor(conveyor *c) {
    for (int i = 0; i <= CONVEYOR_SLOTS; i++) {
        if (c->events[i]) {
            driver.cuEventSynchronize(c->events[i]);
            driver.cuEventDestroy(c->events[i]);
        }
    }
    for (lane which = LANE_UP; which < LANE_WORK; which++)
        if (c->streams[which])
            driver.cuStreamDestroy(c->streams[which]);
    if (c->pinned)
        driver.cuMemFreeHost(c->pinned);
}

of_status gpu_claim_slot(gpu_state *state, int gpu, int slot, char **pinned) {
    attachment *on;
    TRY(enter(state, gpu, &on));
    DRIVER(cuEventSynchronize, on->conveyor.events[slot]);
    *pinned = (char *)on->conveyor.pinned + slot * on->conveyor.slot_bytes;
    return OF_OK;
}

of_status gpu_yield_slot(gpu_state *state, int gpu, int slot, lane last_user) {
    attachment *on;
    TRY(enter(state, gpu, &on));
    DRIVER(cuEventRecord, on->conveyor.events[slot], stream_of(on, last_user));
    return OF_OK;
}

of_status gpu_copy(gpu_state *state, int gpu, lane way, void *to, const void *from, size_t bytes) {
    attachment *on;
    TRY(enter_to_run(state, gpu, 0, &on));
    DRIVER(cuMemcpyAsync, (CUdeviceptr)to, (CUdeviceptr)from, bytes, stream_of(on, way));
    return OF_OK;
}

/* A wait takes the event as it stands, so one event serves them all. */
of_status gpu_order_lanes(gpu_state *state, int gpu, lane earlier, lane later) {
    attachment *on;
    TRY(enter(state, gpu, &on));
    CUevent baton = on->conveyor.events[CONVEYOR_SLOTS];
    DRIVER(cuEventRecord, baton, stream_of(on, earlier));
    DRIVER(cuStreamWaitEvent, stream_of(on, later), baton, 0);
    on->follows_lane |= later == LANE_WORK;
    return OF_OK;
}

of_status await_conveyor(const conveyor *c) {
    for (lane which = LANE_UP; which < LANE_WORK && c->streams[which]; which++)
        DRIVER(cuStreamSynchronize, c->streams[which]);
    return OF_OK;
}

of_status gpu_await_copies(gpu_state *state, int gpu) {
    attachment *on;
    TRY(enter(state, gpu, &on));
    return await_conveyor(&on->conveyor);
}
