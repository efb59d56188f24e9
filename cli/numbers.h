/* Numbers in text, and the array that they add up to. */
#ifndef CLI_NUMBERS_H
#define CLI_NUMBERS_H

#include "value.h"

typedef enum {
    TRUTH = 1,
    WHOLE = 2,
    REAL = 4,
    HUGE_WHOLE = 8 /* beyond int64, and held as a real */
} number_kind;

typedef union {
    int64_t whole;
    double real;
} number_bits;

typedef struct {
    number_kind kind;
    number_bits as;
} number;

static inline bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

/* Reads a decimal number, inf, nan, true or false, in any case, from text that PADDING follows.
 * Gives where it ends, or null. */
const char *read_number(const char *at, number *n);

typedef struct {
    number_bits *items; /* all are reals once one is */
    int64_t count, room;
    unsigned kinds;
} number_list;

void make_list_real(number_list *list);

/* These three fail in silence, for lack of memory. */
#define NO_MEMORY "%s has more numbers than memory holds; use a .npy file, which need not fit"
bool grow_list(number_list *list, int64_t more);
bool extend(number_list *list, number_list *more);

static inline bool append(number_list *list, const number *n) {
    if (list->count == list->room && !grow_list(list, 1))
        return false;
    if (list->kinds < REAL && n->kind >= REAL)
        make_list_real(list);
    bool widens = (list->kinds |= n->kind) >= REAL && n->kind < REAL;
    list->items[list->count++] = widens ? (number_bits){.real = (double)n->as.whole} : n->as;
    return true;
}

/* Without a real among them, such numbers cannot be read without losing digits. */
#define TOO_LARGE "does not fit int64; write it as a float, with .0"
static inline bool is_too_large(const number_list *list) {
    return (list->kinds & (REAL | HUGE_WHOLE)) == HUGE_WHOLE;
}

/* Hands the items over to the value, as bool, int64 or float64. */
void finish_list(number_list *list, of_shape shape, value *v);

#endif
