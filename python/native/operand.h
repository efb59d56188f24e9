/* A Python object as one of the library's views, and what keeps that view valid. */
#ifndef PYTHON_OPERAND_H
#define PYTHON_OPERAND_H

#include "dlpack.h"
#include "module.h"

/* The fields of _kinds.py's Kind, and its precedences. */
typedef enum {
    PRECEDENCE,
    VET,
    EXPORT,
    EXCHANGE,
    EMPTY,
    ADOPT,
    DTYPES,
    SCALARS,
    IS_NDARRAY,
    UNSIGNED_STRIDES
} kind_field;
enum { NUMBER, LIST, BUFFER };

/* Borrowed, or null for None. */
static inline PyObject *field_of(PyObject *kind, kind_field field) {
    PyObject *value = kind ? PyTuple_GetItem(kind, field) : Py_None;
    return value == Py_None ? nullptr : value;
}

typedef enum {
    INPUT,
    INDEX, /* the input that numbers a scatter's bins */
    OUTPUT,
    NEW_OUTPUT /* which nobody else has seen */
} role;
enum { ON_HOST = -1 };

typedef struct {
    const char *name;
    role role;
    of_array view;
    int gpu;
    PyObject *object, *kind; /* a plain number has no kind */
    /* What has to be released; the rest is null. */
    Py_buffer buffer;
    dlpack_versioned *versioned;
    dlpack_unversioned *unversioned;
    void *copy;
} operand;

static inline bool is_output(const operand *x) {
    return x->role >= OUTPUT;
}

/* The operand must be released even if this fails. */
bool take_operand(operand *x, PyObject *object, const char *name, role as);
void release_operand(operand *x);

/* One for each way in which x->object may hold its elements. */
bool take_buffer(operand *x);
bool take_dlpack(operand *x);
bool take_sequence(operand *x);
/* For an integer that does not fit int64. */
bool refuse_huge(const operand *x);

/* Says whether an exact ndarray was plain enough to take; it raises nothing. */
bool view_ndarray(operand *x);
PyObject *new_ndarray(PyObject *kind, PyObject *lengths, of_type type);
PyObject *numpy_scalar(PyObject *view_of_cell, uint64_t bits);

bool set_view(operand *x, void *data, of_type type, int rank, const int64_t *shape,
              const int64_t *strides);

/* A view's elements as a number, or as nested lists of them. It must be on the host. */
PyObject *list_of(const of_array *x);

#endif
