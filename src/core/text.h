#ifndef CORE_TEXT_H
#define CORE_TEXT_H

#include <stdio.h>

#include "core/error.h"

/* Gives what a function prints as a string, which the caller frees; null after a failure. */
of_status print_to_memory(of_status (*print)(FILE *, const void *), const void *data,
                          char **result);

#endif
