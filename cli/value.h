/* What stands after NAME=, as an array. */
#ifndef CLI_VALUE_H
#define CLI_VALUE_H

#include "contents.h"

typedef struct {
    of_array view;
    contents source;
    void *elements; /* if the view is not of the source's own bytes */
} value;

/* The value must start zeroed, and be released even if these fail. */
bool read_value(const char *name, const char *text, value *v);
/* For a source that is loaded already. */
bool read_file(value *v);
void release_value(value *v);

/* One for each kind of source. */
bool read_literal(value *v);
bool read_table(value *v);
bool read_npy(value *v);

#endif
