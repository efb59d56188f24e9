/* A line above the first row of numbers is skipped only if it cannot be such a row with a mistake
 * in it. Otherwise the rows start there, and reading them reports the mistake. */
#include "layout.h"

#include <string.h>
#include <strings.h>

enum { MOST_LINES_ABOVE = 1000 };

typedef enum {
    EMPTY,
    NUMBER,
    SUSPECT, /* a damaged number, or a mark for a missing one */
    WORD,
    CELL_KINDS
} cell_kind;

static bool marks_missing(const char *at, size_t length) {
    static const char *const marks[] = {"NA", "N/A", "null", "none", "missing",
                                        "-",  "--",  "?",    "."};
    for (size_t i = 0; i < sizeof marks / sizeof *marks; i++)
        if (length == strlen(marks[i]) && !strncasecmp(at, marks[i], length))
            return true;
    return *at == '#' && length > 2 &&
           (at[length - 1] == '!' || at[length - 1] == '?' || !strncmp(at, "#N/A", 4));
}

static cell_kind kind_of(cell *x) {
    if (x->begin == x->end)
        return EMPTY;
    if (x->is_plain || read_marked(x->begin, x->end, POINT, &x->value) ||
        read_marked(x->begin, x->end, COMMA, &x->value))
        return NUMBER;
    /* Signs, currencies, brackets and the like may come before a damaged number's digits. */
    const char *at = x->begin;
    while (at < x->end && at < x->begin + 5 && !is_digit(*at) && (unsigned)(*at | ' ') - 'a' >= 26)
        at++;
    return (at < x->end && is_digit(*at)) || marks_missing(x->begin, x->end - x->begin) ? SUSPECT
                                                                                        : WORD;
}

typedef struct {
    int64_t width; /* up to the last cell that is not empty */
    int64_t counts[CELL_KINDS];
    cell_kind first;
} census;

static census count_cells(cursor line, char separator) {
    census c = {0};
    cell x = {0};
    line.separator = separator;
    for (int64_t column = 1; !x.is_last; column++) {
        read_cell(&line, &x);
        cell_kind kind = kind_of(&x);
        c.counts[kind]++;
        c.first = c.first ? c.first : kind;
        c.width = kind ? column : c.width;
    }
    return c;
}

/* The first that cuts the line into numbers, or else the first that cuts it at all. */
static char find_separator(cursor line) {
    char cutting = 0;
    for (const char *separator = ";\t, "; *separator; separator++) {
        census c = count_cells(line, *separator);
        if (c.width > 1 && !c.counts[SUSPECT] && !c.counts[WORD])
            return *separator;
        cutting = !cutting && c.width > 1 ? *separator : cutting;
    }
    return cutting ? cutting : ',';
}

static bool is_header(census c, int64_t width) {
    return c.counts[WORD] && !c.counts[NUMBER] && c.width >= width;
}

static bool is_title(census c, int64_t width, bool is_above_header) {
    if (!c.counts[NUMBER])
        return c.counts[WORD] || is_above_header;
    if (c.counts[NUMBER] > c.counts[WORD] + (is_above_header ? c.counts[SUSPECT] : 0))
        return false;
    return is_above_header ? c.width != width || c.first != NUMBER
                           : c.width != width && c.first == WORD;
}

bool find_layout(const char *text, layout *result) {
    cursor lines[MOST_LINES_ABOVE + 1], next = {text, 1, 0};
    int count = 0;
    census last = {0};
    while (count <= MOST_LINES_ABOVE && (!last.counts[NUMBER] || last.counts[WORD]) && *next.at) {
        if (skip_line(&next))
            continue;
        next.separator = find_separator(next);
        last = count_cells(next, next.separator);
        lines[count++] = next;
        for (cell x = {0}; !x.is_last;)
            read_cell(&next, &x);
    }
    int header = count - 1;
    while (header >= 0 && !is_header(count_cells(lines[header], next.separator), last.width))
        header--;
    result->names = 0;
    for (int i = 0; i < count; i++) {
        census c = count_cells(lines[i], next.separator);
        result->rows = (cursor){lines[i].at, lines[i].line, next.separator};
        if (!is_title(c, last.width, i < header))
            return true;
        result->names = c.width;
    }
    return false;
}
