/* What all of the extension shares. */
#ifndef PYTHON_MODULE_H
#define PYTHON_MODULE_H

#include <Python.h>
#include <onefold.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* From _kinds.py. */
extern PyObject *kind_of, *type_of;
extern PyObject *type_names[OF_BOOL + 1];
/* For small chores, which hold the GIL. Users' work has each thread's default context. */
extern of_context *host_context;

/* _kinds.py views this as each of NumPy's types, so that indexing gives its bits as a scalar. */
extern uint64_t scalar_cell;

#define METHOD(name, function, flags, text)                                                        \
    {name, (PyCFunction)(void (*)(void))(function), flags, text}

extern PyMethodDef computing_functions[];
bool add_accumulator_class(PyObject *module);

/* Raises an exception and gives false, as all functions here that return bool do on failure. */
#define fail(exception, ...) (PyErr_Format(PyExc_##exception, __VA_ARGS__), false)
/* Raises the library's sentence unless the status is OF_OK. */
bool succeeded(of_status status);
/* The same for a function with dtype= and out=, whose formula the user did not write. */
bool succeeded_briefly(of_status status);

/* Getting the GIL back from a busy thread takes milliseconds, so smaller work keeps it. */
enum { BRIEF_ELEMENTS = 4096 };

static inline PyThreadState *release_gil_if(bool is_long) {
    return is_long ? PyEval_SaveThread() : nullptr;
}

static inline void regain_gil(PyThreadState *released) {
    if (released)
        PyEval_RestoreThread(released);
}

static inline bool is_sequence(PyObject *x) {
    return PyList_Check(x) || PyTuple_Check(x) || PyRange_Check(x);
}

static inline of_shape shape_of(int rank, const int64_t *lengths) {
    of_shape shape = {.rank = rank};
    for (int axis = 0; axis < rank; axis++)
        shape.lengths[axis] = lengths[axis];
    return shape;
}

PyObject *tuple_of_shape(int rank, const int64_t *lengths);

#endif
