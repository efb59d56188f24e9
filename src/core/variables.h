/* The __device__ variables that <onefold/variables.cuh> has declared. */
#ifndef CORE_VARIABLES_H
#define CORE_VARIABLES_H

#include "core/array.h"

/* If x is a view of such a variable's host shadow, makes it a view of the variable. */
of_status leave_shadow(of_array *x, const char *name, extent *size);

#endif
