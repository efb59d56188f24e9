#include "print.h"

#include <stdlib.h>
#include <string.h>

#include "powers.h"
#include "report.h"

typedef struct {
    uint64_t digits;
    int exponent;
} decimal;

/* quarters * 2^exponent * 10^k rounded to odd, which keeps its order against all even numbers. */
static uint64_t scale(uint64_t quarters, int exponent, int k) {
    const power *p = power_of_ten(k);
    uint128 factor = p->bits + !p->exact;
    quarters <<= exponent + p->exponent + 1;
    uint128 product = (factor >> 64) * quarters + ((uint128)(uint64_t)factor * quarters >> 64);
    return (uint64_t)(product >> 64) | ((uint64_t)product > 1);
}

/* The nearest of the shortest decimals that round to significand * 2^exponent, by Giulietti's
 * Schubfach method. The numbers that round to it span at least one unit of 10^k and less than ten,
 * so they hold at most one multiple of ten units, and at least one of the two nearest units. The
 * span below a power of two is half as wide. All is counted in quarters. */
static decimal shortest(uint64_t significand, int exponent, bool is_lopsided) {
    int k = (exponent * 1262611 - (is_lopsided ? 524031 : 0)) >> 22; /* log10 of the span */
    uint64_t open = significand & 1; /* ties go to the even neighbours */
    uint64_t low = scale(4 * significand - 2 + is_lopsided, exponent, -k) + open;
    uint64_t high = scale(4 * significand + 2, exponent, -k) - open;
    uint64_t middle = scale(4 * significand, exponent, -k), units = middle / 4, tens = units / 10;
    if (tens && (40 * tens >= low || 40 * (tens + 1) <= high))
        return (decimal){tens + (40 * tens < low), k + 1};
    bool nearer_above = middle % 4 + units % 2 > 2;
    return (decimal){units + (4 * units < low || (nearer_above && 4 * (units + 1) <= high)), k};
}

static char *print_whole(char *to, uint64_t whole) {
    char digits[20], *end = digits + sizeof digits, *first = end;
    do
        *--first = (char)('0' + whole % 10);
    while (whole /= 10);
    return mempcpy(to, first, end - first);
}

/* As Python does: 0.001, 100.0, 1e+16. */
static char *print_decimal(char *to, decimal d) {
    for (; d.digits && d.digits % 10 == 0; d.digits /= 10)
        d.exponent++;
    char digits[40];
    memset(digits, '0', sizeof digits);
    int count = (int)(print_whole(digits + 4, d.digits) - digits) - 4, point = count + d.exponent;
    bool scientific = point < -3 || point > 16;
    int before = scientific || point < 1 ? 1 : point;
    const char *first = digits + 4 + (scientific || point > 0 ? 0 : point - 1);
    int after = (int)(digits + 4 + count - first) - before;
    to = mempcpy(to, first, before);
    if (after > 0 || !scientific)
        to = mempcpy(stpcpy(to, "."), first + before, after > 0 ? after : 1);
    if (!scientific)
        return to;
    to = stpcpy(stpcpy(to, point > 0 ? "e+" : "e-"), abs(point - 1) < 10 ? "0" : "");
    return print_whole(to, abs(point - 1));
}

static char *print_float(char *to, of_type type, uint64_t bits) {
    int width = 8 * of_type_size(type);
    int fraction_bits = width == 64 ? 52 : width == 32 ? 23 : type == OF_FLOAT16 ? 10 : 7;
    int top = (1 << (width - 1 - fraction_bits)) - 1, biased = (int)(bits >> fraction_bits) & top;
    uint64_t one = (uint64_t)1 << fraction_bits, fraction = bits & (one - 1);
    if (biased == top && fraction)
        return stpcpy(to, "nan");
    *to = '-';
    to += bits >> (width - 1);
    if (biased == top || (!biased && !fraction))
        return stpcpy(to, biased ? "inf" : "0.0");
    int exponent = (biased ? biased : 1) - top / 2 - fraction_bits;
    return print_decimal(
        to, shortest(fraction + (biased ? one : 0), exponent, !fraction && biased > 1));
}

static char *print_element(char *to, of_type type, const void *element) {
    int size = of_type_size(type);
    uint64_t bits = 0;
    memcpy(&bits, element, size); /* little-endian */
    if (type == OF_BOOL)
        return stpcpy(to, bits ? "True" : "False");
    if (type >= OF_FLOAT32)
        return print_float(to, type, bits);
    if (type <= OF_INT64 && bits >> (8 * size - 1)) {
        *to++ = '-';
        bits = -bits & UINT64_MAX >> (64 - 8 * size);
    }
    return print_whole(to, bits);
}

void print_array(FILE *stream, of_array x, char separator) {
    int64_t count = x.rank ? x.shape[0] * x.strides[0] : 1, size = of_type_size(x.type);
    int64_t row = x.rank > 1 ? x.shape[x.rank - 1] : 1,
            matrix = x.rank > 2 ? x.strides[x.rank - 3] : count;
    char text[1 << 16], *to = text;
    for (int64_t done = 1; done <= count && !ferror_unlocked(stream); done++) {
        to = print_element(to, x.type, (char *)x.data + (done - 1) * size);
        *to++ = done % row ? separator : '\n';
        if (done % matrix == 0 && done < count)
            *to++ = '\n';
        if (done == count || to > text + sizeof text - 64) {
            fwrite(text, 1, to - text, stream);
            to = text;
            progress = done * size;
        }
    }
}
