/* Stands in for NVRTC: the "cubin" is its own size and then a shared library from the C compiler.
 */
#include <ftw.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cuda/nvrtc.h"

struct compilation {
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

nvrtcResult nvrtcCreateProgram(nvrtcProgram *program, const char *source, const char *name,
                               int count, const char *const *headers, const char *const *names) {
    nvrtcProgram p = *program = calloc(1, sizeof **program);
    if (!mkdtemp(strcpy(p->folder, "/tmp/onefold-emulator-XXXXXX")))
        abort();
    (void)snprintf(p->source, sizeof p->source, "%s/%s", p->folder, name);
    (void)snprintf(p->library, sizeof p->library, "%s/kernel.so", p->folder);
    write_file(p->folder, name, source);
    for (int i = 0; i < count; i++)
        write_file(p->folder, names[i], headers[i]);
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int, const char *const *) {
    char *command[] = {C_COMPILER,
                       "-xc",
                       "-std=gnu23",
                       "-O0", /* compiling takes longer than running, and inlining longest */
                       "-Dalways_inline=unused",
                       "-nostdlib",
                       "-pipe",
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
                       program->folder,
                       program->source,
                       "-xnone",
                       EMULATOR,
                       "-o",
                       program->library,
                       "-lm",
                       "-lgcc",
                       nullptr};
    pid_t child;
    int status = 1;
    if (!posix_spawn(&child, command[0], nullptr, nullptr, command, environ))
        waitpid(child, &status, 0);
    return status ? NVRTC_COMPILATION : NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetCUBINSize(nvrtcProgram program, size_t *size) {
    struct stat status;
    if (stat(program->library, &status))
        return NVRTC_COMPILATION;
    *size = sizeof(size_t) + status.st_size;
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetCUBIN(nvrtcProgram program, char *cubin) {
    size_t size = 0;
    nvrtcGetCUBINSize(program, &size);
    size -= sizeof size;
    FILE *file = fopen(program->library, "r");
    if (!file || fread(mempcpy(cubin, &size, sizeof size), size, 1, file) != 1 || fclose(file))
        abort();
    return NVRTC_SUCCESS;
}

/* The compiler's messages go to standard error. */
nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram, size_t *size) {
    *size = 1;
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetProgramLog(nvrtcProgram, char *log) {
    *log = 0;
    return NVRTC_SUCCESS;
}

static int remove_entry(const char *path, const struct stat *, int, struct FTW *) {
    return remove(path);
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram *program) {
    nftw((*program)->folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    free(*program);
    return NVRTC_SUCCESS;
}
