/* Stands in for NVRTC: the "cubin" is its own size and then a shared library from the C compiler.
 * Those stay beside the emulator, so that tests can compile one kernel many times at no cost. */
#include <ftw.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/hash.h"
#include "cuda/nvrtc.h"
#include "device.h" /* so that a change to it changes __TIME__ */
#include "entry.h"

struct compilation {
    char folder[sizeof EMULATOR + 8];   /* of the sources; empty if they need no compiling */
    char library[sizeof EMULATOR + 24]; /* empty for a blank */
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

static uint64_t hash_text(uint64_t hash, const char *text) {
    return hash_bytes(hash, text, strlen(text));
}

nvrtcResult nvrtcVersion(int *major, int *minor) {
    ENTER(false);
    *major = *minor = 0;
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCreateProgram(nvrtcProgram *program, const char *source, const char *, int count,
                               const char *const *headers, const char *const *names) {
    ENTER(false);
    nvrtcProgram p = *program = calloc(1, sizeof **program);
    emulator.handles++;
    if (emulator.makes_blanks)
        return NVRTC_SUCCESS;
    uint64_t hash = hash_text(hash_text(0, __DATE__ __TIME__), source);
    for (int i = 0; i < count; i++)
        hash = hash_text(hash, headers[i]);
    (void)snprintf(p->library, sizeof p->library, "%s-%016lx", EMULATOR, hash);
    if (!access(p->library, R_OK))
        return NVRTC_SUCCESS;
    if (!mkdtemp(strcpy(p->folder, EMULATOR "-XXXXXX")))
        abort();
    write_file(p->folder, "kernel.cu", source);
    for (int i = 0; i < count; i++)
        write_file(p->folder, names[i], headers[i]);
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int, const char *const *) {
    ENTER(false);
    if (!*program->folder)
        return NVRTC_SUCCESS;
    char source[PATH_MAX], library[PATH_MAX];
    (void)snprintf(source, sizeof source, "%s/kernel.cu", program->folder);
    (void)snprintf(library, sizeof library, "%s/kernel.so", program->folder);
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
                       source,
                       "-xnone",
                       EMULATOR,
                       "-o",
                       library,
                       "-lm",
                       "-lgcc",
                       nullptr};
    pid_t child;
    int status = 1;
    if (!posix_spawn(&child, command[0], nullptr, nullptr, command, environ))
        waitpid(child, &status, 0);
    return status || rename(library, program->library) ? NVRTC_COMPILATION : NVRTC_SUCCESS;
}

static size_t library_bytes(nvrtcProgram program) {
    struct stat status;
    return stat(program->library, &status) ? 0 : status.st_size;
}

nvrtcResult nvrtcGetCUBINSize(nvrtcProgram program, size_t *size) {
    ENTER(false);
    *size = sizeof(size_t) + library_bytes(program);
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetCUBIN(nvrtcProgram program, char *cubin) {
    ENTER(false);
    size_t size = library_bytes(program);
    cubin = mempcpy(cubin, &size, sizeof size);
    FILE *file = fopen(program->library, "r");
    if (file && (fread(cubin, size, 1, file) != 1 || fclose(file)))
        abort();
    return NVRTC_SUCCESS;
}

/* The compiler's messages go to standard error. */
nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram, size_t *size) {
    ENTER(false);
    *size = 1;
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetProgramLog(nvrtcProgram, char *log) {
    ENTER(false);
    *log = 0;
    return NVRTC_SUCCESS;
}

static int remove_entry(const char *path, const struct stat *, int, struct FTW *) {
    return remove(path);
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram *program) {
    ENTER(false);
    emulator.handles--;
    nftw((*program)->folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    free(*program);
    return NVRTC_SUCCESS;
}
