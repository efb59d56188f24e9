/* Few changes of bytes leave a formula well formed. So half the mutations put a larger expression
 * in the place of one of its arrays, and these reach the planner. */
#include <ctype.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t most);

#define PICK(table, seed) (table)[rand_r(seed) % (sizeof(table) / sizeof *(table))]

/* X is an operand, O an operator, F a function, R a reduction and Y its axes. */
static const char *const patterns[] = {"(XOX)",      "(XOX)",        "(XOR(XY))",    "R(XY)",
                                       "R(XY)",      "R(XOXY)",      "F(X)",         "F(X)",
                                       "X",          "(X).T",        "where(X,X,X)", "clip(X,X,X)",
                                       "fma(X,X,X)", "minimum(X,X)", "dot(X,XY)"};
static const char *const operands[] = {"a", "b", "A", "B", "C", "a",
                                       "A", "k", "v", "2", "0", "True"};
static const char *const operators[] = {"+",  "-", "*", "/", "//", "%",
                                        "**", "@", "&", "|", "<",  "=="};
static const char *const functions[] = {
    "-",    "~",     "abs",    "floor", "isnan",   "sqrt",     "exp",     "sin",
    "int8", "int64", "uint64", "bool",  "float16", "bfloat16", "float32", "float64"};
static const char *const reductions[] = {"sum", "mean", "nansum", "nanmean", "var", "std", "norm",
                                         "min", "max",  "argmin", "argmax",  "any", "all"};
static const char *const axes[] = {"",
                                   ",axis=0",
                                   ",axis=-1",
                                   ",axis=()",
                                   ",axis=(0,1)",
                                   ",keepdims=True",
                                   ",axis=-1,keepdims=True"};

static const char *expand(char symbol, unsigned *seed) {
    switch (symbol) {
    case 'X': return PICK(operands, seed);
    case 'O': return PICK(operators, seed);
    case 'F': return PICK(functions, seed);
    case 'R': return PICK(reductions, seed);
    case 'Y': return PICK(axes, seed);
    default: return nullptr;
    }
}

static bool is_lone_letter(const uint8_t *data, size_t size, size_t at) {
    return isalpha(data[at]) && (at == 0 || !isalnum(data[at - 1])) &&
           (at + 1 == size || !isalnum(data[at + 1]));
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed) {
    const uint8_t *mark = memchr(data, '$', size);
    size_t formula_size = mark ? (size_t)(mark - data) : size, place = 0;
    int letters = 0;
    for (size_t at = 0; at < formula_size; at++)
        if (is_lone_letter(data, formula_size, at) && rand_r(&seed) % ++letters == 0)
            place = at;

    char text[80], *end = text;
    for (const char *symbol = PICK(patterns, &seed); *symbol; symbol++) {
        const char *word = expand(*symbol, &seed);
        if (word)
            end = stpcpy(end, word);
        else
            *end++ = *symbol;
    }
    size_t length = end - text;
    if (!letters || size + length - 1 > most || rand_r(&seed) % 2)
        return LLVMFuzzerMutate(data, size, most);
    memmove(data + place + length, data + place + 1, size - place - 1);
    memcpy(data + place, text, length);
    return size + length - 1;
}
