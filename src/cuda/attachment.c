#include "cuda/attachment.h"

#include <stdlib.h>

#include "cuda/kernel_cache.h"

enum { MOST_GPUS = 64 };

struct gpu_state {
    attachment *attachments[MOST_GPUS];
    attachment *streaming; /* the one with the caller's stream */
    attachment *entered;   /* since the last gpu_restore */
    uint64_t working;      /* a bit for each GPU that was given work since then */
    CUcontext callers;
    bool switched;
    bool relaxed; /* the thread may allocate during a capture, until callers_mode is put back */
    CUstreamCaptureMode callers_mode;
};

gpu_state *gpu_create() {
    return calloc(1, sizeof(gpu_state));
}

void gpu_restore(gpu_state *state) {
    if (state->switched)
        driver.cuCtxSetCurrent(state->callers);
    if (state->relaxed)
        driver.cuThreadExchangeStreamCaptureMode(&state->callers_mode);
    state->entered = nullptr;
    state->working = 0;
    state->switched = state->relaxed = false;
}

static of_status make_current(gpu_state *state, CUcontext context) {
    if (!state->switched) {
        DRIVER(cuCtxGetCurrent, &state->callers);
        if (state->callers == context)
            return OF_OK;
    }
    state->switched = true;
    DRIVER(cuCtxSetCurrent, context);
    return OF_OK;
}

of_status describe_card(int gpu, card *c) {
    int major, minor;
    DRIVER(cuDeviceGetAttribute, &major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, gpu);
    DRIVER(cuDeviceGetAttribute, &minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, gpu);
    DRIVER(cuDeviceGetAttribute, &c->processors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, gpu);
    DRIVER(cuDeviceGetAttribute, &c->shared_bytes,
           CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, gpu);
    DRIVER(cuDeviceGetAttribute, &c->cache_bytes, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, gpu);
    c->gpu = gpu;
    c->architecture = 10 * major + minor;
    if (c->architecture < 70)
        return fail(OF_ERROR_DEVICE,
                    "GPU %d has compute capability %d.%d, and onefold needs 7.0; use the device "
                    "\"cpu\"",
                    gpu, major, minor);
    return OF_OK;
}

static bool says_it_is_gone(CUresult result) {
    return result == CUDA_ERROR_CONTEXT_IS_DESTROYED || result == CUDA_ERROR_INVALID_CONTEXT ||
           result == CUDA_ERROR_DEINITIALIZED;
}

/* It is not after cudaDeviceReset, as the program exits, or in a child of fork. */
static of_status check_alive(const attachment *on, bool *alive) {
    unsigned flags;
    int active = 0;
    unsigned long long era = 0;
    *alive = false;
    if (!on || !on->primary || driver_lost_to_fork())
        return OF_OK;
    CUresult result = driver.cuDevicePrimaryCtxGetState(on->gpu, &flags, &active);
    if (!result && active)
        result = driver.cuCtxGetId(on->primary, &era);
    *alive = !result && active && era == on->era;
    return result && !says_it_is_gone(result) ? fail_driver(result, "a query of the CUDA context")
                                              : OF_OK;
}

bool has_ended(const gpu_state *state, int gpu, uint64_t era) {
    const attachment *on = state->attachments[gpu];
    bool alive;
    return driver_lost_to_fork() || (on && on->era == era && !check_alive(on, &alive) && !alive);
}

/* The primary context is never released: that would free arrays that outlive their of_context.
 * After cudaDeviceReset, all that the attachment held, the stream too, is gone without freeing. */
static of_status attach(attachment *on) {
    bool alive;
    TRY(check_alive(on, &alive));
    if (alive)
        return OF_OK;
    attachment fresh = {.gpu = on->gpu, .holdings = on->holdings};
    TRY(describe_card(on->gpu, &fresh.card));
    DRIVER(cuDevicePrimaryCtxRetain, &fresh.primary, on->gpu);
    DRIVER(cuCtxGetId, fresh.primary, &fresh.era);
    *on = fresh;
    return OF_OK;
}

static of_status find_capture(CUstream stream, uint64_t *capture) {
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    cuuint64_t id = 0;
    if (stream)
        DRIVER(cuStreamGetCaptureInfo, stream, &status, &id);
    *capture = status ? id + 1 : 0;
    return OF_OK;
}

static of_status notice_capture(gpu_state *state, attachment *on) {
    TRY(find_capture(on->stream, &on->capture));
    if (on->capture && !state->relaxed) {
        state->callers_mode = CU_STREAM_CAPTURE_MODE_RELAXED;
        DRIVER(cuThreadExchangeStreamCaptureMode, &state->callers_mode);
        state->relaxed = true;
    }
    return OF_OK;
}

static of_status check_number(int gpu) {
    int count = 0;
    DRIVER(cuDeviceGetCount, &count);
    if (gpu >= count || gpu >= MOST_GPUS)
        return fail(OF_ERROR_DEVICE, "there is no GPU %d: CUDA sees %d, numbered from 0", gpu,
                    count);
    return OF_OK;
}

static of_status settle(attachment *on) {
    if (!on->is_abandoned || on->capture)
        return OF_OK;
    TRY(await_conveyor(&on->conveyor));
    DRIVER(cuStreamSynchronize, on->stream);
    TRY(read_mail(on, MAIL_AWAITED, &(of_report){}, &(uint64_t){}));
    on->is_abandoned = on->watching = false;
    return OF_OK;
}

of_status enter(gpu_state *state, int gpu, attachment **result) {
    if (!state->entered || state->entered->gpu != gpu) {
        TRY(start_driver());
        if (gpu >= MOST_GPUS || !state->attachments[gpu]) {
            TRY(check_number(gpu));
            if (!(state->attachments[gpu] = calloc(1, sizeof(attachment))))
                return fail_out_of_memory(sizeof(attachment));
            state->attachments[gpu]->gpu = gpu;
        }
        state->entered = nullptr;
        TRY(attach(state->attachments[gpu]));
        TRY(make_current(state, state->attachments[gpu]->primary));
        TRY(notice_capture(state, state->attachments[gpu]));
        TRY(settle(state->attachments[gpu]));
        state->entered = state->attachments[gpu];
    }
    *result = state->entered;
    return OF_OK;
}

static of_status refuse_capture(uint64_t capture) {
    if (!capture)
        return OF_OK;
    return fail(
        OF_ERROR_ARGUMENT,
        "the stream is being captured in a CUDA graph, which can only hold calls whose arrays are "
        "all on its GPU; set streams, allocate, free, wait and use host arrays outside the "
        "capture");
}

of_status enter_outside_capture(gpu_state *state, int gpu, attachment **result) {
    TRY(enter(state, gpu, result));
    return refuse_capture((*result)->capture);
}

of_status enter_to_run(gpu_state *state, int gpu, unsigned how, attachment **result) {
    TRY((how & RUN_QUEUED ? enter : enter_outside_capture)(state, gpu, result));
    state->working |= (uint64_t)!(*result)->capture << gpu;
    return OF_OK;
}

of_status gpu_abandon(gpu_state *state) {
    of_status status = OF_OK;
    for (; state->working; state->working &= state->working - 1) {
        attachment *on = state->attachments[__builtin_ctzll(state->working)];
        on->is_abandoned = true;
        state->entered = nullptr;
        status = status ? status : enter(state, on->gpu, &on);
    }
    return status;
}

of_status add_holding(attachment *on) {
    holding *added = calloc(1, sizeof *added);
    if (!added)
        return fail_out_of_memory(sizeof *added);
    added->next = on->holdings;
    on->holdings = added;
    return OF_OK;
}

of_status gpu_card(gpu_state *state, int gpu, card *result) {
    attachment *on;
    TRY(enter(state, gpu, &on));
    *result = on->card;
    return OF_OK;
}

static attachment *streaming(const gpu_state *state) {
    return state->streaming && state->streaming->stream ? state->streaming : nullptr;
}

bool gpu_is_capturing(const gpu_state *state) {
    uint64_t capture = 0;
    bool alive;
    if (state->entered && state->entered == streaming(state))
        return state->entered->capture;
    return !check_alive(streaming(state), &alive) && alive &&
           !find_capture(state->streaming->stream, &capture) && capture;
}

bool gpu_queues(const gpu_state *state, int gpu) {
    return streaming(state) && state->streaming->gpu == gpu;
}

/* A context that was reset cannot be asked for its device, but it keeps its handle. */
static of_status find_current_gpu(const gpu_state *state, int *gpu) {
    CUcontext current;
    DRIVER(cuCtxGetCurrent, &current);
    for (*gpu = 0; current && *gpu < MOST_GPUS; ++*gpu)
        if (state->attachments[*gpu] && state->attachments[*gpu]->primary == current)
            return OF_OK;
    *gpu = 0;
    CUresult result = current ? driver.cuCtxGetDevice(gpu) : CUDA_SUCCESS;
    return result && !says_it_is_gone(result) ? fail_driver(result, "cuCtxGetDevice") : OF_OK;
}

of_status gpu_choose(gpu_state *state, int wanted, int *gpu) {
    *gpu = wanted;
    if (wanted == CURRENT_GPU && streaming(state)) {
        *gpu = state->streaming->gpu;
    } else if (wanted == CURRENT_GPU) {
        TRY(start_driver());
        gpu_restore(state);
        TRY(find_current_gpu(state, gpu));
    }
    attachment *on;
    return enter(state, *gpu, &on);
}

static of_status wait_on(gpu_state *state, int gpu) {
    attachment *on;
    TRY(enter_outside_capture(state, gpu, &on));
    DRIVER(cuStreamSynchronize, on->stream);
    return OF_OK;
}

of_status gpu_wait(gpu_state *state, int gpu) {
    if (streaming(state) && !gpu_queues(state, gpu))
        TRY(wait_on(state, state->streaming->gpu));
    return wait_on(state, gpu);
}

static of_status gpu_of_stream(gpu_state *state, CUstream stream, int *gpu) {
    TRY(start_driver());
    gpu_restore(state);
    if (stream != CU_STREAM_LEGACY && stream != CU_STREAM_PER_THREAD) {
        CUcontext owner;
        DRIVER(cuStreamGetCtx, stream, &owner);
        TRY(make_current(state, owner));
    }
    return find_current_gpu(state, gpu);
}

static of_status switch_stream(gpu_state *state, int gpu, CUstream stream) {
    attachment *on;
    CUevent event;
    TRY(enter(state, gpu, &on));
    if (on->stream == stream)
        return OF_OK;
    uint64_t capture = 0;
    TRY(find_capture(stream, &capture));
    TRY(refuse_capture(capture | on->capture)); /* a graph cannot be ordered after other work */
    DRIVER(cuEventCreate, &event, CU_EVENT_DISABLE_TIMING);
    CUresult result = driver.cuEventRecord(event, on->stream);
    if (!result)
        result = driver.cuStreamWaitEvent(stream, event, 0);
    driver.cuEventDestroy(event);
    if (result)
        return fail_driver(result, "cuStreamWaitEvent");
    on->stream = stream;
    state->streaming = on;
    return OF_OK;
}

of_status gpu_set_stream(gpu_state *state, void *stream) {
    int gpu = HOST;
    if (stream)
        TRY(gpu_of_stream(state, stream, &gpu));
    if (streaming(state) && !gpu_queues(state, gpu)) {
        TRY(wait_on(state, state->streaming->gpu));
        state->streaming->stream = nullptr;
    }
    return stream ? switch_stream(state, gpu, stream) : OF_OK;
}

of_status open_mailbox(attachment *on) {
    if (on->mailbox)
        return OF_OK;
    void *pinned;
    DRIVER(cuMemHostAlloc, &pinned, sizeof(mailbox), CU_MEMHOSTALLOC_DEVICEMAP);
    on->mailbox = memset(pinned, 0, sizeof(mailbox));
    return OF_OK;
}

of_status read_mail(attachment *on, int kind, of_report *report, uint64_t *faults) {
    if (!on->mailbox)
        return OF_OK;
    mail news = on->mailbox->outcomes[kind];
    if (!news.faults && !news.exact_tier)
        return OF_OK;
    if (on->posted.own.data)
        DRIVER(cuMemsetD8Async, (CUdeviceptr)((mail *)on->posted.own.data + kind), 0, sizeof(mail),
               on->stream);
    on->mailbox->outcomes[kind] = (mail){};
    report->exact_tier |= news.exact_tier;
    *faults |= news.faults | news.position << POSITION_SHIFT;
    return OF_OK;
}

of_status gpu_sync(gpu_state *state, of_report *report) {
    uint64_t faults = 0;
    for (int gpu = 0; gpu < MOST_GPUS && state->streaming; gpu++) {
        bool alive;
        TRY(check_alive(state->attachments[gpu], &alive));
        if (!alive)
            continue;
        TRY(wait_on(state, gpu));
        TRY(read_mail(state->attachments[gpu], MAIL_QUEUED, report, &faults));
    }
    return faults ? blame("in a queued call",
                          fail_faults(faults, faults & FAULT_INDEX ? "the bins" : "the output",
                                      "an input"))
                  : OF_OK;
}

static of_status release_all(gpu_state *state, attachment *on) {
    bool alive;
    TRY(check_alive(on, &alive));
    if (!alive)
        return OF_OK;
    TRY(enter(state, on->gpu, &on));
    workspace *spaces[] = {&on->posted, &on->meetings, &on->scratch, &on->carried};
    for (size_t i = 0; i < sizeof spaces / sizeof *spaces; i++)
        TRY(gpu_release(state, &spaces[i]->own));
    for (holding *h = on->holdings; h; h = h->next)
        TRY(gpu_release(state, &h->memory));
    close_conveyor(&on->conveyor);
    if (on->mailbox)
        driver.cuMemFreeHost(on->mailbox);
    return OF_OK;
}

static void free_attachment(attachment *on) {
    for (holding *first; on && (first = on->holdings); free(first)) {
        on->holdings = first->next;
        if (first->kernel)
            release_kernel(first->kernel);
    }
    free(on);
}

void gpu_destroy(gpu_state *state) {
    for (int gpu = 0; gpu < MOST_GPUS; gpu++)
        TRY_TWICE(release_all(state, state->attachments[gpu]));
    gpu_restore(state);
    for (int gpu = 0; gpu < MOST_GPUS; gpu++)
        free_attachment(state->attachments[gpu]);
    free(state);
}
