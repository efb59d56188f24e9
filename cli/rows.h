/* Turns a table's lines into numbers, and says what is wrong with them. */
#ifndef CLI_ROWS_H
#define CLI_ROWS_H

#include "layout.h"

typedef struct {
    int64_t line, column; /* line 0: nowhere */
    const char *begin, *end;
} place;

/* What the rows so far have shown. Once the first is read, this changes only a few times. */
typedef struct {
    int64_t width; /* 0 before the first row */
    convention marks;
    /* The conventions under which every row is also a single number with marks in it. */
    unsigned one_column;
    bool is_padded;                         /* with zeros, as decimals are, and columns seldom */
    uint64_t bare_columns, pointed_columns; /* by number, modulo 64 */
    /* The first cell that... */
    place gap;       /* is empty at the end of the first row */
    place huge;      /* has an integer beyond int64 */
    place ambiguous; /* has a comma that could be either mark */
    place pointed;   /* has a point that could be either */
    place proof;     /* shows which mark is the decimal one */
} findings;

typedef struct {
    const char *name;
    layout layout;
    bool is_quiet;
    findings found;
    number_list list;
} table;

/* Reads the lines that start before `end`, or up to a zero byte. At the first cell that needs
 * decimal commas, it changes the convention and fails in silence; all must then be read again. */
bool read_rows(table *t, cursor *c, const char *end);
/* What only the whole table can show. If it passes, this may still print notes. */
bool check_table(const table *t);

#endif
