/* onefold.Array: memory for results whose kind of array cannot be allocated by its own library. */
#ifndef PYTHON_ARRAY_H
#define PYTHON_ARRAY_H

#include "operand.h"

bool add_array_class(PyObject *module);
/* gpu may be ON_HOST. */
PyObject *new_array(int gpu, of_type type, of_shape shape, of_array *view);

#endif
