/* Results as text. */
#ifndef CLI_PRINT_H
#define CLI_PRINT_H

#include <onefold.h>
#include <stdio.h>

/* Prints a row-major array, a row to a line; each element of a vector is a row. A blank line parts
 * the matrices of a stack. It stops early if the stream fails. */
void print_array(FILE *stream, of_array x, char separator);

#endif
