#include "cuda/driver.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stdatomic.h>

#define DRIVER_FILE "libcuda.so.1"

driver_table driver;
static pthread_once_t loading = PTHREAD_ONCE_INIT;
static _Atomic(void *) library;
static const char *missing; /* a function that it lacks */
static atomic_bool present, started, in_use, forked, lost;

/* A child of fork would inherit the loader's own lock, held, from a thread that was counting. */
static pthread_mutex_t counting = PTHREAD_MUTEX_INITIALIZER;

static void start_counting() {
    pthread_mutex_lock(&counting);
}

static void stop_counting() {
    pthread_mutex_unlock(&counting);
}

static void enter_child() {
    stop_counting();
    forked = true;
    lost = in_use;
}

[[gnu::constructor]] static void prepare_for_fork() {
    pthread_atfork(start_counting, stop_counting, enter_child);
}

static void load_functions() {
#define LOAD(name) LOAD_FUNCTION(driver, library, name, missing)
    DRIVER_FUNCTIONS(LOAD)
    present = driver.cuPointerGetAttributes != nullptr;
}

/* A failure is not remembered, since it may have been for want of memory. */
static bool load(int flags) {
    void *opened = dlopen(DRIVER_FILE, RTLD_NOW | flags);
    if (opened) {
        library = opened;
        pthread_once(&loading, load_functions);
    }
    return opened;
}

of_status start_driver() {
    if (lost)
        return fail_driver(CUDA_ERROR_NOT_INITIALIZED, "cuInit");
    if (started)
        return OF_OK;
#define ADVICE "install version 525 or later, or use the device \"cpu\""
    if (!load(RTLD_LOCAL))
        return fail(OF_ERROR_DEVICE, "NVIDIA's driver is missing (%s); " ADVICE, dlerror());
    if (missing)
        return fail(OF_ERROR_DEVICE, "NVIDIA's driver is too old to have %s; " ADVICE, missing);
    DRIVER(cuInit, 0);
    in_use = started = true;
    return OF_OK;
}

static int count_loads(struct dl_phdr_info *object, size_t, void *count) {
    *(unsigned long long *)count = object->dlpi_adds;
    return 1;
}

/* The last library that was loaded with or before this one; it is kept loaded. While none follows
 * it, nothing needs counting, and so no lock. */
static const struct link_map *last_companion;

[[gnu::constructor]] static void find_last_companion() {
    struct link_map *last;
    void *program = dlopen(nullptr, RTLD_LAZY);
    if (!program || dlinfo(program, RTLD_DI_LINKMAP, &last))
        return;
    while (last->l_next)
        last = last->l_next;
    if (dlopen(last->l_name, RTLD_LAZY | RTLD_NOLOAD))
        last_companion = last;
}

/* Asking dlopen takes microseconds, so it is asked again only after some library was loaded. */
bool driver_present() {
    static atomic_ullong absent_at;
    if (present)
        return true;
    if (absent_at && last_companion && !__atomic_load_n(&last_companion->l_next, __ATOMIC_RELAXED))
        return false;
    unsigned long long loads = 0;
    start_counting();
    dl_iterate_phdr(count_loads, &loads);
    stop_counting();
    if (loads == absent_at)
        return false;
    if (!load(RTLD_NOLOAD) || !present)
        absent_at = loads;
    return present;
}

void note_driver_in_use() {
    if (!in_use)
        in_use = true;
}

bool driver_lost_to_fork() {
    return lost;
}

bool is_forked() {
    return forked;
}

void set_driver_error(CUresult result, const char *function) {
    const char *text = nullptr,
               *advice = "check the GPU with nvidia-smi, or use the device \"cpu\"";
    switch (result) {
    case CUDA_ERROR_OUT_OF_MEMORY:
        set_error("the GPU is out of memory; free some, or use smaller arrays");
        return;
    case CUDA_ERROR_NOT_INITIALIZED:
        set_error("CUDA does not survive fork, and the parent process had used it; start this "
                  "process with exec or spawn, or keep its work on the CPU");
        return;
    case CUDA_ERROR_NO_DEVICE:
        set_error("NVIDIA's driver finds no GPU; check nvidia-smi and "
                  "CUDA_VISIBLE_DEVICES, or use the device \"cpu\"");
        return;
    case CUDA_ERROR_ILLEGAL_ADDRESS:
    case CUDA_ERROR_ILLEGAL_INSTRUCTION:
    case CUDA_ERROR_MISALIGNED_ADDRESS:
    case CUDA_ERROR_ASSERT:
    case CUDA_ERROR_LAUNCH_FAILED:
        advice = "some kernel crashed, which ends CUDA for this process; find it with "
                 "compute-sanitizer";
        break;
    default: break;
    }
    driver.cuGetErrorString(result, &text);
    set_error("%s failed with CUDA error %d, \"%s\"; %s", function, result, text ? text : "unknown",
              advice);
}
