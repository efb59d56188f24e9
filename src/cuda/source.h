/* The text of a kernel: the files of src/math and src/cuda/kernels, and one generated header. */
#ifndef CUDA_SOURCE_H
#define CUDA_SOURCE_H

#include "cuda/shape.h"

/* Embedded by the build. */
enum { MOST_EMBEDDED = 48 };
extern const int embedded_count;
extern const char *const embedded_names[], *const embedded_texts[];
const char *embedded_text(const char *name);

typedef struct {
    const char *file; /* the kernel's, among the embedded ones */
    char *header;     /* step.h; the caller frees it */
} kernel_source;

of_status print_source(const step *s, const launch_shape *shape, kernel_source *source);

#endif
