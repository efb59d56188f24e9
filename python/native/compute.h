/* The one road from Python objects through a formula to a result. */
#ifndef PYTHON_COMPUTE_H
#define PYTHON_COMPUTE_H

#include "arguments.h"
#include "operand.h"

typedef struct request {
    const char *formula;
    bool is_users;           /* so that errors may point into it */
    bool is_whole_reduction; /* of one input: if that is floats, the result is one of them */
    int count;
    const char *const *names;
    PyObject *const *inputs;
    PyObject *out; /* or null or None */
    of_type type;  /* or OF_NO_TYPE */
    /* In place of a formula: the inputs are an index and values, and `out` the bins. */
    bool scatters;
    of_accumulator *total; /* if not null, it takes the result, and compute gives None */
    /* If not null, it may change the formula and the views once it has seen their shapes. */
    bool (*adapt)(struct request *r, of_binding *bindings);
} request;

PyObject *compute(request *r);
/* The same for a formula that the user wrote, which comes before its arrays by name. */
PyObject *compute_formula(request r, arguments given);

#endif
