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
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static kernel *kernels;

static void destroy(kernel *k) {
    if (k->library)
        driver.cuLibraryUnload(k->library);
    free(k->key);
    free(k);
}

static kernel *find(const char *key, int gpu) {
    kernel *found = nullptr;
    pthread_mutex_lock(&lock);
    for (kernel **link = &kernels; *link; link = &(*link)->next) {
        if ((*link)->gpu == gpu && !strcmp((*link)->key, key)) {
            found = *link;
            *link = found->next;
            found->next = kernels;
            kernels = found;
            found->users++;
            break;
        }
    }
    pthread_mutex_unlock(&lock);
    return found;
}

static void insert(kernel *k) {
    pthread_mutex_lock(&lock);
    k->next = kernels;
    kernels = k;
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
    if ((*result = find(key, c.gpu))) {
        free(key);
        return OF_OK;
    }
    kernel *k = malloc(sizeof *k);
    if (!k) {
        free(key);
        return fail_out_of_memory(sizeof *k);
    }
    *k = (kernel){.key = key, .gpu = c.gpu, .users = 1};
    of_status status = build(k, source, c.architecture, compiled);
    if (status) {
        destroy(k);
        return status;
    }
    insert(k);
    *result = k;
    return OF_OK;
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
