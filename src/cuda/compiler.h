/* NVRTC, loaded at run time. It needs no GPU. */
#ifndef CUDA_COMPILER_H
#define CUDA_COMPILER_H

#include <stdio.h>

#include "cuda/source.h"

typedef struct {
    char *bytes; /* the caller frees them */
    size_t size;
} cubin;

/* Loads an NVRTC whose output a driver of this version can run, or says what is missing. */
of_status start_compiler(int driver_version);
/* The version and folder of the one that was started. */
void print_compiler(FILE *text);
/* All that decides the compiler's output: source, options, card and version. The caller frees it.
 */
of_status compilation_key(const kernel_source *source, int architecture, char **key);
/* A kernel, which may include the embedded files, and `header` as step.h. */
of_status compile_text(const char *kernel, const char *header, int architecture, cubin *result);

#endif
