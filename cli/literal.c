/* A number, or lists of them in brackets, with commas or spaces between. */
#include <stdlib.h>
#include <string.h>

#include "numbers.h"

typedef struct {
    const contents *text;
    const char *at;
    of_shape shape; /* a length is -1 until the first list at its depth has ended */
    bool has_rank;
    number_list list;
} parser;

static bool refuse(const parser *p, const char *problem) {
    return complain("%s, at character %td: %s", p->text->name, p->at - p->text->bytes + 1, problem);
}

static bool skip_spaces(parser *p) {
    size_t count = strspn(p->at, " \t\r\n");
    p->at += count;
    return count;
}

static bool read_item(parser *p, int depth);

static bool read_list(parser *p, int depth) {
    if (depth == OF_MAX_RANK)
        return refuse(p, "lists nest at most 8 deep; flatten it");
    if (!p->has_rank)
        p->shape.lengths[p->shape.rank++] = -1;
    int64_t length = 0, *expected = &p->shape.lengths[depth];
    for (p->at++, skip_spaces(p); *p->at != ']'; length++) {
        if (!read_item(p, depth + 1))
            return false;
        bool spaced = skip_spaces(p) || p->at[-1] == ']';
        if (!*p->at || (*p->at != ',' && *p->at != ']' && !spaced))
            return refuse(p, "expected a comma or ]; write 'x=[[1, 2], [3, 4]]', with the quotes");
        p->at += *p->at == ',';
        skip_spaces(p);
    }
    p->has_rank = true;
    if (*expected >= 0 && length != *expected)
        return refuse(p, "this row is not as long as the first; give all rows one length");
    *expected = length;
    p->at++;
    return true;
}

static bool read_item(parser *p, int depth) {
    number n;
    const char *end = *p->at == '[' ? nullptr : read_number(p->at, &n);
    if (!end && *p->at != '[')
        return refuse(p, "expected a number or a list; if the list has spaces, put it in quotes");
    if (p->has_rank && (depth == p->shape.rank) != (end != nullptr))
        return refuse(p, "numbers and lists are mixed; give all rows one depth");
    if (!end)
        return read_list(p, depth);
    p->has_rank = true;
    p->at = end;
    return append(&p->list, &n) || complain(NO_MEMORY, p->text->name);
}

static bool read_all(parser *p) {
    skip_spaces(p);
    if (!read_item(p, 0))
        return false;
    skip_spaces(p);
    if (*p->at)
        return refuse(p, "there is more after the last ]; put all rows in one list");
    return !is_too_large(&p->list) || complain("%s has an integer that " TOO_LARGE, p->text->name);
}

bool read_literal(value *v) {
    parser p = {.text = &v->source, .at = v->source.bytes};
    bool read = read_all(&p);
    finish_list(&p.list, p.shape, v);
    if (read && !p.shape.rank) /* weak, like a number in the formula */
        v->view = v->view.type == OF_BOOL    ? OF_VALUE(*(bool *)v->elements)
                  : v->view.type == OF_INT64 ? OF_VALUE(*(int64_t *)v->elements)
                                             : OF_VALUE(*(double *)v->elements);
    return read;
}
