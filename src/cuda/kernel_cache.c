#include "cuda/kernel_cache.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "cuda/disk_cache.h"

enum { MOST_UNUSED_KERNELS = 256 }; /* for each GPU */

struct kernel {
    kernel *next; /* used less recently */
    char *key;
    int gpu;
    CUlibrary library;
    CUkernel entry;
    atomic_int users;
    bool is_built; /* until then, threads that want it wait for the first */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t some_build_ended = PTHREAD_COND_INITIALIZER;
static kernel *kernels;

static void destroy(kernel *k) {
    if (k->library)
        driver.cuLibraryUnload(k->library);
    free(k->key);
    free(k);
}

/* The link to it, or else the null one at the end. */
static kernel **find(const kernel *wanted) {
    kernel **link = &kernels;
    while (*link && ((*link)->gpu != wanted->gpu || strcmp((*link)->key, wanted->key) != 0))
        link = &(*link)->next;
    return link;
}

/* Gives the one that is like `fresh`, or else that itself, which the caller must then build. */
static kernel *find_or_add(kernel *fresh) {
    kernel **link;
    pthread_mutex_lock(&lock);
    while (*(link = find(fresh)) && !(*link)->is_built)
        pthread_cond_wait(&some_build_ended, &lock);
    kernel *k = *link ? *link : fresh;
    *link = k->next;
    k->next = kernels;
    kernels = retain_kernel(k);
    pthread_mutex_unlock(&lock);
    return k;
}

static void end_build(kernel *k, bool succeeded) {
    pthread_mutex_lock(&lock);
    k->is_built = succeeded;
    if (!succeeded)
        *find(k) = k->next;
    pthread_cond_broadcast(&some_build_ended);
    pthread_mutex_unlock(&lock);
}

static kernel *take_surplus(int gpu) {
    kernel *evicted = nullptr;
    int unused = 0;
    pthread_mutex_lock(&lock);
    for (kernel **link = &kernels; *link; link = &(*link)->next) {
        if ((*link)->gpu == gpu && !(*link)->users && ++unused > MOST_UNUSED_KERNELS) {
            evicted = *link;
            *link = evicted->next;
            break;
        }
    }
    pthread_mutex_unlock(&lock);
    return evicted;
}

void trim_kernels(int gpu) {
    for (kernel *evicted; (evicted = take_surplus(gpu));) {
        driver.cuCtxSynchronize(); /* it may still be queued */
        destroy(evicted);
    }
}

static of_status load_cubin(kernel *k, const cubin *code) {
    CUlibrary library;
    DRIVER(cuLibraryLoadData, &library, code->bytes, nullptr, nullptr, 0, nullptr, nullptr, 0);
    k->library = library;
    DRIVER(cuLibraryGetKernel, &k->entry, library, "onefold_kernel");
    return OF_OK;
}

static of_status build(kernel *k, const kernel_source *source, int architecture, bool *compiled) {
    cubin code;
    if (!read_cached(k->key, &code)) {
        TRY(compile_text(embedded_text(source->file), source->header, architecture, &code));
        write_cached(k->key, &code);
        *compiled = true;
    }
    of_status status = load_cubin(k, &code);
    free(code.bytes);
    return status;
}

of_status gpu_check_compiler() {
    int version;
    DRIVER(cuDriverGetVersion, &version);
    return start_compiler(version);
}

of_status acquire_kernel(card c, const kernel_source *source, kernel **result, bool *compiled) {
    char *key;
    TRY(gpu_check_compiler());
    TRY(compilation_key(source, c.architecture, &key));
    kernel *fresh = calloc(1, sizeof *fresh);
    if (!fresh) {
        free(key);
        return fail_out_of_memory(sizeof *fresh);
    }
    fresh->key = key;
    fresh->gpu = c.gpu;
    kernel *k = find_or_add(fresh);
    of_status status = OF_OK;
    if (k == fresh) {
        status = build(k, source, c.architecture, compiled);
        end_build(k, !status);
    }
    if (k != fresh || status)
        destroy(fresh);
    *result = status ? nullptr : k;
    return status;
}

kernel *retain_kernel(kernel *k) {
    k->users++;
    return k;
}

void release_kernel(kernel *k) {
    k->users--;
}

of_status kernel_function(const kernel *k, CUfunction *function) {
    DRIVER(cuKernelGetFunction, function, k->entry);
    return OF_OK;
}
