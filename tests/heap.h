/* A program that is linked with heap.c has all its allocations pass through there, the C library's
 * on its behalf too. */
#ifndef TESTS_HEAP_H
#define TESTS_HEAP_H

#include <stdatomic.h>

typedef struct {
    atomic_long requests, requested_bytes; /* by code that is not in a shared library */
    atomic_long blocks;                    /* that are held */
    bool (*refuses)(void);                 /* if set, it is asked before each allocation */
    bool (*is_exempt)(void);               /* likewise, to pass over it in both of those */
} heap_watch;

extern heap_watch heap;

#endif
