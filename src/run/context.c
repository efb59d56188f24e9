#include "run/context.h"

#include <ctype.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "core/error.h"
#include "cpu/cpu.h"
#include "run/passes.h"

#define HUGE_PAGE ((size_t)2 << 20)

static thread_local of_context *threads_default;
static pthread_key_t default_owner; /* closes it when the thread ends */

static bool read_count(const char *text, int *count) {
    char *end;
    long number = strtol(text, &end, 10);
    *count = (int)number;
    return isdigit((unsigned char)*text) && !*end && number <= INT32_MAX;
}

static of_status read_device(const char *name, int *device) {
    if (!name || !strcmp(name, "auto"))
        *device = AUTO;
    else if (!strcmp(name, "cpu"))
        *device = HOST;
    else if (!strcmp(name, "cuda"))
        *device = CURRENT_GPU;
    else if (strncmp(name, "cuda:", 5) != 0 || !read_count(name + 5, device))
        return fail(OF_ERROR_ARGUMENT,
                    "\"%.40s\" is not a device; use auto, cpu, cuda or a numbered GPU like cuda:1",
                    name);
    return OF_OK;
}

static of_status read_chunk_bytes(int *bytes) {
    enum { LEAST = 4096, USUAL = 32 << 20, MOST = 64 << 20 };
    const char *text = getenv("ONEFOLD_CHUNK_BYTES");
    *bytes = USUAL;
    if (text && *text && (!read_count(text, bytes) || *bytes < LEAST || *bytes > MOST))
        return fail(OF_ERROR_ARGUMENT,
                    "ONEFOLD_CHUNK_BYTES is \"%.40s\"; set it to a whole number from %d to %d, or "
                    "unset it",
                    text, LEAST, MOST);
    *bytes -= *bytes % ALIGNMENT;
    return OF_OK;
}

static void destroy(of_context *context) {
    cache_clear(&context->plans);
    cache_clear(&context->results);
    cache_clear(&context->formulas);
    block *blocks[] = {&context->staging, &context->relay,      &context->slots,
                       &context->scratch, &context->host_store, &context->gpu_store.own};
    for (size_t i = 0; i < sizeof blocks / sizeof *blocks; i++)
        TRY_TWICE(release_block(context, blocks[i]));
    gpu_destroy(context->gpu);
    free(context);
}

static of_status check_gpu(of_context *context) {
    int gpu;
    TRY(gpu_choose(context->gpu, context->device, &gpu));
    gpu_restore(context->gpu);
    return gpu_check_compiler();
}

static of_status create(of_context **result, const char *device_name) {
    int device, chunk_bytes;
    TRY(read_device(device_name, &device));
    TRY(read_chunk_bytes(&chunk_bytes));
    TRY(cpu_start());
    of_context *context = calloc(1, sizeof *context);
    if (!context || !(context->gpu = gpu_create())) {
        free(context);
        return fail_out_of_memory(sizeof *context);
    }
    context->device = device;
    context->chunk_bytes = chunk_bytes;
    context->formulas.destroy = context->results.destroy = free;
    context->plans.destroy = destroy_plan;
    context->report.gpu = HOST;
    of_status status = device == AUTO || device == HOST ? OF_OK : check_gpu(context);
    if (status)
        destroy(context);
    else
        *result = context;
    return status;
}

static void close_default(void *context) {
    threads_default = nullptr;
    (void)of_close(context);
}

static void create_owner() {
    pthread_key_create(&default_owner, close_default);
}

static of_status create_default() {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    const char *device = getenv("ONEFOLD_DEVICE"), *threads = getenv("ONEFOLD_THREADS");
    int count = 0;
    if (threads && *threads && !read_count(threads, &count))
        return fail(OF_ERROR_ARGUMENT,
                    "ONEFOLD_THREADS is \"%.40s\"; set it to a whole number, or 0 for every core",
                    threads);
    TRY(cpu_start()); /* these two here, so that the device is not blamed */
    TRY(read_chunk_bytes(&(int){}));
    TRY(blame("ONEFOLD_DEVICE", create(&threads_default, device && *device ? device : nullptr)));
    threads_default->threads = count;
    pthread_once(&once, create_owner);
    pthread_setspecific(default_owner, threads_default);
    return OF_OK;
}

of_status begin_call(of_context **context) {
    if (*context)
        return OF_OK;
    if (!threads_default)
        TRY(create_default());
    *context = threads_default;
    return OF_OK;
}

OUT_OF_LINE of_status release_large_blocks(of_context *context) {
    enum { ONE_CALL_BLOCKS = 2 };
    bool any = false;
    block *blocks[] = {&context->staging, &context->relay, &context->scratch, &context->host_store,
                       &context->gpu_store.own};
    for (size_t i = 0; i < sizeof blocks / sizeof *blocks; i++) {
        bool unwanted = i < ONE_CALL_BLOCKS ? blocks[i]->bytes > KEPT_BYTES : has_idled(blocks[i]);
        if (unwanted && !gpu_is_capturing(context->gpu))
            TRY(release_block(context, blocks[i]));
        any |= blocks[i]->bytes > KEPT_BYTES;
    }
    context->has_large_blocks = any;
    return OF_OK;
}

/* Tidying that fails is left to the next call. It does not undo a success, but after a failure
 * the sentence is its own, and so the status must be. */
of_status end_call(of_context *context, const char *name, of_status status) {
    if (context) {
        of_status tidied = status ? gpu_abandon(context->gpu) : OF_OK;
        if (!tidied && context->has_large_blocks)
            tidied = release_large_blocks(context);
        status = status && tidied ? tidied : status;
        gpu_restore(context->gpu);
    }
    return status ? blame(name, status) : OF_OK;
}

of_status release_block(of_context *context, block *memory) {
    if (memory->place != HOST)
        return memory->data ? gpu_release(context->gpu, memory) : OF_OK;
    free(memory->data);
    *memory = (block){};
    return OF_OK;
}

void ask_for_huge_pages(void *data, size_t bytes) {
    size_t skipped = -(uintptr_t)data % HUGE_PAGE;
    if (bytes >= 2 * HUGE_PAGE)
        madvise((char *)data + skipped, bytes - skipped, MADV_HUGEPAGE);
}

of_status reserve_block(of_context *context, int place, block *memory, size_t bytes) {
    context->has_large_blocks |= bytes > KEPT_BYTES;
    note_use(memory, bytes);
    if (memory->place != place || memory->bytes < bytes)
        TRY(release_block(context, memory));
    if (place != HOST)
        return gpu_reserve(context->gpu, place, memory, bytes);
    if (!memory->data) {
        void *data;
        if (posix_memalign(&data, bytes < 2 * HUGE_PAGE ? ALIGNMENT : HUGE_PAGE, bytes))
            return fail_out_of_memory(bytes);
        ask_for_huge_pages(data, bytes);
        *memory = (block){.data = data, .bytes = bytes, .place = HOST};
    }
    return OF_OK;
}

of_status borrow_store(of_context *context, int place, size_t bytes, void **data) {
    block *own = place == HOST ? &context->host_store : &context->gpu_store.own;
    context->has_large_blocks |= bytes > KEPT_BYTES;
    if (place == HOST) {
        TRY(reserve_block(context, place, own, bytes));
        *data = own->data;
        return OF_OK;
    }
    if (own->place != place && !gpu_is_capturing(context->gpu))
        TRY(release_block(context, own));
    return gpu_borrow(context->gpu, place, &context->gpu_store, bytes, false, data);
}

of_status of_open(of_context **context, const char *device) {
    if (!context)
        return fail(OF_ERROR_ARGUMENT, "of_open: context is null; pass the address of a pointer");
    *context = nullptr;
    return blame("of_open", create(context, device));
}

of_status of_close(of_context *context) {
    if (!context)
        return OF_OK;
    of_status status = gpu_sync(context->gpu, &context->report);
    if (status == OF_ERROR_ARGUMENT) /* a capture is under way, in which nothing can be freed */
        gpu_restore(context->gpu);
    else
        destroy(context);
    return blame(__func__, status);
}

of_status of_set_threads(of_context *context, int threads) {
    of_status status = begin_call(&context);
    if (!status && threads < 0)
        status =
            fail(OF_ERROR_ARGUMENT, "threads is %d; pass 1 or more, or 0 for every core", threads);
    if (!status)
        context->threads = threads;
    return end_call(context, __func__, status);
}

of_status of_set_stream(of_context *context, void *stream) {
    of_status status = begin_call(&context);
    return end_call(context, __func__, status ? status : gpu_set_stream(context->gpu, stream));
}

of_status of_sync(of_context *context) {
    of_status status = begin_call(&context);
    return end_call(context, __func__, status ? status : gpu_sync(context->gpu, &context->report));
}

of_report of_last_call(of_context *context) {
    context = context ? context : threads_default;
    return context ? context->report : (of_report){.gpu = HOST};
}
