#ifndef CORE_TEXT_H
#define CORE_TEXT_H

#include <stdio.h>
#include <stdlib.h>

#include "core/error.h"

/* Gives what a function prints as a string, which the caller frees; null after a failure. */
static inline of_status print_to_memory(of_status (*print)(FILE *, const void *), const void *data,
                                        char **result) {
    size_t length;
    *result = nullptr;
    FILE *text = open_memstream(result, &length);
    if (!text)
        return fail_out_of_memory(BUFSIZ);
    of_status status = print(text, data);
    bool failed = ferror(text);
    if (fclose(text) || failed || !*result)
        status = fail_out_of_memory(BUFSIZ);
    if (status) {
        free(*result);
        *result = nullptr;
    }
    return status;
}

#endif
