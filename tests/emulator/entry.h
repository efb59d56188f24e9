/* What each of the driver's and NVRTC's functions does first. */
#ifndef TESTS_EMULATOR_ENTRY_H
#define TESTS_EMULATOR_ENTRY_H

#include "control.h"

extern emulator_control emulator;

typedef struct {
    int error;
    bool is_alone;
} visit;

/* If `is_alone`, other threads that ask for the same wait until the visit ends. */
visit begin_visit(const char *function, bool is_alone);
void end_visit(const visit *v);

#define ENTER(is_alone)                                                                            \
    [[gnu::cleanup(end_visit)]] visit this_visit = begin_visit(__func__, is_alone);                \
    if (this_visit.error)                                                                          \
    return this_visit.error

#endif
