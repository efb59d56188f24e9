/* The binary layout of DLPack 1, as far as onefold uses it. */
#ifndef PYTHON_DLPACK_H
#define PYTHON_DLPACK_H

#include <onefold.h>

enum { DLPACK_CPU = 1, DLPACK_CUDA = 2, DLPACK_PINNED = 3, DLPACK_MANAGED = 13 };
enum { DLPACK_INT, DLPACK_UINT, DLPACK_FLOAT, DLPACK_BFLOAT = 4, DLPACK_BOOL = 6 };
enum { DLPACK_READ_ONLY = 1, DLPACK_COPIED = 2 };
enum { DLPACK_MAJOR = 1 };

#define VERSIONED_CAPSULE "dltensor_versioned"
#define UNVERSIONED_CAPSULE "dltensor"

typedef struct {
    void *data;
    int32_t device_type, device, rank;
    uint8_t code, bits;
    uint16_t lanes;
    int64_t *shape, *strides; /* in elements; null strides mean row-major */
    uint64_t byte_offset;
} dlpack_tensor;

/* Only the fields up to the deleter are the same in every major version. */
typedef struct dlpack_versioned {
    uint32_t major, minor;
    void *owner;
    void (*deleter)(struct dlpack_versioned *);
    uint64_t flags;
    dlpack_tensor tensor;
} dlpack_versioned;

typedef struct dlpack_unversioned {
    dlpack_tensor tensor;
    void *owner;
    void (*deleter)(struct dlpack_unversioned *);
} dlpack_unversioned;

/* A class's __dlpack_c_exchange_api__. Its functions return 0, or else raise. */
typedef struct dlpack_exchange {
    uint32_t major, minor;
    const struct dlpack_exchange *older;
    void *allocate;
    int (*share)(void *object, dlpack_versioned **result);
    void *adopt, *describe;
    int (*current_stream)(int32_t device_type, int32_t device, void **stream);
} dlpack_exchange;

static inline uint8_t dlpack_code(of_type type) {
    return type <= OF_INT64      ? DLPACK_INT
           : type <= OF_UINT64   ? DLPACK_UINT
           : type <= OF_FLOAT16  ? DLPACK_FLOAT
           : type == OF_BFLOAT16 ? DLPACK_BFLOAT
                                 : DLPACK_BOOL;
}

/* OF_NO_TYPE if onefold has none such. */
static inline of_type type_with_code(int code, int64_t bits) {
    for (of_type type = OF_INT8; type <= OF_BOOL; type++)
        if (dlpack_code(type) == code && 8 * of_type_size(type) == bits)
            return type;
    return OF_NO_TYPE;
}

#endif
