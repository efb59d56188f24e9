/* NumPy's arrays and scalars, by ways that take a fraction of the general ones' time. */
#include "operand.h"

/* The start of PyArrayObject_fields, which all compiled users of NumPy 1 and 2 rely on. */
typedef struct {
    PyObject_HEAD char *data;
    int rank;
    Py_ssize_t *shape, *strides;
    PyObject *base, *dtype;
    unsigned flags;
} ndarray;
enum : unsigned { ALIGNED = 0x100, WRITEABLE = 0x400, WARNS_ON_WRITE = 1U << 31 };

uint64_t scalar_cell;

static of_type type_of_dtype(PyObject *dtypes, const PyObject *dtype) {
    static of_type last = OF_FLOAT64;
    for (int tried = 0; tried < OF_BOOL; tried++, last = last % OF_BOOL + 1)
        if (PyTuple_GetItem(dtypes, last - 1) == dtype)
            return last;
    return OF_NO_TYPE;
}

bool view_ndarray(operand *x) {
    const ndarray *a = (const ndarray *)x->object;
    of_array *view = &x->view;
    view->type = type_of_dtype(field_of(x->kind, DTYPES), a->dtype);
    if (!view->type || a->rank > OF_MAX_RANK || (a->flags & (ALIGNED | WARNS_ON_WRITE)) != ALIGNED)
        return false;
    view->data = a->data;
    view->rank = a->rank;
    view->flags = a->flags & WRITEABLE ? 0 : OF_READ_ONLY;
    for (int axis = 0, shift = __builtin_ctz(of_type_size(view->type)); axis < a->rank; axis++) {
        view->shape[axis] = a->shape[axis];
        view->strides[axis] = a->strides[axis] >> shift;
    }
    return true;
}

PyObject *new_ndarray(PyObject *kind, PyObject *lengths, of_type type) {
    PyObject *dtype = PyTuple_GetItem(field_of(kind, DTYPES), type - 1);
    if (dtype == Py_None)
        return PyErr_Format(PyExc_TypeError, "NumPy has no %s; pass dtype=numpy.float32",
                            of_type_name(type));
    return PyObject_CallFunctionObjArgs(field_of(kind, EMPTY), lengths, dtype, nullptr);
}

/* The GIL guards the cell. */
PyObject *numpy_scalar(PyObject *view_of_cell, uint64_t bits) {
    scalar_cell = bits;
    return PySequence_GetItem(view_of_cell, 0);
}
