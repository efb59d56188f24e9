#include "cells.h"

#include <string.h>

static bool is_blank(const cursor *c, char byte) {
    return byte == ' ' || (byte == '\t' && c->separator != '\t');
}

static const char *skip_blanks(const cursor *c, const char *at) {
    while (is_blank(c, *at))
        at++;
    return at;
}

static void leave_line(cursor *c, const char *end) {
    c->at = end + (*end == '\r' && end[1] == '\n' ? 2 : *end != 0);
    c->line += *end != 0;
}

/* Spreadsheets save an empty row as separators alone. A comment needs a space after its #, because
 * their errors, like #N/A, begin with one too. Files that were joined have a byte-order mark each.
 */
bool skip_line(cursor *c) {
    if (is_digit(*c->at) | (*c->at == '-'))
        return false;
    c->at += strncmp(c->at, "\357\273\277", 3) ? 0 : 3;
    const char *first = c->at + strspn(c->at, " \t"), *rest = first + strspn(first, " \t,;");
    bool is_comment = *first == '#' && (first[1] == ' ' || first[1] == '\t' || ends_line(first[1]));
    if (is_comment ||
        (!strncmp(first, "sep=", 4) && first[4] && ends_line(first[5]))) /* for Excel */
        rest += strcspn(rest, "\r\n");
    if (ends_line(*rest))
        leave_line(c, rest);
    return ends_line(*rest);
}

static bool ends_cell(const cursor *c, char byte) {
    return byte == c->separator || ends_line(byte) || (c->separator == ' ' && byte == '\t');
}

static void trim_end(const cursor *c, cell *x) {
    while (x->end > x->begin && is_blank(c, x->end[-1]))
        x->end--;
}

/* Gives where the cell's separator stands. A doubled quote closes and opens again. */
static const char *cut_cell(const cursor *c, cell *x) {
    const char *at = x->begin;
    bool has_quotes = *at == '"';
    for (bool inside = false; inside ? !ends_line(*at) : !ends_cell(c, *at); at++)
        inside ^= has_quotes && *at == '"';
    x->end = at;
    trim_end(c, x);
    if (has_quotes && x->end - x->begin > 1 && x->end[-1] == '"') {
        x->begin = skip_blanks(c, x->begin + 1);
        x->end--;
        trim_end(c, x);
    }
    x->is_plain = read_number(x->begin, &x->value) == x->end;
    return at;
}

void read_cell(cursor *c, cell *x) {
    x->begin = skip_blanks(c, c->at);
    const char *at = x->end = read_number(x->begin, &x->value);
    if (!(x->is_plain = at && ends_cell(c, *at)))
        at = cut_cell(c, x);
    at = c->separator == ' ' ? skip_blanks(c, at) : at;
    if ((x->is_last = ends_line(*at)))
        leave_line(c, at);
    else
        c->at = at + (c->separator != ' ');
}

static int count_digits(const char *at, const char *end) {
    int count = 0;
    while (at + count < end && is_digit(at[count]))
        count++;
    return count;
}

/* Thousands may also be parted by a space, which may be non-breaking, or by an apostrophe. */
static int group_mark_at(const char *at, convention marks) {
    return *at == (marks == POINT ? ',' : '.') || *at == ' ' || *at == '\'' ? 1
           : !strncmp(at, "\u00a0", 2)                                      ? 2
           : !strncmp(at, "\u202f", 3)                                      ? 3
                                                                            : 0;
}

bool read_marked(const char *at, const char *end, convention marks, number *n) {
    enum { LONGEST = 120 };
    char plain[LONGEST + PADDING], *to = plain;
    if (end - at > LONGEST)
        return false;
    bool is_typeset_minus = !strncmp(at, "\u2212", 3);
    if (is_typeset_minus || *at == '-' || *at == '+') {
        *to++ = *at == '+' ? '+' : '-';
        at += is_typeset_minus ? 3 : 1;
    }
    int leading = count_digits(at, end);
    bool may_group = leading && leading <= 3 && *at != '0';
    to = mempcpy(to, at, leading);
    at += leading;
    for (int mark;
         may_group && (mark = group_mark_at(at, marks)) && count_digits(at + mark, end) == 3;
         at += mark + 3)
        to = mempcpy(to, at + mark, 3);
    if (marks == COMMA && at < end && *at == '.')
        return false;
    char *point = to;
    to = mempcpy(to, at, end > at ? end - at : 0);
    if (marks == COMMA && leading && *at == ',' && count_digits(at + 1, end))
        *point = '.';
    memset(to, 0, PADDING);
    return read_number(plain, n) == to;
}
