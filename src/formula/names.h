/* What the words of a formula mean. */
#ifndef FORMULA_NAMES_H
#define FORMULA_NAMES_H

#include "formula/token.h"

/* Sets the syntax, operation, type and arity of a call of this word, or suggests another word. */
of_status find_function(const token *word, expression *call);

#endif
