#include "numbers.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "powers.h"

/* The number is digits * 10^exponent, or up to one unit more if some digits were left out. */
typedef struct {
    uint64_t digits;
    int64_t exponent;
    bool cut;
} decimal;

/* Reads up to eight digits without a branch, since their count is hard to predict. In the
 * little-endian word, each step joins neighbouring groups. */
static int read_eight_digits(const char *at, uint64_t *result) {
    const uint64_t each = 0x0101010101010101;
    uint64_t word;
    memcpy(&word, at, sizeof word);
    word ^= '0' * each;
    uint64_t others = (word | (word + 0x76 * each)) & 0x80 * each;
    int count = others ? __builtin_ctzll(others) / 8 : 8;
    word = word << (32 - 4 * count) << (32 - 4 * count);
    word = (word * 10 + (word >> 8)) & 0x00ff00ff00ff00ff;
    word = (word * 100 + (word >> 16)) & 0x0000ffff0000ffff;
    *result = (uint32_t)(word * 10000 + (word >> 32));
    return count;
}

/* Keeps 19 significant digits. Those of a fraction lower the exponent. */
[[gnu::always_inline]] static inline const char *read_digits(const char *at, decimal *d,
                                                             int is_fraction) {
    static const uint64_t tens[] = {1, 10, 100, 1000, 10000, 100000, 1000000, 10000000, 100000000};
    for (uint64_t more;;) {
        int count = read_eight_digits(at, &more);
        if (d->digits >= 100000000000 * tens[8 - count])
            break;
        d->digits = d->digits * tens[count] + more;
        d->exponent -= is_fraction * count;
        at += count;
        if (count < 8)
            return at;
    }
    for (; is_digit(*at); at++) {
        bool kept = d->digits < 1000000000000000000;
        d->digits = kept ? d->digits * 10 + (*at - '0') : d->digits;
        d->exponent += !kept - is_fraction;
        d->cut |= !kept;
    }
    return at;
}

static const char *read_exponent(const char *at, decimal *d) {
    const char *digit = at + 1 + (at[1] == '+' || at[1] == '-');
    if (!is_digit(*digit))
        return at;
    int64_t exponent = 0;
    for (; is_digit(*digit); digit++)
        exponent = exponent >> 56 ? exponent : exponent * 10 + (*digit - '0');
    d->exponent += at[1] == '-' ? -exponent : exponent;
    return digit;
}

/* With both factors in [2^63, 2^64), cutting the power and the product's low 65 bits loses less
 * than 2 of the product's units, and digits left out (under 10^-18 of it) less than 10 more. If
 * both ends of that range round alike, so does the number. strtod does the rest: one in hundreds.
 */
static double nearest_double(decimal d, const char *text) {
    if (!d.digits)
        return 0;
    if (d.exponent >= -280 && d.exponent <= 280) {
        const power *p = power_of_ten((int)d.exponent);
        int zeros = __builtin_clzll(d.digits);
        uint64_t low = (uint128)(d.digits << zeros) * (uint64_t)(p->bits >> 64) >> 65;
        uint64_t high = low + (d.cut ? 12 : 2);
        double rounded = (double)(int64_t)low, scale;
        uint64_t scale_bits = (uint64_t)(1023 + p->exponent + 2 - zeros) << 52;
        memcpy(&scale, &scale_bits, sizeof scale);
        if (high <= INT64_MAX && rounded == (double)(int64_t)high)
            return rounded * scale;
    }
    return strtod(text, nullptr);
}

static const char *read_word(const char *at, bool has_sign, bool negative, number *n) {
    static const struct {
        const char *spelling;
        number meaning;
    } words[] = {{"infinity", {REAL, {.real = INFINITY}}},
                 {"inf", {REAL, {.real = INFINITY}}},
                 {"nan", {REAL, {.real = NAN}}},
                 {"true", {TRUTH, {1}}},
                 {"false", {TRUTH, {}}}};
    for (size_t i = 0; *at >= 'F' && i < sizeof words / sizeof *words; i++) {
        size_t length = strlen(words[i].spelling);
        *n = words[i].meaning;
        if (!strncasecmp(at, words[i].spelling, length) && !(has_sign && n->kind == TRUTH)) {
            n->as.real = negative ? -n->as.real : n->as.real;
            return at + length;
        }
    }
    return nullptr;
}

const char *read_number(const char *at, number *n) {
    bool negative = *at == '-', has_sign = negative | (*at == '+');
    const char *start = at + has_sign;
    if (!is_digit(*start) && !(*start == '.' && is_digit(start[1])))
        return read_word(start, has_sign, negative, n);
    decimal d = {};
    const char *whole_end = read_digits(start, &d, false);
    const char *end = *whole_end == '.' ? read_digits(whole_end + 1, &d, true) : whole_end;
    end = (*end | ' ') == 'e' ? read_exponent(end, &d) : end;
    bool is_whole = end == whole_end && ((d.digits != 0) | !negative); /* only floats have -0 */
    if (is_whole && !d.cut && d.digits <= (uint64_t)INT64_MAX + negative) {
        *n = (number){WHOLE, {(int64_t)(d.digits * (1 - 2 * negative))}};
    } else {
        double magnitude = nearest_double(d, start);
        *n = (number){is_whole ? HUGE_WHOLE : REAL, {.real = magnitude * (1 - 2 * negative)}};
    }
    return end;
}

bool grow_list(number_list *list, int64_t more) {
    int64_t room = list->room + list->room / 2 + more + 512;
    number_bits *items = realloc(list->items, room * sizeof *items);
    if (items)
        *list = (number_list){items, list->count, room, list->kinds};
    return items;
}

bool extend(number_list *list, number_list *more) {
    if (list->count + more->count >= list->room && !grow_list(list, more->count))
        return false;
    if ((list->kinds < REAL) != (more->kinds < REAL))
        make_list_real(list->kinds < REAL ? list : more);
    if (more->count)
        memcpy(list->items + list->count, more->items, more->count * sizeof *more->items);
    list->count += more->count;
    list->kinds |= more->kinds;
    return true;
}

void make_list_real(number_list *list) {
    for (int64_t i = 0; i < list->count; i++)
        list->items[i].real = (double)list->items[i].whole;
}

void finish_list(number_list *list, of_shape shape, value *v) {
    of_type type = list->kinds == TRUTH                ? OF_BOOL
                   : list->kinds && list->kinds < REAL ? OF_INT64
                                                       : OF_FLOAT64;
    for (int64_t i = 0; type == OF_BOOL && i < list->count; i++)
        ((char *)list->items)[i] = (char)list->items[i].whole;
    v->elements = list->items;
    v->view = of_view(v->elements, type, shape, nullptr);
    *list = (number_list){};
}
