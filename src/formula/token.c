#include "formula/token.h"

#include <fenv.h>
#include <locale.h>
#include <stdckdint.h>
#include <stdlib.h>

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static int digit_value(char c) {
    return is_digit(c) ? c - '0' : is_letter(c) && c != '_' ? (c | ' ') - 'a' + 10 : 99;
}

/* Python allows one underscore between digits. */
static const char *skip_digits(const char *at, int base) {
    while (digit_value(*at) < base)
        at += at[1] == '_' && digit_value(at[2]) < base ? 2 : 1;
    return at;
}

static of_status read_integer(const char *digits, int base, token *t) {
    t->type = OF_UINT64;
    for (const char *at = digits; at < t->start + t->length; at++)
        if (*at != '_' &&
            (ckd_mul(&t->bits, t->bits, base) || ckd_add(&t->bits, t->bits, digit_value(*at))))
            t->bits = UINT64_MAX; /* stays there, and is refused as too large */
    if (base == 10 && *digits == '0' && t->bits)
        return fail(OF_ERROR_FORMULA, "a whole number cannot begin with 0; leave that out");
    return OF_OK;
}

/* strtod follows the caller's locale and rounding mode, unless it is given others. */
static of_status read_float(token *t) {
    char *plain = malloc(t->length + 1), *end = plain;
    locale_t c_locale = plain ? newlocale(LC_ALL_MASK, "C", nullptr) : nullptr;
    if (!c_locale) {
        free(plain);
        return fail_out_of_memory(t->length + 1);
    }
    for (int i = 0; i < t->length; i++)
        if (t->start[i] != '_')
            *end++ = t->start[i];
    *end = 0;
    fenv_t callers;
    fegetenv(&callers);
    fesetenv(FE_DFL_ENV);
    t->type = OF_FLOAT64;
    t->bits = bits_of_double(strtod_l(plain, nullptr, c_locale));
    fesetenv(&callers);
    freelocale(c_locale);
    free(plain);
    return OF_OK;
}

static of_status read_number(token *t) {
    const char *start = t->start;
    int prefix = *start == '0' ? start[1] | ' ' : 0;
    int base = prefix == 'x' ? 16 : prefix == 'o' ? 8 : prefix == 'b' ? 2 : 10;
    const char *digits = start + (base == 10 ? 0 : 2), *whole = skip_digits(digits, base);
    const char *end = base == 10 && *whole == '.' ? skip_digits(whole + 1, 10) : whole;
    if (base == 10 && (*end | ' ') == 'e') {
        const char *exponent = end + 1 + (end[1] == '+' || end[1] == '-');
        end = is_digit(*exponent) ? skip_digits(exponent, 10) : end;
    }
    t->kind = TOKEN_NUMBER;
    t->length = (int)(end - start);
    if (end == digits || is_letter(*end) || is_digit(*end))
        return fail(OF_ERROR_FORMULA, "this is not a number; write one like 7, 2.5 or 1e-3, with "
                                      "no suffix, and put * between a number and a name");
    return end == whole ? read_integer(digits, base, t) : read_float(t);
}

/* What people bring from C, mathematics and word processors. */
static of_status refuse_symbol(const token *t) {
    static const char *const advice[][2] = {
        {"^", "write ** for a power"},
        {"&&", "write &, as in (a > 0) & (b > 0)"},
        {"||", "write |, as in (a > 0) | (b > 0)"},
        {"<<", "multiply by a power of 2"},
        {">>", "divide by a power of 2 with //"},
        {"!", "write ~ to negate a bool"},
        {"?", "write where(condition, x, y)"},
        {"[", "group, and list axes, with ( ), and slice an array before you pass it in"}};
    for (size_t i = 0; i < sizeof advice / sizeof *advice; i++)
        if (spells(t, advice[i][0]))
            return fail(OF_ERROR_FORMULA, "formulas have no %s; %s", advice[i][0], advice[i][1]);
    if (*t->start < '!' || *t->start > '~')
        return fail(OF_ERROR_FORMULA,
                    "this character (byte 0x%02x) is not printable ASCII; retype any pasted minus "
                    "signs, spaces and letters, and remove any byte order mark",
                    (unsigned char)*t->start);
    return fail(OF_ERROR_FORMULA, "formulas have no %c; leave it out", *t->start);
}

of_status read_token(const char *from, token *t) {
    const char *at = from + strspn(from, " \t\r\n\f");
    *t = (token){.kind = TOKEN_END, .start = at};
    if (!*at)
        return OF_OK;
    if (is_digit(*at) || (*at == '.' && is_digit(at[1])))
        return read_number(t);
    if (is_letter(*at)) {
        while (is_letter(at[t->length]) || is_digit(at[t->length]))
            t->length++;
        t->bits = spells(t, "True");
        t->type = OF_BOOL;
        t->kind = t->bits || spells(t, "False") ? TOKEN_NUMBER : TOKEN_WORD;
        return OF_OK;
    }
    bool doubled = at[1] == *at && strchr("*/&|<>", *at),
         compares = at[1] == '=' && strchr("<>=!", *at);
    t->kind = TOKEN_SYMBOL;
    t->length = 1 + (doubled || compares);
    bool known = compares || strchr(doubled ? "*/" : "+-*/%@&|~<>=(),.", *at);
    return known ? OF_OK : refuse_symbol(t);
}

static bool continues_character(char c) {
    return (c & 0xc0) == 0x80;
}

of_status point_at(const char *text, int at, of_status status) {
    enum { REACH = 60 };
    if (!status || !text)
        return status;
    int begin = (int)larger(at - REACH, 0), end = at + (int)strnlen(text + at, REACH);
    while (end > at && continues_character(text[end]))
        end--;
    char line[2 * REACH + 1] = "";
    for (int i = begin; i < end; i++)
        line[i - begin] = (char)((unsigned char)text[i] < ' ' ? ' ' : text[i]);
    return fail(status, "%s\n  %s%s%s\n  %*s", of_error(), begin ? "..." : "", line,
                text[end] ? "..." : "", at - begin + (begin ? 4 : 1), "^");
}
