/* Where the elements of a view lie. */
#ifndef TESTS_ELEMENTS_H
#define TESTS_ELEMENTS_H

#include "suite.h"

int type_bytes(of_type type);
bool type_is_float(of_type type);
int64_t element_count(const of_array *x);
/* The element at a row-major position of `domain`, to whose shape x is broadcast. */
void *element_at(const of_array *x, const of_array *domain, int64_t position);

#endif
