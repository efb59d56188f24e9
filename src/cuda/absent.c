/* The CUDA back end of a build without CUDA's headers: all memory is the host's, and no GPU can be
 * chosen, so the rest is never reached. */
#include "core/error.h"
#include "cuda/gpu.h"

static of_status absent() {
    return fail(OF_ERROR_DEVICE,
                "this onefold was built without CUDA's headers, for the CPU alone; "
                "install the CUDA toolkit and build it again");
}

bool gpu_may_hold_memory() {
    return false;
}

bool gpu_is_ordinary_memory(const void *) {
    return true;
}

of_status gpu_locate(const void *, const char *, location *where) {
    *where = (location){.kind = MEMORY_HOST, .gpu = HOST};
    return OF_OK;
}

gpu_state *gpu_create() {
    static char nothing;
    return (gpu_state *)&nothing;
}

void gpu_destroy(gpu_state *) {}
void gpu_restore(gpu_state *) {}
void gpu_discard(launch *) {}

bool gpu_queues(const gpu_state *, int) {
    return false;
}

bool gpu_is_capturing(const gpu_state *) {
    return false;
}

of_status gpu_abandon(gpu_state *) {
    return OF_OK;
}

of_status gpu_set_stream(gpu_state *, void *stream) {
    return stream ? absent() : OF_OK;
}

of_status gpu_sync(gpu_state *, of_report *) {
    return OF_OK;
}

of_status gpu_add_compiler_folder(const char *) {
    return OF_OK;
}

#define ABSENT(name, ...)                                                                          \
    of_status name(__VA_ARGS__) {                                                                  \
        return absent();                                                                           \
    }
ABSENT(gpu_choose, gpu_state *, int, int *)
ABSENT(gpu_check_compiler)
ABSENT(gpu_describe, FILE *)
ABSENT(gpu_wait, gpu_state *, int)
ABSENT(gpu_reserve, gpu_state *, int, block *, size_t)
ABSENT(gpu_release, gpu_state *, block *)
ABSENT(gpu_still_has, gpu_state *, const block *, bool *)
ABSENT(gpu_zero, gpu_state *, int, void *, size_t)
ABSENT(gpu_open_conveyor, gpu_state *, int, size_t)
ABSENT(gpu_claim_slot, gpu_state *, int, int, char **)
ABSENT(gpu_yield_slot, gpu_state *, int, int, lane)
ABSENT(gpu_copy, gpu_state *, int, lane, void *, const void *, size_t)
ABSENT(gpu_order_lanes, gpu_state *, int, lane, lane)
ABSENT(gpu_await_copies, gpu_state *, int)
ABSENT(gpu_tray, gpu_state *, int, void **)
ABSENT(gpu_borrow, gpu_state *, int, workspace *, size_t, bool, void **)
ABSENT(gpu_card, gpu_state *, int, card *)
ABSENT(gpu_prepare, card, const step *, bool, launch **, bool *)
ABSENT(gpu_clear_guard, gpu_state *, int)
ABSENT(gpu_run, gpu_state *, int, launch *, const argument *, unsigned)
ABSENT(gpu_finish, gpu_state *, int, of_report *, uint64_t *)
ABSENT(gpu_scatter_chunk, gpu_state *, int, launch *, const argument *, unsigned, int, int64_t)
ABSENT(gpu_count_rounds, gpu_state *, int, const step *, int *)
