#ifndef CORE_ERROR_H
#define CORE_ERROR_H

#include "onefold.h"

/* Sets this thread's sentence and gives the status. */
#define fail(status, ...) (set_error(__VA_ARGS__), (status))
[[gnu::format(printf, 1, 2), gnu::cold]] void set_error(const char *format, ...);

static inline of_status fail_out_of_memory(size_t bytes) {
    return fail(OF_ERROR_MEMORY,
                "the host has no memory for %zu more bytes; free some, or work on smaller arrays",
                bytes);
}

/* The error for a mask of the faults in math/convert.h. `input` names one that is uint64. */
of_status fail_faults(uint64_t faults, const char *output, const char *input);
/* Puts "prefix: " before the sentence of a failure. */
of_status blame(const char *prefix, of_status status);

#define TRY(call)                                                                                  \
    do {                                                                                           \
        of_status tried = (call);                                                                  \
        if (tried)                                                                                 \
            return tried;                                                                          \
    } while (0)

/* For giving something back when no later call could try again, or hear of the failure. */
#define TRY_TWICE(call) ((void)((call) && (call)))

#endif
