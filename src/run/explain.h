#ifndef RUN_EXPLAIN_H
#define RUN_EXPLAIN_H

#include "run/call.h"

/* Describes, for people, what compute would do. The caller frees the text. */
of_status explain(of_context *context, const formula *recipe, of_array *arrays, char **text);

#endif
