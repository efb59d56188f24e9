/* onefold: array arithmetic on NVIDIA GPUs and CPUs, correctly rounded and the same everywhere.
 *
 * C11, also usable from C++11 and .cu files. Names that end in an underscore are private.
 *
 * A computing call is f(context, out, inputs...). The context may be NULL. The output has the
 * result's shape, and may overlap the inputs. docs/reference.md has the details. */
#ifndef ONEFOLD_H
#define ONEFOLD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "onefold/type.h"

#define OF_VERSION "0.1.0" /* of this header; of_info gives the library's */

#define OF_MAX_RANK 8          /* axes of an array */
#define OF_MAX_BINDINGS 64     /* arrays of a formula */
#define OF_MAX_SAVED_BYTES 550 /* of a saved accumulator */

#define OF_API_ __attribute__((visibility("default")))
#define OF_MUST_CHECK_ __attribute__((warn_unused_result))
#define OF_CHECKED_ OF_API_ OF_MUST_CHECK_

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Errors ---- */

typedef enum of_status {
    OF_OK,
    OF_ERROR_ARGUMENT, /* a bad view, pointer or setting */
    OF_ERROR_SHAPE,    /* shapes that do not fit together, or an axis that does not exist */
    OF_ERROR_TYPE,     /* a float where only integers will do */
    OF_ERROR_INDEX,    /* an index outside its axis, or outside the bins */
    OF_ERROR_OVERFLOW, /* an integer that does not fit, or has a negative power */
    OF_ERROR_DIVISION, /* an integer divided by 0 */
    OF_ERROR_MEMORY,   /* host or GPU memory ran out */
    OF_ERROR_DEVICE,   /* no usable GPU, or CUDA failed */
    OF_ERROR_FORMULA   /* bad syntax, an unknown name, or a formula past a limit */
} of_status;

/* The sentence for this thread's latest failure. It stays valid until the next one. */
OF_API_ const char *of_error(void);

/* ---- Views ---- */

/* A type's name in formulas, such as "float32", and its bytes. NULL and 0 for what is no type. */
OF_API_ const char *of_type_name(of_type type);
OF_API_ int of_type_size(of_type type);

enum {
    OF_READ_ONLY = 1, /* refused as an output; set for const data */
    OF_LITERAL_ = 2,
    OF_OWNER_ = 4,
    OF_BROKEN_ = 8
};

/* A view of elements that live elsewhere: host, pinned, managed or GPU memory. It owns nothing. */
typedef struct of_array {
    void *data; /* the element whose indices are all 0 */
    of_type type;
    unsigned flags; /* OF_READ_ONLY; the other bits are private */
    int rank;       /* 0 for a scalar */
    int64_t shape[OF_MAX_RANK];
    int64_t strides[OF_MAX_RANK]; /* in elements; zero and negative are allowed */
    uint64_t private_;
} of_array;

/* The lengths of an array's axes. A zeroed one is a scalar's. */
typedef struct of_shape {
    int rank;
    int64_t lengths[OF_MAX_RANK];
} of_shape;

/* An of_shape with these 1 to 8 lengths. */
#define OF_SHAPE(...) OF_SHAPE_(__VA_ARGS__)

/* Views of a variable, T array[N], T matrix[M][N], T *pointer as a vector or a row-major matrix,
 * and T (*pointer)[N]. They take the element type from T, and const data gives a read-only view. */
#define OF_SCALAR(variable) OF_DENSE_(&(variable), variable, 0, 0, 0)
#define OF_ARRAY(array) OF_DENSE_(array, (array)[0], 1, OF_LENGTH_(array), 0)
#define OF_ARRAY2(matrix) OF_ROWS(matrix, OF_LENGTH_(matrix))
#define OF_VECTOR(pointer, length) OF_DENSE_(pointer, (pointer)[0], 1, length, 0)
#define OF_MATRIX(pointer, rows, columns) OF_DENSE_(pointer, (pointer)[0], 2, rows, columns)
#define OF_ROWS(pointer, rows)                                                                     \
    OF_DENSE_(pointer, (pointer)[0][0], 2, rows, OF_LENGTH_((pointer)[0]))

/* A number held in the view itself. It adapts to the other operand's type, as in NumPy 2. */
#define OF_VALUE(number) OF_VALUE_(number)

/* of_view(pointer, of_type type, of_shape shape, const int64_t *strides): any layout.
 * NULL strides mean row-major. */
#define of_view(pointer, ...)                                                                      \
    of_view_((uintptr_t)(pointer), OF_ROOM_(pointer), OF_ACCESS_(pointer), __VA_ARGS__)

/* Views of views. None copies. A negative axis or index counts from the end. A mistake gives a
 * view that the next computing call reports. */
#define OF_NONE INT64_MIN /* a start or stop left out, as in Python's x[::-1] */
OF_API_ of_array of_slice(of_array x, int axis, int64_t start, int64_t stop, int64_t step);
OF_API_ of_array of_index(of_array x, int axis, int64_t index); /* drops the axis */
OF_API_ of_array of_expand(of_array x, int axis);               /* adds an axis of length 1 */
OF_API_ of_array of_transpose(of_array x);                      /* reverses the axes */
OF_API_ of_array of_reshape(of_array x, of_shape shape);        /* one length may be -1 */

/* ---- Contexts ---- */

/* A device, its settings and its cached plans, for one thread at a time. Every call takes NULL for
 * the calling thread's default, which honours ONEFOLD_DEVICE and ONEFOLD_THREADS. */
typedef struct of_context of_context;

/* Makes a context. The device is "auto" or NULL (where the data is), "cpu", "cuda" (the caller's
 * current GPU), or a numbered GPU such as "cuda:1". */
OF_CHECKED_ of_status of_open(of_context **context, const char *device);
/* Waits as of_sync does, then frees the context even if that failed. During a graph capture it is
 * refused, and the context stays open. NULL is left alone. */
OF_API_ of_status of_close(of_context *context);
/* The most CPU threads that a call may use; 0 means every core that its thread may run on. */
OF_CHECKED_ of_status of_set_threads(of_context *context, int threads);
/* With a cudaStream_t, calls with GPU outputs only queue their work. NULL makes them wait again. */
OF_CHECKED_ of_status of_set_stream(of_context *context, void *stream);
/* Waits for queued calls and reports their errors. */
OF_CHECKED_ of_status of_sync(of_context *context);

/* How a computing call ran. */
typedef struct of_report {
    int gpu;         /* the GPU's number, or -1 for the CPU */
    bool exact_tier; /* some sum was too close to call, and was redone in integers */
    bool compiled;   /* a kernel was in neither cache, so NVRTC ran */
} of_report;

/* That of the context's latest successful one. For a queued call, ask after of_sync. */
OF_API_ of_report of_last_call(of_context *context);

/* ---- The machine ---- */

/* Describes the CPU path, driver, NVRTC and GPUs, or what keeps those from working, one to a line.
 * It starts CUDA. Release *description with free(). */
OF_CHECKED_ of_status of_info(char **description);
/* Adds a folder in which all contexts first seek NVRTC, for programs that bring their own. */
OF_CHECKED_ of_status of_add_nvrtc_folder(const char *folder);

/* ---- Memory ---- */

/* A zero-filled row-major array on the context's device; on the host under "auto". */
OF_CHECKED_ of_status of_alloc(of_context *context, of_array *array, of_type type, of_shape shape);
/* A row-major copy of x on the context's GPU; on the host under "cpu". */
OF_CHECKED_ of_status of_upload(of_context *context, of_array *copy, of_array x);
/* Frees what either gave, through any context, and clears the view. A cleared one is left alone. */
OF_API_ of_status of_free(of_context *context, of_array *array);

/* ---- Computing ---- */

/* Converts, fills and moves: x is broadcast to out's shape and cast to its type. */
OF_CHECKED_ of_status of_copy(of_context *context, of_array out, of_array x);

/* Elementwise, with NumPy's broadcasting. Division always gives floats. */
OF_CHECKED_ of_status of_add(of_context *context, of_array out, of_array a, of_array b);
OF_CHECKED_ of_status of_sub(of_context *context, of_array out, of_array a, of_array b);
OF_CHECKED_ of_status of_mul(of_context *context, of_array out, of_array a, of_array b);
OF_CHECKED_ of_status of_div(of_context *context, of_array out, of_array a, of_array b);

/* Exact sums, rounded once to the output's type: of all elements, along one axis, of two vectors'
 * exact products, and A @ x. */
OF_CHECKED_ of_status of_sum(of_context *context, of_array out, of_array x);
OF_CHECKED_ of_status of_sum_axis(of_context *context, of_array out, of_array x, int axis);
OF_CHECKED_ of_status of_dot(of_context *context, of_array out, of_array a, of_array b);
OF_CHECKED_ of_status of_matvec(of_context *context, of_array y, of_array A, of_array x);

/* Every prefix along an axis, each exact and then rounded once. */
OF_CHECKED_ of_status of_cumsum(of_context *context, of_array out, of_array x, int axis);
/* bins[index[i]] += values[i] for every i, where a bin may be a row. Each is rounded once, and
 * after an error none has changed. values is broadcast, so OF_VALUE(1) counts. */
OF_CHECKED_ of_status of_scatter_add(of_context *context, of_array bins, of_array index,
                                     of_array values);

/* ---- Formulas ---- */

/* Gives an array its name in a formula. */
typedef struct of_binding {
    const char *name;
    of_array array;
} of_binding;

/* The binding of an of_array variable to its own name. */
#define OF_BIND(variable) {#variable, variable}

/* Computes a formula in NumPy's spelling, such as "sqrt(sum((a - b)**2))". */
OF_CHECKED_ of_status of_eval(of_context *context, of_array out, const char *text,
                              const of_binding *bindings, int count);
/* The type and shape of a formula's result. Reads no elements. */
OF_CHECKED_ of_status of_result(of_context *context, of_type *type, of_shape *shape,
                                const char *text, const of_binding *bindings, int count);
/* Describes what of_eval would do: its passes, the bytes that each moves, and their CUDA source.
 * Computes nothing and needs no GPU. Release *description with free(). */
OF_CHECKED_ of_status of_explain(of_context *context, char **description, of_array out,
                                 const char *text, const of_binding *bindings, int count);

/* The same, with the bindings listed: OF_EVAL(context, out, "a + b", {"a", x}, OF_BIND(b)). */
#define OF_EVAL(context, out, ...) of_eval(context, out, OF_FORMULA_(__VA_ARGS__, OF_LAST_))
#define OF_RESULT(context, type, shape, ...)                                                       \
    of_result(context, type, shape, OF_FORMULA_(__VA_ARGS__, OF_LAST_))
#define OF_EXPLAIN(context, description, out, ...)                                                 \
    of_explain(context, description, out, OF_FORMULA_(__VA_ARGS__, OF_LAST_))

/* ---- Accumulators ---- */

/* An exact running total, for one thread at a time. After an error it is unchanged. */
typedef struct of_accumulator of_accumulator;

/* Makes one that is empty. It belongs to no context. */
OF_CHECKED_ of_status of_accumulator_create(of_accumulator **accumulator);
/* Frees it. NULL is left alone. */
OF_API_ of_status of_accumulator_destroy(of_context *context, of_accumulator *accumulator);
/* Empties it. */
OF_CHECKED_ of_status of_accumulator_reset(of_context *context, of_accumulator *accumulator);
/* Adds all the elements of an array. */
OF_CHECKED_ of_status of_accumulator_add(of_context *context, of_accumulator *accumulator,
                                         of_array x);
/* The same for a formula's result. An outermost sum or dot is not rounded first. */
OF_CHECKED_ of_status of_accumulator_eval(of_context *context, of_accumulator *accumulator,
                                          const char *text, const of_binding *bindings, int count);
/* The same, with the bindings listed as in OF_EVAL. */
#define OF_ACCUMULATOR_EVAL(context, accumulator, ...)                                             \
    of_accumulator_eval(context, accumulator, OF_FORMULA_(__VA_ARGS__, OF_LAST_))
/* Adds another's total, and leaves that as it is. */
OF_CHECKED_ of_status of_accumulator_merge(of_context *context, of_accumulator *accumulator,
                                           const of_accumulator *other);
/* Rounds the total to the nearest value of a scalar's type, with ties to even. */
OF_CHECKED_ of_status of_accumulator_read(of_context *context, of_array out,
                                          const of_accumulator *accumulator);

/* Saves the total as *size bytes, which any machine and any later version can load. */
OF_CHECKED_ of_status of_accumulator_save(of_context *context, const of_accumulator *accumulator,
                                          unsigned char bytes[OF_MAX_SAVED_BYTES], size_t *size);
/* Replaces the total by a saved one. */
OF_CHECKED_ of_status of_accumulator_load(of_context *context, of_accumulator *accumulator,
                                          const void *bytes, size_t size);

/* Gives what kernels on the context's GPU pass to of_atomic_add, from <onefold/device.cuh>. What
 * they add is part of the total. The address lasts as long as the accumulator. */
typedef struct of_device_accumulator of_device_accumulator;
OF_CHECKED_ of_status of_accumulator_device(of_context *context, of_accumulator *accumulator,
                                            of_device_accumulator **on_gpu);

#ifdef __cplusplus
}
#endif

#include "onefold/macros.h"

#endif
