#include "core/operation.h"

#define FACTS(name, function, spelling, arity, typing, growth, cost)                               \
    {#function, spelling, arity, TYPING_##typing, GROWS_##growth, cost},

const operation_facts operations[] = {
    ELEMENT_OPERATIONS(FACTS)[OPERATION_STANDARDISE_NAN] = {"standardise_nan", "", 1, TYPING_SAME,
                                                            GROWS_NOT, 2},
    [OPERATION_CONVERT] = {"convert", "", 1, TYPING_SAME, GROWS_NOT, 1}};
