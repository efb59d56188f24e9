/* The lines and cells of a table's text, which ends at a zero byte. */
#ifndef CLI_CELLS_H
#define CLI_CELLS_H

#include "numbers.h"

typedef struct {
    const char *at;
    int64_t line;   /* from 1 */
    char separator; /* a space stands for any run of blanks */
} cursor;

typedef struct {
    const char *begin, *end; /* without blanks or quotes around it */
    bool is_plain;           /* it is all that read_number read, which is then in `value` */
    bool is_last;            /* in its line */
    number value;
} cell;

static inline bool ends_line(char c) {
    return c == '\n' || c == '\r' || !c;
}

/* Moves from the start of a line to the next, if it is blank or a comment. */
bool skip_line(cursor *c);
/* Moves on by a cell; from a line's last, to the start of the next line. */
void read_cell(cursor *c, cell *x);

/* Which mark is the decimal one. The other may group thousands. */
typedef enum { POINT = 1, COMMA = 2 } convention;
bool read_marked(const char *at, const char *end, convention marks, number *n);

#endif
