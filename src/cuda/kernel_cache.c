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
    kernel *found = NULL;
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
    kernel *evicted = NULL;
    int unused = 0;
    pthread_mutex_lock(&lock);
    k->next = kernels;
    kernels = k;
    for (kernel **link = &kernels; *link; link = &(*link)->next) {
        if ((*link)->gpu == k->gpu && !(*link)->users && ++unused > MOST_UNUSED_KERNELS) {
            evicted = *link;
            *link = evicted->next;
            break;
        }
    }
    pthread_mutex_unlock(&lock);
    if (evicted) {
        driver.cuCtxSynchronize(); /* it may still be queued */
        destroy(evicted);
    }
}

static of_status load_cubin(kernel *k, const cubin *code) {
    CUlibrary library;
    DRIVER(cuLibraryLoadData, &library, code->bytes, NULL, NULL, 0, NULL, NULL, 0);
    k->library = library;
    DRIVER(cuLibraryGetKernel, &k->entry, library, "onefold_kernel");
    return OF_OK;
}

static of_status build(kernel *k, const kernel_source *source, int architecture,
                       of_report *report) {
    cubin code;
    if (!read_cached(k->key, &code)) {
        TRY(compile(source, architecture, &code));
        write_cached(k->key, &code);
        report->compiled = true;
    }
    of_status status = load_cubin(k, &code);
    free(code.bytes);
    return status;
}

of_status gpu_check_compiler(void) {
    return start_compiler(driver.version);
}

of_status acquire_kernel(const attachment *on, const kernel_source *source, kernel **result,
                         of_report *report) {
    char *key;
    TRY(gpu_check_compiler());
    TRY(compilation_key(source, on->card.architecture, &key));
    if ((*result = find(key, on->gpu))) {
        free(key);
        return OF_OK;
    }
    kernel *k = malloc(sizeof *k);
    if (!k) {
        free(key);
        return fail_out_of_memory(sizeof *k);
    }
    *k = (kernel){.key = key, .gpu = on->gpu, .users = 1};
    of_status status = build(k, source, on->card.architecture, report);
    if (status) {
        destroy(k);
        return status;
    }
    insert(k);
    *result = k;
    return OF_OK;
}

void release_kernel(kernel *k) {
    k->users--;
}

of_status kernel_function(const kernel *k, CUfunction *function) {
    DRIVER(cuKernelGetFunction, function, k->entry);
    return OF_OK;
}
