/* Where a result goes. A file is made under another name, and takes its own only when whole. */
#ifndef CLI_OUTPUT_H
#define CLI_OUTPUT_H

#include <stdio.h>

#include "report.h"

typedef struct {
    const char *path; /* null: standard output */
    char *target;     /* the same, with its symbolic links followed */
    bool is_npy, replaces;
    bool is_dry; /* the result needs only an address */
    FILE *stream;
    of_array result;
    char *memory; /* the result's; for .npy, the mapped file */
    size_t bytes;
} output;

/* In this order. The output must be closed whether or not they succeed. */
bool open_output(output *o, const char *path, bool is_dry);
bool make_room(output *o, of_type type, of_shape shape);
bool finish_output(output *o);
void close_output(output *o);

#endif
