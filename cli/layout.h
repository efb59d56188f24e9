/* Finds a table's separator, and where its title and header end. */
#ifndef CLI_LAYOUT_H
#define CLI_LAYOUT_H

#include "cells.h"

typedef struct {
    cursor rows;   /* at the first line that is, or may be meant as, a row of numbers */
    int64_t names; /* the cells of the line above that, or 0 */
} layout;

/* Gives false, in silence, if there are no numbers near the top. */
bool find_layout(const char *text, layout *result);

#endif
