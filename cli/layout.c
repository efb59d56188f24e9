/* If a line above the first row of numbers looks like such a row with a mistake in it, the rows
 * start there, and reading them reports the mistake. */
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
    static const char *const marks[] = {"NA",   "N/A", "null", "none", "missing",
                                        "<NA>", "-",   "--",   "?",    "."};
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
    /* Signs, currencies and the like may come before a damaged number's digits; [ starts a unit. */
    const char *at = x->begin;
    while (at < x->end && at < x->begin + 5 && strchr("0123456789[", *at) == nullptr &&
           (unsigned)(*at | ' ') - 'a' >= 26)
        at++;
    bool is_wide_digit =
        !strncmp(x->begin, "\357\274", 2) && (unsigned char)x->begin[2] - 0x90U < 10;
    return (at < x->end && is_digit(*at)) || is_wide_digit ||
                   marks_missing(x->begin, x->end - x->begin)
               ? SUSPECT
               : WORD;
}

typedef struct {
    int64_t width; /* up to the last cell that is not empty */
    int64_t counts[CELL_KINDS];
    cell_kind first;
} census;

static census count_cells(cursor line, char separator) {
    census c = {};
    cell x = {};
    line.separator = separator;
    for (int64_t column = 1; !x.is_last; column++) {
        read_cell(&line, &x);
        cell_kind kind = kind_of(&x);
        c.counts[kind]++;
        c.first = column == 1 ? kind : c.first;
        c.width = kind ? column : c.width;
    }
    return c;
}

static bool line_has(cursor line, const char *text) {
    return memmem(line.at, strcspn(line.at, "\r\n"), text, strlen(text));
}

/* The first that cuts the line into several numbers; or else the likeliest that it has. */
static char find_separator(cursor line) {
    for (const char *separator = ";\t ,"; *separator; separator++) {
        if (*separator != ' ' && !line_has(line, (char[]){*separator, 0}))
            continue;
        census c = count_cells(line, *separator);
        if (c.width > 1 && !c.counts[SUSPECT] && !c.counts[WORD])
            return *separator;
    }
    for (const char *separator = ";\t,"; *separator; separator++)
        if (line_has(line, (char[]){*separator, 0}))
            return *separator;
    return count_cells(line, ' ').width > 1 ? ' ' : ',';
}

/* The lines down to the first with numbers and no words, each with its own separator. */
typedef struct {
    cursor lines[MOST_LINES_ABOVE + 1];
    int count;
    int header;     /* the first with words and no numbers that is as wide as the last; or -1 */
    char separator; /* of the last */
    int64_t width;
} top;

static void read_top(const char *text, top *t) {
    cursor next = {text, 1, 0};
    census c = {};
    for (t->count = 0;
         t->count <= MOST_LINES_ABOVE && (!c.counts[NUMBER] || c.counts[WORD]) && *next.at;) {
        if (skip_line(&next))
            continue;
        next.separator = find_separator(next);
        c = count_cells(next, next.separator);
        t->lines[t->count++] = next;
        for (cell x = {}; !x.is_last;)
            read_cell(&next, &x);
    }
    t->separator = next.separator;
    t->width = c.width;
    t->header = -1;
    for (int i = 0; i < t->count && t->header < 0; i++) {
        c = count_cells(t->lines[i], t->separator);
        t->header = c.counts[WORD] && !c.counts[NUMBER] && c.width == t->width ? i : -1;
    }
}

typedef enum { PLAIN_TITLE, ODD_TITLE, ROW } verdict;

/* Under a header, only more words are skipped. Elsewhere a line is a row if it is mostly numbers,
 * or as wide as the rows with no header to excuse it. A first line may be a title with a year. */
static verdict judge(const top *t, int i, census c) {
    census own = count_cells(t->lines[i], t->lines[i].separator);
    int64_t numbers = c.counts[NUMBER], suspects = c.counts[SUSPECT];
    bool is_last = i == t->count - 2; /* of those above the rows */
    if (t->header >= 0 && i > t->header)
        return numbers || suspects || !c.counts[WORD] || (is_last && own.counts[NUMBER])
                   ? ROW
                   : ODD_TITLE;
    if (numbers > c.counts[WORD] + suspects)
        return ROW;
    if (c.width == t->width && i != t->header && (t->header < 0 || c.first == NUMBER))
        return ROW;
    bool has_numbers = own.counts[NUMBER] && (i || own.counts[NUMBER] >= own.counts[WORD]);
    bool is_misfit = t->header < 0 && is_last && c.width > 1;
    return has_numbers || is_misfit || (suspects && (i == t->header || !c.counts[WORD]))
               ? ODD_TITLE
               : PLAIN_TITLE;
}

bool find_layout(const contents *text, layout *result) {
    top t;
    read_top(text->bytes, &t);
    *result = (layout){};
    for (int i = 0; i < t.count; i++) {
        const cursor *line = &t.lines[i];
        census c = count_cells(*line, t.separator);
        verdict v = judge(&t, i, c);
        if (v == ROW) {
            result->rows = (cursor){line->at, line->line, t.separator};
            return true;
        }
        if (v == ODD_TITLE)
            result->odd = *line;
        if (t.header < 0 || i <= t.header)
            result->names = c.width;
        if (i != t.header)
            continue;
        result->is_named = t.separator != ',' || !line_has(*line, ", "); /* as in "Length, cm" */
        if (c.first == EMPTY && i < t.count - 1)
            return complain(
                "%s, line %lld, column 1: the header's cell is empty, as pandas and R leave it "
                "over row labels; cut that column, as with cut -d, -f2-, or name it",
                text->name, (long long)line->line);
    }
    return complain("%s has no row of numbers%s; pass a table or a .npy file", text->name,
                    t.count > MOST_LINES_ABOVE ? " in its first 1000 lines" : "");
}
