#include "core/error.h"

#include <stdarg.h>
#include <stdio.h>

#include "math/convert.h"

static thread_local char sentence[1024];

const char *of_error() {
    return sentence;
}

static void print_sentence(const char *format, va_list arguments) {
    char text[sizeof sentence]; /* the arguments may include the old sentence */
    (void)vsnprintf(text, sizeof text, format, arguments);
    memcpy(sentence, text, strlen(text) + 1);
}

void set_error(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    print_sentence(format, arguments);
    va_end(arguments);
}

of_status of_fail_(of_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    print_sentence(format, arguments);
    va_end(arguments);
    return status;
}

of_status blame(const char *prefix, of_status status) {
    return status ? fail(status, "%s: %s", prefix, sentence) : OF_OK;
}

of_status fail_faults(uint64_t faults, const char *output, const char *input) {
    if (faults & FAULT_INDEX)
        return fail(OF_ERROR_INDEX,
                    "index is negative or too large for %s at position %llu; both count from 0, "
                    "so leave such values out, or add bins",
                    output, (unsigned long long)(faults >> POSITION_SHIFT));
    if (faults & FAULT_UINT64)
        return fail(OF_ERROR_OVERFLOW,
                    "%s has a uint64 that is above INT64_MAX, and so does not fit int64; convert "
                    "it to float64 before the call",
                    input);
    if (faults & FAULT_DIVISOR)
        return fail(OF_ERROR_DIVISION,
                    "an integer is divided by zero on the way to %s; guard it as in "
                    "where(b != 0, a // b, 0), or use floats",
                    output);
    if (faults & FAULT_POWER)
        return fail(OF_ERROR_OVERFLOW,
                    "an integer has a negative power on the way to %s; make the base a float, as "
                    "in 10.0**-3",
                    output);
    if (faults & FAULT_OVERFLOW)
        return fail(OF_ERROR_OVERFLOW,
                    "arithmetic overflows int64 on its way to %s; convert an input to float64 "
                    "first, or write a number as a float, as in 2.0**64",
                    output);
    return fail(OF_ERROR_OVERFLOW,
                "a value does not fit %s, or an integer type on the way to it; use a wider or "
                "signed integer type, or a float type, which also holds NaN",
                output);
}
