/* What a test can do to the emulator that it cannot do to a driver. */
#ifndef TESTS_EMULATOR_CONTROL_H
#define TESTS_EMULATOR_CONTROL_H

#include <stdatomic.h>

/* The symbol `emulator`. */
typedef struct {
    /* If set, it is asked before each call. One that it gives an error code for does nothing. */
    int (*refuse)(const char *function);
    /* Kernels that are compiled while this is set cost nothing to compile, and do nothing. */
    bool makes_blanks;

    bool (*is_running)(void); /* on the calling thread */
    atomic_long handles;      /* of allocations, streams, events and compilations */
    long kernels;             /* that are loaded */
    bool has_work_in_flight;  /* a launch or a copy, and no wait for a stream since */
} emulator_control;

#endif
