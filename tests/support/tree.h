/* A formula that a test builds node by node, with the types and shapes that the manual gives it. */
#ifndef TESTS_TREE_H
#define TESTS_TREE_H

#include "numbers.h"
#include "samples.h"

/* From the loosest to the tightest. */
typedef enum {
    COMPARING,
    EITHER,
    BOTH,
    ADDING,
    MULTIPLYING,
    PREFIX,
    RAISING,
    SUFFIX,
    CALL
} binding;

/* How the operands' promoted type gives the result's. */
typedef enum {
    KEPT,
    SIGNED,   /* bool becomes int8 */
    BITWISE,  /* floats are refused */
    QUOTIENT, /* integers become float64 */
    FLOATING, /* integers become the smallest float that holds them */
    TOTAL,    /* integers become int64 */
    TRUTH,
    PLACE
} type_rule;

/* X(kind, spelling, operands, binding, type rule) */
#define NODE_KINDS(X)                                                                              \
    X(INPUT, "", 0, CALL, KEPT)                                                                    \
    X(LITERAL, "", 0, SUFFIX, KEPT)                                                                \
    X(TRANSPOSE, ".T", 1, SUFFIX, KEPT)                                                            \
    X(CAST, "", 1, CALL, KEPT)                                                                     \
    X(ADD, "+", 2, ADDING, KEPT)                                                                   \
    X(SUBTRACT, "-", 2, ADDING, SIGNED)                                                            \
    X(MULTIPLY, "*", 2, MULTIPLYING, KEPT)                                                         \
    X(DIVIDE, "/", 2, MULTIPLYING, QUOTIENT)                                                       \
    X(FLOOR_DIVIDE, "//", 2, MULTIPLYING, SIGNED)                                                  \
    X(REMAINDER, "%", 2, MULTIPLYING, SIGNED)                                                      \
    X(POWER, "**", 2, RAISING, SIGNED)                                                             \
    X(NEGATE, "-", 1, PREFIX, SIGNED)                                                              \
    X(PLUS, "+", 1, PREFIX, KEPT)                                                                  \
    X(INVERT, "~", 1, PREFIX, BITWISE)                                                             \
    X(AND, "&", 2, BOTH, BITWISE)                                                                  \
    X(OR, "|", 2, EITHER, BITWISE)                                                                 \
    X(LESS, "<", 2, COMPARING, TRUTH)                                                              \
    X(AT_MOST, "<=", 2, COMPARING, TRUTH)                                                          \
    X(GREATER, ">", 2, COMPARING, TRUTH)                                                           \
    X(AT_LEAST, ">=", 2, COMPARING, TRUTH)                                                         \
    X(EQUAL, "==", 2, COMPARING, TRUTH)                                                            \
    X(UNEQUAL, "!=", 2, COMPARING, TRUTH)                                                          \
    X(WHERE, "where", 3, CALL, KEPT)                                                               \
    X(MINIMUM, "minimum", 2, CALL, KEPT)                                                           \
    X(MAXIMUM, "maximum", 2, CALL, KEPT)                                                           \
    X(CLIP, "clip", 3, CALL, KEPT)                                                                 \
    X(FMA, "fma", 3, CALL, KEPT)                                                                   \
    X(ABS, "abs", 1, CALL, KEPT)                                                                   \
    X(FLOOR, "floor", 1, CALL, KEPT)                                                               \
    X(CEIL, "ceil", 1, CALL, KEPT)                                                                 \
    X(ISNAN, "isnan", 1, CALL, TRUTH)                                                              \
    X(ISFINITE, "isfinite", 1, CALL, TRUTH)                                                        \
    X(SQRT, "sqrt", 1, CALL, FLOATING)                                                             \
    X(EXP, "exp", 1, CALL, FLOATING)                                                               \
    X(LOG, "log", 1, CALL, FLOATING)                                                               \
    X(SIN, "sin", 1, CALL, FLOATING)                                                               \
    X(COS, "cos", 1, CALL, FLOATING)                                                               \
    X(TANH, "tanh", 1, CALL, FLOATING)                                                             \
    X(SUM, "sum", 1, CALL, TOTAL)                                                                  \
    X(MEAN, "mean", 1, CALL, QUOTIENT)                                                             \
    X(NANSUM, "nansum", 1, CALL, TOTAL)                                                            \
    X(NANMEAN, "nanmean", 1, CALL, QUOTIENT)                                                       \
    X(VAR, "var", 1, CALL, QUOTIENT)                                                               \
    X(STD, "std", 1, CALL, QUOTIENT)                                                               \
    X(NORM, "norm", 1, CALL, QUOTIENT)                                                             \
    X(MIN, "min", 1, CALL, KEPT)                                                                   \
    X(MAX, "max", 1, CALL, KEPT)                                                                   \
    X(ARGMIN, "argmin", 1, CALL, PLACE)                                                            \
    X(ARGMAX, "argmax", 1, CALL, PLACE)                                                            \
    X(ANY, "any", 1, CALL, TRUTH)                                                                  \
    X(ALL, "all", 1, CALL, TRUTH)                                                                  \
    X(DOT, "dot", 2, CALL, TOTAL)                                                                  \
    X(CUMSUM, "cumsum", 1, CALL, TOTAL)                                                            \
    X(PRODUCT, "@", 2, MULTIPLYING, TOTAL)

#define NODE_KIND(kind, ...) NODE_##kind,
typedef enum { NODE_KINDS(NODE_KIND) NODE_KIND_COUNT } node_kind;

typedef struct {
    const char *spelling;
    int operands;
    binding binds;
    type_rule rule;
} kind_facts;
extern const kind_facts kinds[NODE_KIND_COUNT];

typedef struct node {
    node_kind kind;
    const struct node *operands[3];
    of_type type;  /* given for a literal or a cast */
    int input;     /* an index into the tree's inputs */
    number value;  /* of a literal */
    unsigned axes; /* a bit for each reduced axis of the domain */
    bool keepdims;
    int ddof;
    char text[96]; /* a leaf, or what follows a reduction's operands */

    /* add_node works out the rest. */
    bool weak;
    of_type operand_type;   /* what the operands are converted to */
    of_shape domain, shape; /* before and after reducing */
    unsigned refusals;      /* a bit for each status that a mistake here or below deserves */
} node;

/* Operands come before their users, and the last node is the result. */
typedef struct {
    node nodes[400];
    sample inputs[OF_MAX_BINDINGS];
    char names[OF_MAX_BINDINGS][16];
    int node_count, input_count;
} tree;

const node *add_node(tree *t, node n);
const node *add_input(tree *t, sample input);
/* The last node as text, with only the parentheses that it needs. Release it with free. */
char *print_tree(const tree *t);

bool is_reduction(node_kind kind);
of_type computed_in(of_type type);
int64_t shape_size(of_shape shape);
bool same_shape(of_shape a, of_shape b);
of_shape reversed_shape(of_shape shape);
/* An operand's shape, lined up with the node's domain. */
of_shape operand_shape(const node *n, int operand);

#endif
