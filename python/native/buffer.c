/* Operands that speak the buffer protocol. */
#include "operand.h"

#define TAKEN_TYPES "onefold takes bool, integers, and floats of up to 64 bits"

/* The item's size decides, since exporters disagree on what "<l" means. */
static of_type type_of_items(const char *format, Py_ssize_t bytes) {
    static const char *const letters[] = {[DLPACK_INT] = "bhilqn",
                                          [DLPACK_UINT] = "BHILQN",
                                          [DLPACK_FLOAT] = "efd",
                                          [DLPACK_BOOL] = "?"};
    for (int code = 0; code <= DLPACK_BOOL && *format && !format[1]; code++)
        if (letters[code] && strchr(letters[code], *format))
            return type_with_code(code, 8 * bytes);
    return OF_NO_TYPE;
}

static bool blame_exporter(const operand *x) {
    if (!PyErr_ExceptionMatches(PyExc_ValueError) && !PyErr_ExceptionMatches(PyExc_BufferError))
        return false;
    PyObject *type, *error, *traceback;
    PyErr_Fetch(&type, &error, &traceback);
    PyErr_Format(PyExc_TypeError, "%s cannot be read (%S); " TAKEN_TYPES, x->name, error);
    Py_XDECREF(type);
    Py_XDECREF(error);
    Py_XDECREF(traceback);
    return false;
}

static void reverse_items(void *to, const void *from, Py_ssize_t count, Py_ssize_t size) {
#define REVERSE(bits)                                                                              \
    for (Py_ssize_t i = 0; 8 * size == (bits) && i < count; i++) {                                 \
        uint##bits##_t item;                                                                       \
        memcpy(&item, (const char *)from + i * sizeof item, sizeof item);                          \
        ((uint##bits##_t *)to)[i] = __builtin_bswap##bits(item);                                   \
    }
    PyThreadState *thread = release_gil_if(count > BRIEF_ELEMENTS);
    REVERSE(16)
    REVERSE(32)
    REVERSE(64)
    regain_gil(thread);
}

/* For items that no view can describe. */
static bool take_copy(operand *x, of_type type, bool swapped) {
    Py_buffer *b = &x->buffer;
    if (is_output(x))
        return fail(ValueError, "%s is %s; pass an ordinary array, and copy that into it", x->name,
                    swapped ? "byte-swapped" : "not aligned to its elements");
    if (!(x->copy = PyMem_Malloc(b->len)))
        return fail(MemoryError, "%s needs a copy of %zd bytes; free some memory", x->name, b->len);
    bool is_gathered = !swapped || !PyBuffer_IsContiguous(b, 'C');
    if (is_gathered && PyBuffer_ToContiguous(x->copy, b, b->len, 'C'))
        return false;
    if (swapped)
        reverse_items(x->copy, is_gathered ? x->copy : b->buf, b->len / b->itemsize, b->itemsize);
    return set_view(x, x->copy, type, b->ndim, b->shape, nullptr);
}

bool take_buffer(operand *x) {
    Py_buffer *b = &x->buffer;
    if (PyObject_GetBuffer(x->object, b, PyBUF_RECORDS_RO))
        return blame_exporter(x);
    const char *format = b->format ? b->format : "B";
    of_type type = type_of_items(format + (*format && strchr("@=^<>!", *format)), b->itemsize);
    if (!type)
        return fail(TypeError, "%s has elements of format \"%.40s\"; " TAKEN_TYPES, x->name,
                    format);
    bool swapped = b->itemsize > 1 && (*format == '>' || *format == '!');
    uintptr_t offsets = (uintptr_t)b->buf;
    int64_t strides[OF_MAX_RANK];
    for (int axis = 0; b->strides && axis < b->ndim && axis < OF_MAX_RANK; axis++) {
        offsets |= b->shape[axis] > 1 ? b->strides[axis] : 0;
        strides[axis] = b->strides[axis] / b->itemsize;
    }
    if (swapped || (b->len && offsets & (b->itemsize - 1)))
        return take_copy(x, type, swapped);
    if (!set_view(x, b->buf, type, b->ndim, b->shape, b->strides ? strides : nullptr))
        return false;
    x->view.flags |= b->readonly ? OF_READ_ONLY : 0;
    return true;
}
