/* Text to formula, with Python's precedence. It recurses only as deep as the text nests. */
#include <stdlib.h>

#include "formula/names.h"

typedef struct {
    const char *text;
    token next;
    int depth;
    int length;
    expression *expressions; /* each takes a byte of the text at least */
    int array_count;
    token names[MAX_ARRAYS];
} parser;

/* Binary operators from the loosest. */
enum { COMPARISONS, EITHER, BOTH, SUMS, PRODUCTS, NOT_BINARY };

#define fail_at(p, start, ...)                                                                     \
    point_at((p)->text, (int)((start) - (p)->text), fail(OF_ERROR_FORMULA, __VA_ARGS__))

static of_status parse_expression(parser *p);
static of_status parse_unary(parser *p);

static of_status advance(parser *p) {
    of_status status = read_token(p->next.start + p->next.length, &p->next);
    return point_at(p->text, (int)(p->next.start - p->text), status);
}

static bool sees(const parser *p, const char *symbol) {
    return spells(&p->next, symbol);
}

/* Whether the token after the next is this one. */
static bool then_sees(const parser *p, const char *symbol) {
    token after;
    return !read_token(p->next.start + p->next.length, &after) && spells(&after, symbol);
}

static of_status fail_expecting(const parser *p, const char *what) {
    const token *t = &p->next;
    if (sees(p, "and") || sees(p, "or") || sees(p, "not") || sees(p, "if"))
        return fail_at(p, t->start, "formulas have no \"%.*s\"; write &, |, ~ or where(c, x, y)",
                       t->length, t->start);
    if (sees(p, "="))
        return fail_at(p, t->start,
                       "a formula assigns nothing; write only its right side, or == to compare");
    if (t->kind == TOKEN_END)
        return fail_at(p, t->start, "the formula ends too soon; expected %s", what);
    return fail_at(p, t->start, "expected %s here", what);
}

static of_status expect(parser *p, const char *symbol, const char *what) {
    return sees(p, symbol) ? advance(p) : fail_expecting(p, what);
}

static of_status nest(parser *p, of_status (*parse)(parser *)) {
    if (++p->depth > MAX_NESTING)
        return fail_at(p, p->next.start, "the formula nests more than %d deep; split it",
                       MAX_NESTING);
    TRY(parse(p));
    p->depth--;
    return OF_OK;
}

static expression starting_here(const parser *p, syntax kind, int arity) {
    return (expression){.syntax = kind, .arity = arity, .at = (int)(p->next.start - p->text)};
}

static expression *latest(const parser *p) {
    return &p->expressions[p->length - 1];
}

/* Its last operand is the latest expression. */
static of_status append(parser *p, expression e) {
    if (e.arity)
        e.in[e.arity - 1] = p->length - 1;
    p->expressions[p->length++] = e;
    return OF_OK;
}

/* ---- Calls ---- */

static of_status parse_whole_number(parser *p, int64_t most, int64_t *value) {
    bool negative = sees(p, "-");
    if (negative || sees(p, "+"))
        TRY(advance(p));
    if (p->next.kind != TOKEN_NUMBER || p->next.type != OF_UINT64)
        return fail_expecting(p, "a whole number");
    if (p->next.bits > (uint64_t)most)
        return fail_at(p, p->next.start, "this number is too large; the most is %lld",
                       (long long)most);
    *value = negative ? -(int64_t)p->next.bits : (int64_t)p->next.bits;
    return advance(p);
}

static of_status parse_axis(parser *p, expression *call) {
    int64_t axis = 0;
    if (call->axis_count == OF_MAX_RANK)
        return fail_at(p, p->next.start, "no array has more than %d axes; list fewer", OF_MAX_RANK);
    TRY(parse_whole_number(p, INT32_MAX, &axis));
    call->axes[call->axis_count++] = (int)axis;
    return OF_OK;
}

static of_status parse_axes(parser *p, expression *call) {
    call->stated = sees(p, "None") ? AXES_ALL : AXES_LISTED;
    if (call->stated == AXES_ALL)
        return advance(p);
    if (!sees(p, "("))
        return parse_axis(p, call);
    TRY(advance(p));
    while (!sees(p, ")")) {
        TRY(parse_axis(p, call));
        if (!sees(p, ")"))
            TRY(expect(p, ",", "a comma or )"));
    }
    return advance(p);
}

static of_status parse_keepdims(parser *p, expression *call) {
    if (p->next.kind != TOKEN_NUMBER || p->next.bits > 1)
        return fail_expecting(p, "True or False");
    call->keepdims = p->next.bits;
    return advance(p);
}

/* `given` has a bit for each option that was. */
static of_status parse_option(parser *p, const token *name, expression *call, unsigned *given) {
    enum { AXIS = 1, KEEPDIMS = 2, DDOF = 4 };
    bool spreads = call->syntax == SYNTAX_VAR || call->syntax == SYNTAX_STD;
    bool named = p->next.kind == TOKEN_WORD && then_sees(p, "=");
    bool may_be_axis = !*given && call->syntax != SYNTAX_NORM && call->syntax != SYNTAX_DOT &&
                       (p->next.kind == TOKEN_WORD ? sees(p, "None") : p->next.type != OF_FLOAT64);
    unsigned option = (named ? sees(p, "axis") : may_be_axis) ? AXIS
                      : named && sees(p, "keepdims")          ? KEEPDIMS
                      : named && spreads && sees(p, "ddof")   ? DDOF
                                                              : 0;
    if (call->syntax == SYNTAX_CUMSUM && (option != AXIS || *given))
        return fail_at(p, p->next.start, "cumsum takes one array, and then only axis=");
    if (!option || *given & option)
        return fail_at(p, p->next.start, "%.*s takes %s, then axis=%s and keepdims=, once each%s",
                       name->length, name->start, call->arity > 1 ? "two arrays" : "one array",
                       spreads ? ", ddof=" : "",
                       call->syntax == SYNTAX_MIN || call->syntax == SYNTAX_MAX
                           ? "; minimum and maximum compare two arrays"
                           : "");
    *given |= option;
    for (int skipped = 0; named && skipped < 2; skipped++)
        TRY(advance(p));
    if (option == DDOF)
        return parse_whole_number(p, INT32_MAX, (int64_t *)&call->detail);
    return (option == AXIS ? parse_axes : parse_keepdims)(p, call);
}

static of_status fail_arity(const parser *p, const token *name, int arity) {
    return fail_at(p, p->next.start, "%.*s takes %d argument%s", name->length, name->start, arity,
                   arity > 1 ? "s" : "");
}

static of_status parse_call(parser *p) {
    token name = p->next;
    expression call = starting_here(p, SYNTAX_OPERATION, 0);
    TRY(point_at(p->text, call.at, find_function(&name, &call)));
    TRY(advance(p));
    for (int i = 0; i < call.arity; i++) {
        if (sees(p, ")"))
            return fail_arity(p, &name, call.arity);
        TRY(expect(p, i ? "," : "(", "an operator or a comma"));
        TRY(nest(p, parse_expression));
        call.in[i] = p->length - 1;
    }
    for (unsigned given = 0; sees(p, ",");) {
        TRY(advance(p));
        if (sees(p, ")"))
            break;
        TRY(call.syntax >= SYNTAX_SUM ? parse_option(p, &name, &call, &given)
                                      : fail_arity(p, &name, call.arity));
    }
    TRY(expect(p, ")", "an operator or )"));
    return append(p, call);
}

/* ---- Operands ---- */

static of_status parse_name(parser *p) {
    expression e = starting_here(p, SYNTAX_ARRAY, 0);
    int array = 1;
    while (array < p->array_count &&
           (p->names[array].length != p->next.length ||
            memcmp(p->names[array].start, p->next.start, p->next.length) != 0))
        array++;
    if (array == MAX_ARRAYS)
        return fail_at(p, p->next.start, "the formula names more than %d arrays; split it",
                       OF_MAX_BINDINGS);
    if (array == p->array_count)
        p->names[p->array_count++] = p->next;
    e.detail = array;
    append(p, e);
    return advance(p);
}

/* A whole number that int64 cannot hold stays a uint64, until it is negated or refused. */
static of_status parse_number(parser *p) {
    expression e = starting_here(p, SYNTAX_NUMBER, 0);
    e.detail = p->next.bits;
    e.type = p->next.type == OF_UINT64 && e.detail <= INT64_MAX ? OF_INT64 : p->next.type;
    append(p, e);
    return advance(p);
}

static of_status parse_atom(parser *p) {
    if (p->next.kind == TOKEN_NUMBER)
        return parse_number(p);
    if (p->next.kind == TOKEN_WORD && !sees(p, "not"))
        return then_sees(p, "(") ? parse_call(p) : parse_name(p);
    TRY(expect(p, "(", "a name, a number or ("));
    TRY(nest(p, parse_expression));
    return expect(p, ")", "an operator or )");
}

static of_status parse_power(parser *p) {
    TRY(parse_atom(p));
    while (sees(p, ".")) {
        append(p, starting_here(p, SYNTAX_TRANSPOSE, 1));
        TRY(advance(p));
        if (!sees(p, "T"))
            return fail_at(p, p->next.start,
                           "only T can follow a dot; call a function by its name "
                           "alone, as in sum(x)");
        TRY(advance(p));
    }
    if (!sees(p, "**"))
        return OF_OK;
    expression e = starting_here(p, SYNTAX_OPERATION, 2);
    e.operation = OPERATION_POWER;
    e.in[0] = p->length - 1;
    TRY(advance(p));
    TRY(nest(p, parse_unary));
    return append(p, e);
}

/* Says whether it could. */
static bool negate_number(expression *e) {
    if (e->syntax != SYNTAX_NUMBER)
        return false;
    if (e->type == OF_FLOAT64) {
        e->detail ^= sign_bit(OF_FLOAT64);
    } else if ((e->detail == sign_bit(OF_INT64)) == (e->type == OF_UINT64)) {
        e->detail = -e->detail;
        e->type = OF_INT64;
    } else {
        return false;
    }
    return true;
}

static of_status parse_unary(parser *p) {
    bool plus = sees(p, "+"), minus = sees(p, "-");
    if (!plus && !minus && !sees(p, "~"))
        return parse_power(p);
    expression e = starting_here(p,
                                 minus  ? SYNTAX_OPERATION
                                 : plus ? SYNTAX_PLUS
                                        : SYNTAX_INVERT,
                                 1);
    e.operation = OPERATION_NEGATE;
    TRY(advance(p));
    TRY(nest(p, parse_unary));
    return minus && negate_number(latest(p)) ? OF_OK : append(p, e);
}

/* ---- Binary operators ---- */

static int next_precedence(const parser *p) {
    if (p->next.kind != TOKEN_SYMBOL || sees(p, "="))
        return NOT_BINARY;
    static const char *const first_characters[] = {"<>=!", "|", "&", "+-", "*/%@"};
    int precedence = COMPARISONS;
    while (precedence < NOT_BINARY && !strchr(first_characters[precedence], *p->next.start))
        precedence++;
    return precedence;
}

/* An operand, and then the operators that bind at least this tightly. */
static of_status parse_operators(parser *p, int loosest) {
    TRY(parse_unary(p));
    for (int last = NOT_BINARY, precedence;
         (precedence = next_precedence(p)) != NOT_BINARY && precedence >= loosest;
         last = precedence) {
        if (precedence == COMPARISONS && last == COMPARISONS)
            return fail_at(p, p->next.start,
                           "comparisons do not chain; put each in parentheses, "
                           "as in (a < x) & (x < b)");
        int left = p->length - 1, at = (int)(p->next.start - p->text);
        syntax kind = sees(p, "@") ? SYNTAX_MATMUL : SYNTAX_OPERATION;
        operation what = 0;
        while (kind == SYNTAX_OPERATION && !sees(p, operations[what].spelling))
            what++;
        TRY(advance(p));
        TRY(parse_operators(p, precedence + 1));
        append(p,
               (expression){.syntax = kind, .operation = what, .arity = 2, .in = {left}, .at = at});
    }
    return OF_OK;
}

static of_status parse_expression(parser *p) {
    return parse_operators(p, COMPARISONS);
}

/* ---- The whole ---- */

static of_status parse_text(parser *p) {
    TRY(advance(p));
    TRY(parse_expression(p));
    if (sees(p, ")"))
        return fail_at(p, p->next.start, "this ) closes nothing; leave it out, or add its (");
    if (p->next.kind != TOKEN_END)
        return fail_expecting(p, "an operator");
    for (const expression *e = p->expressions; e <= latest(p); e++)
        if (e->syntax == SYNTAX_NUMBER && e->type == OF_UINT64)
            return fail_at(p, p->text + e->at,
                           "this number does not fit int64; write it as a float");
    return OF_OK;
}

/* The block holds the formula, its names, its expressions, its text, and the names' text. */
static of_status pack(const parser *p, size_t text_bytes, formula **result) {
    size_t code_bytes = p->length * sizeof(expression);
    size_t bytes = sizeof(formula) + p->array_count * sizeof(char *) + code_bytes + 2 * text_bytes;
    formula *f = *result = malloc(bytes);
    if (!f)
        return fail_out_of_memory(bytes);
    const char **names = (const char **)(f + 1);
    expression *expressions = memcpy(names + p->array_count, p->expressions, code_bytes);
    char *text = memcpy(expressions + p->length, p->text, text_bytes);
    char *words = memcpy(text + text_bytes, p->text, text_bytes);
    names[0] = "the output";
    for (int i = 1; i < p->array_count; i++) {
        names[i] = words + (p->names[i].start - p->text);
        words[p->names[i].start - p->text + p->names[i].length] = 0;
    }
    *f = (formula){0, text, p->array_count, names, p->length, expressions, WRITES_OUTPUT};
    return OF_OK;
}

of_status parse_formula(const char *text, formula **result) {
    size_t bytes = strnlen(text, MAX_FORMULA_BYTES + 1) + 1;
    if (bytes > MAX_FORMULA_BYTES + 1)
        return fail(OF_ERROR_FORMULA, "the formula is longer than 64 KiB; split it");
    parser p = {.text = text,
                .next = {.start = text},
                .expressions = malloc(bytes * sizeof(expression)),
                .array_count = 1};
    of_status status =
        p.expressions ? parse_text(&p) : fail_out_of_memory(bytes * sizeof(expression));
    if (!status)
        status = pack(&p, bytes, result);
    free(p.expressions);
    return status;
}
