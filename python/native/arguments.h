/* Arguments as METH_FASTCALL passes them. The stable ABI has no parser for that convention, and
 * the one for the other takes as long as a small sum. */
#ifndef PYTHON_ARGUMENTS_H
#define PYTHON_ARGUMENTS_H

#include "module.h"

typedef struct {
    PyObject *const *values; /* `count` by position, then one for each keyword */
    Py_ssize_t count;
    PyObject *keywords; /* a tuple, or null */
} arguments;

#define FAST_PARAMETERS PyObject *, PyObject *const *items, Py_ssize_t count, PyObject *keywords
#define GIVEN ((arguments){items, count, keywords})

static inline Py_ssize_t count_keywords(arguments given) {
    return given.keywords ? PyTuple_Size(given.keywords) : 0;
}

static inline const char *keyword_at(arguments given, Py_ssize_t i) {
    return PyUnicode_AsUTF8AndSize(PyTuple_GetItem(given.keywords, i), nullptr);
}

typedef struct {
    int required, positional; /* the first so many */
    const char *names[7];     /* "" has only a position; null ends them */
} signature;

/* Fills the places of those that were given in `values`, which starts with NULLs. */
bool match_arguments(const char *function, const signature *s, arguments given, PyObject **values);
/* dtype may be null or None, which leave the type alone. */
bool read_type(PyObject *dtype, of_type *type);

#endif
