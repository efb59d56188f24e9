/* The random types, shapes and operands of the suites that run many rounds. */
#ifndef TESTS_CHOICES_H
#define TESTS_CHOICES_H

#include "samples.h"

/* Seeds from ONEFOLD_TEST_SEED and the salt, and gives ONEFOLD_TEST_ROUNDS. */
int seeded_rounds(int salt, int otherwise);

of_type random_type();
of_type random_float_type();
/* Mostly one that can take a float result, or an integer one. */
of_type random_output_type(bool floats);

int random_rank();
/* One with at most `most` elements; now and then with none. */
of_shape random_shape(int rank, int64_t most);
/* One that broadcasts to the shape. */
of_shape random_part(of_shape shape);
layout_kind random_layout();

sample random_input(of_type type, of_shape shape, value_kind values);
sample random_output(of_type type, of_shape shape);

#endif
