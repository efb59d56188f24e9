/* The __device__ variables that <onefold/variables.cuh> has declared. */
#ifndef CORE_VARIABLES_H
#define CORE_VARIABLES_H

#include <stdatomic.h>

#include "core/array.h"

/* All the shadows lie between these, which spares most calls the search. */
extern atomic_uintptr_t lowest_shadow, highest_shadow;

INLINE bool may_be_shadow(uintptr_t address) {
    return address >= lowest_shadow && address < highest_shadow;
}

/* If x is a view of such a variable's host shadow, makes it a view of the variable. */
of_status leave_shadow(of_array *x, const char *name, extent *size);

#endif
