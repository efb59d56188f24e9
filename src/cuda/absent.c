/* The CUDA back end of a build without CUDA's headers: all memory is the host's, and no GPU can be
 * chosen, so the rest is never reached. */
#include "core/error.h"
#include "cuda/gpu.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters, readability-non-const-parameter) */

static of_status absent(void) {
    return fail(OF_ERROR_DEVICE,
                "this onefold was built without CUDA's headers, for the CPU alone; "
                "install the CUDA toolkit and build it again");
}

of_status gpu_locate(const void *pointer, const char *name, location *where) {
    *where = (location){.kind = MEMORY_HOST, .gpu = HOST};
    return OF_OK;
}

gpu_state *gpu_create(void) {
    static char nothing;
    return (gpu_state *)&nothing;
}

void gpu_destroy(gpu_state *state) {}
void gpu_restore(gpu_state *state) {}
void gpu_discard(launch *l) {}

bool gpu_queues(const gpu_state *state, int gpu) {
    return false;
}

bool gpu_is_capturing(const gpu_state *state) {
    return false;
}

of_status gpu_set_stream(gpu_state *state, void *stream) {
    return stream ? absent() : OF_OK;
}

of_status gpu_sync(gpu_state *state, of_report *report) {
    return OF_OK;
}

of_status gpu_add_compiler_folder(const char *folder) {
    return OF_OK;
}

#define ABSENT(name, ...)                                                                          \
    of_status name(__VA_ARGS__) {                                                                  \
        return absent();                                                                           \
    }
ABSENT(gpu_choose, gpu_state *state, int wanted, int *gpu)
ABSENT(gpu_check_compiler, void)
ABSENT(gpu_describe, FILE *text)
ABSENT(gpu_wait, gpu_state *state, int gpu)
ABSENT(gpu_reserve, gpu_state *state, int gpu, block *memory, size_t bytes)
ABSENT(gpu_release, gpu_state *state, block *memory)
ABSENT(gpu_zero, gpu_state *state, int gpu, void *data, size_t bytes)
ABSENT(gpu_copy, gpu_state *state, int gpu, void *to, const void *from, size_t bytes)
ABSENT(gpu_tray, gpu_state *state, int gpu, void **tray)
ABSENT(gpu_borrow, gpu_state *state, int gpu, workspace *space, size_t bytes, bool zeroed,
       void **data)
ABSENT(gpu_card, gpu_state *state, int gpu, card *result)
ABSENT(gpu_prepare, card c, const step *s, bool exact_tier, launch **result, bool *compiled)
ABSENT(gpu_clear_guard, gpu_state *state, int gpu)
ABSENT(gpu_run, gpu_state *state, int gpu, launch *l, const argument *arguments, unsigned how)
ABSENT(gpu_finish, gpu_state *state, int gpu, of_report *report, unsigned *faults)

/* NOLINTEND(misc-unused-parameters, readability-non-const-parameter) */
