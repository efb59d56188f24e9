/* The operations on elements. Each has a line here and a function in src/math. */
#ifndef CORE_OPERATION_H
#define CORE_OPERATION_H

#include "math/scalar.h"

/* How an operation's type follows from its operands' common type. */
typedef enum {
    TYPING_SAME,
    TYPING_SIGNED,   /* bool becomes int8 */
    TYPING_QUOTIENT, /* integers become float64 */
    TYPING_REAL,     /* integers become the smallest float that holds them */
    TYPING_BITS,     /* floats are refused */
    TYPING_TEST,     /* gives bool */
    TYPING_CHOICE    /* the first operand is a condition, and takes no part */
} typing;

/* How large an integer result can be, which says whether it can fault. */
typedef enum { GROWS_NOT, GROWS_A_BIT, GROWS_AS_PRODUCT, GROWS_FREELY } growth;

/* X(NAME, function, spelling, operands, TYPING, GROWS, rough cost in instructions) */
#define ELEMENT_OPERATIONS(X)                                                                      \
    X(ADD, add, "+", 2, SAME, A_BIT, 1)                                                            \
    X(SUBTRACT, subtract, "-", 2, SIGNED, A_BIT, 1)                                                \
    X(MULTIPLY, multiply, "*", 2, SAME, AS_PRODUCT, 1)                                             \
    X(DIVIDE, divide, "/", 2, QUOTIENT, NOT, 8)                                                    \
    X(FLOOR_DIVIDE, floor_divide, "//", 2, SIGNED, FREELY, 80)                                     \
    X(MODULO, modulo, "%", 2, SIGNED, FREELY, 60)                                                  \
    X(NEGATE, negate, "-", 1, SIGNED, A_BIT, 1)                                                    \
    X(AND, both_bits, "&", 2, BITS, NOT, 1)                                                        \
    X(OR, either_bits, "|", 2, BITS, NOT, 1)                                                       \
    X(LESS, less, "<", 2, TEST, NOT, 1)                                                            \
    X(LESS_OR_EQUAL, less_or_equal, "<=", 2, TEST, NOT, 1)                                         \
    X(GREATER, greater, ">", 2, TEST, NOT, 1)                                                      \
    X(GREATER_OR_EQUAL, greater_or_equal, ">=", 2, TEST, NOT, 1)                                   \
    X(EQUAL, equal, "==", 2, TEST, NOT, 1)                                                         \
    X(NOT_EQUAL, not_equal, "!=", 2, TEST, NOT, 1)                                                 \
    X(IS_NAN, test_nan, "isnan", 1, TEST, NOT, 1)                                                  \
    X(IS_FINITE, test_finite, "isfinite", 1, TEST, NOT, 1)                                         \
    X(CHOOSE, choose, "where", 3, CHOICE, NOT, 1)                                                  \
    X(MINIMUM, minimum, "minimum", 2, SAME, NOT, 4)                                                \
    X(MAXIMUM, maximum, "maximum", 2, SAME, NOT, 4)                                                \
    X(ABSOLUTE, absolute, "abs", 1, SAME, A_BIT, 1)                                                \
    X(FLOOR, round_down, "floor", 1, SAME, NOT, 1)                                                 \
    X(CEIL, round_up, "ceil", 1, SAME, NOT, 1)                                                     \
    X(FMA, fused_multiply_add, "fma", 3, SAME, FREELY, 1)                                          \
    X(SQRT, square_root, "sqrt", 1, REAL, NOT, 8)                                                  \
    ELEMENTARY_OPERATIONS(X)

/* Those of math/elementary.h. */
#define ELEMENTARY_OPERATIONS(X)                                                                   \
    X(EXP, exponential, "exp", 1, REAL, NOT, 20)                                                   \
    X(LOG, logarithm, "log", 1, REAL, NOT, 30)                                                     \
    X(SIN, sine, "sin", 1, REAL, NOT, 40)                                                          \
    X(COS, cosine, "cos", 1, REAL, NOT, 40)                                                        \
    X(TANH, hyperbolic_tangent, "tanh", 1, REAL, NOT, 40)                                          \
    X(POWER, power, "**", 2, SIGNED, FREELY, 80)

#define OPERATION_NAME(name, ...) OPERATION_##name,
typedef enum {
    ELEMENT_OPERATIONS(OPERATION_NAME) OPERATION_STANDARDISE_NAN,
    OPERATION_CONVERT,
    /* These have a `detail` in place of operands. */
    OPERATION_INPUT,    /* an element of that array of a call, or operand of a step */
    OPERATION_CONSTANT, /* those bits, compiled in */
    OPERATION_TOTAL,    /* steps only: the result of the reduction, or of that stage */
    /* Graphs only. */
    OPERATION_NUMBER,   /* those bits, passed as an argument */
    OPERATION_POSITION, /* the row-major count of an element's place in the node's shape */
    OPERATION_FOLD,     /* a reduction over those axes */
    OPERATION_VIEW      /* its operand, with the axes moved by that map */
} operation;

enum { MAX_ARITY = 3, SPELLED_OPERATIONS = OPERATION_STANDARDISE_NAN };

typedef struct {
    const char *function, *spelling;
    int arity;
    typing typing;
    growth growth;
    int cost;
} operation_facts;
/* For the operations that are elementwise. */
extern const operation_facts operations[];

INLINE bool is_elementwise(operation what) {
    return what <= OPERATION_CONVERT;
}

#endif
