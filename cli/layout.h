/* Finds a table's separator, and where its title and header end. */
#ifndef CLI_LAYOUT_H
#define CLI_LAYOUT_H

#include "cells.h"

typedef struct {
    cursor rows;   /* at the first line that is, or may be meant as, a row of numbers */
    cursor odd;    /* the last line above that may be more than a title; line 0 if none */
    int64_t names; /* the cells of the header, or else of the line above the rows, or 0 */
    bool is_named; /* a header surely has a name for each column */
} layout;

bool find_layout(const contents *text, layout *result);

#endif
