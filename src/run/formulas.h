#ifndef RUN_FORMULAS_H
#define RUN_FORMULAS_H

#include "math/record.h"
#include "onefold.h"

/* The exact sum of a formula's terms. It belongs between begin_call and end_call. */
of_status record_total(of_context *context, const char *text, const of_binding *bindings, int count,
                       record *total);

#endif
