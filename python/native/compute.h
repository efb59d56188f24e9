/* The one road from Python objects through a formula to a result. */
#ifndef PYTHON_COMPUTE_H
#define PYTHON_COMPUTE_H

#include "operand.h"

typedef struct request {
    const char *formula;
    bool is_users; /* so that errors may point into it */
    bool is_total; /* of one input: if that is floats, the result is one of them */
    int count;
    const char *const *names;
    PyObject *const *inputs;
    PyObject *out; /* or null or None */
    of_type type;  /* or OF_NO_TYPE */
    /* If not null, it may change the formula and the views once it has seen their shapes. */
    bool (*adapt)(struct request *r, of_binding *bindings);
} request;

PyObject *compute(request *r);

#endif
