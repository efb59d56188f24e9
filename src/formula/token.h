/* The words, numbers and symbols of a formula's text. */
#ifndef FORMULA_TOKEN_H
#define FORMULA_TOKEN_H

#include "core/error.h"
#include "formula/formula.h"

typedef struct {
    enum { TOKEN_END, TOKEN_WORD, TOKEN_NUMBER, TOKEN_SYMBOL } kind;
    const char *start;
    int length;
    of_type type; /* a number's: OF_BOOL, OF_UINT64 or OF_FLOAT64 */
    uint64_t bits;
} token;

/* Reads the token at or after `from`. After a failure too, t->start is its place. */
of_status read_token(const char *from, token *t);

INLINE bool is_letter(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
}

INLINE bool spells(const token *t, const char *word) {
    return !strncmp(t->start, word, t->length) && !word[t->length];
}

#endif
