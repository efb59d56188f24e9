/* Stands in for NVRTC: the "cubin" is its own size and then a shared library from the C compiler.
 */
#include <ftw.h>
#include <limits.h>
#include <nvrtc.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

struct _nvrtcProgram { /* NOLINT(bugprone-reserved-identifier) */
    char folder[32], source[64], library[64];
};

static void write_file(const char *folder, const char *name, const char *text) {
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/%s", folder, name);
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = 0;
        mkdir(path, 0700);
    }
    FILE *file = fopen(path, "w");
    if (!file || fputs(text, file) < 0 || fclose(file))
        abort();
}

nvrtcResult nvrtcVersion(int *major, int *minor) {
    *major = *minor = 0;
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCreateProgram(nvrtcProgram *prog, const char *src, const char *name,
                               int numHeaders, const char *const *headers,
                               const char *const *includeNames) {
    nvrtcProgram p = *prog = calloc(1, sizeof **prog);
    if (!mkdtemp(strcpy(p->folder, "/tmp/onefold-emulator-XXXXXX")))
        abort();
    (void)snprintf(p->source, sizeof p->source, "%s/%s", p->folder, name);
    (void)snprintf(p->library, sizeof p->library, "%s/kernel.so", p->folder);
    write_file(p->folder, name, src);
    for (int i = 0; i < numHeaders; i++)
        write_file(p->folder, includeNames[i], headers[i]);
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram prog, int numOptions, const char *const *options) {
    (void)numOptions, (void)options;
    char *command[] = {C_COMPILER,
                       "-xc",
                       "-Og",
                       "-shared",
                       "-fPIC",
                       "-ffp-contract=off",
                       "-fno-strict-aliasing",
                       "-fsanitize=alignment,bounds,shift",
                       "-fsanitize-undefined-trap-on-error",
                       "-D__CUDACC__",
                       "-include",
                       DEVICE_HEADER,
                       "-I",
                       prog->folder,
                       prog->source,
                       "-xnone",
                       EMULATOR,
                       "-o",
                       prog->library,
                       "-lm",
                       NULL};
    pid_t child;
    int status = 1;
    if (!posix_spawn(&child, command[0], NULL, NULL, command, environ))
        waitpid(child, &status, 0);
    return status ? NVRTC_ERROR_COMPILATION : NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetCUBINSize(nvrtcProgram prog, size_t *cubinSizeRet) {
    struct stat status;
    if (stat(prog->library, &status))
        return NVRTC_ERROR_INVALID_PROGRAM;
    *cubinSizeRet = sizeof(size_t) + status.st_size;
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetCUBIN(nvrtcProgram prog, char *cubin) {
    size_t size = 0;
    nvrtcGetCUBINSize(prog, &size);
    size -= sizeof size;
    FILE *file = fopen(prog->library, "r");
    if (!file || fread(mempcpy(cubin, &size, sizeof size), size, 1, file) != 1 || fclose(file))
        abort();
    return NVRTC_SUCCESS;
}

/* The compiler's messages go to standard error. */
nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram prog, size_t *logSizeRet) {
    (void)prog;
    *logSizeRet = 1;
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetProgramLog(nvrtcProgram prog, char *log) {
    (void)prog;
    *log = 0;
    return NVRTC_SUCCESS;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)kind, (void)place;
    return remove(path);
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram *prog) {
    nftw((*prog)->folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    free(*prog);
    return NVRTC_SUCCESS;
}
