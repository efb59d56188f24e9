#include "rows.h"

#include <string.h>

#define report(t, where, format, ...)                                                              \
    say("%s, line %lld, column %lld: " format, (t)->name, (long long)(where).line,                 \
        (long long)(where).column, __VA_ARGS__)
#define refuse(t, ...) ((t)->is_quiet ? (void)0 : report(t, __VA_ARGS__), false)
#define TEXT_AT(where) excerpt_of((where).begin, (where).end).text

static void note_first(place *first, place here) {
    if (!first->line)
        *first = here;
}

static bool refuse_empty(const table *t, place where) {
    return refuse(t, where, "the cell is empty; %s", "fill it, with nan if it has no value");
}

static bool refuse_ragged(const table *t, place where, int64_t width) {
    return refuse(t, where, "this row has %s cells than the %lld of line %lld; %s",
                  width < t->found.width ? "fewer" : "more", (long long)t->found.width,
                  (long long)t->layout.rows.line,
                  t->layout.rows.separator == ',' && (width == 1 || t->found.width == 1)
                      ? "if these are decimal commas, make them points"
                      : "give all rows one length");
}

/* ---- Cells with marks ---- */

static bool has_mark(place where, char mark) {
    return memchr(where.begin, mark, where.end - where.begin);
}

static const char *advice_for(const table *t, place where) {
    if (*where.begin == '#' && where.column == 1)
        return "correct it, or put a space after the # of a comment";
    if (has_mark(where, '|'))
        return "part cells by commas, semicolons, tabs or spaces";
    return t->found.width ? "correct it, or write nan if it has no value"
                          : "correct it, cut a column of labels, or begin a title with \"# \"";
}

static bool read_other_cell(table *t, place where, cell *x) {
    number other;
    bool suits_other =
        read_marked(where.begin, where.end, t->found.marks ^ (POINT | COMMA), &other);
    if ((x->is_plain && t->found.marks == POINT) ||
        read_marked(where.begin, where.end, t->found.marks, &x->value)) {
        if (!suits_other || has_mark(where, ',')) {
            note_first(suits_other ? &t->found.ambiguous : &t->found.proof, where);
        } else if (has_mark(where, '.')) {
            note_first(&t->found.pointed, where);
            t->found.pointed_columns |= 1ULL << where.column % 64;
        }
        return true;
    }
    if (!suits_other)
        return refuse(t, where, "\"%s\" is not a number; %s", TEXT_AT(where), advice_for(t, where));
    if (t->found.proof.line)
        return refuse(t, where,
                      "\"%s\" and \"%s\" in line %lld have different decimal marks; use one",
                      TEXT_AT(where), TEXT_AT(t->found.proof), (long long)t->found.proof.line);
    t->found.proof = where;
    t->found.marks = COMMA;
    return false;
}

static bool take_cell(table *t, place where, cell *x) {
    bool is_settled =
        x->is_plain && (x->value.kind != REAL || (t->found.marks == POINT && t->found.proof.line));
    if (!is_settled && !read_other_cell(t, where, x))
        return false;
    if (x->value.kind == WHOLE && !t->found.proof.line)
        t->found.bare_columns |= 1ULL << where.column % 64;
    if (x->value.kind == HUGE_WHOLE)
        note_first(&t->found.huge, where);
    return append(&t->list, &x->value) || (!t->is_quiet && complain(NO_MEMORY, t->name));
}

/* ---- Rows ---- */

static void check_for_one_column(table *t, const char *begin, const char *end) {
    number n;
    for (convention marks = POINT; marks <= COMMA; marks++)
        if (t->found.one_column & marks && !read_marked(begin, end, marks, &n))
            t->found.one_column &= ~marks;
    const char *mark =
        t->found.one_column ? memchr(begin, t->layout.rows.separator, end - begin) : nullptr;
    t->found.is_padded |=
        mark && ((mark[1] == '0' && is_digit(mark[2])) || !strncmp(begin, "-0,", 3));
}

/* Empty cells at the ends of rows are only trailing separators, if every row ends there. */
static bool check_width(table *t, int64_t line, int64_t width, place empty) {
    if (!t->found.width) {
        bool may_be_one =
            strchr(", ", t->layout.rows.separator) && width > 1 && !t->layout.is_named;
        t->found.width = width;
        t->found.gap = empty;
        t->found.one_column = may_be_one ? POINT | COMMA : 0;
    }
    if (empty.line && (!width || width < t->found.width || width < t->layout.names))
        return refuse_empty(t, empty);
    return width == t->found.width ||
           refuse_ragged(t, (place){.line = line, .column = width + 1}, width);
}

static bool read_row(table *t, cursor *c) {
    place where = {.line = c->line}, empty = {};
    const char *begin = c->at, *end = c->at;
    int64_t width = 0;
    for (cell x = {}; !x.is_last;) {
        read_cell(c, &x);
        where = (place){where.line, where.column + 1, x.begin, x.end};
        if (x.begin == x.end) {
            note_first(&empty, where);
            continue;
        }
        if (empty.line)
            return refuse_empty(t, empty);
        if (!take_cell(t, where, &x))
            return false;
        if (width && width == t->found.width)
            return t->found.gap.line ? refuse_empty(t, t->found.gap)
                                     : refuse_ragged(t, where, width + 1);
        begin = width++ ? begin : x.begin;
        end = x.end;
    }
    if (!check_width(t, where.line, width, empty))
        return false;
    if (t->found.one_column)
        check_for_one_column(t, begin, end);
    return true;
}

bool read_rows(table *t, cursor *c, const char *end) {
    while (c->at < end && *c->at)
        if (!skip_line(c) && !read_row(t, c))
            return false;
    return true;
}

/* ---- The whole ---- */

static place whole_line(cursor line) {
    return (place){line.line, 1, line.at, line.at + strcspn(line.at, "\r\n")};
}

/* Files that part cells by commas or spaces do not group thousands by points. */
static bool check_marks(const table *t) {
    const findings *f = &t->found;
    bool may_be_thousands =
        f->pointed_columns & f->bare_columns && strchr(";\t", t->layout.rows.separator);
    place where = f->ambiguous.line || !may_be_thousands ? f->ambiguous : f->pointed;
    return !where.line || f->proof.line ||
           refuse(
               t, where,
               "\"%s\" is ambiguous: its mark may be a decimal comma or point, or group thousands; "
               "write decimal points in all of a column, and no thousands marks",
               TEXT_AT(where));
}

/* 1,5 on every line is two columns, as CSV has it, unless something speaks for one. */
static bool check_columns(const table *t) {
    if (!t->found.one_column)
        return true;
    place first = whole_line(t->layout.rows);
    bool is_refused = t->layout.names == 1 || t->found.is_padded;
    report(t, first,
           "%s\"%s\" may be %lld columns, or one number with a decimal or thousands mark; %sadd a "
           "header such as a,b for columns, or write plain numbers with decimal points",
           is_refused ? "" : "note: ", TEXT_AT(first), (long long)t->found.width,
           is_refused ? "" : "it is read as columns. To be sure, ");
    return !is_refused;
}

static bool looks_like_column_numbers(const table *t, place first) {
    bool counts =
        !t->layout.names && t->list.kinds & REAL && t->found.width > 1 && !has_mark(first, '.');
    for (int64_t i = 0; counts && i < t->found.width; i++)
        counts = t->list.items[i].real == (double)i;
    return counts;
}

bool check_table(const table *t) {
    if (is_too_large(&t->list))
        return refuse(t, t->found.huge, "%s " TOO_LARGE, TEXT_AT(t->found.huge));
    if (!check_marks(t) || !check_columns(t))
        return false;
    place first = whole_line(t->layout.rows);
    if (t->layout.odd.line) {
        place odd = whole_line(t->layout.odd);
        report(t, odd,
               "note: \"%s\" is skipped as a title, like all above line %lld; if that is right, "
               "begin it with \"# \"",
               TEXT_AT(odd), (long long)first.line);
    }
    if (looks_like_column_numbers(t, first))
        report(t, first,
               "note: \"%s\" is read as a row; if it is pandas' header, begin it with \"# \"",
               TEXT_AT(first));
    return true;
}
