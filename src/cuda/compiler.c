#include "cuda/compiler.h"

#include <dlfcn.h>
#include <fenv.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/hash.h"
#include "cuda/driver.h"
#include "cuda/gpu.h"
#include "cuda/nvrtc.h"

#define COMPILER_FUNCTIONS(X)                                                                      \
    X(nvrtcCompileProgram)                                                                         \
    X(nvrtcCreateProgram)                                                                          \
    X(nvrtcDestroyProgram)                                                                         \
    X(nvrtcGetCUBIN)                                                                               \
    X(nvrtcGetCUBINSize)                                                                           \
    X(nvrtcGetProgramLog)                                                                          \
    X(nvrtcGetProgramLogSize)                                                                      \
    X(nvrtcVersion)

/* X(option), after the architecture. Contraction would change results. */
#define OPTIONS(X) X("--fmad=false") X("--device-int128") X("--modify-stack-limit=false")

enum { OLDEST_MAJOR = 12, NEWEST_MAJOR = 13, MOST_FOLDERS = 16 };

static struct {
    COMPILER_FUNCTIONS(FUNCTION_POINTER)
    int major, minor;
    char folder[PATH_MAX];
} nvrtc;
static bool loaded;
static uint64_t digest; /* of the embedded files */

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static char *added_folders[MOST_FOLDERS + 1];

of_status gpu_add_compiler_folder(const char *folder) {
    int i = 0;
    pthread_mutex_lock(&lock);
    while (added_folders[i] && strcmp(added_folders[i], folder) != 0)
        i++;
    bool kept = added_folders[i] || (i < MOST_FOLDERS && (added_folders[i] = strdup(folder)));
    pthread_mutex_unlock(&lock);
    if (i == MOST_FOLDERS)
        return fail(OF_ERROR_ARGUMENT, "the limit is %d folders; add fewer", MOST_FOLDERS);
    return kept ? OF_OK : fail_out_of_memory(strlen(folder));
}

/* NVRTC opens its second half by bare name, which fails outside the loader's path unless that file
 * is loaded already. RTLD_DI_ORIGIN would crash if the loader had been short of memory. */
static void load_builtins(void *library) {
    char path[PATH_MAX + 64];
    struct link_map *file;
    const char *slash;
    if (dlinfo(library, RTLD_DI_LINKMAP, &file) || !(slash = strrchr(file->l_name, '/')))
        return;
    (void)snprintf(nvrtc.folder, sizeof nvrtc.folder, "%.*s", (int)(slash - file->l_name),
                   file->l_name);
    (void)snprintf(path, sizeof path, "%s/libnvrtc-builtins.so.%d.%d", nvrtc.folder, nvrtc.major,
                   nvrtc.minor);
    (void)dlopen(path, RTLD_NOW | RTLD_LOCAL);
}

static bool load_file(const char *path) {
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return false;
    const char *missing = nullptr;
#define LOAD(name) LOAD_FUNCTION(nvrtc, library, name, missing)
    COMPILER_FUNCTIONS(LOAD)
    if (missing || nvrtc.nvrtcVersion(&nvrtc.major, &nvrtc.minor)) {
        dlclose(library);
        return false;
    }
    load_builtins(library);
    return true;
}

static bool load_from(const char *folder, const char *subfolder, int major) {
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s%slibnvrtc.so.%d", folder, subfolder, major);
    return load_file(path);
}

static of_status load_nvrtc(int driver_version) {
    const char *chosen = secure_getenv("ONEFOLD_NVRTC"), *home = secure_getenv("CUDA_HOME");
    if (chosen && *chosen)
        return load_file(chosen) ? OF_OK
                                 : fail(OF_ERROR_DEVICE,
                                        "NVRTC is missing at %s; set ONEFOLD_NVRTC to the path of "
                                        "a libnvrtc.so, or unset it",
                                        chosen);
    const char *toolkits[] = {home ? home : "/usr/local/cuda", BUILD_TOOLKIT};
    int newest = (int)smaller(driver_version / 1000, NEWEST_MAJOR);
    for (int major = newest; major >= OLDEST_MAJOR; major--) {
        bool found = false;
        for (char **folder = added_folders; *folder && !found; folder++)
            found = load_from(*folder, "/", major);
        found = found || load_from("", "", major);
        for (int i = 0; i < 4 && !found; i++)
            found = load_from(toolkits[i / 2], i % 2 ? "/lib/" : "/lib64/", major);
        if (found)
            return OF_OK;
    }
    return fail(
        OF_ERROR_DEVICE,
        "NVRTC, which compiles the kernels, is missing (libnvrtc.so.%d); install the CUDA "
        "%d toolkit or, for Python, onefold[cuda%d], or set ONEFOLD_NVRTC to that file's path",
        newest, newest, newest);
}

of_status start_compiler(int driver_version) {
    pthread_mutex_lock(&lock);
    of_status status = loaded ? OF_OK : load_nvrtc(driver_version);
    for (int i = 0; i < embedded_count && !loaded && !status; i++)
        digest = hash_bytes(digest, embedded_texts[i], strlen(embedded_texts[i]));
    loaded = !status;
    pthread_mutex_unlock(&lock);
    return status;
}

void print_compiler(FILE *text) {
    fprintf(text, "%d.%d, in %s", nvrtc.major, nvrtc.minor, nvrtc.folder);
}

of_status compilation_key(const kernel_source *source, int architecture, char **key) {
#define SPACED(option) " " option
    if (asprintf(key, "nvrtc %d.%d sm_%d" OPTIONS(SPACED) "\n%s %lx\n%s", nvrtc.major, nvrtc.minor,
                 architecture, source->file, digest, source->header) < 0)
        return fail_out_of_memory(strlen(source->header));
    return OF_OK;
}

static of_status fail_compiling(nvrtcProgram compilation, nvrtcResult result, int architecture) {
    size_t size = 0;
    char *log = nvrtc.nvrtcGetProgramLogSize(compilation, &size) ? nullptr : calloc(size + 1, 1);
    if (log)
        nvrtc.nvrtcGetProgramLog(compilation, log);
    set_error("NVRTC %d.%d failed with error %d for sm_%d; check that this version supports the "
              "card. %s",
              nvrtc.major, nvrtc.minor, result, architecture, log ? log : "");
    free(log);
    return result == NVRTC_OUT_OF_MEMORY ? OF_ERROR_MEMORY : OF_ERROR_DEVICE;
}

static of_status build(nvrtcProgram compilation, int architecture, cubin *result) {
    char target[32];
    (void)snprintf(target, sizeof target, "--gpu-architecture=sm_%d", architecture);
#define LISTED(option) option,
    const char *options[] = {target, OPTIONS(LISTED)};
    fenv_t callers; /* under another rounding mode, NVRTC can crash */
    fegetenv(&callers);
    fesetenv(FE_DFL_ENV);
    nvrtcResult error =
        nvrtc.nvrtcCompileProgram(compilation, sizeof options / sizeof *options, options);
    fesetenv(&callers);
    if (error || (error = nvrtc.nvrtcGetCUBINSize(compilation, &result->size)))
        return fail_compiling(compilation, error, architecture);
    if (!(result->bytes = malloc(result->size)))
        return fail_out_of_memory(result->size);
    if (!(error = nvrtc.nvrtcGetCUBIN(compilation, result->bytes)))
        return OF_OK;
    free(result->bytes);
    return fail_compiling(compilation, error, architecture);
}

of_status compile_text(const char *kernel, const char *header, int architecture, cubin *result) {
    const char *names[MOST_EMBEDDED + 1] = {"step.h"}, *texts[MOST_EMBEDDED + 1] = {header};
    for (int i = 0; i < embedded_count; i++) {
        names[i + 1] = embedded_names[i];
        texts[i + 1] = embedded_texts[i];
    }
    nvrtcProgram compilation;
    if (nvrtc.nvrtcCreateProgram(&compilation, kernel, "kernel.cu", embedded_count + 1, texts,
                                 names))
        return fail_out_of_memory(strlen(kernel));
    of_status status = build(compilation, architecture, result);
    nvrtc.nvrtcDestroyProgram(&compilation);
    return status;
}
