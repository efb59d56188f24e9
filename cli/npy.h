/* NumPy's file format, versions 1 to 3. */
#ifndef CLI_NPY_H
#define CLI_NPY_H

#include <onefold.h>
#include <string.h>
#include <strings.h>

#define NPY_MAGIC "\223NUMPY"

typedef struct {
    char bytes[320];
    size_t size;
} npy_header;

/* For row-major elements of any type but bfloat16. */
npy_header make_npy_header(of_type type, of_shape shape);

static inline bool has_extension(const char *path, const char *extension) {
    const char *dot = strrchr(path, '.');
    return dot && !strcasecmp(dot, extension);
}

#endif
