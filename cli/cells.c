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
    if (*first == '#' && (first[1] == ' ' || first[1] == '\t' || ends_line(first[1])))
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

bool read_marked(const char *begin, const char *end, convention marks, number *n) {
    enum { LONGEST = 120 };
    char decimal_mark = marks == POINT ? '.' : ',', group_mark = marks == POINT ? ',' : '.';
    char plain[LONGEST + PADDING], *to = plain;
    if (end - begin > LONGEST)
        return false;
    const char *digits = begin + (*begin == '-' || *begin == '+');
    int leading = count_digits(digits, end);
    const char *next_group = leading && leading <= 3 && *digits != '0' ? digits + leading : NULL;
    for (const char *at = begin; at < end; at++) {
        if (*at == group_mark && at == next_group && count_digits(at + 1, end) == 3)
            next_group += 4;
        else if (*at == group_mark || (*at == ',' && !count_digits(at + 1, end)))
            return false;
        else
            *to++ = *at == decimal_mark ? '.' : *at;
    }
    memset(to, 0, PADDING);
    return read_number(plain, n) == to;
}
