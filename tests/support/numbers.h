/* The values of every type, and their bits. */
#ifndef TESTS_NUMBERS_H
#define TESTS_NUMBERS_H

#include "elements.h"

/* With 64 bits or more, it holds every value of every type exactly. */
typedef long double number;

typedef struct {
    const char *name;
    int bytes;
    int precision, top;     /* a float's bits, and the power of 2 at which it overflows */
    number lowest, highest; /* of an integer or bool */
} type_facts;
extern const type_facts facts_of[OF_BOOL + 1];

/* The distance between the floats of this type around x. */
number spacing_at(number x, of_type type);
/* Rounds to a float, truncates to an integer, or tests for zero. False if x does not fit. */
bool cast_number(number *x, of_type type);

number decode_element(of_type type, const void *element);
/* x must fit an integer type; it is rounded to a float type. */
void encode_element(of_type type, void *element, number x);

#endif
